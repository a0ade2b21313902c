"""The method `consensus`."""

from dataclasses import dataclass, replace
from typing import Any, Self
from weakref import WeakKeyDictionary

from spanvote.align import Labels
from spanvote.decode import Verdict
from spanvote.methods import checks
from spanvote.methods.base import learned
from spanvote.methods.consensus.learned import Learned
from spanvote.methods.consensus.learning import learn
from spanvote.methods.consensus.opinion import Choice, Opinion, verdict
from spanvote.methods.consensus.quality import SourceEstimate
from spanvote.methods.logistic import one_thread
from spanvote.methods.packing import pack, unpack
from spanvote.metrics import Judge
from spanvote.votes import Votes

# Gold plays no part in the fit, so every fold and every method on one tally can share it.
_FITS: WeakKeyDictionary[Votes, dict[bool, Learned]] = WeakKeyDictionary()


@dataclass(kw_only=True)
class Consensus:
    """Learns from the sources' agreement how far to trust each. It needs no gold.

    propagate: whether it may add entities that no source marked, such as a repeated name.

    `fit` sets `estimates_`: each source's estimated quality, the best first.
    """

    propagate: bool = True

    learned_: Learned = learned(None)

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

    def fit(self, votes: Votes, judge: Judge | None = None) -> Self:
        fits = _FITS.setdefault(votes, {})
        if self.propagate not in fits:
            with one_thread():
                fits[self.propagate] = learn(votes, self.propagate)
        self.learned_ = fits[self.propagate]
        return self

    def predict(self, votes: Votes) -> Verdict:
        entities = self._choose_entities(votes)
        relations = self._choose_relations(self.learned_.on_relations(entities), entities)
        return replace(verdict(entities, relations), voters=~self.learned_.is_noise(votes))

    def state(self) -> dict[str, Any]:
        return {"consensus": pack(self.learned_)}

    def restore(self, state: dict[str, Any]) -> None:
        self.learned_ = unpack(state["consensus"], Learned)
        self.learned_.check()

    def _choose_entities(self, votes: Votes) -> Choice:
        opinion = self.learned_.on_entities(self.learned_.candidates(votes, self.propagate))
        return opinion.choose(opinion.probability)

    def _choose_relations(self, opinion: Opinion, entities: Choice) -> Choice:
        return opinion.choose(opinion.with_ends(entities))
