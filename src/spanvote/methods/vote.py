"""Voting rules: one choice for each of sources, tally, weights, score, count and threshold."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spanvote.arrays import Floats, Ints, mask_of, ratio, row_numbers
from spanvote.errors import InputError, UsageError, check_choice, some_of
from spanvote.methods import checks
from spanvote.methods.voters import WEIGHTS, Voters
from spanvote.votes import CandidateScores, Votes

CHOICES = {
    "tally": ("binary", "non-binary"),
    "weights": WEIGHTS,
    "score": ("sum", "average", "max", "expert", "union"),
    "count": ("present", "all"),
    "keep": ("non-zero", "majority", "constant", "per-label"),
}
_DECIMALS = 12  # sums are rounded, so that the order of adding cannot decide a tie


@dataclass(kw_only=True)
class Vote(Voters):
    """A voting rule. The defaults give a majority vote.

    tally: `binary` scores each span and label alone. With `non-binary`, the labels for one span,
        or for one pair of entities, compete, and only the best scored goes on.
    weights: `uniform` is 1. `expert` is a source's F1 on gold for the candidate's label.
    score: the `sum`, `average` or `max` of the voters' weights; 1 for `union`; or, for `expert`,
        the best weight for the label if a voter has it, and otherwise 0.
    k: a sum or average takes only the k largest weights.
    strict: an average divides by k, or by the number of sources, not by the number of weights.
    discrete: the expert score is 1 in place of the weight.
    count: the number of sources means those `present`, which did not abstain, or `all`.
    keep: a score must exceed 0 (`non-zero`), half the number of sources (`majority`), `threshold`
        (`constant`), or its label's entry in `thresholds`, else `threshold` (`per-label`).
        By default it follows from the thresholds given; with none, it is `majority` for a sum of
        all weights and `non-zero` for any other score.

    See `Voters` for the settings that pick sources, and for what `fit` learns.

    Raises: `UsageError` for a wrong setting.

    Example:
        print(spanvote.merge("examples/clinic/export.json", method=spanvote.Vote(score="union")))
    """

    tally: str = "binary"
    weights: str = "uniform"
    score: str = "sum"
    k: int | None = None
    strict: bool = False
    discrete: bool = False
    count: str = "present"
    keep: str | None = None
    threshold: float | None = None
    thresholds: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.keep is None:
            self.keep = self._implied_keep()
        for name, allowed in CHOICES.items():
            check_choice(name, getattr(self, name), allowed)
        checks.flags(self, "strict", "discrete")
        checks.counts(self, "k")
        checks.thresholds(self, "threshold", "thresholds")
        checks.only_with(self, "k", score=("sum", "average"))
        checks.only_with(self, "strict", score=("average",))
        checks.only_with(self, "discrete", score=("expert",))
        checks.only_with(self, "threshold", keep=("constant", "per-label"))
        checks.only_with(self, "thresholds", keep=("per-label",))
        needed = {"constant": "threshold", "per-label": "thresholds"}.get(self.keep)
        if needed and getattr(self, needed) is None:
            raise UsageError(f"keep is {self.keep!r}, so {needed} must be given")

    def _implied_keep(self) -> str:
        if self.thresholds is not None:
            return "per-label"
        if self.threshold is not None:
            return "constant"
        return "majority" if self.score == "sum" and self.k is None else "non-zero"

    @property
    def is_weighted(self) -> bool:
        return self.weights == "expert"

    @property
    def counts_empty_sources(self) -> bool:
        return self.count == "all"

    def predict(self, votes: Votes) -> CandidateScores:
        places = self._voters(votes)
        chosen = mask_of(places, len(votes.sources))
        weights = np.zeros((len(votes.sources), len(votes.labels)))
        weights[places] = (
            self.weight_table()[:, self._label_places(votes)] if self.is_weighted else 1
        )
        support = votes.support(chosen)
        sources = (
            votes.present(chosen) if self.count == "present" else np.full(len(votes), chosen.sum())
        )
        score = self._score(votes, weights, support, sources).round(_DECIMALS)
        accepted = (support > 0) & (score > self._threshold(votes, sources))
        if self.score == "sum":
            share = ratio(score, np.minimum(sources, self.k or sources))
        else:
            share = ratio(support, sources) if self.score == "union" else score
        priority = np.where(support > 0, score, -1) if self.tally == "non-binary" else None
        return CandidateScores(votes, share, accepted, priority, chosen)

    def _score(self, votes: Votes, weights: Floats, support: Ints, sources: Ints) -> Floats:
        if self.score == "union":
            return np.ones(len(votes))
        if self.score in ("max", "expert"):
            largest = _largest(votes.matrix, weights.T.take(votes.cells))
            if self.score == "max":
                return largest
            best = weights.max(axis=0)[votes.label]
            if self.count == "present":  # an expert who abstains leaves it to the next best
                ballots = votes.ballots
                best = _largest(ballots.asked, weights.T.take(ballots.cells))[ballots.of_candidate]
            return (largest == best) * (1.0 if self.discrete else best)
        taken = np.minimum(support, self.k or support)
        total = _sum_of_largest(votes, weights, self.k) if self.is_weighted else taken.astype(float)
        if self.score == "sum":
            return total
        return ratio(total, (self.k or sources) if self.strict else taken)

    def _threshold(self, votes: Votes, sources: Ints) -> Floats | float:
        if self.keep == "majority":
            return sources / 2
        if self.thresholds is None:
            return self.threshold or 0.0
        given = {label.lower(): value for label, value in self.thresholds.items()}
        thresholds = np.array(
            [given.get(name.lower(), self.threshold) for name in votes.labels.names], float
        )
        if lacking := [votes.labels.names[n] for n in votes.used_labels if np.isnan(thresholds[n])]:
            raise InputError(
                f"thresholds has no value for {some_of(lacking)}. Add them, or set threshold for "
                "all other labels."
            )
        return thresholds[votes.label]


def _largest(matrix: sparse.csr_array, values: Floats) -> Floats:
    """The largest value of each row's entries. No row is empty: every candidate has a voter."""
    return np.maximum.reduceat(values, matrix.indptr[:-1])


def _sum_of_largest(votes: Votes, weights: Floats, k: int | None) -> Floats:
    flat, starts = weights.T.ravel(), votes.matrix.indptr[:-1]
    if k is None:
        return np.add.reduceat(flat[votes.cells], starts)
    # One sort of whole numbers puts every candidate's votes in order of weight.
    by_weight = np.argsort(-flat, kind="stable")
    row = row_numbers(votes.matrix).astype(np.int64)
    band = row * len(flat)
    rank = np.sort(band + np.argsort(by_weight)[votes.cells]) - band
    return np.add.reduceat(flat[by_weight][rank] * (np.arange(len(row)) - starts[row] < k), starts)
