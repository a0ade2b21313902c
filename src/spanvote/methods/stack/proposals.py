"""Proposes entities that every source missed. Only gold can tell which of them to trust."""

from dataclasses import dataclass

import numpy as np

from spanvote.arrays import Floats, Ints, run_starts
from spanvote.methods.consensus.posterior import Posterior
from spanvote.methods.consensus.propagation import Lexicon, Proposals, collect_lexicon, occurrences
from spanvote.votes import Votes

_RARELY = 0.02
_LIFT_OF_SHAPE = 2
_LABELS_OF_A_RUN = 5


@dataclass(frozen=True)
class Proposer:
    """lexicon: strings that were an entity somewhere, whatever their case.
    shapes: the shapes of words that lie in entities far more often than others do.
    labels: the commonest labels, with which each run of such words is proposed.
    penalty: in log odds. The text prior has not met such proposals, so only gold can lift them.
    """

    lexicon: Lexicon
    shapes: Ints
    labels: Ints
    penalty: float = 3.0

    def propose(self, votes: Votes, labels: Ints) -> dict[str, Proposals]:
        """By kind. `labels` has the tally's number for each of the fit's, or -1."""
        telling, opens = np.isin(votes.words.shapes, self.shapes), run_starts(votes.words.doc)
        first = np.flatnonzero(telling & (opens | ~np.roll(telling, 1)))
        last = np.flatnonzero(telling & np.roll(opens | ~telling, -1))
        label = labels[self.labels][labels[self.labels] >= 0]
        return {
            "known string": occurrences(votes, self.lexicon, labels),
            "run": (first.repeat(len(label)), last.repeat(len(label)), np.tile(label, len(first))),
        }


def learn_proposer(posterior: Posterior, inside: Floats) -> Proposer:
    """`inside` has the probability of each word lying in an entity."""
    candidates = posterior.candidates
    shapes = candidates.votes.words.shapes
    telling = np.bincount(shapes, inside - _LIFT_OF_SHAPE * inside.mean()) > 0
    by_label = candidates.by_label(posterior.probability)
    labels = np.argsort(-by_label, kind="stable")[: min(_LABELS_OF_A_RUN, (by_label > 0).sum())]
    voted = posterior.probability * (candidates.support > 0)
    lexicon = collect_lexicon(
        candidates, voted, likely=candidates.constants.threshold, usual=_RARELY, cased=False
    )
    return Proposer(lexicon, np.flatnonzero(telling), labels)
