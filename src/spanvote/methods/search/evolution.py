"""The probabilistic evolutionary search."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from random import Random
from typing import Self

from spanvote.errors import InputError, UsageError, check_choice
from spanvote.evaluation import GoldScorer
from spanvote.methods import Classifier, Vote, checks
from spanvote.methods.base import Method, learned
from spanvote.methods.search.distributions import Distributions, Draw
from spanvote.methods.search.fitness import Evaluator, Fitness
from spanvote.methods.search.space import AMONG, Space
from spanvote.progress import Progress, quiet
from spanvote.votes import CandidateScores, Votes

POPULATION = 10
SELECTED = 2


class _OutOfTimeError(Exception):
    pass


@dataclass(kw_only=True)
class Search(Method):
    """Finds the voting rule or classifier that scores best on gold.

    Each generation samples 10 configurations, one of them from the first, broad distributions.
    The distributions of the choices that the best two made then move 5% toward their values.
    At the end, the best rule is tried with a range of thresholds.

    among: `all`, `rules` or `classifiers`.
    generations, seconds: the budget. The search ends when either is used up.
    patience: it also ends after this many generations without a gain.
    fitness: a function from a `Result` to the number to maximise; by default its `f1`.

    `fit` sets `best_`, the winner fitted on all gold, its `fitness_`, the best fitness after each
    generation in `history_`, the number of different `configurations_`, and why it `stopped_`:
    `generations`, `patience`, `seconds` or `interrupt`. Ctrl-C keeps the best so far.

    Raises: `UsageError` for a wrong setting.

    Example:
        gold = "examples/clinic/gold.jsonl"
        method = spanvote.Search(among="rules", generations=3)
        print(spanvote.merge("examples/clinic/export.json", gold=gold, method=method))
    """

    among: str = "all"
    generations: int = 500
    seconds: float | None = None
    patience: int = 250
    seed: int = 0
    fitness: Fitness | None = None

    best_: Vote | Classifier | None = learned(None)
    fitness_: float = learned(-inf)
    history_: list[float] = learned([])
    configurations_: int = learned(0)
    stopped_: str = learned("")

    def __post_init__(self) -> None:
        check_choice("among", self.among, AMONG)
        checks.counts(self, "generations", "patience", optional=False)
        checks.seed(self, "seed")
        checks.duration(self, "seconds")

    @property
    def learns_from_gold(self) -> bool:
        return True

    @property
    def needs_gold(self) -> bool:
        return self.best_ is None

    @property
    def can_cross_validate(self) -> bool:
        return False

    @property
    def predictor(self) -> Method:
        if self.best_ is None:
            raise UsageError("the search learns from gold, so it needs --gold")
        return self.best_

    def fit(self, votes: Votes, gold: GoldScorer | None = None) -> Self:
        if self.fit_with_progress(votes, gold, quiet).stopped_ == "interrupt":
            raise KeyboardInterrupt  # in a comparison, half a search would be unfair
        return self

    def fit_with_progress(self, votes: Votes, gold: GoldScorer | None, progress: Progress) -> Self:
        if gold is None:
            return self
        deadline = time.monotonic() + (self.seconds or inf)

        def check_time() -> None:
            if self.best_ is not None and time.monotonic() > deadline:
                raise _OutOfTimeError

        evaluate = Evaluator(votes, gold, self.fitness, check_time)
        self.best_, self.fitness_, self.history_ = None, -inf, []
        try:
            for method, fitness in self._trials(
                Space.of(votes, gold, self.among), evaluate, progress
            ):
                if fitness > self.fitness_:
                    self.best_, self.fitness_ = method, fitness
                check_time()
        except _OutOfTimeError:
            self.stopped_ = "seconds"
        except KeyboardInterrupt:
            if self.best_ is None:
                raise
            self.stopped_ = "interrupt"
        if self.best_ is None:
            raise InputError(
                "The search could score nothing. Classifiers need two or more gold texts."
            )
        self.best_ = replace(self.best_).fit(votes, gold)
        self.configurations_ = len(evaluate)
        return self

    def predict(self, votes: Votes) -> CandidateScores:
        return self.predictor.predict(votes)

    def _trials(
        self, space: Space, evaluate: Evaluator, progress: Progress
    ) -> Iterator[tuple[Vote | Classifier, float]]:
        for method in space.plain_choices():
            yield method, evaluate(method)
        random, broad, current = Random(self.seed), Distributions(), Distributions()
        # A rule is a thousand times cheaper to score than a classifier. With a head start, a search
        # that is cut short has a good rule to show.
        head_start = min(self.generations, self.patience) // 5 if self.among == "all" else 0
        rules = replace(space, among="rules")
        self.stopped_ = "generations"
        for generation in range(self.generations):
            progress("Searching", generation, self.generations)
            draws = [Draw(current if place else broad, random) for place in range(POPULATION)]
            scores = []
            for method in map((rules if generation < head_start else space).sample, draws):
                scores.append(evaluate(method))
                yield method, scores[-1]
            ranking = sorted(range(POPULATION), key=lambda place: -scores[place])
            current.move_toward([draws[place] for place in ranking[:SELECTED]])
            self.history_.append(self.fitness_)
            if generation >= self.patience and self.history_[-self.patience - 1] == self.fitness_:
                self.stopped_ = "patience"
                break
        # Sampling easily misses the narrow range in which a threshold helps.
        for method in space.other_thresholds(self.best_):
            yield method, evaluate(method)
