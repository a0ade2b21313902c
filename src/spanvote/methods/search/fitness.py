"""Scores configurations on gold, each at most once."""

from collections.abc import Callable
from hashlib import blake2b
from math import inf, isnan

import numpy as np

from spanvote.arrays import Ints
from spanvote.evaluation import GoldScorer
from spanvote.evaluation.scores import Result
from spanvote.methods import Classifier, Vote
from spanvote.methods.validation import cross_validate, make_folds
from spanvote.votes import Votes, decode

Fitness = Callable[[Result], float]


class Evaluator:
    """Rules are scored on the gold that they are fitted on, and classifiers out of fold.

    A rule has few values to overfit with, but a classifier can learn its fitting data by heart.
    """

    def __init__(
        self,
        votes: Votes,
        gold: GoldScorer,
        fitness: Fitness | None = None,
        between_folds: Callable[[], None] = lambda: None,
    ) -> None:
        self._between_folds = between_folds
        self._votes, self._scorer, self._fitness = votes.on(gold.documents), gold, fitness
        self._count = gold.counter(self._votes)
        self._by_settings: dict[str, float] = {}
        self._by_output: dict[bytes, float] = {}

    def __len__(self) -> int:
        """How many different configurations were scored."""
        return len(self._by_settings)

    def __call__(self, method: Vote | Classifier) -> float:
        settings = repr(method)
        if settings not in self._by_settings:
            is_rule = isinstance(method, Vote)
            self._by_settings[settings] = (
                self._rule(method) if is_rule else self._classifier(method)
            )
        return self._by_settings[settings]

    def _rule(self, rule: Vote | Classifier) -> float:
        kept = decode(rule.fit(self._votes, self._scorer).predict(self._votes))
        output = blake2b(np.packbits(kept).tobytes()).digest()
        if output not in self._by_output:
            self._by_output[output] = self._value(self._count(kept).total())
        return self._by_output[output]

    def _classifier(self, classifier: Vote | Classifier) -> float:
        folds = make_folds(self._scorer)
        if len(folds) < 2:
            return -inf
        totals = []
        for fold in folds:
            self._between_folds()
            (tried,) = cross_validate(classifier, self._votes, self._scorer, [fold])
            totals.append(tried.outcomes().total())
        return self._value(np.sum(totals, axis=0))

    def _value(self, counts: Ints) -> float:
        result = Result(counts, self._scorer)
        value = result.f1 if self._fitness is None else float(self._fitness(result))
        return -inf if isnan(value) else value
