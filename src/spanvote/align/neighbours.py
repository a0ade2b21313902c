"""Places the passages that their text alone does not, by those before and after them."""

from functools import lru_cache

import numpy as np
import polars as pl

from spanvote.align.versions import find_part
from spanvote.arrays import Bools, Ints, find_rows, occurrence
from spanvote.text.search import SHORTEST

_GAP = 200
"""How many characters a source may have left out between two of its passages."""


class Neighbours:
    """The `keys` of one input in its order, each with its `host`, or -1, and its place there.

    named: for each, the host that its id names, or -1.
    """

    def __init__(self, keys: pl.Series, hosts: pl.Series, named: Ints) -> None:
        self._keys, self._named = keys, named
        self._host_key = lru_cache(maxsize=2)(lambda row: hosts[int(row)])
        self.host = np.full(len(keys), -1)
        self.start, self.end = np.zeros((2, len(keys)), np.int64)

    def put(self, rows: Ints, host: Ints, start: Ints) -> None:
        self.host[rows], self.start[rows] = host, start
        self.end[rows] = start + self._keys.gather(rows).str.len_chars().to_numpy()
        self.spread()

    def fill_in_order(self, string: Ints, occurrences: tuple[Ints, Ints, Ints]) -> None:
        """Where as many copies of a `string` are left as places for it, they match in order."""
        rows = np.flatnonzero((self.host < 0) & (string >= 0))
        found, host, start = (own[np.isin(occurrences[0], string[rows])] for own in occurrences)
        taken = np.flatnonzero((self.host >= 0) & np.isin(string, string[rows]))
        is_free = (
            find_rows((found, host, start), (string[taken], self.host[taken], self.start[taken]))
            < 0
        )
        found, host, start = found[is_free], host[is_free], start[is_free]
        first, after = found.searchsorted(string[rows]), found.searchsorted(string[rows], "right")
        fits = after - first == np.bincount(string[rows])[string[rows]]
        place = (first + occurrence(string[rows]))[fits]
        self.put(rows[fits], host[place], start[place])

    def follow_names(self) -> None:
        for row, key in self._open(self._named >= 0):
            whole = self._host_key(self._named[row])
            place = find_part(key, whole)
            if place and whole.find(key, place[0] + 1) < 0:
                self.host[row], self.start[row], self.end[row] = self._named[row], *place
        self.spread()

    def spread(self) -> None:
        """First to the passages that touch a placed one, and then to those that are near."""
        for must_touch in (True, False) if (self.host >= 0).any() else ():
            for step in (1, -1):
                for row, key in self._open(self.host < 0)[::step]:
                    if 0 <= row - step < len(self.host) and (host := self.host[row - step]) >= 0:
                        place = (self._touching if must_touch else self._near)(row, key, step)
                        if place and (must_touch or self._named[row] in (-1, host)):
                            self.host[row], self.start[row], self.end[row] = host, *place

    def _open(self, among: Bools) -> list[tuple[int, str]]:
        rows = np.flatnonzero(among & (self.host < 0))
        return [own for own in zip(rows.tolist(), self._keys.gather(rows), strict=True) if own[1]]

    def _touching(self, row: int, key: str, step: int) -> tuple[int, int] | None:
        start = int(self.end[row - 1] if step > 0 else self.start[row + 1] - len(key))
        is_there = start >= 0 and self._host_key(self.host[row - step]).startswith(key, start)
        return (start, start + len(key)) if is_there else None

    def _near(self, row: int, key: str, step: int) -> tuple[int, int] | None:
        """It must reach beyond its neighbour, and may overlap it."""
        other, beyond = row - step, row + step
        whole = self._host_key(self.host[other])
        start, end = int(self.start[other]), int(self.end[other])
        is_between = 0 <= beyond < len(self.host) and self.host[beyond] == self.host[other]
        if len(key) < SHORTEST and not is_between:
            is_last = step > 0 and end < len(whole) <= end + len(key) and whole.endswith(key)
            return (len(whole) - len(key), len(whole)) if is_last else None
        if step > 0:
            first = max(start + 1, end - len(key) + 1)
            last = int(self.end[beyond]) if is_between else end + _GAP + len(key)
        else:
            first = int(self.start[beyond]) if is_between else start - _GAP - len(key)
            last = min(end - 1, start + len(key) - 1)
        first = max(first, 0)
        near = whole[first : max(last, 0)]
        if step < 0 and (found := near.rfind(key)) >= 0:
            return first + found, first + found + len(key)
        place = find_part(key, near)
        return place and (first + place[0], first + place[1])
