"""Small NumPy building blocks for working on whole columns."""

import math
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

_DENSE_FROM, _DENSE_CELLS = 0.05, 1_000_000


def offsets(counts: NDArray[Any]) -> Ints:
    """Where each run starts when runs of these lengths lie end to end, and then the total."""
    result = np.zeros(len(counts) + 1, np.int64)
    result[1:] = counts
    return np.cumsum(result, out=result)


def expand(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Every integer in the given ranges, as (index of its range, value)."""
    counts = ends - starts
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (starts - offsets(counts)[:-1])[owner]


def matches(needles: Ints, haystack: Ints) -> tuple[Ints, Ints]:
    """Every pair of positions with equal values, ordered by needle and then by haystack."""
    order = np.argsort(haystack, kind="stable")
    needle, place = find_sorted(needles, haystack[order])
    return needle, order[place]


def find_sorted(needles: Ints, haystack: Ints) -> tuple[Ints, Ints]:
    """`matches`, for a haystack that is in order."""
    return expand(haystack.searchsorted(needles), haystack.searchsorted(needles, "right"))


def find_keys(needles: NDArray[Any], keys: NDArray[Any]) -> Ints:
    """The place of each among the sorted `keys`, or -1."""
    if not len(keys):
        return np.full(needles.shape, -1)
    is_many = needles.size > max(len(keys), 1000) and needles.dtype == keys.dtype == np.uint64
    if is_many:
        place = _search_hashes(needles.ravel(), keys).reshape(needles.shape)
    else:
        place = keys[:-1].searchsorted(needles).astype(np.int32)
    place[keys[place] != needles] = -1
    return place


def _search_hashes(needles: NDArray[Any], keys: NDArray[Any]) -> Ints:
    """Hashes are spread evenly, so their first bits mostly give their place without a search."""
    bits = min(len(keys).bit_length() + 2, 24)
    shift = np.uint64(64 - bits)
    starts = offsets(np.bincount((keys >> shift).view(np.int64), minlength=1 << bits))
    place = starts.clip(0, len(keys) - 1).astype(np.int32)[(needles >> shift).view(np.int64)]
    rest = np.flatnonzero(keys[place] < needles)
    place[rest] = np.minimum(place[rest] + 1, len(keys) - 1)
    rest = rest[keys[place[rest]] < needles[rest]]
    place[rest] = keys[:-1].searchsorted(needles[rest])
    return place


def run_starts(values: NDArray[Any]) -> Bools:
    """True where a value differs from the one before it."""
    result = np.ones(len(values), bool)
    result[1:] = values[1:] != values[:-1]
    return result


def stretches_between(separators: Bools) -> tuple[Ints, Ints]:
    """The starts and ends of the runs of false values."""
    edges = np.flatnonzero(np.diff(separators, prepend=True, append=True))
    return edges[::2], edges[1::2]


def number_rows(*columns: NDArray[Any]) -> tuple[Ints, Ints]:
    """Number the distinct rows of non-negative integer columns in sorted order.

    Returns each row's number, and the first row that has each number.
    """
    key, bound = _packed(columns)
    if bound <= 2 * len(key):  # then a table of all keys is quicker than sorting
        first = _first_rows(key, bound)
        is_used = first < len(key)
        return (np.cumsum(is_used, dtype=np.int32) - 1)[key], first[is_used]
    if (key[1:] >= key[:-1]).all():
        is_new = run_starts(key)
        return np.cumsum(is_new, dtype=np.int32) - 1, np.flatnonzero(is_new).astype(np.int32)
    order, key = _sort(key)
    is_new = run_starts(key)
    numbers = np.empty(len(key), np.int32)
    numbers[order] = np.cumsum(is_new, dtype=np.int32) - 1
    return numbers, order[is_new]


def first_rows(*columns: NDArray[Any]) -> Ints:
    """The second result of `number_rows` alone."""
    key, bound = _packed(columns)
    if bound <= 4 * len(key):
        first = _first_rows(key, bound)
        return first[first < len(key)]
    order, key = _sort(key)
    return order[run_starts(key)]


def _first_rows(key: Ints, bound: int) -> Ints:
    first = np.full(bound, len(key), np.int32)
    first[key[::-1]] = np.arange(len(key) - 1, -1, -1, dtype=np.int32)  # the last one set stays
    return first


def _packed(columns: tuple[NDArray[Any], ...]) -> tuple[Ints, int]:
    """One key for each row that keeps their order, and a number above all keys."""
    bound, *sizes = map(bound_of, columns)
    key: Any = columns[0].astype(np.int32 if bound * math.prod(sizes) < 2**31 else np.int64)
    for column, size in zip(columns[1:], sizes, strict=True):
        if bound * size >= 2**63:
            key = np.unique(key, return_inverse=True)[1]
            bound = bound_of(key)
        key *= size
        np.add(key, column, out=key, casting="unsafe")
        bound *= size
    return key, bound


def _fits(key: Ints, factor: int) -> bool:
    return bound_of(key) * factor < 2**63


def _sort(key: Ints) -> tuple[Ints, Ints]:
    """The stable order of non-negative keys, and the keys in it. `key` is used up."""
    bits, key = len(key).bit_length(), key.astype(np.int64, copy=False)
    if not _fits(key, 1 << bits):
        order = np.argsort(key, kind="stable")
        return order, key[order]
    # Sorting the values with each row's number packed in is several times faster than `argsort`.
    key <<= bits
    key |= np.arange(len(key), dtype=np.int32)
    key.sort()
    order = key.astype(np.int32)
    order &= (1 << bits) - 1
    key >>= bits
    return order, key


def find_rows(wanted: tuple[Ints, ...], among: tuple[Ints, ...]) -> Ints:
    """For each row of the columns `wanted`, an equal row of `among`, or -1."""
    numbers, first = number_rows(*map(np.concatenate, zip(among, wanted, strict=True)))
    found = first[numbers[len(among[0]) :]]
    return np.where(found < len(among[0]), found, -1)


def occurrence(*columns: NDArray[Any]) -> Ints:
    """How many earlier rows equal each row."""
    numbers = number_rows(*columns)[0]
    order, ordered = _sort(numbers)
    result = np.empty(len(numbers), np.int32)
    result[order] = np.arange(len(numbers)) - offsets(np.bincount(numbers))[ordered]
    return result


def repeated_rows(*columns: NDArray[Any]) -> Ints:
    """The rows that equal another one. Where they are few, it takes little time and memory."""
    ordered = _packed(columns)[0]
    ordered.sort()
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    del ordered
    if not len(repeated):
        return np.zeros(0, int)
    return np.flatnonzero(pl.Series(_packed(columns)[0]).is_in(pl.Series(repeated).implode()))


def varying(group: Ints, values: NDArray[Any], size: int) -> Bools:
    """Which of `size` groups have more than one value."""
    some = np.zeros(size, values.dtype)
    some[group] = values
    return mask_of(group[some[group] != values], size)


def highest(group: Ints, values: NDArray[Any], size: int) -> NDArray[Any]:
    """The highest value in each of `size` groups, or 0."""
    result = np.zeros(size, values.dtype)
    np.maximum.at(result, group, values)
    return result


def lowest(group: Ints, values: Ints, size: int) -> Ints:
    """The lowest value in each of `size` groups, or the highest that their type holds."""
    result = np.full(size, np.iinfo(values.dtype).max, values.dtype)
    np.minimum.at(result, group, values)
    return result


def bound_of(numbers: Ints) -> int:
    """The size of a table that these can index."""
    return int(numbers.max(initial=0)) + 1


def components(first: Ints, second: Ints, size: int) -> Ints:
    """A number for each of `size` items, shared by those that the pairs connect."""
    if not len(first):
        return np.arange(size)
    from scipy import sparse  # the graph module takes as long to import as a small merge to run

    graph = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(size, size))
    return sparse.csgraph.connected_components(graph, directed=False)[1]


def new_positions(rows: Ints, size: int) -> Ints:
    """Where each of `size` rows lands when only `rows` are taken; -1 for the others."""
    result = np.full(size, -1, np.int32)
    result[rows] = np.arange(len(rows))
    return result


def incidence(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Any:
    """A sparse matrix that is true at these places."""
    from scipy import sparse  # reading and writing do without it

    # With these, SciPy gives this matrix and all that are made from it half as large indices.
    places = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    return sparse.csr_array((np.ones(len(rows), bool), places), shape)


def row_numbers(matrix: Any) -> Ints:
    """The row of each entry of a sparse matrix that is stored by rows."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def number_sets(matrix: Any) -> Ints:
    """A number for each row of such a matrix, shared by the rows with the same true columns."""
    # A sum of random 64-bit numbers tells the sets apart, however many columns there are.
    codes = np.random.default_rng(0).integers(2**64, size=matrix.shape[1], dtype=np.uint64)
    return np.unique(matrix @ codes, return_inverse=True)[1]


def entries_of(matrix: Any, rows: Ints) -> tuple[Ints, Ints]:
    """The entries in some rows of such a matrix, as (index of their row, column)."""
    row, entry = expand(matrix.indptr[rows], matrix.indptr[rows + 1])
    return row, matrix.indices[entry]


def take_rows(matrix: Any, rows: Ints) -> Any:
    """Some of its rows, in ascending order. SciPy would copy them even if they are all."""
    return matrix if len(rows) == matrix.shape[0] else matrix[rows]


def values_at(matrix: Any, rows: Ints, columns: Ints) -> Floats:
    """Entries of a matrix. SciPy's own indexing gives no plain array if there are none."""
    if not isinstance(matrix, np.ndarray) and math.prod(matrix.shape) <= 2 * len(rows):
        return matrix.toarray().ravel()[rows * matrix.shape[1] + columns]
    return matrix[rows, columns] if len(rows) else np.zeros(0)


def mask_of(rows: Ints, size: int) -> Bools:
    result = np.zeros(size, bool)
    result[rows] = True
    return result


def ratio(numerator: Any, denominator: Any) -> Floats:
    """Divide, with 0 where the denominator is 0."""
    return np.where(denominator > 0, numerator / np.where(denominator > 0, denominator, 1), 0.0)


def as_halves(values: Floats) -> Floats:
    """As 16-bit floats. NumPy takes ten times as long for each tiny one that it has to round."""
    rounded = np.rint(values * 2.0**24) * 2.0**-24
    return np.where(np.abs(values) < 2.0**-14, rounded, values).astype(np.float16)


def lists_by_row(rows: Ints, items: pl.Series, size: int) -> pl.Series:
    """A list column that has each item in its row, in order, and null in the other rows."""
    if not len(rows):
        return pl.Series("items", dtype=pl.List(items.dtype)).clear(size)
    row = pl.Series(rows).set_sorted() if (rows[1:] >= rows[:-1]).all() else rows
    lists = pl.DataFrame({"row": row, "items": items}).group_by("row").agg("items")
    place = pl.Series(new_positions(lists["row"].to_numpy(), size))
    return lists["items"].gather(place.set(place < 0, None))


def detached(table: pl.DataFrame) -> pl.DataFrame:
    """A few rows' strings would keep all those of the table that they came from in memory."""
    return pl.read_ipc(table.write_ipc(None).getvalue())


def column_products(left: Any, right: Any) -> Any:
    """`left.T @ right` for sparse tables, as floats. Dense products are many times faster."""
    from scipy import sparse

    height, width = left.shape
    if right.nnz <= _DENSE_FROM * height * width:
        return sparse.csr_array(left.T.astype(float) @ right)
    product, step = np.zeros((width, width)), max(_DENSE_CELLS // width, 1)
    for start in range(0, height, step):
        parts = (own[start : start + step].toarray().astype(np.float32) for own in (left, right))
        product += next(parts).T @ next(parts)
    return sparse.csr_array(product)
