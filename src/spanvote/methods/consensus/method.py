"""The method `consensus`."""

from dataclasses import dataclass, replace
from typing import Any, Self
from weakref import WeakKeyDictionary

from spanvote.align import Labels
from spanvote.evaluation import GoldScorer
from spanvote.evaluation.scores import SourceEstimate
from spanvote.learn.logistic import one_thread
from spanvote.methods import checks
from spanvote.methods.base import learned
from spanvote.methods.consensus.learning import learn
from spanvote.methods.consensus.parameters import ConsensusParameters
from spanvote.methods.consensus.posterior import Choice, Posterior, verdict
from spanvote.models.arrays import pack, unpack
from spanvote.votes import CandidateScores, Votes

# Gold plays no part in the fit, so every fold and every method on one tally can share it.
_FITS: WeakKeyDictionary[Votes, dict[bool, ConsensusParameters]] = WeakKeyDictionary()


@dataclass(kw_only=True)
class Consensus:
    """Learns from the sources' agreement how far to trust each. It needs no gold.

    propagate: whether it may add entities that no source marked, such as a repeated name.

    `fit` sets `estimates_`: each source's estimated quality, the best first.
    """

    propagate: bool = True

    learned_: ConsensusParameters = learned(None)

    def __post_init__(self) -> None:
        checks.flags(self, "propagate")

    @property
    def learns(self) -> bool:
        return False

    @property
    def labels_(self) -> Labels:
        return self.learned_.labels

    @property
    def estimates_(self) -> tuple[SourceEstimate, ...]:
        return self.learned_.estimates

    def fit(self, votes: Votes, scorer: GoldScorer | None = None) -> Self:
        fits = _FITS.setdefault(votes, {})
        if self.propagate not in fits:
            with one_thread():
                fits[self.propagate] = learn(votes, self.propagate)
        self.learned_ = fits[self.propagate]
        return self

    def predict(self, votes: Votes) -> CandidateScores:
        entities = self._choose_entities(votes)
        relations = self._choose_relations(self.learned_.on_relations(entities), entities)
        return replace(verdict(entities, relations), voters=~self.learned_.is_noise(votes))

    def state(self) -> dict[str, Any]:
        return {"consensus": pack(self.learned_)}

    def restore(self, state: dict[str, Any]) -> None:
        self.learned_ = unpack(state["consensus"], ConsensusParameters)
        self.learned_.check()

    def _choose_entities(self, votes: Votes) -> Choice:
        posterior = self.learned_.on_entities(self.learned_.candidates(votes, self.propagate))
        return posterior.choose(posterior.probability)

    def _choose_relations(self, posterior: Posterior, entities: Choice) -> Choice:
        return posterior.choose(posterior.with_ends(entities))
