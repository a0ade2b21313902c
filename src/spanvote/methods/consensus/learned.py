"""What consensus learns, and how that judges a tally. No document affects another here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from spanvote.align import Labels
from spanvote.arrays import Bools, Floats, Ints
from spanvote.errors import InputError
from spanvote.extension import with_moved_relations
from spanvote.methods.base import find_sources
from spanvote.methods.consensus.answers import Answer
from spanvote.methods.consensus.contest import Contest, entity_contest, relation_contest
from spanvote.methods.consensus.dependence import Weights
from spanvote.methods.consensus.opinion import Choice, Opinion, plain_opinion, text_odds
from spanvote.methods.consensus.propagation import Lexicon, occurrences, with_proposals
from spanvote.methods.consensus.quality import SourceEstimate
from spanvote.methods.consensus.rates import Evidence, Rates
from spanvote.methods.consensus.share import vote_share
from spanvote.methods.consensus.text_prior import FOLDS, TextFeatures, TextPrior
from spanvote.votes import Votes


@dataclass(frozen=True)
class Habits:
    """How the sources behave on one kind of annotation. Without `rates`, votes are just counted."""

    likeness: sparse.csr_array
    silence: Floats
    anchor: float = 1.0
    rates: Rates | None = None
    text: TextPrior | None = None

    def take(self, sources: Ints, labels: Ints) -> "Habits":
        return Habits(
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

    def opinion(self, contest: Contest) -> Opinion:
        weights = Weights(contest, self.likeness)
        if self.rates is None:
            return plain_opinion(weights)
        log_odds = Evidence(weights).log_odds(self.rates)
        lift: Floats = np.zeros(len(contest))
        if self.text is not None:
            lift = TextFeatures(contest, self.text.keys).lift(self.text)
            log_odds += text_odds(contest, self.anchor, lift, self.text.base, self.rates.prior)
        return Opinion(weights, self.anchor, vote_share(weights, self.silence), log_odds, lift)


@dataclass(frozen=True)
class Learned:
    """Tables are in the order of `sources` and `labels`. `noise` lists the sources left out."""

    sources: tuple[str, ...]
    labels: Labels
    noise: tuple[int, ...]
    entities: Habits
    relations: Habits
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

    def on_entities(self, votes: Votes) -> Opinion:
        return self.entities.take(*self.places(votes)).opinion(entity_contest(votes))

    def on_relations(self, entities: Choice) -> Opinion:
        """The opinion's tally has the pooled relations too."""
        habits = self.relations.take(*self.places(entities.opinion.contest.votes))
        return habits.opinion(pooled_contest(entities))

    def is_noise(self, votes: Votes) -> Bools:
        return np.isin(self.places(votes)[0], self.noise)

    def check(self) -> None:
        """Raise a `ValueError` if the tables do not fit together."""
        sources, labels = len(self.sources), len(self.labels) + 1
        shapes: list[tuple[Any, tuple[int, ...]]] = []
        for habits in (self.entities, self.relations):
            shapes += [(habits.likeness, (sources, sources)), (habits.silence, (sources, labels))]
            if rates := habits.rates:
                shapes += [(rates.answer, (sources, labels, len(Answer))), (rates.prior, (labels,))]
                shapes += [(rates.false, (sources, labels)), (rates.confusion, (labels, labels))]
                shapes += [(rates.confusion_total, (labels,))]
            if text := habits.text:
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


def pooled_contest(entities: Choice) -> Contest:
    """The relations between kept entities, with the votes for those between their rivals."""
    contest = entities.opinion.contest
    votes = with_moved_relations(contest.votes, contest.rivals.stand_ins(entities.kept))
    return relation_contest(votes, entities.kept)
