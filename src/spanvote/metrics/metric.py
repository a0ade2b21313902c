"""The metrics, and how counts of outcomes become precision, recall and F1."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np

from spanvote.align import Labels
from spanvote.arrays import Bools, Floats, Ints, ratio
from spanvote.errors import check_choice


class Outcome(IntEnum):
    CORRECT = 0
    INCORRECT = 1
    PARTIAL = 2
    SPURIOUS = 3
    MISSING = 4


@dataclass(frozen=True)
class Rules:
    """How a metric pairs entities beyond exact matches.

    overlaps: which entities that share a character can pair up.
    partial_credit: what such a pair is worth.
    challenge: follow the eHealth-KD scorer: repeated entities count twice, the same span with
        another label is *incorrect*, `same-as` joins entities, and empty gold is not scored.
    """

    overlaps: Literal["none", "same label", "any label"]
    partial_credit: float
    challenge: bool


RULES = {
    "strict": Rules("none", 0.0, challenge=False),
    "overlap": Rules("same label", 1.0, challenge=False),
    "ehealthkd": Rules("any label", 0.5, challenge=True),
    "ehealthkd-2020": Rules("same label", 0.5, challenge=True),
}
KINDS = ("entities", "relations")


@dataclass(frozen=True)
class Metric:
    """What to measure: a name in `RULES`, averaged over labels or not, on one kind or both.

    Its methods take counts with the shape (..., labels, outcomes).
    """

    name: str = "strict"
    macro: bool = False
    only: str | None = None

    def __post_init__(self) -> None:
        check_choice("metric", self.name, RULES)
        if self.only is not None:
            check_choice("only", self.only, KINDS)

    def __str__(self) -> str:
        scope = f" on {self.only}" if self.only else ""
        return f"{self.name} {'macro-F1' if self.macro else 'F1'}{scope}"

    @property
    def rules(self) -> Rules:
        return RULES[self.name]

    def counted(self, labels: Labels) -> Bools:
        return (self.only is None) | (labels.is_relation == (self.only == "relations"))

    def by_label(self, counts: Ints | Floats) -> tuple[Floats, Floats, Floats]:
        """Precision, recall and F1 of each label."""
        correct, incorrect, partial, spurious, missing = np.moveaxis(counts, -1, 0)
        hits = correct + self.rules.partial_credit * partial
        paired = correct + incorrect + partial
        predicted, expected = paired + spurious, paired + missing
        return ratio(hits, predicted), ratio(hits, expected), ratio(2 * hits, predicted + expected)

    def overall(self, counts: Ints | Floats) -> tuple[Floats, Floats, Floats]:
        """Precision, recall and F1. Macro averages over the labels that have any outcome."""
        if not self.macro:
            return self.by_label(counts.sum(axis=-2))
        labels = counts.any(axis=-1).sum(axis=-1)
        precision, recall, f1 = (ratio(part.sum(axis=-1), labels) for part in self.by_label(counts))
        return precision, recall, f1

    def f1(self, counts: Ints | Floats) -> Floats:
        return self.overall(counts)[2]
