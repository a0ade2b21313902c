"""Measures a method on gold that it did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanvote.arrays import Bools, mask_of
from spanvote.errors import InputError
from spanvote.evaluation import Counts, GoldScorer
from spanvote.evaluation.gold_scorer import ScoredFold
from spanvote.evaluation.intervals import Estimate, estimate
from spanvote.methods.base import Method
from spanvote.votes import Votes, decode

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
    best_coverage: the share of the documents that the best source saw. It missed the rest.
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
    best_coverage: float = 1.0


def make_folds(gold: GoldScorer, count: int = FOLDS, seed: int = 0) -> list[Bools]:
    """Split the scorer's documents, keeping articles together. Their order does not matter."""
    docs, article, articles = gold.articles()
    count = min(count, articles)
    fold = np.random.default_rng(seed).permutation(articles)[article] % count
    return [mask_of(docs[fold == number], len(gold.documents)) for number in range(count)]


def score_fold(method: Method, votes: Votes, gold: GoldScorer) -> ScoredFold:
    """Let a ready method try the scorer's documents."""
    return ScoredFold(method.with_answers(gold).predict(votes.on(gold.documents)), gold)


def outcomes(method: Method, votes: Votes, gold: GoldScorer) -> Counts:
    return score_fold(method, votes, gold).outcomes()


def cross_validate(
    method: Method, votes: Votes, gold: GoldScorer, folds: list[Bools]
) -> list[ScoredFold]:
    """Each fold as the fitted method sees it, once it is fitted again on the other folds."""
    return [score_fold(method.refit(votes, gold.on(~fold)), votes, gold.on(fold)) for fold in folds]


def joined_outcomes(scored_folds: Sequence[ScoredFold], min_score: float = 0.0) -> Counts:
    return Counts.joined([own.outcomes(min_score) for own in scored_folds])


@dataclass(frozen=True)
class Validation:
    """A fitted method's scores on gold. `unseen` is empty if it has none that are fair."""

    direct: ScoredFold
    unseen: Sequence[ScoredFold]
    learns_from_gold: bool

    @staticmethod
    def of(
        fitted: Method,
        votes: Votes,
        gold: GoldScorer,
        held_out: Sequence[ScoredFold] = (),
    ) -> "Validation":
        """held_out: its folds, if it is cross-validated already."""
        direct = score_fold(fitted, votes, gold.fair)
        if not fitted.learns_from_gold:
            return Validation(direct, [direct], False)
        folds = make_folds(gold.fair) if fitted.can_cross_validate else []
        unseen = (held_out or cross_validate(fitted, votes, gold, folds)) if len(folds) > 1 else []
        return Validation(direct, unseen, True)

    def quality(self, min_score: float) -> Quality:
        gold = self.direct.gold
        best = int(np.argmax(gold.source_f1()))
        results = [gold.source_counts(best)]
        results += [joined_outcomes(self.unseen, min_score)] if self.unseen else []
        (best_f1, _), *others = estimate(gold, results)
        merged, gain = others[0] if others else (None, None)
        precision, recall, _ = map(float, gold.metric.overall(results[-1].total()))
        as_fitted = float(gold.metric.f1(self.direct.outcomes(min_score).total()))
        return Quality(
            str(gold.metric),
            int(gold.documents.sum()),
            len(self.unseen) * self.learns_from_gold,
            merged,
            as_fitted if self.learns_from_gold else None,
            gold.alignment.sources[best],
            best_f1,
            gain,
            precision if others else None,
            recall if others else None,
            gold.share_seen(best),
        )


_THRESHOLDS_TRIED = 100
_FEWEST_KEPT = 20
"""A precision that rests on fewer annotations is mostly luck."""


def lowest_threshold(precision: float, scored_folds: Sequence[ScoredFold]) -> float:
    """The lowest threshold at which these folds reach the precision."""
    kept = [own.scores.score[decode(own.scores)] for own in scored_folds]
    scores = np.sort(np.concatenate([np.zeros(0), *kept]))
    if len(scores) < _FEWEST_KEPT:
        raise InputError(
            f"--precision needs more gold: enough to cross-validate {_FEWEST_KEPT} or more kept "
            "annotations. Add some, or give --min-score."
        )
    places = np.linspace(0, len(scores) - _FEWEST_KEPT, _THRESHOLDS_TRIED).astype(int)
    # Rounded down, so that the printed threshold gives the same result as --min-score.
    thresholds = np.unique(np.floor(scores[places] * 1000 + 1e-6) / 1000).tolist()
    metric, reached = scored_folds[0].gold.metric, []
    for threshold in (0.0, *thresholds[1:]):
        own, recall, _ = map(
            float, metric.overall(joined_outcomes(scored_folds, threshold).total())
        )
        if own >= precision:
            return threshold
        reached.append((own, recall, threshold))
    best, recall, threshold = max(reached)
    raise InputError(
        f"A precision of {precision:g} cannot be reached. On gold, the highest is {best:.3f}, with "
        f"a recall of {recall:.3f}, at --min-score {threshold:g}. Nothing was written."
    )
