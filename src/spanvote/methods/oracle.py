"""The oracle: a bound on what picking among the candidates can reach."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from spanvote.arrays import mask_of, ratio
from spanvote.errors import UsageError, check_choice
from spanvote.evaluation import GoldScorer
from spanvote.methods.base import learned
from spanvote.methods.vote import CHOICES
from spanvote.methods.voters import Voters, needed
from spanvote.votes import CandidateScores, Votes


@dataclass(kw_only=True)
class Oracle(Voters):
    """Keeps a candidate if gold holds it or every source voted for it.

    It reads the answers, so its score is a bound and no estimate. See `Voters` for the settings
    that pick sources, and `Vote` for `count`.
    """

    count: str = "present"

    scorer_: GoldScorer = learned(None)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("count", self.count, CHOICES["count"])

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return copy(self)  # nothing in it is changed in place, and the judge is large

    @property
    def counts_empty_sources(self) -> bool:
        return self.count == "all"

    @property
    def learns(self) -> bool:
        return True

    def fit(self, votes: Votes, scorer: GoldScorer | None = None) -> Self:
        self.scorer_ = needed(scorer)
        return super().fit(votes, scorer)

    def state(self) -> dict[str, Any]:
        raise UsageError("the oracle reads the answers, so it cannot be saved as a model")

    def shown(self, scorer: GoldScorer) -> Self:
        """The oracle with the same sources, reading this judge's gold."""
        oracle = copy(self)
        oracle.scorer_ = scorer
        return oracle

    def predict(self, votes: Votes) -> CandidateScores:
        places = self._voters(votes)
        if self.scorer_.alignment.spans is not votes.spans:
            raise UsageError("the oracle reads the answers, so it always needs --gold")
        chosen = mask_of(places, len(votes.sources))
        support = votes.support(chosen)
        share = ratio(support, votes.present(chosen) if self.count == "present" else len(places))
        score = np.where(self.scorer_.holds(votes), 1.0, share)
        return CandidateScores(votes, score, (support > 0) & (score == 1), voters=chosen)
