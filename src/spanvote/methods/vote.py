"""Voting rules: one choice for each of sources, tally, weights, score, count and cut."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Self

import numpy as np
from scipy import sparse

from spanvote.arrays import Bools, Floats, Ints, mask_of, ratio
from spanvote.decode import Verdict
from spanvote.errors import InputError, UsageError, check_choice, some_of
from spanvote.methods import checks
from spanvote.methods.base import find_source
from spanvote.metrics import Judge
from spanvote.metrics.agreement import best_of_groups
from spanvote.votes import Votes

CHOICES = {
    "tally": ("binary", "non-binary"),
    "weights": ("uniform", "expert"),
    "score": ("sum", "average", "max", "expert", "union"),
    "count": ("present", "all"),
    "keep": ("non-zero", "majority", "constant", "per-label"),
}
_DECIMALS = 12  # sums are rounded, so that the order of adding cannot decide a tie


@dataclass(kw_only=True)
class Vote:
    """A voting rule. The defaults give a majority vote.

    sources: the names of the sources that vote; all by default.
    best_per_group: of those, only each group's best on gold.
    best: of those, only the n best on gold.
    tally: `binary` judges each span and label alone. With `non-binary`, the labels for one span,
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

    `fit` sets `sources_`, the chosen sources, and for expert weights `weights_`, which maps
    `"entities"` and `"relations"` to each label's weight for each of `sources_`.
    """

    sources: Sequence[str] | None = None
    best_per_group: bool = False
    best: int | None = None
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

    sources_: tuple[str, ...] = field(default=(), init=False, repr=False, compare=False)
    weights_: dict[str, dict[str, list[float]]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        if self.keep is None:
            self.keep = self._implied_keep()
        for name, allowed in CHOICES.items():
            check_choice(name, getattr(self, name), allowed)
        checks.flags(self, "best_per_group", "strict", "discrete")
        checks.counts(self, "best", "k")
        checks.names(self, "sources")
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
    def learns(self) -> bool:
        return self.weights == "expert" or self.best_per_group or self.best is not None

    def fit(self, votes: Votes, judge: Judge) -> Self:
        chosen = self._named(votes)
        if self.best_per_group:
            chosen = best_of_groups(votes, judge.source_f1(), chosen)
        rows = np.flatnonzero(chosen)
        if self.best is not None:
            rows = np.sort(rows[np.argsort(-judge.source_f1()[rows], kind="stable")[: self.best]])
        self.sources_ = tuple(votes.sources[row] for row in rows)
        if self.weights == "expert":
            by_label = iter(judge.label_f1()[rows].T.tolist())
            self.weights_ = {
                kind: {label: next(by_label) for label in labels}
                for kind, labels in votes.labels.by_kind.items()
            }
        return self

    def predict(self, votes: Votes) -> Verdict:
        chosen, weights = self._voters(votes)
        support = votes.support(chosen)
        sources = (
            votes.present(chosen) if self.count == "present" else np.full(len(votes), chosen.sum())
        )
        score = self._score(votes, chosen, weights, support, sources).round(_DECIMALS)
        accepted = (support > 0) & (score > self._cut(votes, sources))
        if self.score == "sum":
            share = ratio(score, np.minimum(sources, self.k or sources))
        else:
            share = ratio(support, sources) if self.score == "union" else score
        priority = np.where(support > 0, score, -1) if self.tally == "non-binary" else None
        return Verdict(share, accepted, priority, tuple(compress(votes.sources, ~chosen)))

    def _named(self, votes: Votes) -> Bools:
        if self.sources is None:
            return np.ones(len(votes.sources), bool)
        rows = [find_source(name, votes.sources) for name in self.sources]
        return mask_of(np.array(rows), len(votes.sources))

    def _voters(self, votes: Votes) -> tuple[Bools, Floats]:
        """The sources that vote, and sources × labels weights that are 0 for the others."""
        if not self.learns:
            chosen = self._named(votes)
            return chosen, np.outer(chosen, np.ones(len(votes.labels)))
        if not self.sources_:
            raise UsageError(
                "this rule weighs or picks sources by their scores, so it needs --gold"
            )
        rows = np.array([find_source(name, votes.sources) for name in self.sources_])
        weights = np.zeros((len(votes.sources), len(votes.labels)))
        weights[rows] = 1 if self.weights == "uniform" else self._fitted_weights(votes)
        return mask_of(rows, len(votes.sources)), weights

    def _fitted_weights(self, votes: Votes) -> Floats:
        columns = []
        for kind, labels in votes.labels.by_kind.items():
            known = {label.lower(): weights for label, weights in self.weights_[kind].items()}
            if unknown := [label for label in labels if label.lower() not in known]:
                raise InputError(f"The rule was fitted without the labels {some_of(unknown)}.")
            columns += [known[label.lower()] for label in labels]
        return np.array(columns).reshape(-1, len(self.sources_)).T

    def _score(
        self, votes: Votes, chosen: Bools, weights: Floats, support: Ints, sources: Ints
    ) -> Floats:
        if self.score == "union":
            return np.ones(len(votes))
        if self.score in ("max", "expert"):
            largest = _row_max(_weighted(votes.matrix, weights, votes.label))
            if self.score == "max":
                return largest
            best = weights.max(axis=0)[votes.label]
            if self.count == "present":  # an expert who abstains leaves it to the next best
                ballots = votes.ballots
                best = _row_max(_weighted(ballots.asked, weights, ballots.label))[
                    ballots.of_candidate
                ]
            return (largest == best) * (1.0 if self.discrete else best)
        taken = np.minimum(support, self.k or support)
        if self.weights == "uniform":
            total = taken.astype(float)
        else:
            total = _sum_of_largest(_weighted(votes.matrix, weights, votes.label), self.k)
        if self.score == "sum":
            return total
        return ratio(total, (self.k or sources) if self.strict else taken)

    def _cut(self, votes: Votes, sources: Ints) -> Floats | float:
        if self.keep == "majority":
            return sources / 2
        if self.thresholds is None:
            return self.threshold or 0.0
        given = {label.lower(): value for label, value in self.thresholds.items()}
        cuts = np.array(
            [given.get(name.lower(), self.threshold) for name in votes.labels.names], float
        )
        if lacking := [votes.labels.names[n] for n in np.unique(votes.label) if np.isnan(cuts[n])]:
            raise InputError(
                f"thresholds has no value for {some_of(lacking)}. Add them, or set threshold for "
                "all other labels."
            )
        return cuts[votes.label]


def _weighted(matrix: sparse.csr_array, weights: Floats, label: Ints) -> sparse.csr_array:
    """Replace each entry with its source's weight for its row's label."""
    data = weights[matrix.indices, np.repeat(label, np.diff(matrix.indptr))]
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def _row_max(matrix: sparse.csr_array) -> Floats:
    """The largest entry of each row. Every row has one, since every candidate has a voter."""
    return np.maximum.reduceat(matrix.data, matrix.indptr[:-1])


def _sum_of_largest(matrix: sparse.csr_array, k: int | None) -> Floats:
    data = matrix.data
    if k is not None:
        row = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        data = data[np.lexsort((-data, row))] * (np.arange(len(row)) - matrix.indptr[row] < k)
    return np.add.reduceat(data, matrix.indptr[:-1])
