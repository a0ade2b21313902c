"""Small NumPy building blocks for working on whole columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def offsets(counts: NDArray[Any]) -> Ints:
    """Where each run starts when runs of these lengths lie end to end, and then the total."""
    result = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=result[1:])
    return result


def expand(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Every integer in the given ranges, as (index of its range, value)."""
    counts = ends - starts
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (starts - offsets(counts)[:-1])[owner]


def matches(needles: Ints, haystack: Ints) -> tuple[Ints, Ints]:
    """Every pair of positions with equal values, ordered by needle and then by haystack."""
    order = np.argsort(haystack, kind="stable")
    ordered = haystack[order]
    needle, place = expand(ordered.searchsorted(needles), ordered.searchsorted(needles, "right"))
    return needle, order[place]


def run_starts(values: NDArray[Any]) -> Bools:
    """True where a value differs from the one before it."""
    result = np.ones(len(values), bool)
    result[1:] = values[1:] != values[:-1]
    return result


def number_rows(*columns: NDArray[Any]) -> tuple[Ints, Ints]:
    """Number the distinct rows of non-negative integer columns in sorted order.

    Returns each row's number, and the first row that has each number.
    """
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        size = int(column.max(initial=0)) + 1
        if (int(key.max(initial=0)) + 1) * size >= 2**63:
            key = np.unique(key, return_inverse=True)[1]
        key *= size
        key += column
    order = np.argsort(key, kind="stable")
    is_new = run_starts(key[order])
    numbers = np.empty(len(key), np.int32)
    numbers[order] = np.cumsum(is_new, dtype=np.int32) - 1
    return numbers, order[is_new]


def new_positions(rows: Ints, size: int) -> Ints:
    """Where each of `size` rows lands when only `rows` are taken; -1 for the others."""
    result = np.full(size, -1, np.int32)
    result[rows] = np.arange(len(rows))
    return result


def mask_of(rows: Ints, size: int) -> Bools:
    result = np.zeros(size, bool)
    result[rows] = True
    return result


def ratio(numerator: Any, denominator: Any) -> Floats:
    """Divide, with 0 where the denominator is 0."""
    return np.where(denominator > 0, numerator / np.where(denominator > 0, denominator, 1), 0.0)
