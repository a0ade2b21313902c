"""The oracle: a bound on what picking among the candidates can reach."""

from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np

from spanvote.arrays import mask_of, ratio
from spanvote.errors import UsageError, check_choice
from spanvote.evaluation import GoldScorer
from spanvote.methods.base import learned
from spanvote.methods.vote import CHOICES
from spanvote.methods.voters import Voters
from spanvote.votes import CandidateScores, Votes


@dataclass(kw_only=True)
class Oracle(Voters):
    """Keeps a candidate if gold holds it or every source voted for it.

    It reads the answers, so its score is a bound and no estimate. See `Voters` for the settings
    that pick sources, and `Vote` for `count`.

    Raises: `UsageError` for a wrong setting.

    Example:
        gold = "examples/clinic/gold.jsonl"
        method = spanvote.Oracle()
        print(spanvote.merge("examples/clinic/export.json", gold=gold, method=method))
    """

    count: str = "present"

    answers_: GoldScorer | None = learned(None)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("count", self.count, CHOICES["count"])

    @property
    def counts_empty_sources(self) -> bool:
        return self.count == "all"

    @property
    def learns_from_gold(self) -> bool:
        return True

    @property
    def needs_gold(self) -> bool:
        return True

    @property
    def can_cross_validate(self) -> bool:
        return False

    @property
    def reads_answers(self) -> bool:
        return True

    def with_answers(self, gold: GoldScorer) -> Self:
        oracle = copy(self)
        oracle.answers_ = gold
        return oracle

    def predict(self, votes: Votes) -> CandidateScores:
        places = self._voters(votes)
        if self.answers_ is None:
            raise UsageError("the oracle reads the answers, so it always needs --gold")
        chosen = mask_of(places, len(votes.sources))
        support = votes.support(chosen)
        share = ratio(support, votes.present(chosen) if self.count == "present" else len(places))
        score = np.where(self.answers_.holds(votes), 1.0, share)
        return CandidateScores(votes, score, (support > 0) & (score == 1), voters=chosen)
