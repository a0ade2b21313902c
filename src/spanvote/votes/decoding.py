"""Turns a method's scores into a consistent set of annotations."""

from dataclasses import dataclass

import numpy as np

from spanvote.arrays import Bools, Floats, run_starts
from spanvote.votes.tally import Votes

SCORE_DECIMALS = 6


@dataclass(frozen=True)
class CandidateScores:
    """The result of `Method.predict`, with a value for each candidate in each array.

    votes: the `Votes` that the method was given, or a copy with more candidates.
    score: from 0 to 1; it is written with the annotation.
    accepted: whether the candidate is good enough, taken alone.
    priority: if given, the labels for one span, or for one pair of entities, compete by it.
    voters: for each source, whether the method used its votes. By default, it used all.

    An accepted relation is written only if both of its entities are.

    Example:
        class AtLeastTwo(spanvote.Method):
            def predict(self, votes):
                count = votes.matrix.sum(axis=1)
                return spanvote.CandidateScores(votes, count / len(votes.sources), count >= 2)

        print(spanvote.merge("examples/clinic/export.json", method=AtLeastTwo())[0].entities)
    """

    votes: Votes
    score: Floats
    accepted: Bools
    priority: Floats | None = None
    voters: Bools | None = None

    @property
    def voting(self) -> Bools:
        return np.ones(len(self.votes.sources), bool) if self.voters is None else self.voters


def decode(scores: CandidateScores, min_score: float = 0.0) -> Bools:
    """The candidates that go into the output."""
    votes, kept = scores.votes, scores.accepted.copy()
    if min_score:
        kept &= scores.score.round(SCORE_DECIMALS) >= min_score
    if scores.priority is not None:
        # Ties go to the label with more votes, and then to the first in the alphabet.
        starts = np.flatnonzero(run_starts(votes.site))
        sizes = np.diff(starts, append=len(votes))
        leads = np.ones(len(votes), bool)
        for merit in (scores.priority, np.diff(votes.matrix.indptr), -votes.label):
            among_leaders = np.where(leads, merit, -np.inf)
            leads = among_leaders == np.maximum.reduceat(among_leaders, starts).repeat(sizes)
        kept &= leads
    kept[votes.entity_count :] &= kept[votes.candidates.head] & kept[votes.candidates.tail]
    return kept


def expected_errors(scores: CandidateScores, kept: Bools) -> Floats:
    """For each document, how many of its candidates are likely to be wrongly kept or left out."""
    wrong = np.where(kept, 1 - scores.score, scores.score)
    total = np.bincount(scores.votes.doc, wrong, len(scores.votes.texts))
    return total.astype(float).round(SCORE_DECIMALS)
