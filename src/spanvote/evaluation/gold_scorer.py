"""Scores sources and merged candidates against gold."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from spanvote.align import Alignment, Marks, Spans
from spanvote.align.picked import is_picked
from spanvote.arrays import Bools, Floats, Ints, find_rows, mask_of
from spanvote.errors import InputError
from spanvote.evaluation.articles import number_articles
from spanvote.evaluation.metric import Counts, Metric, Outcome
from spanvote.evaluation.pairing import Pairing
from spanvote.votes import CandidateScores, Votes, decode


class GoldScorer:
    """Compares candidates and sources with gold. A merge builds this for `Method.fit`.

    alignment: the sources and the gold, on shared texts.
    metric: what is measured.
    documents: true for each document that it scores. In cross-validation, that is the training
        folds.

    For each candidate, `knows(votes)` says whether gold covers it, and `holds(votes)` whether it
    is exactly a gold annotation. `source_f1()` has each source's F1. `counter(votes)` gives a
    function from a mask of kept candidates to their outcomes under the metric.

    Raises: `InputError` if only relations are to be scored, and gold has none.

    Example:
        class Inspect(spanvote.Vote):
            def fit(self, votes, gold=None):
                print(gold.holds(votes).sum(), "candidates are in gold;", gold.source_f1())
                return super().fit(votes, gold)

        gold = "examples/clinic/gold.jsonl"
        spanvote.merge("examples/clinic/export.json", gold=gold, method=Inspect())
    """

    def __init__(self, alignment: Alignment, metric: Metric, documents: Bools) -> None:
        self.alignment, self.metric = alignment, metric
        gold, labels = alignment.gold, alignment.labels
        if metric.rules.challenge:
            documents = documents & mask_of(alignment.spans.doc[gold.span], len(documents))
        self.documents = documents
        self._gold = self._as_scored(gold)
        # Gold with no relation at all was not annotated for them, and cannot call one wrong.
        self.covered = ~labels.is_relation | alignment.schema.gold_has_relations
        self.counted = metric.counted(labels) & self.covered
        if metric.only == "relations" and not alignment.schema.gold_has_relations:
            raise InputError("--only relations leaves nothing to score: gold has no relations.")
        # These serve every narrower scorer too, so they are computed at most once. Bound to this
        # one, it would make a cycle, and each batch would stay in memory until a collection.
        self._of_sources = cache(copy(self)._pair_sources)
        self._picked = cache(partial(is_picked, alignment))
        self._f1: dict[str, Floats] = {}

    def on(self, documents: Bools) -> "GoldScorer":
        """The scorer of some of these documents, such as one fold's."""
        narrower = copy(self)
        narrower.documents = self.documents & documents
        narrower._f1 = {}
        return narrower

    @property
    def fair(self) -> "GoldScorer":
        """Without the decisions that were picked for being hard. Only this can measure."""
        picked = self._picked()
        return self.on(~picked) if (picked & self.documents).any() else self

    @property
    def annotations(self) -> Marks:
        """The gold of its documents."""
        gold = self.alignment.gold
        return gold.select(self.documents[self.alignment.spans.doc[gold.span]])

    def articles(self) -> tuple[Ints, Ints, int]:
        """Its documents, the number of each one's article, and how many articles there are."""
        docs = np.flatnonzero(self.documents)
        article = number_articles(self.alignment, docs)
        return docs, article, int(article.max(initial=-1)) + 1

    def source_totals(self, seen_only: bool = False) -> Ints:
        """Sources × labels × outcomes. Unless `seen_only`, uncovered gold is missing."""
        totals = self._of_sources(False).on(self.documents).by_source(len(self.alignment.sources))
        if not seen_only:
            gold = self._all_missing().by_document(len(self.documents))
            unseen = gold.sum(axis=0) - (self.alignment.seen.T @ gold).toarray()
            return totals + unseen.astype(np.int64).reshape(totals.shape)
        return self._without_uncovered(totals)

    def source_counts(self, source: int) -> Counts:
        """One source's outcomes, with the gold in documents that it did not see as missing."""
        counts = self._of_sources(False).on(self.documents)
        unseen = ~self.alignment.seen[:, [source]].toarray().ravel()
        return Counts.joined(
            [counts.where(counts.source == source), self._all_missing().on(unseen)]
        )

    def source_f1(self) -> Floats:
        if "source" not in self._f1:
            self._f1["source"] = self.metric.f1(self.source_totals())
        return self._f1["source"]

    def share_seen(self, source: int) -> float:
        """Of the gold documents, by this source."""
        return float(self.alignment.seen[:, [source]].toarray()[self.documents].mean())

    def label_f1(self) -> Floats:
        """Sources × labels: F1 on the documents that a source saw, taking one label at a time.

        Where gold has nothing to say about a label, the source's overall F1 stands in.
        """
        if "label" not in self._f1:
            counts = self._of_sources(True).on(self.documents)
            totals = self._without_uncovered(counts.by_source(len(self.alignment.sources)))
            is_known = self.covered & (totals.sum(axis=(0, 2)) > 0)
            overall = self.metric.f1(self.source_totals(seen_only=True))
            self._f1["label"] = np.where(
                is_known, self.metric.by_label(totals)[2], overall[:, None]
            )
        return self._f1["label"]

    def knows(self, votes: Votes) -> Bools:
        """The candidates that gold can call right or wrong."""
        return self.covered[votes.label] & self.alignment.gold_covers(votes.spans, votes.candidates)

    def holds(self, votes: Votes) -> Bools:
        """The candidates that are exactly an annotation in the gold of this scorer's documents."""
        found = votes.find(self._gold)
        return mask_of(found[found >= 0], len(votes)) & self.documents[votes.doc]

    def right_relations(self, votes: Votes, entities: Bools) -> Bools:
        """The candidates that are correct relations, if just these entities are kept.

        The tally must lie in its documents.
        """
        pairing = self._pairing(votes.candidates, votes.spans, self._single_sheets())
        return np.concatenate([np.zeros(len(entities), bool), pairing.right_relations(entities)])

    def counter(self, votes: Votes) -> Callable[[Bools], Counts]:
        """A fast function from the kept candidates of a tally to their outcomes."""
        inside = self._is_scored(votes.spans, votes.candidates)
        candidates = votes.candidates.where(inside)
        pairing = self._pairing(candidates, votes.spans, self._single_sheets())
        split = len(candidates.span)

        def count(kept: Bools) -> Counts:
            return self._counted(pairing.count(*np.split(kept[inside], [split])))

        return count

    def _is_scored(self, spans: Spans, marks: Marks) -> Bools:
        return self.documents[marks.docs(spans)] & self.alignment.gold_covers(spans, marks)

    def _as_scored(self, marks: Marks) -> Marks:
        marks = marks.where(self._is_scored(self.alignment.spans, marks))
        return marks.with_distinct_relations() if self.metric.rules.challenge else marks.distinct()

    def _pairing(
        self, predicted: Marks, spans: Spans, sheets: tuple[Ints, Ints], by_label: bool = False
    ) -> Pairing:
        labels = self.alignment.labels
        return Pairing(predicted, self._gold, sheets, spans, labels, self.metric.rules, by_label)

    def _single_sheets(self) -> tuple[Ints, Ints]:
        doc = np.flatnonzero(self.documents)
        return np.zeros(len(doc), np.int32), doc

    def _pair_sources(self, by_label: bool) -> Counts:
        source, doc = self.alignment.seen.T.tocsr().nonzero()
        sheets = source[self.documents[doc]], doc[self.documents[doc]]
        marks = self._as_scored(self.alignment.marks)
        counts = self._pairing(marks, self.alignment.spans, sheets, by_label).count()
        return counts if by_label else self._counted(counts)

    def _all_missing(self) -> Counts:
        gold = self._gold
        doc = gold.docs(self.alignment.spans)
        label = np.concatenate([gold.label, gold.relation_label])
        outcome = np.full(len(doc), Outcome.MISSING)
        counts = Counts(np.zeros_like(doc), doc, label, outcome, len(self.alignment.labels))
        return self._counted(counts).on(self.documents)

    def _counted(self, counts: Counts) -> Counts:
        return counts if self.counted.all() else counts.where(self.counted[counts.label])

    def _without_uncovered(self, totals: Ints) -> Ints:
        """Less the gold that a source missed outside the part of a document that it covers."""
        own, gold = self.alignment, self._gold
        if len(own.coverage):
            row, source = own.coverage.abstentions(own.spans, gold, own.seen).nonzero()
            label, missing = (
                np.append(gold.label, gold.relation_label),
                totals[..., Outcome.MISSING],
            )
            is_scored = self.documents[gold.docs(own.spans)[row]]
            # An entity that a source marked in two parts is not missing.
            span, marks = np.append(gold.span, gold.span[gold.head])[row], own.marks
            is_scored &= (
                find_rows((source, span, label[row]), (marks.source, marks.span, marks.label)) < 0
            )
            np.subtract.at(missing, (source[is_scored], label[row[is_scored]]), 1)
            missing.clip(0, out=missing)
        return totals


@dataclass(frozen=True)
class ScoredFold:
    """A method's scores on some documents that have gold, with the scorer of just those."""

    scores: CandidateScores
    gold: GoldScorer

    def outcomes(self, min_score: float = 0.0) -> Counts:
        return self._count(decode(self.scores, min_score))

    @cached_property
    def _count(self) -> Callable[[Bools], Counts]:
        return self.gold.counter(self.scores.votes)
