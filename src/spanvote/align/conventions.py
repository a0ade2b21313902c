"""What was declared or found about the way in which each source marks text, and its use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from spanvote.align.marks import Labels, Marks
from spanvote.arrays import Bools, Ints, find_rows, find_sorted, first_rows, number_rows, run_starts
from spanvote.corpus import Corpus
from spanvote.corpus.covers import as_covers
from spanvote.notices import Notices
from spanvote.text.fragments import Fragments
from spanvote.text.texts import Texts

OUTSIDE = "o"
"""The label of a span that is no entity."""


@dataclass(frozen=True)
class Conventions:
    """renames: its labels, in lower case, with their new names. `None` drops one.
    finer: its coarse labels, each with those of other sources that it covers.
    unused: the labels on which it abstains.
    is_stop_list: it only says what is no entity, and covers nothing else.
    stops_at: it covers so many characters of a text, or as far as its last entity.
    """

    renames: Mapping[str, str | None] = field(default_factory=dict)
    finer: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    unused: tuple[str, ...] = ()
    is_stop_list: bool = False
    stops_at: int | None = None

    def renaming(self, more: Mapping[str, str | None]) -> "Conventions":
        """With these renames after its own."""
        own = {old: new and more.get(new.lower(), new) for old, new in self.renames.items()}
        return replace(self, renames={**more, **own})


def renamed(labels: pl.Series, source: pl.Series, conventions: Sequence[Conventions]) -> pl.Series:
    """Null where a label is dropped."""
    pairs = pl.DataFrame({"source": source, "label": labels})
    distinct = pairs.drop_nulls().unique()
    new = [conventions[own].renames.get(old.lower(), old) for own, old in distinct.iter_rows()]
    distinct = distinct.with_columns(new=pl.Series(new, dtype=pl.String).cast(labels.dtype))
    return pairs.join(distinct, on=["source", "label"], how="left", maintain_order="left")["new"]


def follow_conventions(
    corpus: Corpus, source: pl.Series, conventions: Sequence[Conventions], notices: Notices
) -> Corpus:
    """With the labels and the coverage that they give. `source` has each document's."""
    if any(own.is_stop_list or own.stops_at for own in conventions):
        corpus = _with_covers(corpus, conventions, source)
    if not any(own.renames for own in conventions):
        return corpus
    entities, relations = (
        renamed(table["label"], source.gather(table["doc"]), conventions)
        for table in (corpus.entities, corpus.relations)
    )
    return corpus.with_labels(entities, relations, notices)


def _with_covers(corpus: Corpus, conventions: Sequence[Conventions], source: pl.Series) -> Corpus:
    documents, doc = corpus.documents, corpus.entities["doc"].to_numpy()
    denies = np.array([own.is_stop_list for own in conventions])[source]
    limit = np.array([own.stops_at or np.inf for own in conventions])[source]
    np.maximum.at(limit, doc, corpus.entities["end"].to_numpy())
    is_cut = (limit < documents["text"].str.len_chars().to_numpy()) & ~denies
    is_cut &= documents["covers"].is_null().to_numpy()
    denied, cut = Fragments.of(corpus.entities), np.flatnonzero(is_cut)
    denied = denied.where(denies[doc[denied.owner]])
    ranges = Fragments(
        np.append(doc[denied.owner], cut),
        np.append(denied.start, 0 * cut),
        np.append(denied.end, limit[cut].astype(int)),
    )
    texts = Texts(documents["text"])
    ranges = ranges.where(np.argsort(ranges.owner, kind="stable"))
    ranges = ranges.shifted(texts.starts).canonical(texts).shifted(-texts.starts)
    covers = pl.coalesce(as_covers(ranges, denies | is_cut), "covers")
    return corpus.with_documents(documents.with_columns(covers=covers))


def unused_labels(conventions: Sequence[Conventions], labels: Labels) -> Bools:
    """Sources × labels."""
    names, unused = [name.lower() for name in labels.names], dict[tuple[str, ...], Bools]()
    for own in {own.unused for own in conventions}:
        unused[own] = np.isin(np.array(names, object), [name.lower() for name in own])
    rows = [unused[own.unused] for own in conventions]
    return np.array(rows, bool).reshape(len(conventions), len(names))


def refined_labels(marks: Marks, conventions: Sequence[Conventions], labels: Labels) -> Ints:
    """Each entity's label, or for a coarse one the finer that most other sources give its span."""
    number = {name.lower(): place for place, name in enumerate(labels.entities)}
    rules = [
        (source, number[coarse.lower()], number[fine.lower()])
        for source, own in enumerate(conventions)
        for coarse, finer in own.finer.items()
        for fine in (coarse, *finer)
        if coarse.lower() in number and fine.lower() in number
    ]
    if not rules:
        return marks.label
    allowed = tuple(np.array(rules).T)
    is_coarse = find_rows((marks.source, marks.label), allowed[:2]) >= 0
    rows = np.flatnonzero(~is_coarse & (marks.source < len(conventions)))
    rows = rows[first_rows(marks.span[rows], marks.label[rows], marks.source[rows])]
    candidate, first = number_rows(marks.span[rows], marks.label[rows])
    votes, span, label = np.bincount(candidate), marks.span[rows[first]], marks.label[rows[first]]
    own, other = find_sorted(marks.span[is_coarse], span)
    own = np.flatnonzero(is_coarse)[own]
    fits = find_rows((marks.source[own], marks.label[own], label[other]), allowed) >= 0
    own, other = own[fits], other[fits]
    order = np.lexsort((label[other] != marks.label[own], -votes[other], own))
    order = order[run_starts(own[order])]
    result = marks.label.copy()
    result[own[order]] = label[other[order]]
    return result
