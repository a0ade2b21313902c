"""Which candidates exclude each other, and how they share a probability and a place."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from spanvote.arrays import (
    Bools,
    Floats,
    Ints,
    first_rows,
    highest,
    mask_of,
    offsets,
    run_starts,
)

_ALL = slice(None)
_LARGEST_ODDS = 600  # its exponential still fits a float


@dataclass(frozen=True)
class Rivals:
    """Pairs of candidates, in both directions, and for each `own` with the nearest `other` first.

    distance: how many words only one of the two has; 0 if they differ in their label alone.
    """

    own: Ints
    other: Ints
    distance: Ints
    size: int

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        bounds = offsets(np.bincount(self.own, minlength=self.size))
        entries = np.ones(len(self.own)), self.other, bounds
        return sparse.csr_array(entries, shape=(self.size, self.size))

    def total(self, values: Floats) -> Floats:
        """For each candidate, the sum of its rivals' values."""
        return self._matrix @ values

    def highest(self, values: Floats, among: Bools | slice = _ALL) -> Floats:
        """For each candidate, the highest value of a rival, or 0. `among` picks pairs."""
        return highest(self.own[among], values[self.other[among]].astype(float), self.size)

    def compete(self, log_odds: Floats) -> Floats:
        """Each candidate's probability, against its rivals and against nothing being there."""
        odds = np.exp(np.clip(log_odds, -_LARGEST_ODDS, _LARGEST_ODDS))
        return odds / (1 + odds + self.total(odds))

    def choose(self, merit: Floats, eligible: Bools) -> Bools:
        """Keep the eligible candidates from the best down, unless a rival is kept already."""
        rank = np.argsort(np.argsort(-merit.round(9), kind="stable"))
        both = eligible[self.own] & eligible[self.other] & (rank[self.other] < rank[self.own])
        own, better = self.own[both], self.other[both]
        kept = eligible & ~mask_of(own, self.size)
        still_open = ~mask_of(own[kept[better]], self.size)[own]
        own, better = own[still_open], better[still_open]
        # Only chains of three or more contested candidates are left, and those are few.
        starts = np.flatnonzero(run_starts(own))
        ends = np.append(starts, len(own))[1:]
        for run in np.argsort(rank[own[starts]]).tolist():
            kept[own[starts[run]]] = not kept[better[starts[run] : ends[run]]].any()
        return kept

    def stand_ins(self, kept: Bools) -> Ints:
        """For each candidate: itself if it is kept, else its nearest kept rival, else -1."""
        pairs = np.flatnonzero(kept[self.other])
        pairs = pairs[run_starts(self.own[pairs])]
        result = np.where(kept, np.arange(self.size), -1)
        result[self.own[pairs]] = self.other[pairs]
        return result


def count_voters(
    matrix: sparse.csr_array, first: Ints, second: Ints, shares: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """For each pair: who gave both, its less-voted side, and its more-voted side."""
    shares = np.ones(matrix.shape[1]) if shares is None else shares
    support = (matrix @ shares)[np.array([first, second])]
    return matrix[first].multiply(matrix[second]) @ shares, support.min(axis=0), support.max(axis=0)


def find_rivals(
    matrix: sparse.csr_array,
    label: Ints,
    first: Ints,
    second: Ints,
    distance: Ints,
    nested: tuple[float, float, float],
    shares: Floats | None = None,
) -> Rivals:
    """Of these overlapping pairs, those that are not nested.

    `nested` has a, b and c. A pair is nested if those who gave both are at least a × the voters of
    its less-voted side, and b × those of its more-voted side - c. A source counts with its share.
    """
    both, fewer, more = count_voters(matrix, first, second, shares)
    needed = np.maximum(nested[0] * fewer, nested[1] * more - nested[2])
    rival = np.tile((both + 1e-9 < needed) | (fewer == 0), 2)
    own, other = np.append(first, second)[rival], np.append(second, first)[rival]
    distance = np.tile(distance, 2)[rival]
    order = first_rows(own, distance, label[own] != label[other], other)
    return Rivals(own[order], other[order], distance[order], len(label))
