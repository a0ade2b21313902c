"""Makes documents of passages: of each sentence, or of each range that was annotated."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spanvote.arrays import run_starts
from spanvote.corpus.corpus import Corpus
from spanvote.corpus.joining import concatenate
from spanvote.corpus.objects import Document
from spanvote.notices import Notices
from spanvote.text.tokens import tokenise


def by_sentence(corpus: Corpus, notices: Notices) -> Corpus:
    """No cut goes through an entity. The key `document` says where each came from."""
    tokens = tokenise(corpus.documents["text"])
    first, last = tokens.edges(corpus.entities)
    depth = np.cumsum(
        np.bincount(first + 1, None, len(tokens) + 1) - np.bincount(last + 1, None, len(tokens) + 1)
    )
    opens = run_starts(tokens.sentence) & (depth[:-1] == 0)
    starts, ends = tokens.start[opens].tolist(), tokens.end[np.roll(opens, -1)].tolist()
    bounds = tokens.doc[opens].searchsorted(np.arange(len(corpus) + 1)).tolist()
    documents = []
    for row, own in enumerate(corpus):
        rows = slice(bounds[row], bounds[row + 1])
        parts = [*_parts(own, row, starts[rows], ends[rows])] or [own]
        if lost := len(own.relations) - sum(len(part.relations) for part in parts):
            notices.add("relation-across-sentences", corpus.describe(row), lost)
        documents += parts
    whole = Corpus(documents)
    origin = replace(corpus.origin, expected_errors=None)
    return Corpus.from_tables(whole.documents, whole.entities, whole.relations, origin)


def covered_passages(corpus: Corpus, notices: Notices) -> Corpus:
    """A document that is annotated only in part becomes one for each range that it covers."""
    is_partial = (
        corpus.documents["covers"].is_not_null() & corpus.documents["answered"]
    ).to_numpy()
    if not is_partial.any():
        return corpus
    rows, passages, places = np.flatnonzero(is_partial), list[Document](), list[int]()
    for row, own in zip(rows.tolist(), corpus.take(rows), strict=True):
        starts, ends = ([part[side] for part in own.covers or ()] for side in (0, 1))
        parts = [own]
        if not starts or own.text[starts[0] : ends[0]] != own.text.strip():
            parts = [*_parts(own, row, starts, ends)]
            notices.add("uncovered-left-out", corpus.describe(row))
        for kind, code in (
            ("entities", "outside-covers"),
            ("relations", "relation-across-passages"),
        ):
            if lost := len(getattr(own, kind)) - sum(len(getattr(part, kind)) for part in parts):
                notices.add(code, corpus.describe(row), lost)
        passages += [replace(part, covers=None) for part in parts]
        places += [row] * len(parts)
    others = np.flatnonzero(~is_partial)
    whole = concatenate([corpus.take(others), Corpus(passages)])
    whole.origin = corpus.origin
    return whole.take(np.argsort(np.append(others, places), kind="stable"))


def _parts(whole: Document, row: int, starts: list[int], ends: list[int]) -> Iterator[Document]:
    entities: list[dict[int, int]] = [{} for _ in starts]
    relations: list[list[int]] = [[] for _ in starts]
    part_of = [bisect_right(starts, own.start) - 1 for own in whole.entities or ()]
    for entity, part in enumerate(part_of):
        if part >= 0 and (whole.entities or ())[entity].end <= ends[part]:
            entities[part][entity] = len(entities[part])
        else:
            part_of[entity] = -1
    for link, own in enumerate(whole.relations):
        if part_of[own.head] == part_of[own.tail] >= 0:
            relations[part_of[own.head]].append(link)
    name = str(row + 1 if whole.id is None else whole.id)
    for number, (start, end, rows, links) in enumerate(
        zip(starts, ends, entities, relations, strict=True), 1
    ):
        inside = [
            replace(
                own,
                start=own.start - start,
                end=own.end - start,
                fragments=[(a - start, b - start) for a, b in own.fragments],
            )
            for own in ((whole.entities or ())[entity] for entity in rows)
        ]
        covers = [(max(a, start) - start, min(b, end) - start) for a, b in whole.covers or ()]
        yield replace(
            whole,
            text=whole.text[start:end],
            entities=None if whole.entities is None else inside,
            relations=[
                replace(own, head=rows[own.head], tail=rows[own.tail])
                for own in map(whole.relations.__getitem__, links)
            ],
            id=None if whole.id is None else f"{name}-{number}",
            metadata={"document": name, **whole.metadata},
            covers=None if whole.covers is None else [(a, b) for a, b in covers if a < b],
        )
