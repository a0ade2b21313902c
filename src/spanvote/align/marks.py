"""Annotations as integers, once documents, spans and labels are numbered across all sources."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spanvote.arrays import (
    Bools,
    Floats,
    Ints,
    find_sorted,
    first_rows,
    new_positions,
    number_rows,
    run_starts,
)
from spanvote.text.fragments import Fragments, shape_numbers


@dataclass(frozen=True)
class Spans:
    """Distinct spans. `parts` has the ranges of those with gaps."""

    doc: Ints
    start: Ints
    end: Ints
    parts: Fragments

    @cached_property
    def part_counts(self) -> Ints:
        """0 for a span without gaps."""
        return np.bincount(self.parts.owner, minlength=len(self.doc))

    def ranges(self, rows: Ints) -> Fragments:
        """The ranges of some spans, owned by their places in `rows`."""
        owner = np.arange(len(rows))
        if not len(self.parts.owner):
            return Fragments(owner, self.start[rows], self.end[rows])
        counts = self.part_counts[rows]
        owner = owner.repeat(np.maximum(counts, 1))
        start, end = self.start[rows][owner], self.end[rows][owner]
        gapped, part = counts[owner] > 0, find_sorted(rows[counts > 0], self.parts.owner)[1]
        start[gapped], end[gapped] = self.parts.start[part], self.parts.end[part]
        return Fragments(owner, start, end)

    def apart(self, rows: Ints) -> Fragments:
        """Their ranges, moved so that no two documents' can meet."""
        return self.ranges(rows).shifted(self.doc[rows].astype(np.int64) << 32)

    def overlaps(self, left: Ints, right: Ints) -> tuple[Ints, Ints]:
        """Every pair of places in the two lists whose spans share a character, in order."""
        first, second = self.apart(left).overlaps(self.apart(right))
        distinct = first_rows(first, second)
        return first[distinct], second[distinct]


def number_spans(doc: Ints, start: Ints, end: Ints, parts: Fragments) -> tuple[Spans, Ints]:
    """The distinct spans in text order, and each row's. `parts` are of the rows with gaps."""
    shape = np.zeros(len(doc), np.int32)
    if len(parts.owner):
        shape[parts.owner[run_starts(parts.owner)]] = shape_numbers(parts.to_spans())
    span, first = number_rows(doc, start, end, shape)
    gapped = np.flatnonzero(shape[first])
    owner, part = find_sorted(first[gapped], parts.owner)
    parts = Fragments(gapped[owner], parts.start[part], parts.end[part])
    return Spans(doc[first], start[first], end[first], parts), span


@dataclass(frozen=True)
class Labels:
    """The names of the numbered labels. Those of entities come first."""

    entities: tuple[str, ...]
    relations: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.entities + self.relations

    @property
    def by_kind(self) -> dict[str, tuple[str, ...]]:
        return {"entities": self.entities, "relations": self.relations}

    def find(self, other: "Labels") -> Ints:
        """The number here of each of the other's labels, whatever its case, or -1."""
        keys = [
            zip(each.is_relation.tolist(), map(str.lower, each.names), strict=True)
            for each in (self, other)
        ]
        numbers = {key: number for number, key in enumerate(keys[0])}
        return np.array([numbers.get(key, -1) for key in keys[1]], int)

    @cached_property
    def is_relation(self) -> Bools:
        return np.arange(len(self)) >= len(self.entities)


@dataclass(frozen=True)
class Marks:
    """Entities, and the relations between their rows.

    score: each entity's own, or NaN. `None` if no source gives any.
    """

    source: Ints
    span: Ints
    label: Ints
    head: Ints
    tail: Ints
    relation_label: Ints
    score: Floats | None = None

    def select(self, entities: Bools | Ints, relations: Bools | None = None) -> "Marks":
        """Take some entities, in the order given, and the relations that keep both ends."""
        rows = np.arange(len(self.span))[entities]
        new_row = new_positions(rows, len(self.span))
        head, tail = new_row[self.head], new_row[self.tail]
        whole = (head >= 0) & (tail >= 0)
        if relations is not None:
            whole &= relations
        return Marks(
            self.source[rows],
            self.span[rows],
            self.label[rows],
            head[whole],
            tail[whole],
            self.relation_label[whole],
            None if self.score is None else self.score[rows],
        )

    def docs(self, spans: Spans) -> Ints:
        """The document of each entity, and then of each relation."""
        doc = spans.doc[self.span]
        return np.concatenate([doc, doc[self.head]])

    def where(self, kept: Bools) -> "Marks":
        """`kept` has a flag for each entity, and then for each relation."""
        return self if kept.all() else self.select(*np.split(kept, [len(self.span)]))

    def distinct(self) -> "Marks":
        """Each source's annotations once, in text order."""
        entity, rows = number_rows(self.source, self.span, self.label)
        ends = entity[self.head], entity[self.tail]
        marks = Marks(
            self.source[rows], self.span[rows], self.label[rows], *ends, self.relation_label
        )
        return marks.with_distinct_relations()

    def with_distinct_relations(self) -> "Marks":
        rows = first_rows(self.head, self.tail, self.relation_label)
        return replace(
            self,
            head=self.head[rows],
            tail=self.tail[rows],
            relation_label=self.relation_label[rows],
        )
