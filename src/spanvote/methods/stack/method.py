"""The method `stack`."""

from dataclasses import dataclass, replace
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from spanvote.arrays import Floats, Ints
from spanvote.corpus.words import Prints
from spanvote.decode import Verdict, decode
from spanvote.errors import UsageError
from spanvote.methods.base import learned
from spanvote.methods.consensus import Consensus
from spanvote.methods.consensus.contest import Contest
from spanvote.methods.consensus.opinion import CUT, Choice, Opinion, verdict
from spanvote.methods.logistic import one_thread
from spanvote.methods.packing import pack, unpack
from spanvote.methods.stack.correction import Correction, Features
from spanvote.methods.stack.features import entity_features, relation_features
from spanvote.methods.stack.survey import Survey, take_survey
from spanvote.metrics import Judge
from spanvote.votes import Votes

# The best cut is half the F1 on new text, and the F1 on the fitting data is higher than that.
_CUT_PER_F1 = 0.4
_OUTCOMES_TO_MOVE_CUT = 30

# Gold plays no part in a survey, so the folds on one tally share it.
_SURVEYS: WeakKeyDictionary[Votes, dict[bool, Survey]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Lessons:
    """What gold taught. `cuts` has the least probability to keep, for each label."""

    cuts: Floats
    survey: Survey | None
    entities: Correction | None = None
    relations: Correction | None = None


@dataclass(kw_only=True)
class Stack(Consensus):
    """Starts from `Consensus`, and corrects its probabilities as far as gold gives reason to.

    It has the same setting and the same `estimates_`.
    """

    lessons_: Lessons = learned(None)

    @property
    def learns(self) -> bool:
        return True

    @property
    def corrects_anything(self) -> bool:
        return self.lessons_.entities is not None or self.lessons_.relations is not None

    def fit(self, votes: Votes, judge: Judge | None = None) -> Self:
        if judge is None:
            raise UsageError("the method stack needs --gold")
        super().fit(votes)
        return self.learn_from_gold(votes, judge, self._survey(votes))

    def learn_from_gold(
        self, votes: Votes, judge: Judge, survey: Survey | None, hidden: Prints | None = None
    ) -> Self:
        """The steps of a fit that need gold. hidden: the wording that they may not use."""
        self.lessons_ = Lessons(np.full(len(votes.labels) + 1, CUT), survey)
        with one_thread():
            entities = self._fit_entities(votes.on(judge.documents), judge, hidden)
            opinion = self.learned_.on_relations(entities)
            self._fit_relations(opinion, entities, judge)
        result = verdict(entities, self._choose_relations(opinion, entities))
        counts = judge.counter(result.votes)(decode(result)).total()
        self.lessons_ = replace(self.lessons_, cuts=_cuts(judge, counts))
        return self

    def predict(self, votes: Votes) -> Verdict:
        if self.lessons_ is None:
            raise UsageError("the method stack needs --gold")
        return super().predict(votes)

    def state(self) -> dict[str, Any]:
        return {**super().state(), "stack": pack(self.lessons_)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.lessons_ = unpack(state["stack"], Lessons)
        if self.lessons_.cuts.shape != (len(self.learned_.labels) + 1,):
            raise ValueError("the cuts do not fit the labels")
        if self.lessons_.survey:
            self.lessons_.survey.proposer.check(len(self.learned_.labels))

    def _survey(self, votes: Votes) -> Survey | None:
        if self.learned_.entities.rates is None:
            return None
        surveys = _SURVEYS.setdefault(votes, {})
        if self.propagate not in surveys:
            surveys[self.propagate] = take_survey(self.learned_, votes, self.propagate)
        return surveys[self.propagate]

    def _fit_entities(self, votes: Votes, judge: Judge, hidden: Prints | None) -> Choice:
        if self.lessons_.survey is None:
            return super()._choose_entities(votes)
        opinion, features = self._examine(votes, self.lessons_.survey)
        contest = opinion.contest
        right = judge.holds(contest.votes)[contest.rows]
        rows = _in_fixed_order(contest)
        correction = Correction.fit(features, opinion.probability, right, rows, hidden)
        self.lessons_ = replace(self.lessons_, entities=correction)
        return self._choose(opinion, correction.apply(features, opinion.probability))

    def _examine(self, votes: Votes, survey: Survey) -> tuple[Opinion, Features]:
        opinion, origin = survey.examine(self.learned_, votes, self.propagate)
        return opinion, entity_features(
            opinion, origin, survey.usage, self._sources(opinion.contest)
        )

    def _examine_relations(self, opinion: Opinion, entities: Choice) -> tuple[Floats, Features]:
        start, survey = opinion.with_ends(entities), self.lessons_.survey
        usage, sources = survey.usage if survey else None, self._sources(opinion.contest)
        return start, relation_features(opinion, start, entities.score, usage, sources)

    def _fit_relations(self, opinion: Opinion, entities: Choice, judge: Judge) -> None:
        contest = opinion.contest
        if (opinion.is_plain and entities.opinion.is_plain) or not judge.covered.all():
            return
        start, features = self._examine_relations(opinion, entities)
        right = judge.right_relations(contest.votes, entities.kept)[contest.rows]
        rows = _in_fixed_order(contest)
        rows = rows[judge.knows(contest.votes)[contest.rows[rows]]]
        correction = Correction.fit(features, start, right, rows)
        self.lessons_ = replace(self.lessons_, relations=correction)

    def _choose_entities(self, votes: Votes) -> Choice:
        if self.lessons_.survey is None or self.lessons_.entities is None:
            return super()._choose_entities(votes)
        opinion, features = self._examine(votes, self.lessons_.survey)
        return self._choose(opinion, self.lessons_.entities.apply(features, opinion.probability))

    def _choose_relations(self, opinion: Opinion, entities: Choice) -> Choice:
        if self.lessons_.relations is None:
            return super()._choose_relations(opinion, entities)
        start, features = self._examine_relations(opinion, entities)
        return self._choose(opinion, self.lessons_.relations.apply(features, start))

    def _choose(self, opinion: Opinion, score: Floats) -> Choice:
        contest = opinion.contest
        cuts = self.lessons_.cuts[self.learned_.places(contest.votes)[1]]
        return Choice(opinion, score, contest.rivals.choose(score, score >= cuts[contest.label]))

    def _sources(self, contest: Contest) -> Ints:
        return self.learned_.places(contest.votes)[0]


def _in_fixed_order(contest: Contest) -> Ints:
    """So that not even rounding depends on the order of the documents."""
    return np.argsort(contest.votes.rank[contest.doc], kind="stable")


def _cuts(judge: Judge, counts: Ints) -> Floats:
    """One cut for all labels, or for macro-F1 one for each. With little gold they stay put."""

    def moved(cut: Any, f1: Floats, outcomes: Any) -> Floats:
        return cut + (_CUT_PER_F1 * f1 - cut) * outcomes / (outcomes + _OUTCOMES_TO_MOVE_CUT)

    overall = moved(CUT, judge.metric.f1(counts), counts.sum())
    outcomes = counts.sum(axis=1) * judge.metric.macro
    return np.append(moved(overall, judge.metric.by_label(counts)[2], outcomes), overall)
