"""The tally that every method works on: candidates × sources, and who was asked."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from spanvote.align import DatasetSchema, Labels, Marks, Spans
from spanvote.align.coverage import Coverage
from spanvote.arrays import (
    Bools,
    Ints,
    find_rows,
    incidence,
    new_positions,
    number_rows,
    number_sets,
    run_starts,
)
from spanvote.text.fragments import Fragments
from spanvote.text.words import Words


@dataclass(frozen=True, eq=False)
class Votes:
    """Which source marked which candidate. A merge builds this, and gives it to a `Method`.

    Candidates are numbered in text order, entities first and then relations. `doc` and `label`
    have a number for each. Given a mask of sources, `support` counts each candidate's votes, and
    `present` the sources that did not abstain on it.

    sources: their names, in the order of the columns.
    groups: a number for each source, shared by the sources of a declared group.
    labels, spans, candidates: the labels' names, the spans' offsets, and each candidate's own.
    matrix: candidates × sources, true for a vote.
    seen: documents × sources, true where the source answered.
    coverage: the ranges of text that were annotated, where an answer covers only a part.
    label_coverage: sources × labels, false where the source abstains on a label.
    texts: each document's text; empty for one that is outside the tally.
    rank: each document's place in an order that the order of the input cannot change.
    active: the sources that answered anything in the whole dataset.
    stop_lists: the sources that cover only what they say is no entity.
    scored: the sources' entities that have a `score` of their own.

    Example:
        class Inspect(spanvote.Vote):
            def predict(self, votes):
                print(votes.sources, votes.matrix.shape, votes.support(votes.active)[:5])
                return super().predict(votes)

        spanvote.merge("examples/clinic/export.json", method=Inspect())
    """

    sources: tuple[str, ...]
    groups: Ints
    labels: Labels
    spans: Spans
    candidates: Marks
    matrix: sparse.csr_array
    seen: sparse.csr_array
    coverage: Coverage
    label_coverage: Bools
    texts: pl.Series
    rank: Ints
    active: Bools
    stop_lists: Bools
    scored: Marks | None = None

    def __len__(self) -> int:
        return self.matrix.shape[0]

    @property
    def entity_count(self) -> int:
        return len(self.candidates.span)

    @cached_property
    def doc(self) -> Ints:
        return self.candidates.docs(self.spans)

    @cached_property
    def label(self) -> Ints:
        return np.concatenate([self.candidates.label, self.candidates.relation_label])

    @cached_property
    def used_labels(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.label)).tolist()

    @property
    def answered(self) -> Bools:
        """The documents that any source answered."""
        return np.diff(self.seen.indptr) > 0

    @property
    def has_groups(self) -> bool:
        return len(np.unique(self.groups)) < len(self.groups)

    @cached_property
    def cells(self) -> Ints:
        """For each vote, its place in a table of labels × sources."""
        return _cells(self.matrix, self.label)

    @cached_property
    def site(self) -> Ints:
        """A number shared by the candidates that differ in their label alone. It ascends."""
        pair = number_rows(self.candidates.head, self.candidates.tail)[0]
        span = np.cumsum(run_starts(self.candidates.span))
        return np.concatenate([span, len(span) + 1 + pair])

    @cached_property
    def words(self) -> Words:
        return Words(self.texts)

    @cached_property
    def entity_places(self) -> Fragments:
        span = self.candidates.span
        return self.words.places(self.spans.ranges(span), self.spans.doc[span])

    @cached_property
    def word_ranges(self) -> Fragments:
        return self.words.touched(self.entity_places)

    @cached_property
    def regions(self) -> "Regions":
        docs = np.arange(self.seen.shape[0])
        if not len(self.coverage):
            return Regions(self.doc, docs, self.seen)
        absent = self.coverage.abstentions(self.spans, self.candidates, self.seen) > self.matrix
        rows = np.flatnonzero(np.diff(absent.indptr))
        number, first = number_rows(self.doc[rows], number_sets(absent[rows]))
        of_candidate, doc = self.doc.copy(), self.doc[rows[first]]
        of_candidate[rows] = len(docs) + number
        seen = sparse.vstack([self.seen, self.seen[doc] > absent[rows[first]]], "csr")
        return Regions(of_candidate, np.append(docs, doc), seen)

    @cached_property
    def uncovered_words(self) -> sparse.csr_array:
        """Words × sources: true where the source answered the document, but not for this word."""
        words = self.words
        if not len(self.coverage):
            return sparse.csr_array((len(words), len(self.sources)), dtype=bool)
        word, source = self.coverage.words(words)
        partial = self.coverage.is_partial(self.seen)[words.doc]
        return partial > incidence(word, source, partial.shape)

    @cached_property
    def ballots(self) -> "Ballots":
        region = self.regions.of_candidate
        of_candidate, first = number_rows(region, self.label)
        label = self.label[first]
        asked = self.regions.seen[region[first]]
        asked.data = self.label_coverage[asked.indices, np.repeat(label, np.diff(asked.indptr))]
        asked.eliminate_zeros()
        return Ballots(of_candidate, label, asked)

    def present(self, sources: Bools) -> Ints:
        """How many of these sources did not abstain on each candidate."""
        return (self.ballots.asked @ sources.astype(np.int32))[self.ballots.of_candidate]

    def support(self, sources: Bools) -> Ints:
        """How many of these sources voted for each candidate."""
        return self.matrix @ sources.astype(np.int32)

    def find(self, marks: Marks) -> Ints:
        """The candidate that each entity and then each relation is, or -1."""
        own = self.candidates
        entities = find_rows((marks.span, marks.label), (own.span, own.label))
        relations = find_rows(
            (entities[marks.head] + 1, entities[marks.tail] + 1, marks.relation_label),
            (own.head + 1, own.tail + 1, own.relation_label),
        )
        return np.concatenate([entities, np.where(relations < 0, -1, relations + len(own.span))])

    def with_candidates(self, candidates: Marks, matrix: sparse.csr_array, **more: Any) -> "Votes":
        """Another tally of the same texts, which need not be cut into words again."""
        result = replace(self, candidates=candidates, matrix=matrix, **more)
        vars(result)["words"] = self.words
        return result

    def on(self, documents: Bools) -> "Votes":
        """The tally of some documents alone. Documents, spans and labels keep their numbers."""
        if documents.all():
            return self
        inside = documents[self.doc]
        candidates = self.candidates.select(inside[: self.entity_count])
        texts = pl.select(pl.when(pl.Series(documents)).then(self.texts).otherwise(pl.lit("")))
        matrix = self.matrix[np.flatnonzero(inside)]
        return replace(self, candidates=candidates, matrix=matrix, texts=texts.to_series())

    def without(self, sources: Bools) -> "Votes":
        """The tally if these sources abstained on everything. All sources keep their numbers."""
        if not sources.any():
            return self
        matrix, seen = (table.multiply(~sources).tocsr() for table in (self.matrix, self.seen))
        matrix.eliminate_zeros()
        seen.eliminate_zeros()
        voted = np.diff(matrix.indptr) > 0
        candidates = self.candidates.select(*np.split(voted, [self.entity_count]))
        matrix, active = matrix[np.flatnonzero(voted)], self.active & ~sources
        return self.with_candidates(candidates, matrix, seen=seen, active=active)

    def sample(self, documents: Bools) -> "Votes":
        """The tally if nobody had seen the other documents."""
        if documents.all():
            return self
        seen = self.seen.multiply(documents[:, None]).tocsr()
        seen.eliminate_zeros()
        return replace(self.on(documents), seen=seen)

    def in_fixed_order(self) -> "Votes":
        """The answered documents by `rank`, so that not even rounding depends on their order.

        Documents and spans get new numbers, so no scorer can score the result.
        """
        docs = np.argsort(self.rank)
        docs = docs[self.answered[docs]]
        new_doc, own = new_positions(docs, len(self.texts)), self.candidates
        inside = np.flatnonzero(new_doc[self.doc] >= 0)
        rows = inside[np.argsort(new_doc[self.doc[inside]], kind="stable")]
        entities, relations = rows[rows < len(own.span)], rows[rows >= len(own.span)]
        links, new_row = relations - len(own.span), new_positions(entities, len(own.span))
        opens = run_starts(own.span[entities])
        coverage = self.coverage.where(new_doc[self.coverage.doc] >= 0)
        used = own.span[entities][opens]
        candidates = Marks(
            own.source[entities],
            np.cumsum(opens) - 1,
            own.label[entities],
            new_row[own.head[links]],
            new_row[own.tail[links]],
            own.relation_label[links],
        )
        return replace(
            self,
            spans=Spans(new_doc[self.spans.doc[used]], *self.spans.ranges(used).edges()),
            candidates=candidates,
            matrix=self.matrix[np.concatenate([entities, relations])],
            seen=self.seen[docs],
            coverage=replace(coverage, doc=new_doc[coverage.doc]),
            texts=self.texts.gather(docs),
            rank=self.rank[docs],
            scored=None,
        )


@dataclass(frozen=True)
class Regions:
    """A region has the candidates of one document that the same sources cover.

    The first regions are the documents themselves, for what all who answered cover.
    seen: regions × sources.
    """

    of_candidate: Ints
    doc: Ints
    seen: sparse.csr_array


@dataclass(frozen=True)
class Ballots:
    """Who was asked about a label in a region, for each such pair that has a candidate."""

    of_candidate: Ints
    label: Ints
    asked: sparse.csr_array

    @cached_property
    def cells(self) -> Ints:
        return _cells(self.asked, self.label)


def _cells(matrix: sparse.csr_array, label: Ints) -> Ints:
    return (
        np.repeat(label.astype(np.intp) * matrix.shape[1], np.diff(matrix.indptr)) + matrix.indices
    )


def tally(
    schema: DatasetSchema,
    spans: Spans,
    marks: Marks,
    seen: sparse.csr_array,
    coverage: Coverage,
    texts: pl.Series,
    rank: Ints,
) -> Votes:
    """Count the votes. The marks must lie within the schema's label coverage."""
    sources = len(schema.sources)
    entity, entities = number_rows(marks.span, marks.label)
    head, tail = entity[marks.head], entity[marks.tail]
    relation, relations = number_rows(head, tail, marks.relation_label)
    candidates = Marks(
        np.zeros(len(entities), np.int32),
        marks.span[entities],
        marks.label[entities],
        head[relations],
        tail[relations],
        marks.relation_label[relations],
    )
    relation_source = marks.source[marks.head]
    candidate = np.concatenate([entity, relation + len(entities)])
    voter = np.concatenate([marks.source, relation_source])
    matrix = incidence(candidate, voter, (len(entities) + len(relations), sources))
    return Votes(
        schema.sources,
        schema.groups,
        schema.labels,
        spans,
        candidates,
        matrix,
        seen,
        coverage,
        schema.label_coverage,
        texts,
        rank,
        schema.active,
        schema.stop_lists,
        None if marks.score is None else marks.select(np.isfinite(marks.score)),
    )
