"""A scikit-learn classifier that learns from gold which patterns of votes to trust."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from spanvote.arrays import Ints, mask_of, number_rows, number_sets, ratio
from spanvote.errors import check_choice
from spanvote.evaluation import GoldScorer
from spanvote.learn import estimators
from spanvote.methods.base import learned
from spanvote.methods.voters import WEIGHTS, Voters
from spanvote.votes import CandidateScores, Votes

LAYOUTS = ("one", "per-category", "per-label")


@dataclass(frozen=True)
class VotePatterns:
    """Each distinct label and set of voters in gold, and how often it was wrong and right."""

    label: Ints
    voters: sparse.csr_array
    outcomes: Ints


@dataclass(kw_only=True)
class Classifier(Voters):
    """Scores each candidate by its votes: one feature for each source, and 0 for no vote.

    classifier: `logistic`, `svc` or `forest`, each with scikit-learn's defaults, or any
        scikit-learn classifier.
    layout: `one` model for everything, or `per-category` (entities, relations), both with the
        label as a feature; or `per-label`.
    weights: a vote is 1 (`uniform`), or its source's F1 on gold for the label (`expert`).

    See `Voters` for the settings that pick sources. Where gold gives a model nothing to learn
    from, a majority vote decides. `fit` sets `estimators_`, one for each model.

    Raises: `UsageError` for a wrong setting.

    Example:
        gold = "examples/clinic/gold.jsonl"
        method = spanvote.Classifier(classifier="logistic")
        print(spanvote.merge("examples/clinic/export.json", gold=gold, method=method))
    """

    classifier: Any = "logistic"
    layout: str = "per-label"
    weights: str = "uniform"

    patterns_: VotePatterns = learned(None)
    estimators_: dict[int, Any] = learned({})

    def __post_init__(self) -> None:
        super().__post_init__()
        estimators.check(self.classifier)
        check_choice("layout", self.layout, LAYOUTS)
        check_choice("weights", self.weights, WEIGHTS)

    @property
    def is_weighted(self) -> bool:
        return self.weights == "expert"

    @property
    def learns_from_gold(self) -> bool:
        return True

    def fit(self, votes: Votes, gold: GoldScorer | None = None) -> Self:
        super().fit(votes, gold)
        if gold is None:
            return self
        votes = votes.on(gold.documents)
        voters = votes.matrix[:, self._voters(votes)]
        rows = np.flatnonzero((np.diff(voters.indptr) > 0) & gold.knows(votes))
        pattern, first = _patterns(votes.label[rows], voters[rows])
        outcomes = np.bincount(2 * pattern + gold.holds(votes)[rows], minlength=2 * len(first))
        first = rows[first]
        self.patterns_ = VotePatterns(votes.label[first], voters[first], outcomes.reshape(-1, 2))
        self.fit_estimators()
        return self

    def predict(self, votes: Votes) -> CandidateScores:
        places = self._voters(votes)
        voters, label = votes.matrix[:, places], self._label_places(votes)[votes.label]
        support = np.diff(voters.indptr)
        chosen = mask_of(places, len(votes.sources))
        score = ratio(support, votes.present(chosen))
        pattern, first = _patterns(label, voters)
        models = self._models(label[first])
        learned_score = np.full(len(first), np.nan)
        for model, estimator in self.estimators_.items():
            if len(rows := first[models == model]):
                features = self._features(label[rows], voters[rows])
                learned_score[models == model] = estimators.probability(estimator, features)
        score = np.where(np.isnan(learned_score[pattern]), score, learned_score[pattern])
        return CandidateScores(votes, score, (support > 0) & (score > 0.5), voters=chosen)

    def fit_estimators(self) -> None:
        """From `patterns_`, which a model file holds in their place."""
        examples, self.estimators_ = self.patterns_, {}
        models = self._models(examples.label)
        for model in np.unique(models).tolist():
            rows = np.flatnonzero(models == model)
            features = self._features(examples.label[rows], examples.voters[rows])
            self.estimators_[model] = estimators.fit(
                self.classifier, features, examples.outcomes[rows]
            )

    def _models(self, label: Ints) -> Ints:
        """The number of the model for each label."""
        if self.layout == "per-label":
            return label
        return self.labels_.is_relation[label] * int(self.layout == "per-category")

    def _features(self, label: Ints, voters: sparse.csr_array) -> sparse.csr_array:
        weights = self.weight_table()[voters.indices, np.repeat(label, np.diff(voters.indptr))]
        features = sparse.csr_array((weights, voters.indices, voters.indptr), shape=voters.shape)
        if self.layout == "per-label":
            return features
        one_hot = sparse.eye_array(len(self.labels_), format="csr")[label]
        if self.layout == "per-category":
            is_relation = self.labels_.is_relation
            one_hot = one_hot[:, np.flatnonzero(is_relation == is_relation[label[0]])]
        return sparse.hstack([features, one_hot], format="csr")


def _patterns(label: Ints, voters: sparse.csr_array) -> tuple[Ints, Ints]:
    """Number the distinct pairs of a label and a set of voters, as `number_rows` does."""
    return number_rows(label, number_sets(voters))
