"""Moves offsets that were made up, as a language model's are, onto their mentions."""

from bisect import bisect_left
from functools import cache, partial

import numpy as np
import polars as pl

from spanvote.arrays import Bools
from spanvote.corpus.draft import Draft
from spanvote.text.fragments import Fragments
from spanvote.text.words import is_inside_word

Span = tuple[int, int]

_NEAR = 8
"""So many occurrences on each side are considered."""


def onto_mentions(draft: Draft, given: Fragments, misfit: Bools) -> tuple[Fragments, Bools]:
    """Each misfit goes to the nearest occurrence of its mention. Also says which were moved.

    A person who corrects a span may leave its old text, so a document's offsets stay unless one
    of them is plainly not meant.
    """
    start, end, moved = given.start.copy(), given.end.copy(), np.zeros(len(misfit), bool)
    alone = np.flatnonzero(np.bincount(given.owner)[given.owner] == 1)
    table = draft.entities[given.owner[alone]].select(
        "doc", "mention", part=alone, start=start[alone], misfit=misfit[given.owner[alone]]
    )
    table = table.filter(pl.col("misfit").any().over("doc"))
    for (doc,), rows in table.group_by("doc"):
        text: str = draft.documents["text"][doc]
        taken = {*rows.filter(~pl.col("misfit"))["mention", "start"].iter_rows()}
        places, moves = cache(partial(_starts, text)), dict[int, Span]()
        for mention, part, first in rows.filter("misfit")["mention", "part", "start"].iter_rows():
            after = bisect_left(found := places(mention), first)
            # Repeats of a mention must not all land on one occurrence.
            near = [
                ((mention, own) in taken, abs(own - first), own)
                for own in found[max(after - _NEAR, 0) : after + _NEAR]
            ]
            if near and text[first : end[part]].casefold() != mention.casefold():
                taken.add((mention, best := min(near)[-1]))
                moves[part] = best, best + len(mention)
        if any(_is_made_up(text, (start[part], end[part]), own) for part, own in moves.items()):
            for part, span in moves.items():
                (start[part], end[part]), moved[given.owner[part]] = span, True
    return Fragments(given.owner, start, end), moved


def _starts(text: str, mention: str) -> list[int]:
    """Of the mention's occurrences as whole words."""
    found, start = [], text.find(mention)
    while start >= 0:
        if not (is_inside_word(text, start) or is_inside_word(text, start + len(mention))):
            found.append(start)
        start = text.find(mention, start + 1)
    return found


def _is_made_up(text: str, given: Span, mention: Span) -> bool:
    """Whether the span leaves the text, cuts a word, or is the mention's at another place."""
    start, end = given
    if not 0 <= start < end <= len(text):
        return True
    is_shifted = end - start == mention[1] - mention[0]
    return is_shifted or is_inside_word(text, start) or is_inside_word(text, end)
