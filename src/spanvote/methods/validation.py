"""Measures a method on gold without flattering it."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanvote.arrays import Bools, mask_of
from spanvote.errors import InputError, UsageError
from spanvote.evaluation import Counts, GoldScorer
from spanvote.evaluation.intervals import Estimate, estimate
from spanvote.methods import Method, Oracle
from spanvote.votes import CandidateScores, Votes, decode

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


def make_folds(scorer: GoldScorer, count: int = FOLDS, seed: int = 0) -> list[Bools]:
    """Split the judge's documents, keeping equal texts together. Their order does not matter."""
    docs, text, texts = scorer.texts()
    count = min(count, texts)
    fold = np.random.default_rng(seed).permutation(texts)[text] % count
    return [mask_of(docs[fold == number], len(scorer.documents)) for number in range(count)]


@dataclass(frozen=True)
class ScoredFold:
    """A method's verdict on some documents that have gold, with the judge of just those."""

    verdict: CandidateScores
    scorer: GoldScorer

    def outcomes(self, min_score: float = 0.0) -> Counts:
        return self._count(decode(self.verdict, min_score))

    @cached_property
    def _count(self) -> Callable[[Bools], Counts]:
        return self.scorer.counter(self.verdict.votes)


def score_fold(method: Method, votes: Votes, scorer: GoldScorer) -> ScoredFold:
    """Let a ready method try the judge's documents."""
    method = method.shown(scorer) if isinstance(method, Oracle) else method
    return ScoredFold(method.predict(votes.on(scorer.documents)), scorer)


def outcomes(method: Method, votes: Votes, scorer: GoldScorer) -> Counts:
    return score_fold(method, votes, scorer).outcomes()


def cross_validate(
    method: Method, votes: Votes, scorer: GoldScorer, folds: list[Bools]
) -> list[ScoredFold]:
    """Each fold as a copy of the method sees it that was fitted on the other folds."""
    return [
        score_fold(deepcopy(method).fit(votes, scorer.on(~fold)), votes, scorer.on(fold))
        for fold in folds
    ]


def joined_outcomes(scored_folds: Sequence[ScoredFold], min_score: float = 0.0) -> Counts:
    return Counts.joined([own.outcomes(min_score) for own in scored_folds])


@dataclass(frozen=True)
class Validation:
    """A fitted method's attempts at gold. `unseen` is empty if it has none that are fair."""

    direct: ScoredFold
    unseen: Sequence[ScoredFold]
    learns: bool

    @staticmethod
    def of(
        fitted: Method,
        votes: Votes,
        scorer: GoldScorer,
        hold_out: bool,
        held_out: Sequence[ScoredFold] = (),
    ) -> "Validation":
        """hold_out: whether to cross-validate a method that learns, unless that is `held_out`."""
        direct = score_fold(fitted, votes, scorer)
        if not fitted.learns:
            return Validation(direct, [direct], False)
        folds = make_folds(scorer) if hold_out else []
        unseen = (
            (held_out or cross_validate(fitted, votes, scorer, folds)) if len(folds) > 1 else []
        )
        return Validation(direct, unseen, True)

    def quality(self, min_score: float) -> Quality:
        scorer = self.direct.scorer
        best = int(np.argmax(scorer.source_f1()))
        results = [scorer.source_counts(best)]
        results += [joined_outcomes(self.unseen, min_score)] if self.unseen else []
        (best_f1, _), *others = estimate(scorer, results)
        merged, gain = others[0] if others else (None, None)
        precision, recall, _ = map(float, scorer.metric.overall(results[-1].total()))
        flattered = float(scorer.metric.f1(self.direct.outcomes(min_score).total()))
        return Quality(
            str(scorer.metric),
            int(scorer.documents.sum()),
            len(self.unseen) * self.learns,
            merged,
            flattered if self.learns else None,
            scorer.alignment.sources[best],
            best_f1,
            gain,
            precision if others else None,
            recall if others else None,
        )


_THRESHOLDS_TRIED = 100
_FEWEST_KEPT = 20
"""A precision that rests on fewer annotations is mostly luck."""


@dataclass(frozen=True)
class Cut:
    min_score: float | None = None
    precision: float | None = None

    def __post_init__(self) -> None:
        if self.min_score is not None and self.precision is not None:
            raise UsageError("give --min-score or --precision, not both")
        for name, value in vars(self).items():
            if value is not None and not 0 <= value <= 1:
                raise UsageError(f"{name} must be a number from 0 to 1; got {value!r}")


def lowest_threshold(precision: float, scored_folds: Sequence[ScoredFold]) -> float:
    """The lowest cut at which these out-of-sample attempts reach the precision."""
    kept = [own.verdict.score[decode(own.verdict)] for own in scored_folds]
    scores = np.sort(np.concatenate([np.zeros(0), *kept]))
    if len(scores) < _FEWEST_KEPT:
        raise InputError(
            f"--precision needs more gold: enough to cross-validate {_FEWEST_KEPT} or more kept "
            "annotations. Add some, or give --min-score."
        )
    places = np.linspace(0, len(scores) - _FEWEST_KEPT, _THRESHOLDS_TRIED).astype(int)
    # Rounded down, so that the printed cut gives the same result as --min-score.
    cuts = np.unique(np.floor(scores[places] * 1000 + 1e-6) / 1000).tolist()
    metric, reached = scored_folds[0].scorer.metric, []
    for cut in (0.0, *cuts[1:]):
        own, recall, _ = map(float, metric.overall(joined_outcomes(scored_folds, cut).total()))
        if own >= precision:
            return cut
        reached.append((own, recall, cut))
    best, recall, cut = max(reached)
    raise InputError(
        f"A precision of {precision:g} cannot be reached. On gold, the highest is {best:.3f}, with "
        f"a recall of {recall:.3f}, at --min-score {cut:g}. Nothing was written."
    )
