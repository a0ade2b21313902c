"""What consensus learns, and how that scores a tally. No document affects another here."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from spanvote.align import Labels
from spanvote.arrays import Bools, Floats, Ints
from spanvote.errors import InputError
from spanvote.evaluation.scores import SourceEstimate
from spanvote.methods.base import find_sources
from spanvote.methods.consensus.candidate_set import (
    DEFAULTS,
    CandidateSet,
    Constants,
    entity_candidates,
    relation_candidates,
)
from spanvote.methods.consensus.dependence import VoteWeights
from spanvote.methods.consensus.posterior import (
    Choice,
    Posterior,
    joined_scores,
    plain_posterior,
    text_odds,
    vote_share,
)
from spanvote.methods.consensus.prior import Prior
from spanvote.methods.consensus.propagation import Lexicon, occurrences, with_proposals
from spanvote.methods.consensus.rates import RateEstimator, Rates
from spanvote.methods.consensus.text_prior import TextFeatures, TextPrior
from spanvote.votes import CandidateScores, Votes
from spanvote.votes.candidates import with_moved_relations


@dataclass(frozen=True)
class SourceParameters:
    """How the sources behave on one kind of annotation. Without `rates`, votes are just counted."""

    correlation: sparse.csr_array
    silence: Floats
    share_weight: float = 1.0
    rates: Rates | None = None
    text: TextPrior | None = None
    prior: Prior | None = None

    def take(self, sources: Ints, labels: Ints) -> "SourceParameters":
        return SourceParameters(
            self.correlation[sources][:, sources],
            self.silence[np.ix_(sources, labels)],
            self.share_weight,
            self.rates and self.rates.take(sources, labels),
            self.text and self.text.take(labels),
            self.prior and self.prior.take(sources),
        )

    def posterior(self, candidates: CandidateSet) -> Posterior:
        weights = VoteWeights(candidates, self.correlation)
        if self.rates is None:
            return plain_posterior(weights)
        log_odds = RateEstimator(weights).log_odds(self.rates)
        lift: Floats = np.zeros(len(candidates))
        if self.text is not None:
            lift = TextFeatures(candidates, self.text).lift(self.text)
            log_odds += text_odds(
                candidates, self.share_weight, lift, self.text.base, self.rates.prior
            )
        return Posterior(
            weights,
            self.share_weight,
            vote_share(weights, self.silence),
            log_odds,
            lift,
            prior=self.prior,
        )


@dataclass(frozen=True)
class ConsensusParameters:
    """Tables are in the order of `sources` and `labels`. `noise` lists the sources left out.

    shares: how much each source counts where overlapping entities are told from nested ones.
    """

    sources: tuple[str, ...]
    labels: Labels
    noise: tuple[int, ...]
    entities: SourceParameters
    relations: SourceParameters
    lexicon: Lexicon | None
    estimates: tuple[SourceEstimate, ...]
    constants: Constants = DEFAULTS
    shares: Floats | None = None

    def candidates(self, votes: Votes, propagates: bool) -> Votes:
        """The tally without the sources of noise, and with the propagated entities."""
        votes = votes.without(self.is_noise(votes))
        if not propagates or self.lexicon is None:
            return votes
        return with_proposals(
            votes, occurrences(votes, self.lexicon, votes.labels.find(self.labels))
        )

    def on_entities(self, votes: Votes) -> Posterior:
        shares = None if self.shares is None else self.shares[self.places(votes)[0]]
        candidates = entity_candidates(votes, self.constants, shares)
        return self._for(self.entities, votes).posterior(candidates)

    def on_relations(self, entities: Choice) -> Posterior:
        """The posterior's tally has the pooled relations too."""
        parameters = self._for(self.relations, entities.posterior.candidates.votes)
        return parameters.posterior(pooled_relations(entities))

    def choose_entities(self, votes: Votes, propagates: bool) -> Choice:
        posterior = self.on_entities(self.candidates(votes, propagates))
        return posterior.choose(posterior.probability)

    def scores(
        self, entities: Choice, choose: Callable[[Posterior, Choice], Choice] = Posterior.between
    ) -> CandidateScores:
        """Those of the entities, and of the relations that `choose` finds between them."""
        votes = entities.posterior.candidates.votes
        has_relations = len(votes) > votes.entity_count
        relations = choose(self.on_relations(entities), entities) if has_relations else None
        return replace(joined_scores(entities, relations), voters=~self.is_noise(votes))

    def _for(self, parameters: SourceParameters, votes: Votes) -> SourceParameters:
        is_same = (votes.sources, votes.labels) == (self.sources, self.labels)
        return parameters if is_same else parameters.take(*self.places(votes))

    def is_noise(self, votes: Votes) -> Bools:
        return np.isin(self.places(votes)[0], self.noise)

    def places(self, votes: Votes) -> tuple[Ints, Ints]:
        """Where the tally's sources and labels are in the tables."""
        try:
            sources = find_sources(votes.sources, self.sources)
        except InputError as error:
            raise InputError(
                "The method was fitted on other sources. Name them as in the fit, with NAME=PATH."
            ) from error
        return sources, np.append(self.labels.find(votes.labels), -1)


def pooled_relations(entities: Choice) -> CandidateSet:
    """The relations between kept entities, with the votes for those between their rivals."""
    candidates = entities.posterior.candidates
    votes = with_moved_relations(candidates.votes, candidates.rivals.stand_ins(entities.kept))
    return relation_candidates(votes, entities.kept, candidates.constants)
