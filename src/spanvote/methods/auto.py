"""The method `auto`: `consensus` without gold, and `stack` with it unless a simpler one wins."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spanvote.evaluation import GoldScorer
from spanvote.evaluation.intervals import estimate
from spanvote.methods import Consensus, Method, Stack, Vote
from spanvote.methods.base import learned
from spanvote.methods.validation import (
    ScoredFold,
    cross_validate,
    joined_outcomes,
    make_folds,
    score_fold,
)
from spanvote.votes import CandidateScores, Votes

MIN_TEXTS = 10
"""With fewer gold texts, a bootstrap interval cannot be trusted to tell methods apart."""


@dataclass(kw_only=True)
class Auto:
    """`fit` sets the fitted method `best_`, its `name_`, and the `reason_` for it in words.

    `held_out_` has its cross-validated attempts, if the choice needed them.
    """

    propagate: bool = True

    best_: Method = learned(None)
    name_: str = learned("")
    reason_: str = learned("")
    held_out_: list[ScoredFold] = learned([])

    @property
    def learns(self) -> bool:
        return True

    def fit(self, votes: Votes, scorer: GoldScorer | None = None) -> Self:
        consensus, stack = Consensus(propagate=self.propagate), Stack(propagate=self.propagate)
        self.held_out_ = []
        if scorer is None:
            self.name_, self.reason_ = "consensus", "there is no gold"
            self.best_ = consensus.fit(votes)
            return self
        methods: dict[str, Method] = {"stack": stack, "consensus": consensus, "majority": Vote()}
        if _best_source_saw_all(votes, scorer):
            methods["best source"] = Vote(best=1)
        self.name_, self.reason_ = "stack", "there is gold, but too little to compare methods on"
        if scorer.texts()[2] >= MIN_TEXTS:
            self._compare(methods, votes, scorer)
        self.best_ = methods[self.name_].fit(votes, scorer)
        if self.best_ is stack and not stack.corrects_anything:
            self.name_, self.reason_ = "consensus", "there is too little disagreement to learn from"
            self.best_, self.held_out_ = consensus.fit(votes), []
        return self

    def predict(self, votes: Votes) -> CandidateScores:
        return self.best_.predict(votes)

    def _compare(self, methods: dict[str, Method], votes: Votes, scorer: GoldScorer) -> None:
        folds = make_folds(scorer)
        results = {
            name: cross_validate(method, votes, scorer, folds)
            if method.learns
            else [score_fold(method.fit(votes, scorer), votes, scorer)]
            for name, method in methods.items()
        }
        gains = [gain for _, gain in estimate(scorer, list(map(joined_outcomes, results.values())))]
        clear = {name: gain.f1 for name, gain in zip(results, gains, strict=True) if gain.low > 0}
        self.reason_ = "there is gold, and nothing simpler was clearly better on it"
        if clear:
            self.name_ = max(clear, key=clear.__getitem__)
            self.reason_ = f"it beat stack by {clear[self.name_]:.3f} in cross-validation"
        self.held_out_ = results[self.name_]


def _best_source_saw_all(votes: Votes, scorer: GoldScorer) -> bool:
    """Otherwise, that source alone would leave documents without an answer."""
    return bool(votes.seen.sum(axis=0)[np.argmax(scorer.source_f1())] == votes.answered.sum())
