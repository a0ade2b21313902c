"""A candidate's share of the votes: where the estimate starts, and what it is held to."""

import numpy as np

from spanvote.arrays import Floats, ratio
from spanvote.methods.consensus.answers import Answer
from spanvote.methods.consensus.contest import Contest
from spanvote.methods.consensus.dependence import Weights

DOUBT = 0.4
"""A vote against every candidate, so that a few voices never make it certain."""


def silence_values(contest: Contest) -> Floats:
    """Sources × labels: how much of a vote against a silence is.

    For entities it is the share of the label's candidates that the source votes for, so that a
    narrow rule does not outvote anything. On relations, a silence counts in full.
    """
    if contest.length is None:
        return np.ones(contest.shape)
    voted = (contest.support > 0).astype(float)
    asked = contest.put_to(voted)
    return np.where(asked > 0, ratio(contest.voted_by(voted), asked), 1)


def vote_share(weights: Weights, silence: Floats) -> Floats:
    answer = weights.contest.answers.cells.answer
    in_favour = weights.answered @ (answer == Answer.EXACT).astype(float)
    return in_favour / (weights.total(np.ones(len(answer)), silence) + DOUBT)
