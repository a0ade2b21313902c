"""Revises each probability by weights that were learned on other panels of sources, with gold.

One panel cannot show how often its sources are wrong together, and many panels can.
`benchmarks/fit_prior.py` writes the weights, and docs/consensus.md defines every name.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

import numpy as np
from scipy.special import expit, logit

from spanvote.arrays import Floats, Ints, ratio
from spanvote.methods.consensus.answers import Answer
from spanvote.methods.consensus.dependence import VoteWeights

WEIGHTS: dict[str, dict[str, dict[str, float]]] = tomllib.loads(
    files(__package__).joinpath("prior.toml").read_text("utf-8")
)
"""By kind of annotation, feature of a candidate, and statistic of the panel."""

_MOST_SOURCES = 16
_PSEUDO_MARKS = 3


@dataclass(frozen=True)
class Prior:
    """weights: each feature's, on this panel.

    uncontested: for each source, how much more often than the average one the others confirm its
        marks where they answer them at all.
    threshold: the least probability that is kept.
    surest, most_lift: bounds on a probability that goes in, and on what the wording says.
    """

    weights: dict[str, float]
    uncontested: Floats
    threshold: float
    surest: float = 0.98
    most_lift: float = 3.0

    def take(self, sources: Ints) -> "Prior":
        return replace(self, uncontested=self.uncontested[sources])

    def features(
        self, weights: VoteWeights, start: Floats, share: Floats, lift: Floats, ends: Floats | None
    ) -> dict[str, Floats]:
        """start: the probability to revise. ends: for relations, that of both of their ends."""
        candidates, rivals, in_favour = (
            weights.candidates,
            weights.candidates.rivals,
            weights.in_favour(),
        )
        result = {
            "bias": np.ones(len(candidates)),
            "odds": logit(np.clip(start, 1 - self.surest, self.surest)),
            "count": ratio(in_favour, weights.effective_sources),
            "margin": share - rivals.highest(share),
            "uncontested": ratio(weights.in_favour(self.uncontested), in_favour),
            "relabelled": rivals.highest(share, rivals.distance == 0),
        }
        if candidates.length is None:
            return result | {"ends": np.ones(len(start)) if ends is None else ends}
        difference = candidates.length[rivals.other] - candidates.length[rivals.own]
        return result | {
            "longer": rivals.highest(share, difference > 0),
            "shorter": rivals.highest(share, difference < 0),
            "wording": lift.clip(-self.most_lift, self.most_lift),
        }

    def apply(self, features: Mapping[str, Floats]) -> Floats:
        return expit(sum(self.weights.get(name, 0) * values for name, values in features.items()))


def describe_panel(weights: VoteWeights, belief: Floats) -> tuple[dict[str, float], Floats]:
    """Statistics that mean the same for any panel, and each source's `uncontested`."""
    candidates, cells = weights.candidates, weights.candidates.answers.cells

    def over_votes(by_cell: Floats) -> Any:
        return np.bincount(
            cells.source, by_cell * (cells.answer == Answer.EXACT), candidates.shape[0]
        )

    # For each source, summed over its marks: the weight of the others that did so. A source and
    # its copies weigh 1 together, and their marks count once.
    confirmed, answered, asked = (
        over_votes(weights.answered.T @ np.maximum(total - 1, 0))
        for total in (
            weights.in_favour(),
            weights.answered @ np.ones(len(cells.source)),
            weights.effective_sources,
        )
    )
    marks, room = (
        over_votes(candidates.answer_counter @ np.ones(len(candidates))),
        candidates.room_seen,
    )
    part = weights.by_source * room * (marks > 0)
    part /= part.sum()
    usual = (confirmed.sum() + 1) / (answered.sum() + 2)
    pseudo_marks = _PSEUDO_MARKS * np.where(weights.by_source > 0, weights.by_source, 1)
    uncontested = (confirmed + pseudo_marks * usual) / (answered + pseudo_marks)
    amount, likely = ratio(marks, room), (belief >= 0.5).astype(float)
    hits, true = (own(likely).sum(axis=1) for own in (candidates.voted_by, candidates.put_to))
    median_f1 = np.quantile(ratio(2 * hits, marks + true), 0.5, weights=part, method="inverted_cdf")
    overlap = float(ratio(answered.sum(), asked.sum()))
    sources = np.clip(weights.effective_sources[candidates.support > 0].mean(), 1, _MOST_SOURCES)
    panel = {
        "base": 1,
        "narrowness": max(1 - overlap / 0.6, 0),
        "redundancy": overlap * np.log(sources) / np.log(_MOST_SOURCES),
        "fewness": 1 / sources,
        "sparsity": 1
        - candidates.answered.nnz
        / np.count_nonzero(room)
        / np.count_nonzero(np.diff(candidates.answered.indptr)),
        "conflict": 1 - usual,
        "closeness": np.clip((median_f1 - 0.81) / 0.06, 0, 1),
        "spread": min(np.sqrt(part @ (amount / (part @ amount) - 1) ** 2), 1.5),
    }
    return {name: float(value) for name, value in panel.items()}, uncontested - part @ uncontested


def prior_for(weights: VoteWeights, belief: Floats) -> Prior:
    panel, uncontested = describe_panel(weights, belief)
    kind = "relations" if weights.candidates.length is None else "entities"
    own = {
        feature: sum(weight * panel[name] for name, weight in terms.items())
        for feature, terms in WEIGHTS[kind].items()
    }
    # F1 gains from any candidate whose probability is over half the F1, which closeness raises.
    # Between two sources, though, a relation whose ends are kept is worth keeping with them.
    has_majority = min(max(1 / panel["fewness"] - 2, 0), 1)
    if kind == "relations":
        return Prior(own, uncontested, 0.25 + 0.15 * has_majority)
    return Prior(own, uncontested, 0.35 + 0.12 * has_majority * panel["closeness"])
