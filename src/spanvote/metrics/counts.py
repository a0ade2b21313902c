"""Outcomes kept by document, so that any subset or resample of documents is cheap to score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spanvote.arrays import Bools, Ints
from spanvote.metrics.metric import Outcome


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
