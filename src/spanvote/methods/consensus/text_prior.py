"""Learns from the beliefs in other documents what entities look like."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import logit

from spanvote.arrays import Floats, Ints
from spanvote.learn.features import wording
from spanvote.learn.logistic import fit_logistic
from spanvote.methods.consensus.candidate_set import CandidateSet
from spanvote.text.hashes import Hashes
from spanvote.votes import Votes

FOLDS = 4
_PENALTY = 5.0
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class TextPrior:
    """Logistic regressions on the wording of entities, one for each fold.

    A document's text decides its fold. So it is never scored by a model that learned from it,
    and it gets the same result whenever it is merged.

    base: for each label, the log odds of its average candidate. weights: keys × folds.
    """

    base: Floats
    keys: Hashes
    weights: Floats

    def take(self, labels: Ints) -> "TextPrior":
        return replace(self, base=self.base[labels])


def document_folds(votes: Votes, folds: int = FOLDS) -> Ints:
    return (votes.words.text_hashes % folds).astype(int)


class TextFeatures:
    """The wording of the entities. Without a `prior`, all that occurs more than once."""

    def __init__(self, candidates: CandidateSet, prior: TextPrior | None = None) -> None:
        features = wording(
            candidates.votes, candidates.constants.longest, candidates.constants.suffix
        )
        self._candidates = candidates
        self._keys = features.common_keys(least=2) if prior is None else prior.keys
        self._features, self._columns = features, features.columns(self._keys)
        self._fold = document_folds(candidates.votes, prior.weights.shape[1] if prior else FOLDS)[
            candidates.doc
        ]

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        return self._features.matrix(self._keys)

    def learn(self, belief: Floats) -> TextPrior:
        candidates = self._candidates
        # With each label's own base, the text cannot talk down a label that few sources use.
        base = logit(
            (candidates.by_label(belief) + 1) / (candidates.by_label(np.ones(len(belief))) + 2)
        )
        weights = [
            fit_logistic(
                self._matrix[rows], belief[rows], base[candidates.label[rows]], _PENALTY, _TOLERANCE
            )
            for rows in (np.flatnonzero(self._fold != fold) for fold in range(FOLDS))
        ]
        return TextPrior(base, self._keys, np.stack(weights, axis=1).astype(np.float16))

    def lift(self, prior: TextPrior) -> Floats:
        """What its wording adds to each entity's log odds."""
        features, folds = self._features, prior.weights.shape[1]
        # The added row is for the column -1, of the features that have no weight.
        weights = np.append(prior.weights, np.zeros(folds))
        cell = self._columns * np.int64(folds) + self._fold[features.owner]
        return np.bincount(features.owner, weights[cell], features.size).astype(float)
