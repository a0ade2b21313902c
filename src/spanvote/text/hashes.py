"""Numbers and 64-bit hashes that equal texts share."""

from hashlib import blake2b
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spanvote.text.texts import text_key

Hashes = NDArray[np.uint64]
"""64-bit hashes. Model files hold them, so the way they are made must never change."""

HASH_BASE = 0x9E3779B97F4A7C15
_BLOCK = 16_384
_ONE, _BASE, _HALF = (np.array(own, np.uint64) for own in (1, HASH_BASE, 32))


def mix(*parts: Any) -> Hashes:
    """One hash for each row of these columns of whole numbers."""
    result = np.zeros((), np.uint64)
    for part in parts:
        result = scramble(np.atleast_1d(result + np.asarray(part).astype(np.uint64, copy=False)))
    return result


def scramble(numbers: Hashes) -> Hashes:
    """Turns them into hashes in place, a block at a time to stay in the processor's cache."""
    flat = numbers.ravel("K")
    for start in range(0, len(flat), _BLOCK):
        block = flat[start : start + _BLOCK]
        for _ in range(2):
            block += _ONE
            block *= _BASE
            block ^= block >> _HALF
    return numbers


class RunningHashes:
    """A stretch's hash is a polynomial in its characters, modulo 2⁶⁴.

    With running sums, that takes the same time for any length.
    """

    def __init__(self, codes: NDArray[Any]) -> None:
        self._sums = np.zeros(len(codes) + 1, np.uint64)
        terms = _powers(HASH_BASE, len(codes))
        terms *= codes + 1
        np.cumsum(terms, out=self._sums[1:])
        self._inverse_powers = _powers(pow(HASH_BASE, -1, 2**64), len(codes) + 1)

    def between(self, start: Any, end: Any) -> Hashes:
        """The edges are arrays or slices."""
        return (self._sums[end] - self._sums[start]) * self._inverse_powers[start]


def _powers(base: int, count: int) -> Hashes:
    low = np.cumprod(np.full(min(count, 1024), base, np.uint64), dtype=np.uint64)
    if count <= len(low):
        return low
    return np.outer(np.append(_ONE, _powers(int(low[-1]), count // len(low))), low).ravel()[:count]


def text_keys(texts: pl.Series) -> pl.Series:
    """Number the texts so that equal ones share a number, whatever their order."""
    distinct = (
        texts.unique().to_frame("text").with_columns(key=text_key(pl.col("text")).rank("dense"))
    )
    return texts.to_frame("text").join(distinct, on="text", maintain_order="left")["key"]


def quick_hashes(strings: pl.Series) -> pl.Series:
    """64 bits for each string, to compare within one run. Null stays null."""
    return pl.select(pl.when(strings.is_not_null()).then(strings.hash())).to_series()


def text_hashes(texts: pl.Series) -> pl.Series:
    """Hashes that equal texts share, the same in every process and release."""
    distinct = texts.drop_nulls().unique(maintain_order=True).to_frame("text")
    keys = distinct.select(text_key(pl.col("text")).cast(pl.Binary)).to_series().to_list()
    digests = b"".join([blake2b(own, digest_size=8).digest() for own in keys])
    distinct = distinct.with_columns(hash=np.frombuffer(digests, "<u8"))
    if len(distinct) == len(texts):
        return distinct["hash"]
    return texts.to_frame("text").join(distinct, "text", "left", maintain_order="left")["hash"]
