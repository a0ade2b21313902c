"""Proposes entities that every source missed. Only gold can tell which of them to trust."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from spanvote.arrays import Floats, Ints, run_starts
from spanvote.methods.consensus.posterior import THRESHOLD, Posterior
from spanvote.methods.consensus.propagation import Lexicon, collect_lexicon, occurrences
from spanvote.votes import Votes

_RARELY = 0.02
_LIFT_OF_SHAPE = 2
_LABELS_OF_A_RUN = 5


@dataclass(frozen=True)
class Proposer:
    """lexicon: strings that were an entity somewhere, whatever their case.
    shapes: the shapes of words that lie in entities far more often than others do.
    labels: the commonest labels, with which each run of such words is proposed.
    """

    lexicon: Lexicon
    shapes: Ints
    labels: Ints

    def check(self, labels: int) -> None:
        self.lexicon.check(labels)
        if not np.isin(self.labels, range(labels)).all():
            raise ValueError("a label is out of range")

    def propose(self, votes: Votes, labels: Ints) -> dict[str, pl.DataFrame]:
        """Each kind of proposal as `first` word, `last` word and `label`.

        `labels` has the tally's number for each of the fit's, or -1.
        """
        telling, opens = np.isin(votes.words.shapes, self.shapes), run_starts(votes.words.doc)
        first = np.flatnonzero(telling & (opens | ~np.roll(telling, 1)))
        last = np.flatnonzero(telling & np.roll(opens | ~telling, -1))
        label = pl.DataFrame({"label": labels[self.labels]}).filter(pl.col("label") >= 0)
        return {
            "known string": occurrences(votes, self.lexicon, labels),
            "run": pl.DataFrame({"first": first, "last": last}).join(label, how="cross"),
        }


def learn_proposer(posterior: Posterior, inside: Floats) -> Proposer:
    """`inside` has the probability of each word lying in an entity."""
    candidates = posterior.candidates
    shapes = candidates.votes.words.shapes
    telling = np.bincount(shapes, inside - _LIFT_OF_SHAPE * inside.mean()) > 0
    by_label = candidates.by_label(posterior.probability)
    labels = np.argsort(-by_label, kind="stable")[: min(_LABELS_OF_A_RUN, (by_label > 0).sum())]
    voted = posterior.probability * (candidates.support > 0)
    lexicon = collect_lexicon(candidates, voted, likely=THRESHOLD, usual=_RARELY, cased=False)
    return Proposer(lexicon, np.flatnonzero(telling), labels)
