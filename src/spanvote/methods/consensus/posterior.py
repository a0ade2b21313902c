"""Puts the steps together into a probability for each candidate, and makes the choice."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from spanvote.arrays import Bools, Floats, ratio
from spanvote.methods.consensus.candidate_set import CandidateSet
from spanvote.methods.consensus.dependence import VoteWeights
from spanvote.methods.consensus.prior import Prior
from spanvote.votes import CandidateScores


@dataclass(frozen=True)
class Posterior:
    """What is known of each candidate without gold.

    share_weight: how much of a probability is the share.
    share: its share of the votes. log_odds: from the sources' rates.
    lift: what its wording says, in log odds.
    is_plain: nothing was learned, so the votes are just counted.
    """

    weights: VoteWeights
    share_weight: float
    share: Floats
    log_odds: Floats
    lift: Floats
    is_plain: bool = False
    prior: Prior | None = None

    @property
    def candidates(self) -> CandidateSet:
        return self.weights.candidates

    @property
    def threshold(self) -> float:
        return (self.prior or self.candidates.constants).threshold

    @cached_property
    def belief(self) -> Floats:
        """What the next round learns from."""
        return self._held_to_share(self.log_odds)

    @cached_property
    def mixture(self) -> Floats:
        """The probability by this panel alone."""
        if self.is_plain:
            return self.share
        sources = np.maximum(self.weights.effective_sources, 1)
        result = self._held_to_share(self.log_odds / sources**self.candidates.constants.damping)
        return self._at_least_share_if_unanimous(result)

    @cached_property
    def probability(self) -> Floats:
        """An entity's, or a relation's if its ends are right."""
        result = self.mixture if self.prior is None else self._revised(self.prior, None)
        if self.is_plain or not (denials := self.candidates.denials).any():
            return result
        return np.where(
            denials, expit(logit(result) - self.candidates.constants.denial * denials), result
        )

    def with_ends(self, entities: "Choice") -> Floats:
        """The probability of each relation together with both of its ends."""
        if self.is_plain or entities.posterior.is_plain:
            return self.probability
        if self.prior is not None:
            return self._revised(self.prior, entities)
        head, tail = self.candidates.ends
        joint = self.probability * entities.score[head] * entities.score[tail]
        return self._at_least_share_if_unanimous(joint)

    def features(self, prior: Prior, entities: "Choice | None" = None) -> dict[str, Floats]:
        ends = None
        if entities is not None and not entities.posterior.is_plain:
            ends = entities.score[np.array(self.candidates.ends)].prod(axis=0)
        return prior.features(self.weights, self.mixture, self.share, self.lift, ends)

    def _revised(self, prior: Prior, entities: "Choice | None") -> Floats:
        least = prior.threshold * self.candidates.unanimous
        return np.maximum(prior.apply(self.features(prior, entities)), least)

    def between(self, entities: "Choice") -> "Choice":
        """The relations to keep between these entities."""
        return self.choose(self.with_ends(entities))

    def choose(self, score: Floats) -> "Choice":
        candidates = self.candidates
        eligible = (
            2 * candidates.support >= candidates.present + candidates.denials
            if self.is_plain
            else score >= self.threshold
        )
        return Choice(self, score, candidates.rivals.choose(score, eligible))

    def _at_least_share_if_unanimous(self, probability: Floats) -> Floats:
        return np.maximum(probability, self.share * self.candidates.unanimous)

    def _held_to_share(self, log_odds: Floats) -> Floats:
        share_weight = self.share_weight * (self.candidates.support > 0)
        return share_weight * self.share + (1 - share_weight) * self.candidates.rivals.compete(
            log_odds
        )


@dataclass(frozen=True)
class Choice:
    """The final score of each candidate of a posterior, and those that are kept."""

    posterior: Posterior
    score: Floats
    kept: Bools


def joined_scores(entities: Choice, relations: Choice | None) -> CandidateScores:
    """A relation that lacks an end is in neither choice, and scores 0."""
    votes = (relations or entities).posterior.candidates.votes
    score, accepted = np.zeros(len(votes)), np.zeros(len(votes), bool)
    for choice in filter(None, (entities, relations)):
        rows = choice.posterior.candidates.rows
        score[rows], accepted[rows] = choice.score, choice.kept
    return CandidateScores(votes, score, accepted)


def plain_posterior(weights: VoteWeights) -> Posterior:
    candidates = weights.candidates
    share, nothing = (
        candidates.support / (candidates.present + candidates.constants.pseudo_votes),
        np.zeros(len(candidates)),
    )
    return Posterior(weights, 1.0, share, nothing, nothing, is_plain=True)


def choose_share_weight(weights: VoteWeights) -> float:
    """Few effective sources say little about who is right, so then the share counts for more."""
    return 1 / max(float(weights.effective_sources.mean()), 1.0)


def text_odds(
    candidates: CandidateSet, share_weight: float, lift: Floats, base: Floats, prior: Floats
) -> Floats:
    """What to add to the log odds for the wording. `base` and `prior` are by label.

    A candidate without votes is no random stretch of text, so the text prior replaces its prior.
    """
    unvoted = lift + (base - np.log(prior))[candidates.label]
    # With two effective sources the beliefs only echo one, and the wording would echo it again.
    constants = candidates.constants
    weight = np.clip(constants.text_weight * (1 - 2 * share_weight), 0, constants.max_text_weight)
    return np.where(candidates.support > 0, weight * lift, unvoted)


def silence_values(candidates: CandidateSet) -> Floats:
    """Sources × labels: how much of a vote against a silence is.

    For entities it is the share of the label's candidates that the source votes for, so that a
    narrow rule does not outvote anything. On relations, a silence counts in full.
    """
    if candidates.length is None:
        return np.ones(candidates.shape)
    voted = (candidates.support > 0).astype(float)
    asked = candidates.put_to(voted)
    return np.where(asked > 0, ratio(candidates.voted_by(voted), asked), 1)


def vote_share(weights: VoteWeights, silence: Floats) -> Floats:
    answer = weights.candidates.answers.cells.answer
    return weights.in_favour() / (
        weights.total(np.ones(len(answer)), silence) + weights.candidates.constants.pseudo_votes
    )
