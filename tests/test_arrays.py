"""Each quick way gives what NumPy's plain one does."""

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from spanvote.arrays import (
    as_halves,
    find_keys,
    first_rows,
    lists_by_row,
    number_rows,
    repeated_rows,
    varying,
)
from spanvote.text.hashes import HASH_BASE, _powers, mix


@given(st.sampled_from([2, 9, 1000, 46_341, 2**40]), st.integers(0, 300), st.booleans())
def test_numbering_rows(most, size, is_sorted):
    table = np.random.default_rng(size).integers(most, size=(size, 2))
    table = table[np.lexsort(table.T[::-1])] if is_sorted else table
    _, first, numbers = np.unique(table, axis=0, return_index=True, return_inverse=True)
    assert [own.tolist() for own in number_rows(*table.T)] == [numbers.tolist(), first.tolist()]
    assert first_rows(*table.T).tolist() == first.tolist()
    repeated = np.flatnonzero(np.bincount(numbers)[numbers] > 1)
    assert repeated_rows(*table.T).tolist() == repeated.tolist()


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 2))), st.booleans())
def test_groups(pairs, is_sorted):
    pairs = sorted(pairs) if is_sorted else pairs
    group, values = np.array(pairs, int).reshape(-1, 2).T
    members = [[value for own, value in pairs if own == number] for number in range(6)]
    assert varying(group, values, 6).tolist() == [len(set(own)) > 1 for own in members]
    assert lists_by_row(group, pl.Series(values), 6).to_list() == [own or None for own in members]


@given(st.sampled_from([50, 2**64]), st.integers(1, 900))
def test_finding_keys(most, size):
    needles = np.random.default_rng(size).integers(most, size=2000, dtype=np.uint64)
    keys = np.unique(needles[:size])
    places = {key: place for place, key in enumerate(keys.tolist())}
    assert find_keys(needles, keys).tolist() == [places.get(own, -1) for own in needles.tolist()]


def test_powers():
    expected = [pow(HASH_BASE, own, 2**64) for own in range(1, 3073)]
    assert all(
        _powers(HASH_BASE, size).tolist() == expected[:size] for size in (0, 1024, 1025, 3072)
    )


def test_a_hash_does_not_depend_on_the_size_or_the_layout_of_its_table():
    table = np.arange(50_000).reshape(-1, 2)
    hashes = mix(table, 7)
    assert (mix(table.T, 7) == hashes.T).all()
    assert mix(49_999, 7).item() == hashes[-1, -1]


@given(st.lists(st.floats(-1, 1) | st.integers(-5000, 5000).map(lambda own: own * 2.0**-26)))
def test_halves(values):
    assert as_halves(np.array(values)).tolist() == np.array(values).astype(np.float16).tolist()
