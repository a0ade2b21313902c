"""The record of what was repaired, skipped or lost, so that nothing vanishes unseen."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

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
        earlier = self._by_kind.get(kind, Notice(kind, 0, first))
        self._by_kind[kind] = Notice(kind, earlier.count + count, earlier.first)

    def count(self, kind: str, affected: ArrayLike, place: Place) -> None:
        """Add one notice for each true value in `affected`."""
        rows = np.flatnonzero(np.asarray(affected))
        if len(rows):
            self.add(kind, place(int(rows[0])), len(rows))

    def extend(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            self.add(notice.kind, notice.first, notice.count)
