"""Counts of outcomes as the scores that people read."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spanvote.arrays import Ints
from spanvote.evaluation.gold_scorer import GoldScorer
from spanvote.evaluation.metric import Metric


@dataclass(frozen=True)
class Score:
    """Precision, recall and F1, and the outcomes that they come from."""

    precision: float
    recall: float
    f1: float
    correct: int
    incorrect: int
    partial: int
    spurious: int
    missing: int

    @staticmethod
    def of(counts: Ints, metric: Metric) -> "Score":
        """`counts` are labels × outcomes."""
        precision, recall, f1 = map(float, metric.overall(counts))
        return Score(precision, recall, f1, *counts.sum(axis=0).tolist())


@dataclass(frozen=True)
class SourceEstimate:
    """A source against the consensus, on what it was asked about. No gold went into this.

    weight: its part of one vote, which is less than 1 if other sources make the same mistakes.
        It is 0 for a source that was left out as noise.
    precision, recall, f1: on entities.
    relation_f1: `None` if it abstains on relations.
    """

    source: str
    documents: int
    weight: float
    precision: float
    recall: float
    f1: float
    relation_f1: float | None = None


class Result:
    """The scores of one set of predictions, each worked out when it is asked for.

    precision, recall, f1: as the metric, `macro` and `only` say.
    entities, relations: each kind alone, or `None` if it is not scored.
    labels: `labels["entities"]["PER"]` is one label's score.
    """

    def __init__(self, counts: Ints, scorer: GoldScorer) -> None:
        self._counts, self._scorer = counts, scorer
        self.precision, self.recall, self.f1 = map(float, scorer.metric.overall(counts))

    @property
    def micro_f1(self) -> float:
        return float(replace(self._scorer.metric, macro=False).f1(self._counts))

    @property
    def macro_f1(self) -> float:
        return float(replace(self._scorer.metric, macro=True).f1(self._counts))

    @property
    def entities(self) -> Score | None:
        return self._score(self._kinds["entities"]) if "entities" in self._kinds else None

    @property
    def relations(self) -> Score | None:
        return self._score(self._kinds["relations"]) if "relations" in self._kinds else None

    @cached_property
    def labels(self) -> dict[str, dict[str, Score]]:
        names, occurs = self._scorer.alignment.labels.names, self._counts.sum(axis=1) > 0
        return {
            kind: {names[label]: self._score(np.array([label])) for label in labels[occurs[labels]]}
            for kind, labels in self._kinds.items()
        }

    @cached_property
    def _kinds(self) -> dict[str, Ints]:
        is_relation = self._scorer.alignment.labels.is_relation
        kinds = {"entities": np.flatnonzero(~is_relation), "relations": np.flatnonzero(is_relation)}
        return {
            kind: labels for kind, labels in kinds.items() if self._scorer.counted[labels].any()
        }

    def _score(self, labels: Ints) -> Score:
        return Score.of(self._counts[labels], self._scorer.metric)
