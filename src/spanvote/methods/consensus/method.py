"""The method `consensus`."""

from copy import copy
from dataclasses import dataclass
from typing import Self

from spanvote.arrays import Bools
from spanvote.evaluation import GoldScorer
from spanvote.evaluation.scores import SourceEstimate
from spanvote.learn.logistic import one_thread
from spanvote.methods import checks
from spanvote.methods.base import Method, learned
from spanvote.methods.consensus.learning import learn
from spanvote.methods.consensus.parameters import ConsensusParameters
from spanvote.methods.consensus.privacy import pruned, split_wording
from spanvote.methods.rarity import Rarity
from spanvote.votes import CandidateScores, Votes


@dataclass(kw_only=True)
class Consensus(Method):
    """Learns from the sources' agreement how far to trust each. It needs no gold.

    propagate: whether it may add entities that no source marked, such as a repeated name.

    `fit` sets `estimates_`: each source's estimated quality, the best first.

    Raises: `UsageError` for a wrong setting.

    Example:
        method = spanvote.Consensus(propagate=False)
        print(spanvote.merge("examples/clinic/export.json", method=method).method.estimates_[0])
    """

    propagate: bool = True
    parameters_: ConsensusParameters = learned(None)

    def __post_init__(self) -> None:
        checks.flags(self, "propagate")

    @property
    def needs_all_sources(self) -> bool:
        return False

    @property
    def holds_wording(self) -> bool:
        return True

    @property
    def estimates_(self) -> tuple[SourceEstimate, ...]:
        return self.parameters_.estimates

    def fit(self, votes: Votes, gold: GoldScorer | None = None) -> Self:
        with one_thread():
            self.parameters_ = learn(votes, self.propagate)
        return self

    def predict(self, votes: Votes) -> CandidateScores:
        return self.parameters_.scores(self.parameters_.choose_entities(votes, self.propagate))

    def without_rare_wording(
        self, votes: Votes, gold: GoldScorer | None, allowed: Bools, rarity: Rarity
    ) -> Self:
        result, tally = copy(self), self.parameters_.candidates(votes, self.propagate)
        common = split_wording(tally, self.parameters_.constants, allowed, rarity)[0]
        result.parameters_ = pruned(self.parameters_, common, votes.sample(allowed), rarity)
        return result
