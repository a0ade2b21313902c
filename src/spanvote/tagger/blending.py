"""From several models' probabilities to the best legal tags."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spanvote.arrays import Bools, Floats, Ints
from spanvote.errors import UsageError
from spanvote.learn.chains import Chains

SPREADS = ("proportional", "even")
_LEAST = 1e-12


@dataclass(frozen=True)
class TagProbabilities:
    """One model's probabilities, tokens × its own tags.

    column: for each tag of the full set, the model's tag that stands for it.
    """

    probabilities: Floats
    column: Ints

    @property
    def is_full(self) -> bool:
        return len(np.unique(self.column)) == len(self.column)

    @property
    def lacks(self) -> Bools:
        """The tags of labels that the model does not know, for which its O stands."""
        return np.append(False, self.column[1:] == self.column[0])

    def spread(self, guide: Floats) -> Floats:
        """Share each tag's probability among those that it stands for, in the guide's ratio."""
        size = len(self.column)
        together = sparse.csr_array((np.ones(size), (np.arange(size), self.column)))
        return self.probabilities[:, self.column] * (guide / (guide @ together)[:, self.column])


def blend(outputs: Sequence[TagProbabilities], spread: str) -> Floats:
    """The mean probability of each tag of the full set, tokens × tags.

    The models that have every tag guide the proportional spread. If there is none, each tag's
    guide is the mean of the models that know its label.
    """
    coarse = [own for own in outputs if not own.is_full]
    even = np.ones((1, len(outputs[0].column)))
    total = np.zeros((len(outputs[0].probabilities), even.size))
    for own in outputs:
        if own.is_full:
            total += own.probabilities[:, own.column]
    guide = total + _LEAST
    if len(coarse) == len(outputs):
        guide += sum(own.spread(even) * ~own.lacks for own in coarse)
        guide /= np.maximum(sum(~own.lacks for own in coarse), 1)
        guide[:, 0] = np.maximum(1 - guide[:, 1:].sum(axis=1), _LEAST)
    for own in coarse:
        # An even spread of O over the labels that a model lacks would put entities everywhere.
        guided = spread != "even" or own.lacks.any()
        total += own.spread(guide if guided else even)
    return total / len(outputs)


def check_o_weight(o_weight: float) -> None:
    if not 0 < o_weight < math.inf:
        raise UsageError(f"o_weight must be a number above 0; got {o_weight!r}")


def best_tags(probabilities: Floats, chains: Chains, legal: Bools, o_weight: float) -> Ints:
    """The legal tags with the highest product of probabilities, O's being weighted."""
    scores = np.log(probabilities + _LEAST)
    scores[:, 0] += np.log(o_weight)
    return chains.best(scores, legal)
