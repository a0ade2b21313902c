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
_ONE, _BASE, _HALF = (np.array(own, np.uint64) for own in (1, HASH_BASE, 32))


def mix(*parts: Any) -> Hashes:
    """One hash for each row of these columns of whole numbers."""
    result = np.zeros((), np.uint64)
    for part in parts:
        result = np.atleast_1d(result + np.asarray(part).astype(np.uint64, copy=False))
        for _ in range(2):
            result += _ONE
            result *= _BASE
            result ^= result >> _HALF
    return result


class RunningHashes:
    """A stretch's hash is a polynomial in its characters, modulo 2⁶⁴.

    With running sums, that takes the same time for any length.
    """

    def __init__(self, codes: NDArray[np.uint32]) -> None:
        self._sums = np.zeros(len(codes) + 1, np.uint64)
        np.cumsum(_powers(HASH_BASE, len(codes)) * (codes + 1), out=self._sums[1:])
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


def stable_hashes(strings: pl.Series) -> pl.Series:
    """64 bits for each string, the same in every process and release. Null stays null."""
    distinct = strings.drop_nulls().unique()
    table = pl.DataFrame({"string": distinct, "hash": _digests(distinct)})
    return strings.to_frame("string").join(table, "string", "left", maintain_order="left")["hash"]


def text_hashes(texts: pl.Series) -> pl.Series:
    """Hashes that equal texts share."""
    distinct = texts.drop_nulls().unique().to_frame("text")
    keys = distinct.select(text_key(pl.col("text"))).to_series()
    distinct = distinct.with_columns(hash=_digests(keys))
    return texts.to_frame("text").join(distinct, "text", "left", maintain_order="left")["hash"]


def _digests(strings: pl.Series) -> Hashes:
    digests = [blake2b(own, digest_size=8).digest() for own in strings.cast(pl.Binary).to_list()]
    return np.frombuffer(b"".join(digests), "<u8")
