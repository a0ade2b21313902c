"""Softmax regression on rows of hashed features, by AdaGrad.

With many rare features, it takes a small part of the time that L-BFGS or a CRF does.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spanvote.arrays import Floats, Ints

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
        for rows, values, columns, bounds in _epoch(features, batches, random):
            used, place = _renumbered(columns, slots)
            matrix = sparse.csr_array((values, place, bounds), (len(rows), len(used)))
            own = weights.take(used, 0)
            scores = matrix @ own
            errors = np.exp(scores - scores.max(axis=1, keepdims=True))
            errors /= errors.sum(axis=1, keepdims=True)
            errors[np.arange(len(rows)), target[rows]] -= 1
            gradient = matrix.T @ errors
            squares[used] = total = squares.take(used, 0) + gradient**2
            weights[used] = own - schedule.rate * gradient / np.sqrt(total)
    return weights * np.float32(1 - _DROPOUT)


def _epoch(
    features: sparse.csr_array, batches: int, random: np.random.Generator
) -> Iterator[tuple[Ints, Floats, Ints, Ints]]:
    """Each batch's rows, and the three arrays of their sparse matrix."""
    # Dropping features at random keeps a word from standing in for its context.
    values = np.multiply(features.data, random.random(features.nnz) >= _DROPOUT, dtype=np.float32)
    order, first = random.permutation(features.shape[0]), 0
    shown = sparse.csr_array((values, features.indices, features.indptr), features.shape)[order]
    for rows in np.array_split(order, batches):
        bounds = shown.indptr[first : (first := first + len(rows)) + 1]
        entries = slice(bounds[0], bounds[-1])
        yield rows, shown.data[entries], shown.indices[entries].astype(np.intp), bounds - bounds[0]


def _renumbered(columns: Ints, slots: Ints) -> tuple[Ints, Ints]:
    """The distinct columns, and each one's place among them. `slots` saves sorting them."""
    slots[columns] = order = np.arange(len(columns), dtype=np.int32)
    used = columns[slots[columns] == order]
    slots[used] = order[: len(used)]
    return used, slots[columns]
