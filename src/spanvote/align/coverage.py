"""What a source speaks for in a document, where that is not the whole text."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from spanvote.align.marks import Marks, Spans
from spanvote.arrays import (
    Bools,
    Ints,
    expand,
    find_rows,
    find_sorted,
    incidence,
    new_positions,
    number_rows,
)
from spanvote.text.fragments import Fragments
from spanvote.text.texts import Texts
from spanvote.text.words import Words


@dataclass(frozen=True)
class Coverage:
    """A row for each record. A source that answered a document and has no row covers all of it.

    A record covers an entity that is wholly inside its `ranges`. If it `has_relations`, it covers
    a relation whose ends both are.
    """

    doc: Ints
    source: Ints
    has_relations: Bools
    ranges: Fragments

    @classmethod
    def whole(cls) -> Self:
        none = np.zeros(0, int)
        return cls(none, none, none.astype(bool), Fragments(none, none, none))

    def __len__(self) -> int:
        return len(self.doc)

    def where(self, kept: Bools) -> "Coverage":
        ranges, new_row = self.ranges.where(kept[self.ranges.owner]), np.cumsum(kept) - 1
        ranges = Fragments(new_row[ranges.owner], ranges.start, ranges.end)
        return Coverage(self.doc[kept], self.source[kept], self.has_relations[kept], ranges)

    def joined(self, other: "Coverage") -> "Coverage":
        mine, theirs = self.ranges, other.ranges
        return Coverage(
            np.append(self.doc, other.doc),
            np.append(self.source, other.source),
            np.append(self.has_relations, other.has_relations),
            Fragments(
                np.append(mine.owner, theirs.owner + len(self)),
                np.append(mine.start, theirs.start),
                np.append(mine.end, theirs.end),
            ),
        )

    def of_spans(self, spans: Spans, rows: Ints) -> tuple[Ints, Ints]:
        """Each place in `rows` with each record that covers its span, in order."""
        parts, ranges = spans.apart(rows), self.ranges.shifted(self.doc.astype(np.int64) << 32)
        parts = parts.where(np.argsort(parts.start, kind="stable"))
        own, part = expand(*map(parts.start.searchsorted, (ranges.start, ranges.end)))
        inside = parts.end[part] <= ranges.end[own]
        place, record = parts.owner[part[inside]], ranges.owner[own[inside]]
        pair, first = number_rows(place, record)
        first = first[np.bincount(pair) >= spans.part_counts[rows[place[first]]]]
        return place[first], record[first]

    def of_marks(self, spans: Spans, marks: Marks) -> tuple[Ints, Ints]:
        """The same for the entities, and then for the relations."""
        entity, record = self.of_spans(spans, marks.span)
        link, pair = find_sorted(marks.head, entity)
        has_tail = find_rows((marks.tail[link], record[pair]), (entity, record)) >= 0
        link, pair = (own[has_tail & self.has_relations[record[pair]]] for own in (link, pair))
        return np.append(entity, len(marks.span) + link), np.append(record, record[pair])

    def is_partial(self, seen: sparse.csr_array) -> sparse.csr_array:
        """Documents × sources: those of the answers in `seen` that have records."""
        return incidence(self.doc, self.source, seen.shape).multiply(seen).tocsr()

    def abstentions(self, spans: Spans, marks: Marks, seen: sparse.csr_array) -> sparse.csr_array:
        """Annotations × sources: true where one answered the document, but does not cover it."""
        row, record = self.of_marks(spans, marks)
        partial = self.is_partial(seen)[marks.docs(spans)]
        return partial > incidence(row, self.source[record], partial.shape)

    def words(self, words: Words) -> tuple[Ints, Ints]:
        """Each word that a record covers, with its source. Other texts may be left empty."""
        own = self.where(np.diff(words.first)[self.doc] > 0)
        ranges = words.touched(words.places(own.ranges, own.doc))
        row, word = expand(ranges.start, ranges.end)
        return word, own.source[ranges.owner[row]]

    def union(self, texts: pl.Series) -> tuple[Fragments, Ints]:
        """By document, all that its records cover; and the documents where that is not all."""
        docs = np.unique(self.doc)
        own, owner = Texts(texts.gather(docs)), new_positions(docs, len(texts))[self.doc]
        ranges = Fragments(owner[self.ranges.owner], self.ranges.start, self.ranges.end)
        ranges = ranges.where(np.argsort(ranges.owner, kind="stable"))
        ranges, before = ranges.shifted(own.starts).canonical(own), own.visible_before
        covered = np.bincount(ranges.owner, before[ranges.end] - before[ranges.start], len(docs))
        lacking = docs[covered < before[own.starts + own.lengths] - before[own.starts]]
        ranges = ranges.shifted(-own.starts)
        return Fragments(docs[ranges.owner], ranges.start, ranges.end), lacking
