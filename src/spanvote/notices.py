"""The record of what was repaired, skipped or lost, so that nothing vanishes unseen."""

import tomllib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike

Place = Callable[[int], str]
"""Describes where a table's row came from, such as `a.ann:12`."""


_SECTIONS = tomllib.loads(files("spanvote").joinpath("notices.toml").read_text("utf-8"))
CODES = {code: (kind, name) for name, own in _SECTIONS.items() for code, kind in own.items()}


@dataclass(frozen=True)
class Notice:
    """One kind of flaw or loss, how often it occurred, and where it occurred first.

    code: a name for programs. Unlike the wording in `kind`, it is the same in every release.
    is_flaw: false for a remark on something that is not wrong in itself.
    is_loss: whether something that a file holds was not read.
    """

    code: str
    kind: str
    count: int
    first: str
    is_flaw: bool
    is_loss: bool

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

    def add(self, code: str, first: str, count: int = 1, what: str = "", **flags: bool) -> None:
        """what: the detail in its wording. flags: `is_flaw` or `is_loss`, if not as listed."""
        kind, section = CODES[code]
        flags = {"is_flaw": "flaw" in section, "is_loss": "loss" in section, **flags}
        self.extend([Notice(code, kind.format(what), count, first, **flags)])

    def count(self, code: str, affected: ArrayLike, place: Place, what: str = "") -> None:
        """Add one notice for each true value in `affected`."""
        rows = np.flatnonzero(np.asarray(affected))
        if len(rows):
            self.add(code, place(int(rows[0])), len(rows), what)

    def withdraw(self, code: str, count: int) -> None:
        """Take back so many, where a later step knows better."""
        if own := self._by_kind.pop(kind := CODES[code][0], None):
            self._by_kind |= (
                {kind: replace(own, count=own.count - count)} if own.count > count else {}
            )

    def extend(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            earlier = self._by_kind.get(notice.kind, replace(notice, count=0))
            count, is_loss = earlier.count + notice.count, earlier.is_loss or notice.is_loss
            self._by_kind[notice.kind] = replace(earlier, count=count, is_loss=is_loss)
