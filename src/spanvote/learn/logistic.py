"""Logistic regression on soft targets that starts from given log-odds.

scikit-learn's has no such offset, and it is what lets a model fall back on an earlier estimate.
"""

from contextlib import AbstractContextManager
from importlib import import_module

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from spanvote.arrays import Floats


def one_thread() -> AbstractContextManager[object]:
    """Threads gain nothing on products this small, and would make the rounding vary."""
    import_module("scipy.optimize")  # it brings a linear algebra library of its own
    return threadpool_limits(1)


def fit_logistic(
    features: sparse.csr_array,
    target: Floats,
    offset: Floats,
    penalty: Floats | float,
    tolerance: float = 1e-6,
) -> Floats:
    """The weights that minimise the log loss plus `penalty` / 2 times each one's square."""
    from scipy.optimize import minimize

    transposed = features.T
    # With every weight on the scale of its own curvature, a few steps are enough.
    scale = 1 / np.sqrt(features.power(2).sum(axis=0) / 8 + penalty)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * scale
        odds = offset + features @ weights
        # One exponential serves the loss and the probability, and cannot overflow.
        lesser, pull = np.exp(-np.abs(odds)), penalty * weights
        value = np.log1p(lesser).sum() + odds.clip(0).sum() - target @ odds + pull @ weights / 2
        probability = np.where(odds < 0, lesser, 1) / (1 + lesser)
        return value, scale * (transposed @ (probability - target) + pull)

    if not features.nnz:
        return np.zeros(len(scale))
    # A longer memory saves fewer steps than it costs.
    options = {"ftol": tolerance, "maxiter": 200, "maxcor": 4}
    return scale * minimize(loss, 0 * scale, jac=True, method="L-BFGS-B", options=options).x
