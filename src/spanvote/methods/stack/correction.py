"""A logistic regression that corrects probabilities, and without evidence leaves them alone."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from spanvote.arrays import Bools, Floats, Ints
from spanvote.learn.features import SparseFeatures
from spanvote.learn.logistic import fit_logistic
from spanvote.text.hashes import Hashes

_FEW_RIGHT = 50


def bounded_logit(probability: Floats, surest: float) -> Floats:
    return logit(np.clip(probability, 1 - surest, surest))


@dataclass(frozen=True)
class Features:
    """The candidates' own, and those of things that they share, such as a source's answer.

    has: candidates × things. Every weight has the same penalty, so a feature's value sets how fast
    gold can move it.
    start: the log odds to correct.
    """

    own: SparseFeatures
    has: sparse.csr_array
    shared: SparseFeatures
    start: Floats

    def keys(self) -> Hashes:
        return np.union1d(self.own.common_keys(least=1), self.shared.key)

    def matrix(self, keys: Hashes) -> sparse.csr_array:
        return self.own.matrix(keys) + self.has @ self.shared.matrix(keys)

    def total(self, keys: Hashes, weights: Floats) -> Floats:
        """`matrix(keys) @ weights`, without building that large matrix."""
        return self.own.total(keys, weights) + self.has @ self.shared.total(keys, weights)


@dataclass(frozen=True)
class Correction:
    keys: Hashes
    weights: Floats

    @staticmethod
    def fit(
        features: Features, target: Bools, rows: Ints, hidden: Hashes | None = None
    ) -> "Correction":
        """Learn from these rows, in this order, and not from the `hidden` keys."""
        keys = features.keys() if hidden is None else np.setdiff1d(features.keys(), hidden)
        matrix = features.matrix(keys)[rows]
        # The candidates of a few sentences say less than their number suggests.
        penalty = 1 + _FEW_RIGHT / (target[rows].sum() + 1)
        weights = fit_logistic(matrix, 1.0 * target[rows], features.start[rows], penalty)
        return Correction(keys, weights.astype(np.float32)).where(weights != 0)

    def where(self, kept: Bools) -> "Correction":
        return Correction(self.keys[kept], self.weights[kept])

    def apply(self, features: Features) -> Floats:
        return expit(features.start + features.total(self.keys, self.weights))
