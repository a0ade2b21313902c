"""Which documents count: those that a source answered, and those that gold covers."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import polars as pl

from spanvote.align.documents import Fetch
from spanvote.align.versions import are_close
from spanvote.arrays import Bools, bound_of, find_rows, mask_of, varying
from spanvote.corpus import Corpus
from spanvote.errors import InputError, check_choice, excerpt, some_of
from spanvote.io.formats.unread import cause
from spanvote.io.gold import EmptyGold, is_annotated
from spanvote.notices import Notices

_AS_OFTEN = 0.9
"""In real gold, sources mark the empty documents at most three quarters as often as the others."""
_LONG_RUN, _IN_LONG_RUN = 10, 0.5
"""Less will do for a long run, since some of the documents that nobody read do hold nothing."""
_RUN_SHARE, _LONGEST_BY_CHANCE = 0.05, 100
_ENOUGH_EMPTY, _FEWEST_EMPTY = 5, 3
"""So many show that. The fewer will do where they are a quarter of the gold."""


def check_empty_gold(empty_gold: EmptyGold | None) -> None:
    if empty_gold is not None:
        check_choice("empty_gold", empty_gold, get_args(EmptyGold))


def find_authors(
    copies: pl.DataFrame, gold: Corpus, covered: pl.Series, identities: Sequence[Sequence[str]]
) -> Bools:
    """The copies whose source made their document's gold. `identities` are by source."""
    doc, source = (copies[name].to_numpy() for name in ("doc", "source"))
    made = pl.DataFrame(
        {"doc": doc[copies["is_gold"].to_numpy()], "author": gold.documents["source"]}
    )
    known = pl.DataFrame({"author": identities}, {"author": pl.List(pl.String)})
    pairs = made.filter(covered).join(known.with_row_index("source").explode("author"), on="author")
    if not len(pairs):
        return np.zeros(len(copies), bool)
    return find_rows((doc, source), (pairs["doc"].to_numpy(), pairs["source"].to_numpy())) >= 0


def covered_by_gold(
    gold: Corpus, rows: pl.DataFrame, sources: pl.DataFrame, empty_gold: EmptyGold | None
) -> pl.Series:
    """Which of gold's `rows` are gold. Both tables have copies."""
    covered = rows["answered"] & pl.Series(is_annotated(gold, empty_gold))
    whole = rows.filter(covered, pl.col("part") == 0, pl.col("offset").is_null())
    if empty_gold is None and _looks_unannotated(whole, sources, int(covered.sum())):
        if gold.origin.layout == "lines":  # there, an empty line is the only way to abstain
            covered = covered & pl.Series(is_annotated(gold, "skip"))
        else:
            raise InputError(
                f"{gold.origin.name}: {(~whole['annotated']).sum():,} of {covered.sum():,} gold "
                "documents are empty, though the sources mark much in them. Give --empty-gold "
                "skip if they were never annotated, or --empty-gold keep if they hold nothing."
            )
    if not covered.any():
        raise InputError(
            f"{gold.origin.name}: gold has no annotated document.{cause(gold.notices)}"
        )
    return covered


def _looks_unannotated(gold: pl.DataFrame, sources: pl.DataFrame, size: int) -> bool:
    """Whether the sources mark gold's empty documents like any other: all, or a run of them."""
    marked = pl.col("annotated")
    answers = (
        sources.filter("answered")
        .group_by("doc")
        .agg(marks=marked.sum(), answers=pl.len(), amount=pl.col("marks").mean())
    )
    table = gold.select("doc", "annotated", run=marked.rle_id())
    table = table.join(answers, "doc", "left").with_columns(
        share=pl.col("marks") / pl.col("answers")
    )
    empty = table.filter(~marked)
    if 2 * len(empty) > size and 2 * empty["marks"].sum() > empty["answers"].sum():
        return True
    usual = table.filter(marked).select("share", "amount").mean().row(0)
    enough = min(max(size / 4, _FEWEST_EMPTY), _ENOUGH_EMPTY)
    # A noisy source marks something in every document, but less where there is nothing.
    share, amount = (
        pl.col("share").mean() / (usual[0] or 1),
        pl.col("amount").mean() / (usual[1] or 1),
    )
    often, is_enough = pl.min_horizontal(share, amount), (pl.col("marks") > 0).sum() >= enough
    least = pl.when(pl.len() >= _LONG_RUN).then(_IN_LONG_RUN).otherwise(_AS_OFTEN)
    # Among the many short runs of a large gold, some look like that by chance.
    is_long = pl.len() >= min(size * _RUN_SHARE, _LONGEST_BY_CHANCE)
    runs = empty.group_by("run").agg(alike=is_enough & is_long & (often >= least))
    return bool(runs["alike"].any() or empty.select(is_enough & (often >= _AS_OFTEN)).item())


def find_empty_sources(copies: pl.DataFrame, count: int) -> Bools:
    """Which sources have nothing at all, and so look like failed runs.

    Marking nothing is an honest answer as long as at most one of the source's documents has a
    mark from another source.
    """
    doc, source, votes = (copies[name].to_numpy() for name in ("doc", "source", "votes"))
    annotated = votes & copies["annotated"].to_numpy()
    working = mask_of(source[annotated], count)
    if working.all():
        return ~working
    answered = votes & copies["answered"].to_numpy()
    marked = mask_of(doc[annotated], bound_of(doc))[doc]
    missed = np.bincount(source[answered & marked], minlength=count)
    return ~(working | mask_of(source[answered], count) & (missed <= 1))


def check_shared(
    copies: pl.DataFrame, names: Sequence[str], files: Sequence[str], notices: Notices, fetch: Fetch
) -> None:
    """Refuse a file that shares no document with any other. `names` are by `source`."""
    doc, source = copies["doc"].to_numpy(), copies["source"].to_numpy()
    if not len(copies) or source.min() == source.max():
        return
    shared = copies.with_columns(shared=varying(doc, source, bound_of(doc))[doc]).lazy()
    by_source = shared.group_by("source", "file").agg(pl.col("shared").any()).collect()
    alone = by_source.filter(~pl.col("shared")).sort("source")
    in_company = by_source.filter(
        pl.col("shared").any().over("file") | (pl.col("file").n_unique() == 1)
    )
    strangers = alone.join(in_company, on="source", how="anti")
    if len(strangers):
        number, file, _ = strangers.row(0)
        own = copies.filter(pl.col("source") == number)[:1]
        namesakes = copies.filter(
            pl.col("source") != number, pl.col("id").is_in(own["id"].implode())
        )
        first, *rivals = fetch(pl.concat([own, namesakes[:1]]))["text"]
        # Notes from one template are the same kind of input, though they are different documents.
        if any(are_close(first, rival) for rival in rivals):
            strangers = strangers.clear()
    if len(strangers):
        advice = (
            "If it holds one document a line, give --lines"
            if "\n" in first.strip()
            else "Check that it is for the same texts"
        )
        others = [names[other] for other in strangers["source"][1:]]
        more = f" Nor does {some_of(others)}." if others else ""
        raise InputError(
            f"{names[number]} ({files[file]}) shares no document with any other "
            f"input. It starts with {excerpt(first)}. {advice}.{more}"
        )
    for number in alone["source"]:
        notices.add("source-alone", names[number])
