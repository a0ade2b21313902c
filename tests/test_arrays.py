"""Each quick way gives what NumPy's plain one does."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spanvote.arrays import find_keys, first_rows, number_rows
from spanvote.text.hashes import HASH_BASE, _powers


@given(st.sampled_from([2, 9, 1000, 2**40]), st.integers(0, 300), st.booleans())
def test_numbering_rows(most, size, is_sorted):
    table = np.random.default_rng(size).integers(most, size=(size, 2))
    table = table[np.lexsort(table.T[::-1])] if is_sorted else table
    _, first, numbers = np.unique(table, axis=0, return_index=True, return_inverse=True)
    assert [own.tolist() for own in number_rows(*table.T)] == [numbers.tolist(), first.tolist()]
    assert first_rows(*table.T).tolist() == first.tolist()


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
