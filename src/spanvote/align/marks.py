"""Annotations as integers, once documents, spans and labels are numbered across all sources."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from spanvote.arrays import Bools, Ints, new_positions, number_rows
from spanvote.text.fragments import Fragments


@dataclass(frozen=True)
class Spans:
    """Distinct spans in text order: `doc`, `start`, `end` and `fragments`."""

    table: pl.DataFrame

    @cached_property
    def doc(self) -> Ints:
        return self.table["doc"].to_numpy()

    def overlaps(self, left: Ints, right: Ints) -> tuple[Ints, Ints]:
        """Every pair of places in the two lists whose spans share a character, in order."""
        own, other = (Fragments.apart(self.table[spans]) for spans in (left, right))
        first, second = own.overlaps(other)
        distinct = number_rows(first, second)[1]
        return first[distinct], second[distinct]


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
    """Entities, and the relations between their rows."""

    source: Ints
    span: Ints
    label: Ints
    head: Ints
    tail: Ints
    relation_label: Ints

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
        )

    def distinct(self) -> "Marks":
        """Each source's annotations once, in text order."""
        entity, rows = number_rows(self.source, self.span, self.label)
        ends = entity[self.head], entity[self.tail]
        marks = Marks(
            self.source[rows], self.span[rows], self.label[rows], *ends, self.relation_label
        )
        return marks.with_distinct_relations()

    def with_distinct_relations(self) -> "Marks":
        rows = number_rows(self.head, self.tail, self.relation_label)[1]
        return replace(
            self,
            head=self.head[rows],
            tail=self.tail[rows],
            relation_label=self.relation_label[rows],
        )
