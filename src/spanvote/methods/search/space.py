"""The rules and classifiers that a search chooses among."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Any

import numpy as np

from spanvote.evaluation import GoldScorer
from spanvote.learn import estimators
from spanvote.methods import Classifier, Vote
from spanvote.methods.classifier import LAYOUTS
from spanvote.methods.search.distributions import Draw
from spanvote.methods.vote import CHOICES
from spanvote.methods.voters import WEIGHTS
from spanvote.votes import Votes

AMONG = ("all", "rules", "classifiers")
_THRESHOLD_STEPS = 100
_MAX_SUBSET_SOURCES = 200  # a flag for each of more sources could never be learned


@dataclass(frozen=True)
class Space:
    among: str
    sources: tuple[str, ...]
    labels: tuple[str, ...]
    has_groups: bool

    @staticmethod
    def of(votes: Votes, gold: GoldScorer, among: str) -> "Space":
        sources = tuple(votes.sources[place] for place in np.flatnonzero(votes.active))
        # A threshold for any other label could not be scored, and would be pure chance.
        scored = [n for n in votes.on(gold.documents).used_labels if gold.counted[n]]
        labels = tuple(dict.fromkeys(votes.labels.names[n].lower() for n in scored))
        return Space(among, sources, labels, votes.has_groups)

    def plain_choices(self) -> list[Vote | Classifier]:
        """What a user would try first. A search starts with these, so it never ends below them."""
        return [Classifier()] if self.among == "classifiers" else [Vote(), Vote(best=1)]

    def sample(self, draw: Draw) -> Vote | Classifier:
        among = draw.category("among", AMONG[1:]) if self.among == "all" else self.among
        if among == "rules":
            return self._rule(draw)
        classifier = draw.category("classifier", estimators.NAMES)
        layout = draw.category("layout", LAYOUTS)
        # Within one label, weights only rescale the features, and trees do not notice that.
        is_moot = (classifier, layout) == ("forest", "per-label")
        return Classifier(
            best_per_group=self.has_groups and draw.flag("classifier's best_per_group"),
            classifier=classifier,
            layout=layout,
            weights="uniform" if is_moot else draw.category("classifier's weights", WEIGHTS),
        )

    def other_thresholds(self, method: Vote | Classifier | None) -> Iterator[Vote]:
        if isinstance(method, Vote) and method.score != "union":
            size = method.k or method.best or len(method.sources or self.sources)
            plain = replace(method, discrete=False, keep="constant", threshold=0, thresholds=None)
            for step in range(_THRESHOLD_STEPS):
                threshold = _threshold(step / _THRESHOLD_STEPS, method.score, method.weights, size)
                yield replace(plain, threshold=threshold)

    def _rule(self, draw: Draw) -> Vote:
        settings = self._voters(draw)
        size = settings.get("best") or len(settings.get("sources", self.sources))
        settings["tally"] = draw.category("tally", CHOICES["tally"])
        score = settings["score"] = draw.category("score", CHOICES["score"])
        if score == "union":
            return Vote(**settings)
        # With equal weights, the largest or the best one is just the union again.
        weights = "expert" if score in ("max", "expert") else draw.category("weights", WEIGHTS)
        if score in ("sum", "average") and draw.flag(f"{score} of the largest"):
            settings["k"] = size = draw.count(f"k for {score}", size)
        if score == "average":
            settings["strict"] = weights == "uniform" or draw.flag("strict")
        if score == "expert":
            settings["discrete"] = draw.flag("discrete")
        if not settings.get("discrete"):
            settings |= self._threshold(draw, score, weights, size)
        return Vote(weights=weights, **settings)

    def _voters(self, draw: Draw) -> dict[str, Any]:
        settings: dict[str, Any] = {
            "best_per_group": self.has_groups and draw.flag("best_per_group")
        }
        ways = ("all", "best", "subset")[: 2 + (len(self.sources) <= _MAX_SUBSET_SOURCES)]
        way = draw.category("voters", ways)
        if way == "best":
            settings["best"] = draw.count("best", len(self.sources))
        elif way == "subset" and (names := [s for s in self.sources if draw.flag(f"source {s}")]):
            settings["sources"] = names
        return settings

    def _threshold(self, draw: Draw, score: str, weights: str, size: int) -> dict[str, Any]:
        def threshold(label: str) -> float:
            fraction = draw.fraction(f"threshold for {weights} {score} {label}")
            return _threshold(fraction, score, weights, size)

        ways = CHOICES["keep"] if score == "sum" else ("non-zero", "constant", "per-label")
        keep = draw.category(f"keep for {score}", ways)
        if keep == "per-label" and self.labels:
            thresholds = {label: threshold(label) for label in self.labels}
            return {"thresholds": thresholds, "threshold": median_low(thresholds.values())}
        return {"keep": keep} if keep in ("non-zero", "majority") else {"threshold": threshold("")}


def _threshold(fraction: float, score: str, weights: str, sources: int) -> float:
    """A number from 0 to 1 as a threshold on the scale of the score."""
    if score != "sum":
        return round(fraction, 3)
    # Most candidates have few votes, so the low end of the range needs the finer steps.
    votes = fraction**2 * sources
    return int(votes) if weights == "uniform" else round(votes, 3)
