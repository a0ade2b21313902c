"""Softmax regression on rows of hashed features, by AdaGrad.

With many rare features, it takes a small part of the time that L-BFGS or a CRF does.
"""

import numpy as np
from scipy import sparse

from spanvote.arrays import Floats, Ints

_BATCH, _RATE, _DROPOUT = 256, 0.3, 0.15
_STEPS, _EPOCHS = 600, (4, 20)


def fit_softmax(columns: Ints, target: Ints, features: int, classes: int) -> Floats:
    """Features × classes. `columns` has each row's features, and -1 for an unknown one."""
    weights, random = np.zeros((features + 1, classes), np.float32), np.random.default_rng(0)
    squares = np.full_like(weights, 0.1)
    batches = len(target) // _BATCH + 1
    for _ in range(int(np.clip(_STEPS // batches, *_EPOCHS))):
        # Dropping features at random keeps a word from standing in for its context.
        shown = np.where(random.random(columns.shape) < _DROPOUT, -1, columns)
        for rows in np.array_split(random.permutation(len(target)), batches):
            used, place = np.unique(shown[rows], return_inverse=True)
            bounds = np.arange(len(rows) + 1) * columns.shape[1]
            entries = (shown[rows] >= 0).ravel().astype(np.float32), place.ravel(), bounds
            matrix = sparse.csr_array(entries, shape=(len(rows), len(used)))
            scores = matrix @ weights[used]
            errors = np.exp(scores - scores.max(axis=1, keepdims=True))
            errors /= errors.sum(axis=1, keepdims=True)
            errors[np.arange(len(rows)), target[rows]] -= 1
            gradient = matrix.T @ errors
            squares[used] = total = squares[used] + gradient**2
            weights[used] -= _RATE * gradient / np.sqrt(total)
    return weights[:-1] * np.float32(1 - _DROPOUT)
