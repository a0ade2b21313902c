"""Learns the sources' parameters from their votes alone, in rounds."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from spanvote.methods.consensus.agreement import independence, pairwise_f1, share_among_copies
from spanvote.methods.consensus.candidate_set import (
    CandidateSet,
    Constants,
    entity_candidates,
    find_nested_labels,
)
from spanvote.methods.consensus.dependence import (
    VoteWeights,
    declared_correlation,
    measure_correlation,
)
from spanvote.methods.consensus.parameters import (
    ConsensusParameters,
    SourceParameters,
    pooled_relations,
)
from spanvote.methods.consensus.posterior import (
    Posterior,
    choose_share_weight,
    plain_posterior,
    silence_values,
    text_odds,
    vote_share,
)
from spanvote.methods.consensus.prior import prior_for
from spanvote.methods.consensus.propagation import collect_lexicon, occurrences, with_proposals
from spanvote.methods.consensus.quality import estimate_relations, estimate_sources, find_noise
from spanvote.methods.consensus.rates import RateEstimator
from spanvote.methods.consensus.text_prior import TextFeatures
from spanvote.votes import Votes

_MIN_CANDIDATES = 20
_FEW_CANDIDATES, _FEW_DOCUMENTS = 50, 3
_ROUNDS = 3
_CORRELATION_PASSES = 2
_TEXT_PASSES = 2


def learn(votes: Votes, propagates: bool) -> ConsensusParameters:
    votes = votes.in_fixed_order()
    shares = share_among_copies(votes)
    constants = Constants(nested_labels=find_nested_labels(votes, shares))
    parameters, entities = _learn_rates(
        entity_candidates(votes, constants, shares), declared_correlation(votes.groups)
    )
    noise, left_out = find_noise(entities), {}
    if noise.any():
        left_out = {
            place: replace(estimate, weight=0.0)
            for place, estimate in estimate_sources(entities).items()
            if noise[place]
        }
        votes = votes.without(noise)
        parameters, entities = _learn_rates(
            entity_candidates(votes, constants, shares), declared_correlation(votes.groups)
        )
    lexicon = None
    if not entities.is_plain:
        if propagates:
            lexicon = collect_lexicon(entities.candidates, entities.belief)
            found = occurrences(votes, lexicon, np.arange(len(votes.labels)))
            del entities  # its tables are as large as the next ones
            entities = parameters.posterior(
                entity_candidates(with_proposals(votes, found), constants, shares)
            )
        parameters, entities = _with_prior(*_learn_text(parameters, entities))

    chosen = entities.choose(entities.probability)
    # Sources with the same entities are rarely independent on relations, however they differ.
    relation_parameters, relations = _learn_rates(pooled_relations(chosen), parameters.correlation)
    if not relations.is_plain:
        relation_parameters, relations = _with_prior(relation_parameters, relations)
    given = votes.matrix[votes.entity_count :].sum(axis=0)
    # Sources are measured against this panel's own consensus, in which each of them has a say.
    own = replace(chosen, score=entities.mixture)
    relation_f1 = estimate_relations(
        relations, replace(relations, prior=None).with_ends(own), given
    )
    estimates = [
        replace(estimate, relation_f1=relation_f1.get(place))
        for place, estimate in (estimate_sources(entities) | left_out).items()
    ]
    estimates.sort(key=lambda estimate: (-estimate.f1, estimate.source))
    return ConsensusParameters(
        votes.sources,
        votes.labels,
        tuple(left_out),
        parameters,
        relation_parameters,
        lexicon,
        tuple(estimates),
        constants,
        shares,
    )


def _with_prior(
    parameters: SourceParameters, posterior: Posterior
) -> tuple[SourceParameters, Posterior]:
    prior = prior_for(posterior.weights, posterior.mixture)
    return replace(parameters, prior=prior), replace(posterior, prior=prior)


def _is_too_little(candidates: CandidateSet) -> bool:
    """On input that a reader can check by eye, a plain count is what they expect."""
    if len(np.unique(candidates.doc)) <= _FEW_DOCUMENTS:
        return len(candidates) < _FEW_CANDIDATES
    return len(candidates) < _MIN_CANDIDATES


def _learn_rates(
    candidates: CandidateSet, least_correlation: sparse.csr_array
) -> tuple[SourceParameters, Posterior]:
    parameters = SourceParameters(least_correlation, silence_values(candidates))
    if _is_too_little(candidates) or candidates.unanimous.all():
        return parameters, plain_posterior(VoteWeights(candidates, least_correlation))
    belief = None
    independent = independence(pairwise_f1(candidates.matrix, candidates.region, candidates.seen))
    for _ in range(_CORRELATION_PASSES):
        measured = measure_correlation(candidates, belief)
        correlation = (measured - measured.multiply(independent)).maximum(least_correlation)
        weights = VoteWeights(candidates, correlation)
        share, nothing = vote_share(weights, parameters.silence), np.zeros(len(candidates))
        posterior = Posterior(weights, choose_share_weight(weights), share, nothing, nothing)
        evidence = RateEstimator(weights)
        belief = share if belief is None else belief
        for _ in range(_ROUNDS):
            rates = evidence.estimate(belief)
            posterior = replace(posterior, log_odds=evidence.log_odds(rates))
            belief = posterior.belief
    return replace(
        parameters, correlation=correlation, share_weight=posterior.share_weight, rates=rates
    ), posterior


def _learn_text(
    parameters: SourceParameters, posterior: Posterior
) -> tuple[SourceParameters, Posterior]:
    features, evidence = TextFeatures(posterior.candidates), RateEstimator(posterior.weights)
    for _ in range(_TEXT_PASSES):
        text = features.learn(posterior.belief)
        lift = features.lift(text)
        for _ in range(_ROUNDS):
            rates = evidence.estimate(posterior.belief)
            from_text = text_odds(
                posterior.candidates, posterior.share_weight, lift, text.base, rates.prior
            )
            posterior = replace(posterior, log_odds=evidence.log_odds(rates) + from_text, lift=lift)
    return replace(parameters, rates=rates, text=text), posterior
