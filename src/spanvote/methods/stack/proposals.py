"""The block `proposals` of older models: entities that every source missed."""

from dataclasses import dataclass

import numpy as np

from spanvote.arrays import Ints, run_starts
from spanvote.methods.consensus.propagation import Lexicon, Proposals, occurrences
from spanvote.votes import Votes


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
    penalty: float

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
