"""Softmax regression on rows of hashed features, by AdaGrad.

With many rare features, it takes a small part of the time that L-BFGS or a CRF does.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spanvote.arrays import Floats, Ints, expand, offsets

_BATCH, _DROPOUT = 256, 0.15
_STEPS, _MOST_EPOCHS = 600, 20


@dataclass(frozen=True)
class Schedule:
    """start: of each weight's sum of squared gradients. A higher one holds rare features back."""

    rate: float = 0.3
    start: float = 0.1
    least_epochs: int = 4


def fit_softmax(
    features: sparse.csr_array, target: Ints, classes: int, schedule: Schedule
) -> Floats:
    """The weights, features × classes."""
    weights = np.zeros((features.shape[1], classes), np.float32)
    squares, random = np.full_like(weights, schedule.start), np.random.default_rng(0)
    batches, slots = len(target) // _BATCH + 1, np.zeros(len(weights), np.int32)
    for _ in range(int(np.clip(_STEPS // batches, schedule.least_epochs, _MOST_EPOCHS))):
        # Dropping features at random keeps a word from standing in for its context.
        is_shown = random.random(features.nnz) >= _DROPOUT
        shown = np.multiply(features.data, is_shown, dtype=np.float32)
        for rows in np.array_split(random.permutation(len(target)), batches):
            starts, ends = features.indptr[rows], features.indptr[rows + 1]
            entries = expand(starts, ends)[1]
            used, place = _renumbered(features.indices[entries], slots)
            parts = shown[entries], place, offsets(ends - starts).astype(np.int32)
            matrix, own = sparse.csr_array(parts, (len(rows), len(used))), weights.take(used, 0)
            scores = matrix @ own
            errors = np.exp(scores - scores.max(axis=1, keepdims=True))
            errors /= errors.sum(axis=1, keepdims=True)
            errors[np.arange(len(rows)), target[rows]] -= 1
            gradient = matrix.T @ errors
            squares[used] = total = squares.take(used, 0) + gradient**2
            weights[used] = own - schedule.rate * gradient / np.sqrt(total)
    return weights * np.float32(1 - _DROPOUT)


def _renumbered(columns: Ints, slots: Ints) -> tuple[Ints, Ints]:
    """The distinct columns, and each one's place among them. `slots` saves sorting them."""
    slots[columns] = order = np.arange(len(columns), dtype=np.int32)
    used = columns[slots[columns] == order]
    slots[used] = order[: len(used)]
    return used, slots[columns]
