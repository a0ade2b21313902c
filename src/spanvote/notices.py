"""The record of what was repaired, skipped or lost, so that nothing vanishes unseen."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

Place = Callable[[int], str]
"""Describes where a table's row came from, such as `a.ann:12`."""


@dataclass(frozen=True)
class Notice:
    """One kind of flaw or loss, how often it occurred, and where it occurred first."""

    kind: str
    count: int
    first: str
    is_flaw: bool = True
    """False for a remark on something that is not wrong in itself."""
    is_loss: bool = False
    """Whether something that a file holds was not read."""

    def __str__(self) -> str:
        where = "first: " if self.count > 1 else ""
        return f"{self.count:,} × {self.kind} ({where}{self.first})"


class Notices:
    """Collects notices, and adds up those of one kind."""

    def __init__(self, notices: Iterable[Notice] = ()) -> None:
        self._by_kind: dict[str, Notice] = {}
        self.extend(notices)

    def __iter__(self) -> Iterator[Notice]:
        return iter(self._by_kind.values())

    def add(self, kind: str, first: str, count: int = 1) -> None:
        self.extend([Notice(kind, count, first)])

    def remark(self, kind: str, first: str) -> None:
        self.extend([Notice(kind, 1, first, is_flaw=False)])

    def skip(self, kind: str, first: str, count: int = 1, is_flaw: bool = True) -> None:
        self.extend([Notice(kind, count, first, is_flaw, is_loss=True)])

    def count(
        self,
        kind: str,
        affected: ArrayLike,
        place: Place,
        is_flaw: bool = True,
        is_loss: bool = False,
    ) -> None:
        """Add one notice for each true value in `affected`."""
        rows = np.flatnonzero(np.asarray(affected))
        if len(rows):
            self.extend([Notice(kind, len(rows), place(int(rows[0])), is_flaw, is_loss)])

    def extend(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            earlier = self._by_kind.get(notice.kind, replace(notice, count=0))
            count, is_loss = earlier.count + notice.count, earlier.is_loss or notice.is_loss
            self._by_kind[notice.kind] = replace(earlier, count=count, is_loss=is_loss)
