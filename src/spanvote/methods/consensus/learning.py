"""Learns the sources' habits from their votes alone, in rounds."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from spanvote.methods.consensus.contest import Contest, entity_contest
from spanvote.methods.consensus.dependence import Weights, declared_likeness, measure_likeness
from spanvote.methods.consensus.learned import Habits, Learned, pooled_contest
from spanvote.methods.consensus.opinion import Opinion, choose_anchor, plain_opinion, text_odds
from spanvote.methods.consensus.propagation import collect_lexicon, occurrences, with_proposals
from spanvote.methods.consensus.quality import estimate_relations, estimate_sources, find_noise
from spanvote.methods.consensus.rates import Evidence
from spanvote.methods.consensus.share import silence_values, vote_share
from spanvote.methods.consensus.text_prior import TextFeatures
from spanvote.votes import Votes

_MIN_CANDIDATES = 20
_FEW_CANDIDATES, _FEW_DOCUMENTS = 50, 3
_ROUNDS = 5
_LIKENESS_PASSES = 3
_TEXT_PASSES = 2


def learn(votes: Votes, propagates: bool) -> Learned:
    votes = votes.in_fixed_order()
    habits, entities = _learn_rates(entity_contest(votes), declared_likeness(votes.groups))
    noise, left_out = find_noise(entities), {}
    if noise.any():
        left_out = {
            place: replace(estimate, weight=0.0)
            for place, estimate in estimate_sources(entities).items()
            if noise[place]
        }
        votes = votes.without(noise)
        habits, entities = _learn_rates(entity_contest(votes), declared_likeness(votes.groups))
    lexicon = None
    if not entities.is_plain:
        if propagates:
            lexicon = collect_lexicon(entities.contest, entities.belief)
            found = occurrences(votes, lexicon, np.arange(len(votes.labels)))
            entities = habits.opinion(entity_contest(with_proposals(votes, found)))
        habits, entities = _learn_text(habits, entities)

    chosen = entities.choose(entities.probability)
    # Sources with the same entities are rarely independent on relations, however they differ.
    relation_habits, relations = _learn_rates(pooled_contest(chosen), habits.likeness)
    given = votes.matrix[votes.entity_count :].sum(axis=0)
    relation_f1 = estimate_relations(relations, relations.with_ends(chosen), given)
    estimates = [
        replace(estimate, relation_f1=relation_f1.get(place))
        for place, estimate in (estimate_sources(entities) | left_out).items()
    ]
    estimates.sort(key=lambda estimate: (-estimate.f1, estimate.source))
    return Learned(
        votes.sources,
        votes.labels,
        tuple(left_out),
        habits,
        relation_habits,
        lexicon,
        tuple(estimates),
    )


def _is_too_little(contest: Contest) -> bool:
    """On input that a reader can check by eye, a plain count is what they expect."""
    if len(np.unique(contest.doc)) <= _FEW_DOCUMENTS:
        return len(contest) < _FEW_CANDIDATES
    return len(contest) < _MIN_CANDIDATES


def _learn_rates(contest: Contest, least_likeness: sparse.csr_array) -> tuple[Habits, Opinion]:
    habits = Habits(least_likeness, silence_values(contest))
    if _is_too_little(contest) or contest.unanimous.all():
        return habits, plain_opinion(Weights(contest, least_likeness))
    belief = None
    for _ in range(_LIKENESS_PASSES):
        likeness = measure_likeness(contest, belief).maximum(least_likeness)
        weights = Weights(contest, likeness)
        share, nothing = vote_share(weights, habits.silence), np.zeros(len(contest))
        opinion = Opinion(weights, choose_anchor(weights), share, nothing, nothing)
        evidence = Evidence(weights)
        belief = share if belief is None else belief
        for _ in range(_ROUNDS):
            rates = evidence.estimate(belief)
            opinion = replace(opinion, log_odds=evidence.log_odds(rates))
            belief = opinion.belief
    return replace(habits, likeness=likeness, anchor=opinion.anchor, rates=rates), opinion


def _learn_text(habits: Habits, opinion: Opinion) -> tuple[Habits, Opinion]:
    features, evidence = TextFeatures(opinion.contest), Evidence(opinion.weights)
    for _ in range(_TEXT_PASSES):
        text = features.learn(opinion.belief)
        lift = features.lift(text)
        for _ in range(_ROUNDS):
            rates = evidence.estimate(opinion.belief)
            from_text = text_odds(opinion.contest, opinion.anchor, lift, text.base, rates.prior)
            opinion = replace(opinion, log_odds=evidence.log_odds(rates) + from_text, lift=lift)
    return replace(habits, rates=rates, text=text), opinion
