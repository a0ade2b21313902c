"""Measures a method on gold without flattering it."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanvote.arrays import Bools, mask_of
from spanvote.decode import Verdict, decode
from spanvote.methods import Method, Oracle
from spanvote.metrics import Counts, Judge
from spanvote.metrics.intervals import Estimate, estimate
from spanvote.votes import Votes

FOLDS = 5


@dataclass(frozen=True)
class Quality:
    """How a method does on the documents that have gold, before their gold replaces its result.

    merged: cross-validated over `folds` folds if the method learns from gold; `folds` is 0 if it
        does not. `None` if it learns and was not cross-validated: it is the search or the oracle,
        or there is too little gold to hold any out.
    on_fitting_data: F1 of a method that learns, on the documents that it learned from.
    gain: `merged` minus `best`, with a paired interval.
    precision, recall: those of `merged`.
    """

    metric: str
    documents: int
    folds: int
    merged: Estimate | None
    on_fitting_data: float | None
    best_source: str
    best: Estimate
    gain: Estimate | None
    precision: float | None
    recall: float | None


def make_folds(judge: Judge, count: int = FOLDS, seed: int = 0) -> list[Bools]:
    """Split the judge's documents, keeping equal texts together. Their order does not matter."""
    docs, text, texts = judge.texts()
    count = min(count, texts)
    fold = np.random.default_rng(seed).permutation(texts)[text] % count
    return [mask_of(docs[fold == number], len(judge.documents)) for number in range(count)]


@dataclass(frozen=True)
class Attempt:
    """A method's verdict on some documents that have gold, with the judge of just those."""

    verdict: Verdict
    judge: Judge

    def outcomes(self, min_score: float = 0.0) -> Counts:
        return self._count(decode(self.verdict, min_score))

    @cached_property
    def _count(self) -> Callable[[Bools], Counts]:
        return self.judge.counter(self.verdict.votes)


def attempt(method: Method, votes: Votes, judge: Judge) -> Attempt:
    """Let a ready method try the judge's documents."""
    method = method.shown(judge) if isinstance(method, Oracle) else method
    return Attempt(method.predict(votes.on(judge.documents)), judge)


def outcomes(method: Method, votes: Votes, judge: Judge) -> Counts:
    return attempt(method, votes, judge).outcomes()


def cross_validate(method: Method, votes: Votes, judge: Judge, folds: list[Bools]) -> list[Attempt]:
    """Each fold as a copy of the method sees it that was fitted on the other folds."""
    return [
        attempt(deepcopy(method).fit(votes, judge.on(~fold)), votes, judge.on(fold))
        for fold in folds
    ]


def joined_outcomes(attempts: Sequence[Attempt], min_score: float = 0.0) -> Counts:
    return Counts.joined([own.outcomes(min_score) for own in attempts])


@dataclass(frozen=True)
class Evidence:
    """A fitted method's attempts at gold. `unseen` is empty if it has none that are fair."""

    direct: Attempt
    unseen: Sequence[Attempt]
    learns: bool

    @staticmethod
    def of(
        fitted: Method, votes: Votes, judge: Judge, hold_out: bool, held_out: Sequence[Attempt] = ()
    ) -> "Evidence":
        """hold_out: whether to cross-validate a method that learns, unless that is `held_out`."""
        direct = attempt(fitted, votes, judge)
        if not fitted.learns:
            return Evidence(direct, [direct], False)
        folds = make_folds(judge) if hold_out else []
        unseen = (held_out or cross_validate(fitted, votes, judge, folds)) if len(folds) > 1 else []
        return Evidence(direct, unseen, True)

    def quality(self, min_score: float) -> Quality:
        judge = self.direct.judge
        best = int(np.argmax(judge.source_f1()))
        results = [judge.source_counts(best)]
        results += [joined_outcomes(self.unseen, min_score)] if self.unseen else []
        (best_f1, _), *others = estimate(judge, results)
        merged, gain = others[0] if others else (None, None)
        precision, recall, _ = map(float, judge.metric.overall(results[-1].total()))
        flattered = float(judge.metric.f1(self.direct.outcomes(min_score).total()))
        return Quality(
            str(judge.metric),
            int(judge.documents.sum()),
            len(self.unseen) * self.learns,
            merged,
            flattered if self.learns else None,
            judge.alignment.sources[best],
            best_f1,
            gain,
            precision if others else None,
            recall if others else None,
        )
