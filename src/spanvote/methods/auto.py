"""The method `auto`: `consensus` without gold, and `stack` with it unless a simpler one wins."""

from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np

from spanvote.evaluation import GoldScorer
from spanvote.evaluation.intervals import estimate
from spanvote.learn.encoder import Encoder
from spanvote.methods import Consensus, Method, Stack, Vote
from spanvote.methods.base import Selection, learned
from spanvote.methods.validation import cross_validate, joined_outcomes, make_folds, score_fold
from spanvote.votes import CandidateScores, Votes

MIN_ARTICLES = 10
"""With fewer gold articles, a bootstrap interval cannot be trusted to tell methods apart."""


@dataclass(kw_only=True)
class Auto(Method):
    """`fit` sets `selection_`."""

    propagate: bool = True
    stack_: Stack = learned(None)
    encoder_: Encoder | None = learned(None)

    @property
    def learns_from_gold(self) -> bool:
        return True

    def fit(self, votes: Votes, gold: GoldScorer | None = None) -> Self:
        if gold is not None:
            stack = Stack(propagate=self.propagate)
            stack = stack.with_encoder(self.encoder_) if self.encoder_ else stack
            return self._select(stack.fit(votes, gold), votes, gold)
        consensus = Consensus(propagate=self.propagate).fit(votes)
        self.selection_ = Selection("consensus", "there is no gold", consensus)
        return self

    def with_encoder(self, encoder: Encoder) -> Self:
        result = copy(self)
        result.encoder_ = encoder
        return result

    def refit(self, votes: Votes, gold: GoldScorer) -> Self:
        return copy(self)._select(self.stack_.refit(votes, gold), votes, gold)

    def predict(self, votes: Votes) -> CandidateScores:
        assert self.selection_ is not None
        return self.selection_.method.predict(votes)

    def _select(self, stack: Stack, votes: Votes, gold: GoldScorer) -> Self:
        chosen = Selection("stack", "there is gold, but too little to compare methods on", stack)
        if gold.fair.articles()[2] >= MIN_ARTICLES:
            chosen = _compare(stack, votes, gold)
        if chosen.method is stack and not stack.corrects_anything:
            reason = "there is too little disagreement to learn from"
            chosen = Selection("consensus", reason, stack.consensus_)
        self.stack_, self.selection_ = stack, chosen
        return self


def _compare(stack: Stack, votes: Votes, learned: GoldScorer) -> Selection:
    gold = learned.fair
    methods = {"stack": stack, "consensus": stack.consensus_, "majority": Vote().fit(votes, gold)}
    # A source that did not see everything would leave documents without an answer.
    best = np.argmax(gold.source_f1())
    if votes.seen.sum(axis=0)[best] == votes.answered.sum() and best not in votes.coverage.source:
        methods["best source"] = Vote(best=1).fit(votes, gold)
    folds = make_folds(gold)
    results = {
        name: cross_validate(method, votes, learned, folds)
        if method.learns_from_gold
        else [score_fold(method, votes, gold)]
        for name, method in methods.items()
    }
    gains = [gain for _, gain in estimate(gold, list(map(joined_outcomes, results.values())))]
    clear = {name: gain.f1 for name, gain in zip(results, gains, strict=True) if gain.low > 0}
    name, reason = "stack", "there is gold, and nothing simpler was clearly better on it"
    if clear:
        name = max(clear, key=clear.__getitem__)
        reason = f"it beat stack by {clear[name]:.3f} in cross-validation"
    return Selection(name, reason, methods[name], results[name])
