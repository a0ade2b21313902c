"""Finds very many strings in very many texts, in time and memory that grow with their sum.

An automaton would need a state for each character of the strings. Here a place is followed only
while the hash of its next 8, 16, 32, ... characters is that of some string's beginning.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from spanvote.arrays import Bools, Ints, find_keys, find_sorted, mask_of, offsets, run_starts
from spanvote.text.hashes import Hashes, RunningHashes
from spanvote.text.texts import code_points_of

SHORTEST = 8
"""Shorter strings are not looked for."""
_CHUNK = 1 << 18


@dataclass(frozen=True)
class _Level:
    """For the strings of at least `size` characters.

    table: by a hash's upper bits, whether any of them may begin so.
    heads, lengths: the distinct beginnings and lengths of those with under twice as many.
    """

    size: int
    table: Bools
    heads: Hashes
    lengths: Ints

    def may_begin(self, hashes: Hashes) -> Bools:
        return self.table[_slots(hashes, len(self.table))]


def _slots(hashes: Hashes, size: int) -> Ints:
    return (hashes >> np.uint64(65 - size.bit_length())).view(np.int64)


def _chunks(texts: pl.Series) -> Iterator[tuple[int, Ints, RunningHashes]]:
    """The first row of each, the edges of its texts, and their hashes."""
    edges = offsets(texts.str.len_chars().to_numpy())
    cuts = [*np.flatnonzero(run_starts(edges[:-1] // _CHUNK)).tolist(), len(texts)]
    for first, last in pairwise(cuts):
        codes = code_points_of(texts[first:last].str.join("").item())
        yield first, edges[first : last + 1] - edges[first], RunningHashes(codes)


class Strings:
    """Strings to look for. Of equal ones, the first stands for all, and `first` has its row."""

    def __init__(self, strings: pl.Series) -> None:
        length = strings.str.len_chars().to_numpy().astype(np.int64)
        powers = range(SHORTEST.bit_length() - 1, int(length.max(initial=0)).bit_length())
        heads: dict[int, list[Hashes]] = {1 << power: [] for power in powers}
        whole = [np.zeros(0, np.uint64)]
        for _, edges, hashes in _chunks(strings):
            whole.append(hashes.between(edges[:-1], edges[1:]))
            for size, own in heads.items():
                start = edges[:-1][np.diff(edges) >= size]
                own.append(hashes.between(start, start + size))
        self._hashes, self._rows, number = np.unique(np.concatenate(whole), True, True)
        self.first: Ints = self._rows[number]
        self._levels = []
        for size, parts in heads.items():
            table = pl.DataFrame({"head": np.concatenate(parts), "length": length[length >= size]})
            slots = 16 << len(table).bit_length()
            ending = table.filter(pl.col("length") < 2 * size).unique().sort("head", "length")
            may_begin = mask_of(_slots(table["head"].to_numpy(), slots), slots)
            self._levels.append(_Level(size, may_begin, *(own.to_numpy() for own in ending)))

    def find(self, texts: pl.Series) -> tuple[Ints, Ints, Ints]:
        """Each occurrence: the string's row, the text's row, and the offset there."""
        found = [np.zeros((3, 0), np.int32)]
        for first, edges, hashes in _chunks(texts) if self._levels else ():
            if edges[-1] < SHORTEST:
                continue
            every = hashes.between(slice(-SHORTEST), slice(SHORTEST, None))
            start: Ints = np.flatnonzero(self._levels[0].may_begin(every))
            text = edges.searchsorted(start, "right") - 1
            for level in self._levels:
                fits = start + level.size <= edges[text + 1]
                start, text = start[fits], text[fits]
                head = hashes.between(start, start + level.size)
                goes_on = level.may_begin(head)
                start, text, head = start[goes_on], text[goes_on], head[goes_on]
                place, length = _possible_ends(level, start, head)
                fits = start[place] + length <= edges[text[place] + 1]
                place, length = place[fits], length[fits]
                own = find_keys(hashes.between(start[place], start[place] + length), self._hashes)
                place, own = place[own >= 0], self._rows[own[own >= 0]]
                offset = start[place] - edges[text[place]]
                found.append(np.array([own, first + text[place], offset], np.int32))
        string, text, offset = np.concatenate(found, axis=1)
        return string, text, offset


def _possible_ends(level: _Level, start: Ints, head: Hashes) -> tuple[Ints, Ints]:
    """Each place with the length of each string that begins like it."""
    order = np.argsort(head, kind="stable")
    # In a periodic text, such as a row of dashes, every place would go with every length.
    order = order[run_starts(head[order]) | (np.diff(start[order], prepend=0) > level.size // 4)]
    place, entry = find_sorted(head[order], level.heads)
    return order[place], level.lengths[entry]
