"""Puts the steps together into a probability for each candidate, and makes the choice."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanvote.arrays import Bools, Floats
from spanvote.decode import Verdict
from spanvote.methods.consensus.contest import Contest
from spanvote.methods.consensus.dependence import Weights
from spanvote.methods.consensus.share import DOUBT

CUT = 0.35
"""F1 gains from any candidate whose probability is over half the F1, which is often near 0.7."""

_TEXT_WEIGHT = 4.5
_MAX_TEXT_WEIGHT = 3.0


@dataclass(frozen=True)
class Opinion:
    """What is known of each candidate without gold.

    anchor: how much of a probability is the share.
    share: its share of the votes. log_odds: from the sources' rates.
    lift: what its wording says, in log odds.
    is_plain: nothing was learned, so the votes are just counted.
    """

    weights: Weights
    anchor: float
    share: Floats
    log_odds: Floats
    lift: Floats
    is_plain: bool = False

    @property
    def contest(self) -> Contest:
        return self.weights.contest

    @cached_property
    def belief(self) -> Floats:
        """What the next round learns from."""
        return self._held_to_share(self.log_odds)

    @cached_property
    def probability(self) -> Floats:
        if self.is_plain:
            return self.share
        # No two sources are wholly independent, so their evidence grows slower than their number.
        result = self._held_to_share(self.log_odds / np.sqrt(np.maximum(self.weights.voices, 1)))
        return self._at_least_share_if_unanimous(result)

    def with_ends(self, entities: "Choice") -> Floats:
        """The probability of each relation together with both of its ends."""
        if self.is_plain or entities.opinion.is_plain:
            return self.probability
        head, tail = self.contest.ends
        joint = self.probability * entities.score[head] * entities.score[tail]
        return self._at_least_share_if_unanimous(joint)

    def choose(self, score: Floats) -> "Choice":
        contest = self.contest
        eligible = 2 * contest.support >= contest.present if self.is_plain else score >= CUT
        return Choice(self, score, contest.rivals.choose(score, eligible))

    def _at_least_share_if_unanimous(self, probability: Floats) -> Floats:
        return np.maximum(probability, self.share * self.contest.unanimous)

    def _held_to_share(self, log_odds: Floats) -> Floats:
        anchor = self.anchor * (self.contest.support > 0)
        return anchor * self.share + (1 - anchor) * self.contest.rivals.compete(log_odds)


@dataclass(frozen=True)
class Choice:
    """The final score of each candidate of an opinion, and those that are kept."""

    opinion: Opinion
    score: Floats
    kept: Bools


def verdict(entities: Choice, relations: Choice) -> Verdict:
    """A relation outside the contest lacks an end, and scores 0."""
    votes = relations.opinion.contest.votes
    score, accepted = np.zeros(len(votes)), np.zeros(len(votes), bool)
    for choice in (entities, relations):
        rows = choice.opinion.contest.rows
        score[rows], accepted[rows] = choice.score, choice.kept
    return Verdict(votes, score, accepted)


def plain_opinion(weights: Weights) -> Opinion:
    contest = weights.contest
    share, nothing = contest.support / (contest.present + DOUBT), np.zeros(len(contest))
    return Opinion(weights, 1.0, share, nothing, nothing, is_plain=True)


def choose_anchor(weights: Weights) -> float:
    """Few voices say little about which of them is right, so then the share counts for more."""
    return 1 / max(float(weights.voices.mean()), 1.0)


def text_odds(contest: Contest, anchor: float, lift: Floats, base: Floats, prior: Floats) -> Floats:
    """What to add to the log odds for the wording. `base` and `prior` are by label.

    A candidate without votes is no random stretch of text, so the text prior replaces its prior.
    """
    unvoted = lift + (base - np.log(prior))[contest.label]
    # With two voices the beliefs only echo one of them, and the wording would echo it again.
    weight = np.clip(_TEXT_WEIGHT * (1 - 2 * anchor), 0, _MAX_TEXT_WEIGHT)
    return np.where(contest.support > 0, weight * lift, unvoted)
