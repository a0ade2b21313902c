"""The method `stack`."""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit

from spanvote.arrays import Bools, Floats, Ints, find_rows, mask_of
from spanvote.errors import UsageError
from spanvote.evaluation import GoldScorer
from spanvote.evaluation.scores import SourceEstimate
from spanvote.learn.encoder import Encoder, EncoderName
from spanvote.learn.features import SparseFeatures, edge_words, wording
from spanvote.learn.logistic import one_thread
from spanvote.methods import checks
from spanvote.methods.base import Method, learned
from spanvote.methods.consensus import Consensus
from spanvote.methods.consensus.candidate_set import CandidateSet
from spanvote.methods.consensus.parameters import ConsensusParameters
from spanvote.methods.consensus.posterior import Choice, Posterior, joined_scores
from spanvote.methods.consensus.privacy import pruned, split_wording
from spanvote.methods.consensus.propagation import with_proposals
from spanvote.methods.rarity import Rarity
from spanvote.methods.stack.confidence import Confidence
from spanvote.methods.stack.correction import Correction, Features
from spanvote.methods.stack.features import (
    Scales,
    entity_features,
    relation_features,
    tagger_features,
)
from spanvote.methods.stack.proposals import Proposer
from spanvote.methods.stack.usage import Usage
from spanvote.methods.stack.word_tagger import WordTagger, train_tagger
from spanvote.methods.validation import make_folds
from spanvote.text.hashes import Hashes
from spanvote.votes import CandidateScores, Votes, decode

# The best threshold is half the F1 on new text, and the F1 on the fitting data is higher than that.
_THRESHOLD_PER_F1 = 0.4
_OUTCOMES_TO_MOVE_THRESHOLD = 30
_AFTER_DECISIONS = 0.3
"""Hard decisions show no F1, so they move the threshold to that for a usual one."""


@dataclass(frozen=True)
class StackParameters:
    """What gold taught. `thresholds` has the least probability to keep, for each label.

    uncorrected: the labels that gold lacks, which keep the probabilities of `consensus`.
    """

    thresholds: Floats
    entities: Correction | None = None
    relations: Correction | None = None
    scales: Scales = field(default_factory=Scales)
    tagger: WordTagger | None = None
    confidence: Confidence | None = None
    uncorrected: tuple[int, ...] = ()
    proposer: Proposer | None = None
    usage: Usage | None = None


@dataclass(kw_only=True)
class Stack(Method):
    """Starts from `Consensus`, and corrects its probabilities as far as gold gives reason to.

    It has the same setting and the same `estimates_`.

    Raises: `UsageError` for a wrong setting.

    Example:
        gold = "examples/clinic/gold.jsonl"
        method = spanvote.Stack(propagate=False)
        print(spanvote.merge("examples/clinic/export.json", gold=gold, method=method))
    """

    propagate: bool = True
    consensus_: Consensus = learned(None)
    parameters_: StackParameters = learned(None)
    gold_: Bools = learned(None)
    encoder_: Encoder | None = learned(None)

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

    @property
    def encoder_name(self) -> EncoderName | None:
        tagger = self.parameters_ and self.parameters_.tagger
        return tagger.vectors.name if tagger and tagger.vectors else None

    def with_encoder(self, encoder: Encoder) -> Self:
        result = copy(self)
        result.encoder_ = encoder
        if (own := self.parameters_) and own.tagger and own.tagger.vectors:
            tagger = replace(own.tagger, vectors=replace(own.tagger.vectors, loaded=encoder))
            result.parameters_ = replace(own, tagger=tagger)
        return result

    def fit(self, votes: Votes, gold: GoldScorer | None = None) -> Self:
        """Without gold, it keeps what it has learned from any before."""
        if gold is None:
            if self.needs_gold:
                raise UsageError("the method stack needs --gold")
            return self
        self.consensus_ = Consensus(propagate=self.propagate).fit(votes)
        return self._learn_from_gold(votes, gold, self._train(votes, gold))

    def refit(self, votes: Votes, gold: GoldScorer) -> Self:
        # In a fold of its own gold, the tagger's members already leave out each text that they tag.
        is_part = (gold.documents <= self.gold_).all()
        is_fold = is_part and 2 * gold.documents.sum() >= self.gold_.sum()
        tagger = self.parameters_.tagger if is_fold else self._train(votes, gold)
        return copy(self)._learn_from_gold(votes, gold, tagger)

    @property
    def predictor(self) -> Self:
        result, own = copy(self), self.parameters_
        result.parameters_ = replace(own, tagger=own.tagger and own.tagger.alone())
        return result

    def predict(self, votes: Votes) -> CandidateScores:
        if (correction := self.parameters_.entities) is None:
            entities = self._base.choose_entities(votes, self.propagate)
        else:
            entities = self._choose(*self._examine(votes), correction)
        return self._base.scores(entities, self._choose_relations)

    def without_rare_wording(
        self, votes: Votes, gold: GoldScorer | None, allowed: Bools, rarity: Rarity
    ) -> Self:
        result, base, own = copy(self), self._base, self.parameters_
        common, rare = split_wording(self._propose(votes)[0], base.constants, allowed, rarity)
        public = votes.sample(allowed)
        result.consensus_ = copy(self.consensus_)
        result.consensus_.parameters_ = pruned(base, common, public, rarity)
        public = public.without(base.is_noise(votes))
        if gold is not None:  # weights that leaned on the rare wording would be wrong without it
            tagger = self._train(votes, gold, (public, rarity))
            return result._learn_from_gold(votes, gold, tagger, common).predictor
        keys = np.setdiff1d(self._examine(votes)[1].keys(), rare)
        entities = own.entities and own.entities.where(np.isin(own.entities.keys, keys))
        tagger = own.tagger and own.tagger.pruned(public, rarity)
        result.parameters_ = replace(
            own, entities=entities, tagger=tagger, proposer=None, usage=None
        )
        return result

    @property
    def _base(self) -> ConsensusParameters:
        return self.consensus_.parameters_

    def _train(
        self, votes: Votes, gold: GoldScorer, allowed: tuple[Votes, Rarity] | None = None
    ) -> WordTagger | None:
        # Single decisions show too little of the text between entities.
        gold = gold.on(gold.fair.documents | gold.alignment.is_gold)
        if self._base.entities.rates is None or not gold.documents.any():
            return None
        own = votes.on(gold.documents).without(self._base.is_noise(votes))
        return train_tagger(own, gold, make_folds(gold), allowed, self.encoder_)

    def _learn_from_gold(
        self,
        votes: Votes,
        gold: GoldScorer,
        tagger: WordTagger | None,
        common: Hashes | None = None,
    ) -> Self:
        """common: if given, the only wording that it may use."""
        base, self.gold_ = self._base, gold.documents
        kinds = ((own.prior or base.constants).threshold for own in (base.relations, base.entities))
        start = np.where(np.append(votes.labels.is_relation, False), *kinds)
        self.parameters_ = StackParameters(start, tagger=tagger, confidence=Confidence.fit(votes))
        with one_thread():
            entities = self._fit_entities(votes.on(gold.documents), gold, common)
            posterior = self._base.on_relations(entities)
            self._fit_relations(posterior, entities, gold)
        result = joined_scores(entities, self._choose_relations(posterior, entities))
        counts = gold.fair.counter(result.votes)(decode(result)).total()
        if gold.fair is not gold:
            decided = (gold.knows(result.votes) & ~gold.fair.documents[result.votes.doc]).sum()
            start = start + (_AFTER_DECISIONS - start) * decided / (
                decided + _OUTCOMES_TO_MOVE_THRESHOLD
            )
        self.parameters_ = replace(self.parameters_, thresholds=_thresholds(start, gold, counts))
        return self

    def _fit_entities(self, votes: Votes, gold: GoldScorer, common: Hashes | None) -> Choice:
        if self._base.entities.rates is None:
            return self._base.choose_entities(votes, self.propagate)
        posterior, features = self._examine(votes)
        candidates, own, hidden = posterior.candidates, self._base.constants, None
        if common is not None:
            hidden = np.setdiff1d(wording(candidates.votes, own.longest, own.suffix).key, common)
        right = gold.holds(candidates.votes)[candidates.rows]
        rows = self._rows_to_learn(candidates, gold)
        correction = Correction.fit(features, right, rows, hidden)
        self.parameters_ = replace(self.parameters_, entities=correction)
        return self._choose(posterior, features, correction)

    def _fit_relations(self, posterior: Posterior, entities: Choice, gold: GoldScorer) -> None:
        candidates = posterior.candidates
        if (posterior.is_plain and entities.posterior.is_plain) or not gold.covered.all():
            return
        right = gold.right_relations(candidates.votes, entities.kept)[candidates.rows]
        rows = self._rows_to_learn(candidates, gold)
        correction = Correction.fit(self._examine_relations(posterior, entities), right, rows)
        self.parameters_ = replace(self.parameters_, relations=correction)

    def _rows_to_learn(self, candidates: CandidateSet, gold: GoldScorer) -> Ints:
        """In an order that even fixes the rounding. It notes the labels that stay uncorrected."""
        true, own = gold.annotations, self.parameters_
        is_lacking = ~mask_of(np.append(true.label, true.relation_label), candidates.shape[1])
        is_left = is_lacking & candidates.of_kind
        self.parameters_ = replace(
            own, uncorrected=(*own.uncorrected, *np.flatnonzero(is_left[:-1]).tolist())
        )
        rows = np.argsort(candidates.votes.rank[candidates.doc], kind="stable")
        return rows[
            (gold.knows(candidates.votes)[candidates.rows] & ~is_left[candidates.label])[rows]
        ]

    def _propose(self, votes: Votes) -> tuple[Votes, Floats, dict[str, Bools], Floats | None]:
        """The tally with all proposals, their penalties and flags, and the tagger's marginals."""
        base, proposer, tagger = self._base, self.parameters_.proposer, self.parameters_.tagger
        labels = votes.labels.find(base.labels)
        marginals = tagger.marginals(votes.without(base.is_noise(votes))) if tagger else None
        usual = votes = base.candidates(votes, self.propagate)
        kinds = proposer.propose(votes, labels) if proposer else {}
        if tagger and marginals is not None:
            kinds["tagged"] = tagger.propose(marginals, labels)
        for proposals in kinds.values() if self.propagate else ():
            votes = with_proposals(votes, proposals)
        is_new: Bools = usual.find(votes.candidates)[: votes.entity_count] < 0
        own, flags = (*edge_words(votes), votes.candidates.label), {"new": is_new}
        voted = np.diff(votes.matrix.indptr)[: votes.entity_count] > 0
        for kind, proposals in kinds.items():
            is_proposed = find_rows(own, proposals) >= 0
            flags |= {f"voted {kind}": is_proposed & voted, f"unvoted {kind}": is_proposed & ~voted}
        return votes, is_new * (proposer.penalty if proposer else 0.0), flags, marginals

    def _examine(self, votes: Votes) -> tuple[Posterior, Features]:
        base, own = self._base, self.parameters_
        votes, penalty, flags, marginals = self._propose(votes)
        posterior, sources = base.on_entities(votes), base.places(votes)[0]
        posterior = replace(posterior, log_odds=posterior.log_odds - penalty)
        features = entity_features(posterior, flags, own.usage, sources, own.scales)
        parts, start = [features.own], features.start
        if own.confidence:
            parts.append(own.confidence.features(votes, sources).scaled(own.scales.confidence))
        if own.tagger and marginals is not None:
            scores = own.tagger.score(marginals, votes, votes.labels.find(base.labels))
            parts.append(tagger_features(posterior, *scores).scaled(own.scales.tagger))
            start = start - own.tagger.penalty * flags["new"]
        return posterior, replace(features, own=SparseFeatures.joined(*parts), start=start)

    def _examine_relations(self, posterior: Posterior, entities: Choice) -> Features:
        own, sources = self.parameters_, self._base.places(posterior.candidates.votes)[0]
        start = posterior.with_ends(entities)
        features = relation_features(
            posterior, start, entities.score, own.usage, sources, own.scales
        )
        if not (own.tagger and own.tagger.vectors and own.tagger.vectors.pairs):
            return features
        candidates, labels = posterior.candidates, self._base.labels
        votes, rows = candidates.votes, np.arange(len(candidates.votes))[candidates.rows]
        label = self._base.places(votes)[1][candidates.label] - len(labels.entities) + 1
        is_known = (label > 0) & (label <= len(labels.relations))
        member = own.tagger.member(votes)[candidates.doc]
        scores = own.tagger.vectors.relation_scores(
            votes, rows - votes.entity_count, member, label * is_known
        )
        more = tagger_features(posterior, scores[0], scores[1], is_known).scaled(own.scales.tagger)
        return replace(features, own=SparseFeatures.joined(features.own, more))

    def _choose_relations(self, posterior: Posterior, entities: Choice) -> Choice:
        if (correction := self.parameters_.relations) is None:
            return posterior.between(entities)
        return self._choose(posterior, self._examine_relations(posterior, entities), correction)

    def _choose(self, posterior: Posterior, features: Features, correction: Correction) -> Choice:
        candidates, own = posterior.candidates, self.parameters_
        labels = self._base.places(candidates.votes)[1][candidates.label]
        is_left = np.isin(labels, own.uncorrected)
        score = np.where(is_left, expit(features.start), correction.apply(features))
        eligible = score >= np.where(is_left, posterior.threshold, own.thresholds[labels])
        return Choice(posterior, score, candidates.rivals.choose(score, eligible))


def _thresholds(start: Floats, gold: GoldScorer, counts: Ints) -> Floats:
    """All move alike, or for macro-F1 each with its label. With little gold they stay put."""

    def moved(threshold: Floats, f1: Floats, outcomes: Any) -> Floats:
        share = outcomes / (outcomes + _OUTCOMES_TO_MOVE_THRESHOLD)
        return threshold + (_THRESHOLD_PER_F1 * f1 - threshold) * share

    overall = moved(start, gold.metric.f1(counts), counts.sum())
    outcomes = counts.sum(axis=1) * gold.metric.macro
    return np.append(moved(overall[:-1], gold.metric.by_label(counts)[2], outcomes), overall[-1])
