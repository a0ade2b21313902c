"""Turns a model's confidence into the probability that an annotation is exactly right."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from spanvote.arrays import Bools, Floats
from spanvote.learn.logistic import fit_logistic

_SUREST = 1 - 1e-4
_DECIMALS = 4
_PENALTY = 3.0


@dataclass(frozen=True)
class Calibration:
    """A straight line over the log-odds. The default changes nothing."""

    slope: float = 1.0
    shift: float = 0.0

    @staticmethod
    def fit(confidence: Floats, right: Bools) -> "Calibration":
        odds = _odds(confidence)
        features = sparse.csr_array(np.column_stack([odds, np.ones(len(odds))]))
        steeper, shift = fit_logistic(features, right.astype(float), odds, _PENALTY).tolist()
        return Calibration(round(1 + steeper, _DECIMALS), round(shift, _DECIMALS))

    def apply(self, confidence: Floats) -> Floats:
        return expit(self.slope * _odds(confidence) + self.shift).round(_DECIMALS)


def _odds(confidence: Floats) -> Floats:
    return logit(confidence.clip(1 - _SUREST, _SUREST))
