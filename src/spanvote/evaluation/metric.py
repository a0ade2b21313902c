"""The metrics, counts of their outcomes, and how those become precision, recall and F1."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np
from scipy import sparse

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


@dataclass(frozen=True)
class Counts:
    """One row for each outcome. `label` is the prediction's, or gold's for a missing one."""

    source: Ints
    doc: Ints
    label: Ints
    outcome: Ints
    label_count: int

    @staticmethod
    def joined(parts: Sequence["Counts"]) -> "Counts":
        columns = zip(*((p.source, p.doc, p.label, p.outcome) for p in parts), strict=True)
        source, doc, label, outcome = map(np.concatenate, columns)
        return Counts(source, doc, label, outcome, parts[0].label_count)

    def where(self, keep: Bools) -> "Counts":
        return Counts(
            self.source[keep],
            self.doc[keep],
            self.label[keep],
            self.outcome[keep],
            self.label_count,
        )

    def on(self, documents: Bools) -> "Counts":
        return self.where(documents[self.doc])

    def total(self) -> Ints:
        """Labels × outcomes."""
        cells = np.bincount(self._cell, minlength=self._width)
        return cells.reshape(self.label_count, len(Outcome))

    def by_source(self, sources: int) -> Ints:
        """Sources × labels × outcomes."""
        cell = self.source.astype(np.int64) * self._width + self._cell
        cells = np.bincount(cell, minlength=sources * self._width)
        return cells.reshape(sources, self.label_count, len(Outcome))

    def by_document(self, documents: int) -> sparse.csr_array:
        """Documents × (labels × outcomes)."""
        entries = (np.ones(len(self.doc)), (self.doc, self._cell))
        return sparse.csr_array(entries, shape=(documents, self._width))

    @property
    def _cell(self) -> Ints:
        return self.label * len(Outcome) + self.outcome

    @property
    def _width(self) -> int:
        return self.label_count * len(Outcome)
