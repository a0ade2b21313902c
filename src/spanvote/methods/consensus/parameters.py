"""What consensus learns, and how that judges a tally. No document affects another here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from spanvote.align import Labels
from spanvote.arrays import Bools, Floats, Ints
from spanvote.errors import InputError
from spanvote.evaluation.scores import SourceEstimate
from spanvote.methods.base import find_sources
from spanvote.methods.consensus.answers import Answer
from spanvote.methods.consensus.candidate_set import (
    CandidateSet,
    entity_candidates,
    relation_candidates,
)
from spanvote.methods.consensus.dependence import VoteWeights
from spanvote.methods.consensus.posterior import (
    Choice,
    Posterior,
    plain_posterior,
    text_odds,
    vote_share,
)
from spanvote.methods.consensus.propagation import Lexicon, occurrences, with_proposals
from spanvote.methods.consensus.rates import RateEstimator, Rates
from spanvote.methods.consensus.text_prior import FOLDS, TextFeatures, TextPrior
from spanvote.votes import Votes
from spanvote.votes.candidates import with_moved_relations


@dataclass(frozen=True)
class SourceParameters:
    """How the sources behave on one kind of annotation. Without `rates`, votes are just counted."""

    likeness: sparse.csr_array
    silence: Floats
    anchor: float = 1.0
    rates: Rates | None = None
    text: TextPrior | None = None

    def take(self, sources: Ints, labels: Ints) -> "SourceParameters":
        return SourceParameters(
            self.likeness[sources][:, sources],
            self.silence[np.ix_(sources, labels)],
            self.anchor,
            self.rates and self.rates.take(sources, labels),
            self.text and self.text.take(labels),
        )

    def is_in_range(self) -> bool:
        is_weighed = (self.likeness.data >= 0).all() and (self.likeness.diagonal() >= 1).all()
        is_shared = 0 < self.anchor <= 1 and (self.silence >= 0).all()
        return bool(is_weighed and is_shared and (self.rates is None or self.rates.is_in_range()))

    def posterior(self, candidates: CandidateSet) -> Posterior:
        weights = VoteWeights(candidates, self.likeness)
        if self.rates is None:
            return plain_posterior(weights)
        log_odds = RateEstimator(weights).log_odds(self.rates)
        lift: Floats = np.zeros(len(candidates))
        if self.text is not None:
            lift = TextFeatures(candidates, self.text.keys).lift(self.text)
            log_odds += text_odds(candidates, self.anchor, lift, self.text.base, self.rates.prior)
        return Posterior(weights, self.anchor, vote_share(weights, self.silence), log_odds, lift)


@dataclass(frozen=True)
class ConsensusParameters:
    """Tables are in the order of `sources` and `labels`. `noise` lists the sources left out."""

    sources: tuple[str, ...]
    labels: Labels
    noise: tuple[int, ...]
    entities: SourceParameters
    relations: SourceParameters
    lexicon: Lexicon | None
    estimates: tuple[SourceEstimate, ...]

    def candidates(self, votes: Votes, propagates: bool) -> Votes:
        """The tally without the sources of noise, and with the propagated entities."""
        votes = votes.without(self.is_noise(votes))
        if not propagates or self.lexicon is None:
            return votes
        return with_proposals(
            votes, occurrences(votes, self.lexicon, votes.labels.find(self.labels))
        )

    def on_entities(self, votes: Votes) -> Posterior:
        return self.entities.take(*self.places(votes)).posterior(entity_candidates(votes))

    def on_relations(self, entities: Choice) -> Posterior:
        """The opinion's tally has the pooled relations too."""
        parameters = self.relations.take(*self.places(entities.posterior.candidates.votes))
        return parameters.posterior(pooled_relations(entities))

    def is_noise(self, votes: Votes) -> Bools:
        return np.isin(self.places(votes)[0], self.noise)

    def check(self) -> None:
        """Raise a `ValueError` if the tables do not fit together."""
        sources, labels = len(self.sources), len(self.labels) + 1
        shapes: list[tuple[Any, tuple[int, ...]]] = []
        for parameters in (self.entities, self.relations):
            shapes += [
                (parameters.likeness, (sources, sources)),
                (parameters.silence, (sources, labels)),
            ]
            if rates := parameters.rates:
                shapes += [(rates.answer, (sources, labels, len(Answer))), (rates.prior, (labels,))]
                shapes += [(rates.false, (sources, labels)), (rates.confusion, (labels, labels))]
                shapes += [(rates.confusion_total, (labels,))]
            if text := parameters.text:
                shapes += [(text.base, (labels,)), (text.weights, (len(text.keys), FOLDS))]
        if self.lexicon:
            self.lexicon.check(len(self.labels))
        if any(table.shape != shape for table, shape in shapes):
            raise ValueError("its tables do not fit together")
        if not (self.entities.is_in_range() and self.relations.is_in_range()):
            raise ValueError("a rate is out of range")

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
    return relation_candidates(votes, entities.kept)
