"""The table that `compare` gives."""

from dataclasses import dataclass, field
from typing import Literal

from spanvote.corpus.display import table
from spanvote.errors import some_of
from spanvote.io.page import Report
from spanvote.notices import Notice


@dataclass(frozen=True)
class Row:
    """One source or method. `low` and `high` bound a 95% bootstrap interval of `f1`.

    kind: `source`, `method`, or `bound` for the oracle, which reads the answers.
    gain: `f1` minus the best source's, with the paired interval `gain_low` to `gain_high`.
    """

    name: str
    kind: Literal["source", "method", "bound"]
    precision: float
    recall: float
    f1: float
    low: float
    high: float
    gain: float
    gain_low: float
    gain_high: float

    @property
    def verdict(self) -> str:
        """Against the best source."""
        return "better" if self.gain_low > 0 else "worse" if self.gain_high < 0 else "within chance"


@dataclass(frozen=True)
class Comparison:
    """The best sources, and then the methods in the order given.

    documents: how many were scored. `folds` is 0 if they are those of `test`.
    fitting_documents: how many gold documents there were to fit on.
    """

    metric: str
    documents: int
    fitting_documents: int
    folds: int
    best_source: str
    rows: tuple[Row, ...]
    notices: tuple[Notice, ...]
    report: Report | None = field(default=None, repr=False, compare=False)

    def __repr__(self) -> str:
        return f"<Comparison: {some_of(f'{own.name} {own.f1:.3f}' for own in self.rows)}>"

    def _repr_html_(self) -> str:
        rows = ((own.name, own.kind, own.f1, own.low, own.high, own.gain) for own in self.rows)
        header = ["Name", "Kind", "F1", "Low", "High", "Gain"]
        return table(header, rows, f"{self.metric} on {self.documents:,} gold documents")
