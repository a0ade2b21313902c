"""The method `stack`."""

from dataclasses import dataclass, replace
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from spanvote.arrays import Floats, Ints
from spanvote.errors import UsageError
from spanvote.evaluation import GoldScorer
from spanvote.learn.logistic import one_thread
from spanvote.methods.base import learned
from spanvote.methods.consensus import Consensus
from spanvote.methods.consensus.candidate_set import CandidateSet
from spanvote.methods.consensus.posterior import THRESHOLD, Choice, Posterior, verdict
from spanvote.methods.stack.correction import Correction, Features
from spanvote.methods.stack.features import entity_features, relation_features
from spanvote.methods.stack.statistics import CorpusStatistics, collect_statistics
from spanvote.models.arrays import pack, unpack
from spanvote.text.hashes import Hashes
from spanvote.votes import CandidateScores, Votes, decode

# The best cut is half the F1 on new text, and the F1 on the fitting data is higher than that.
_THRESHOLD_PER_F1 = 0.4
_OUTCOMES_TO_MOVE_THRESHOLD = 30

# Gold plays no part in a survey, so the folds on one tally share it.
_SURVEYS: WeakKeyDictionary[Votes, dict[bool, CorpusStatistics]] = WeakKeyDictionary()


@dataclass(frozen=True)
class StackParameters:
    """What gold taught. `cuts` has the least probability to keep, for each label."""

    cuts: Floats
    survey: CorpusStatistics | None
    entities: Correction | None = None
    relations: Correction | None = None


@dataclass(kw_only=True)
class Stack(Consensus):
    """Starts from `Consensus`, and corrects its probabilities as far as gold gives reason to.

    It has the same setting and the same `estimates_`.
    """

    lessons_: StackParameters = learned(None)

    @property
    def learns(self) -> bool:
        return True

    @property
    def corrects_anything(self) -> bool:
        return self.lessons_.entities is not None or self.lessons_.relations is not None

    def fit(self, votes: Votes, scorer: GoldScorer | None = None) -> Self:
        if scorer is None:
            raise UsageError("the method stack needs --gold")
        super().fit(votes)
        return self.learn_from_gold(votes, scorer, self._survey(votes))

    def learn_from_gold(
        self,
        votes: Votes,
        scorer: GoldScorer,
        survey: CorpusStatistics | None,
        hidden: Hashes | None = None,
    ) -> Self:
        """The steps of a fit that need gold. hidden: the wording that they may not use."""
        self.lessons_ = StackParameters(np.full(len(votes.labels) + 1, THRESHOLD), survey)
        with one_thread():
            entities = self._fit_entities(votes.on(scorer.documents), scorer, hidden)
            posterior = self.learned_.on_relations(entities)
            self._fit_relations(posterior, entities, scorer)
        result = verdict(entities, self._choose_relations(posterior, entities))
        counts = scorer.counter(result.votes)(decode(result)).total()
        self.lessons_ = replace(self.lessons_, cuts=_cuts(scorer, counts))
        return self

    def predict(self, votes: Votes) -> CandidateScores:
        if self.lessons_ is None:
            raise UsageError("the method stack needs --gold")
        return super().predict(votes)

    def state(self) -> dict[str, Any]:
        return {**super().state(), "stack": pack(self.lessons_)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.lessons_ = unpack(state["stack"], StackParameters)
        if self.lessons_.cuts.shape != (len(self.learned_.labels) + 1,):
            raise ValueError("the cuts do not fit the labels")
        if self.lessons_.survey:
            self.lessons_.survey.proposer.check(len(self.learned_.labels))

    def _survey(self, votes: Votes) -> CorpusStatistics | None:
        if self.learned_.entities.rates is None:
            return None
        surveys = _SURVEYS.setdefault(votes, {})
        if self.propagate not in surveys:
            surveys[self.propagate] = collect_statistics(self.learned_, votes, self.propagate)
        return surveys[self.propagate]

    def _fit_entities(self, votes: Votes, scorer: GoldScorer, hidden: Hashes | None) -> Choice:
        if self.lessons_.survey is None:
            return super()._choose_entities(votes)
        posterior, features = self._examine(votes, self.lessons_.survey)
        candidates = posterior.candidates
        right = scorer.holds(candidates.votes)[candidates.rows]
        rows = _in_fixed_order(candidates)
        correction = Correction.fit(features, posterior.probability, right, rows, hidden)
        self.lessons_ = replace(self.lessons_, entities=correction)
        return self._choose(posterior, correction.apply(features, posterior.probability))

    def _examine(self, votes: Votes, survey: CorpusStatistics) -> tuple[Posterior, Features]:
        posterior, origin = survey.examine(self.learned_, votes, self.propagate)
        return posterior, entity_features(
            posterior, origin, survey.usage, self._sources(posterior.candidates)
        )

    def _examine_relations(self, posterior: Posterior, entities: Choice) -> tuple[Floats, Features]:
        start, survey = posterior.with_ends(entities), self.lessons_.survey
        usage, sources = survey.usage if survey else None, self._sources(posterior.candidates)
        return start, relation_features(posterior, start, entities.score, usage, sources)

    def _fit_relations(self, posterior: Posterior, entities: Choice, scorer: GoldScorer) -> None:
        candidates = posterior.candidates
        if (posterior.is_plain and entities.posterior.is_plain) or not scorer.covered.all():
            return
        start, features = self._examine_relations(posterior, entities)
        right = scorer.right_relations(candidates.votes, entities.kept)[candidates.rows]
        rows = _in_fixed_order(candidates)
        rows = rows[scorer.knows(candidates.votes)[candidates.rows[rows]]]
        correction = Correction.fit(features, start, right, rows)
        self.lessons_ = replace(self.lessons_, relations=correction)

    def _choose_entities(self, votes: Votes) -> Choice:
        if self.lessons_.survey is None or self.lessons_.entities is None:
            return super()._choose_entities(votes)
        posterior, features = self._examine(votes, self.lessons_.survey)
        return self._choose(
            posterior, self.lessons_.entities.apply(features, posterior.probability)
        )

    def _choose_relations(self, posterior: Posterior, entities: Choice) -> Choice:
        if self.lessons_.relations is None:
            return super()._choose_relations(posterior, entities)
        start, features = self._examine_relations(posterior, entities)
        return self._choose(posterior, self.lessons_.relations.apply(features, start))

    def _choose(self, posterior: Posterior, score: Floats) -> Choice:
        candidates = posterior.candidates
        cuts = self.lessons_.cuts[self.learned_.places(candidates.votes)[1]]
        return Choice(
            posterior, score, candidates.rivals.choose(score, score >= cuts[candidates.label])
        )

    def _sources(self, candidates: CandidateSet) -> Ints:
        return self.learned_.places(candidates.votes)[0]


def _in_fixed_order(candidates: CandidateSet) -> Ints:
    """So that not even rounding depends on the order of the documents."""
    return np.argsort(candidates.votes.rank[candidates.doc], kind="stable")


def _cuts(scorer: GoldScorer, counts: Ints) -> Floats:
    """One cut for all labels, or for macro-F1 one for each. With little gold they stay put."""

    def moved(cut: Any, f1: Floats, outcomes: Any) -> Floats:
        return cut + (_THRESHOLD_PER_F1 * f1 - cut) * outcomes / (
            outcomes + _OUTCOMES_TO_MOVE_THRESHOLD
        )

    overall = moved(THRESHOLD, scorer.metric.f1(counts), counts.sum())
    outcomes = counts.sum(axis=1) * scorer.metric.macro
    return np.append(moved(overall, scorer.metric.by_label(counts)[2], outcomes), overall)
