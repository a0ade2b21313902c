"""The method `stack`."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from spanvote.arrays import Bools, Floats, Ints
from spanvote.errors import UsageError
from spanvote.evaluation import GoldScorer
from spanvote.evaluation.scores import SourceEstimate
from spanvote.learn.logistic import one_thread
from spanvote.methods import checks
from spanvote.methods.base import Method, learned
from spanvote.methods.consensus import Consensus
from spanvote.methods.consensus.candidate_set import CandidateSet
from spanvote.methods.consensus.parameters import ConsensusParameters
from spanvote.methods.consensus.posterior import Choice, Posterior, joined_scores
from spanvote.methods.consensus.privacy import pruned, split_wording
from spanvote.methods.stack.correction import Correction, Features
from spanvote.methods.stack.features import Scales, entity_features, relation_features
from spanvote.methods.stack.statistics import CorpusStatistics, collect_statistics
from spanvote.text.hashes import Hashes
from spanvote.votes import CandidateScores, Votes, decode

# The best threshold is half the F1 on new text, and the F1 on the fitting data is higher than that.
_THRESHOLD_PER_F1 = 0.4
_OUTCOMES_TO_MOVE_THRESHOLD = 30


@dataclass(frozen=True)
class StackParameters:
    """What gold taught. `thresholds` has the least probability to keep, for each label."""

    thresholds: Floats
    statistics: CorpusStatistics | None
    entities: Correction | None = None
    relations: Correction | None = None
    scales: Scales = field(default_factory=Scales)


@dataclass(kw_only=True)
class Stack(Method):
    """Starts from `Consensus`, and corrects its probabilities as far as gold gives reason to.

    It has the same setting and the same `estimates_`.
    """

    propagate: bool = True
    consensus_: Consensus = learned(None)
    parameters_: StackParameters = learned(None)

    def __post_init__(self) -> None:
        checks.flags(self, "propagate")

    @property
    def learns_from_gold(self) -> bool:
        return True

    @property
    def needs_gold(self) -> bool:
        return self.parameters_ is None

    @property
    def needs_all_sources(self) -> bool:
        return False

    @property
    def holds_wording(self) -> bool:
        return True

    @property
    def estimates_(self) -> tuple[SourceEstimate, ...]:
        return self.consensus_.estimates_

    @property
    def corrects_anything(self) -> bool:
        return self.parameters_.entities is not None or self.parameters_.relations is not None

    def fit(self, votes: Votes, gold: GoldScorer | None = None) -> Self:
        """Without gold, it keeps what it has learned from any before."""
        if gold is None:
            if self.needs_gold:
                raise UsageError("the method stack needs --gold")
            return self
        self.consensus_, statistics = Consensus(propagate=self.propagate).fit(votes), None
        if self._base.entities.rates is not None:
            statistics = collect_statistics(self._base, votes, self.propagate)
        return self._learn_from_gold(votes, gold, statistics)

    def refit(self, votes: Votes, gold: GoldScorer) -> Self:
        return copy(self)._learn_from_gold(votes, gold, self.parameters_.statistics)

    def predict(self, votes: Votes) -> CandidateScores:
        own = self.parameters_
        if own.statistics is None or own.entities is None:
            entities = self._base.choose_entities(votes, self.propagate)
        else:
            entities = self._choose(*self._examine(votes, own.statistics), own.entities)
        return self._base.scores(entities, self._choose_relations)

    def without_rare_wording(
        self, votes: Votes, gold: GoldScorer | None, allowed: Bools, least: int
    ) -> Self:
        result, base, statistics = copy(self), self._base, self.parameters_.statistics
        if statistics is None:
            result.consensus_ = self.consensus_.without_rare_wording(votes, None, allowed, least)
            return result
        tally = statistics.examine(base, votes, self.propagate)[0].candidates.votes
        common, rare = split_wording(tally, base.constants, allowed, least)
        public = votes.sample(allowed)
        result.consensus_ = copy(self.consensus_)
        result.consensus_.parameters_ = pruned(base, common, public, least)
        proposing, statistics = statistics, statistics.pruned(base, public, self.propagate, least)
        if gold is not None:  # weights that leaned on the rare wording would be wrong without it
            return result._learn_from_gold(votes, gold, statistics, rare)
        own, keys = self.parameters_, self._examine(votes, proposing)[1].keys()
        allowed_keys = np.setdiff1d(keys, rare)
        entities = own.entities and own.entities.where(np.isin(own.entities.keys, allowed_keys))
        result.parameters_ = replace(own, statistics=statistics, entities=entities)
        return result

    @property
    def _base(self) -> ConsensusParameters:
        return self.consensus_.parameters_

    def _learn_from_gold(
        self,
        votes: Votes,
        gold: GoldScorer,
        statistics: CorpusStatistics | None,
        hidden: Hashes | None = None,
    ) -> Self:
        """hidden: the wording that it may not use."""
        start = self._base.constants.threshold
        self.parameters_ = StackParameters(np.full(len(votes.labels) + 1, start), statistics)
        with one_thread():
            entities = self._fit_entities(votes.on(gold.documents), gold, hidden)
            posterior = self._base.on_relations(entities)
            self._fit_relations(posterior, entities, gold)
        result = joined_scores(entities, self._choose_relations(posterior, entities))
        counts = gold.counter(result.votes)(decode(result)).total()
        self.parameters_ = replace(self.parameters_, thresholds=_thresholds(start, gold, counts))
        return self

    def _fit_entities(self, votes: Votes, gold: GoldScorer, hidden: Hashes | None) -> Choice:
        if self.parameters_.statistics is None:
            return self._base.choose_entities(votes, self.propagate)
        posterior, features = self._examine(votes, self.parameters_.statistics)
        candidates = posterior.candidates
        right = gold.holds(candidates.votes)[candidates.rows]
        correction = Correction.fit(features, right, _in_fixed_order(candidates), hidden)
        self.parameters_ = replace(self.parameters_, entities=correction)
        return self._choose(posterior, features, correction)

    def _fit_relations(self, posterior: Posterior, entities: Choice, gold: GoldScorer) -> None:
        candidates = posterior.candidates
        if (posterior.is_plain and entities.posterior.is_plain) or not gold.covered.all():
            return
        right = gold.right_relations(candidates.votes, entities.kept)[candidates.rows]
        rows = _in_fixed_order(candidates)
        rows = rows[gold.knows(candidates.votes)[candidates.rows[rows]]]
        correction = Correction.fit(self._examine_relations(posterior, entities), right, rows)
        self.parameters_ = replace(self.parameters_, relations=correction)

    def _examine(self, votes: Votes, statistics: CorpusStatistics) -> tuple[Posterior, Features]:
        posterior, origin = statistics.examine(self._base, votes, self.propagate)
        sources, scales = self._base.places(votes)[0], self.parameters_.scales
        return posterior, entity_features(posterior, origin, statistics.usage, sources, scales)

    def _examine_relations(self, posterior: Posterior, entities: Choice) -> Features:
        own, sources = self.parameters_, self._base.places(posterior.candidates.votes)[0]
        start, usage = (
            posterior.with_ends(entities),
            own.statistics.usage if own.statistics else None,
        )
        return relation_features(posterior, start, entities.score, usage, sources, own.scales)

    def _choose_relations(self, posterior: Posterior, entities: Choice) -> Choice:
        if (correction := self.parameters_.relations) is None:
            return posterior.between(entities)
        return self._choose(posterior, self._examine_relations(posterior, entities), correction)

    def _choose(self, posterior: Posterior, features: Features, correction: Correction) -> Choice:
        candidates, score = posterior.candidates, correction.apply(features)
        thresholds = self.parameters_.thresholds[self._base.places(candidates.votes)[1]]
        eligible = score >= thresholds[candidates.label]
        return Choice(posterior, score, candidates.rivals.choose(score, eligible))


def _in_fixed_order(candidates: CandidateSet) -> Ints:
    """So that not even rounding depends on the order of the documents."""
    return np.argsort(candidates.votes.rank[candidates.doc], kind="stable")


def _thresholds(start: float, gold: GoldScorer, counts: Ints) -> Floats:
    """One for all labels, or for macro-F1 one for each. With little gold they stay put."""

    def moved(threshold: Any, f1: Floats, outcomes: Any) -> Floats:
        return threshold + (_THRESHOLD_PER_F1 * f1 - threshold) * outcomes / (
            outcomes + _OUTCOMES_TO_MOVE_THRESHOLD
        )

    overall = moved(start, gold.metric.f1(counts), counts.sum())
    outcomes = counts.sum(axis=1) * gold.metric.macro
    return np.append(moved(overall, gold.metric.by_label(counts)[2], outcomes), overall)
