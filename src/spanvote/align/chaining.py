"""Joins one input's passages into the texts that they were cut from."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from spanvote.align.documents import Fetch
from spanvote.align.parents import PARENT
from spanvote.arrays import Bools, Ints, expand, mask_of, offsets, run_starts
from spanvote.text.search import Strings
from spanvote.text.texts import folded_key

_SURE, _LIKELY, _LEAST = 40, 12, 5
"""Characters of overlap that join two passages: always, as a sign of windows, and among windows."""
_WINDOWED = 0.2
_SAMPLE = 50
_DISTINCTIVE = 20


@dataclass(frozen=True)
class Chains:
    """The `keys` of the joined texts; and each `member` with its `chain` and `offset` there."""

    keys: pl.Series
    member: Ints
    chain: Ints
    offset: Ints


def is_windowed(fetch: Fetch, copies: pl.DataFrame) -> bool:
    """Whether an input starts with overlapping windows, which no ids tell apart as documents."""
    if len(copies) < 2:
        return False
    names = pl.coalesce(PARENT, "id")
    own = fetch(copies.head(_SAMPLE)).select(folded_key(pl.col("text")), name=names)
    is_same = own["name"].eq_missing(own["name"].shift())[1:].to_numpy()
    return _are_windows(_overlaps(own["text"], _LIKELY) * is_same)


def _are_windows(overlaps: Ints) -> bool:
    likely = np.count_nonzero(overlaps >= _LIKELY)
    return bool(likely >= _WINDOWED * len(overlaps) and overlaps.sum() >= _DISTINCTIVE)


def _overlaps(keys: pl.Series, least: int) -> Ints:
    """For each but the first, how much of its start is the end of the one before it, or 0."""

    def overlap(first: str, second: str) -> int:
        start = max(len(first) - len(second), 0)
        for _ in range(_SAMPLE):  # a periodic text has a false start at every place
            if (start := first.find(second[:least], start + 1)) < 0:
                break
            if len(first) - start >= least and second.startswith(first[start:]):
                return len(first) - start
        return 0

    return np.fromiter((overlap(*pair) for pair in pairwise(keys)), np.int64)


def find_chains(passages: pl.DataFrame, others: pl.Series) -> Chains:
    """Neighbours join where they overlap, or where one of the `others` goes across their joint.

    So do those with one `stated` id, if either `is_host` to another input's passages.
    Only a chain with a member that `is_left` without a host counts.
    """
    keys, parents, is_left = passages["key"], passages["parent"], passages["is_left"].to_numpy()
    is_stated = (pl.col("stated") == pl.col("stated").shift()) & pl.col("is_host").any().over(
        "stated"
    )
    is_same = (parents == parents.shift())[1:]
    may_join, overlap = is_same.fill_null(True).to_numpy(), _overlaps(keys, _LEAST)
    overlap *= may_join & (overlap >= (_LEAST if _are_windows(overlap) else _SURE))
    skip, length = np.append(0, overlap)[: len(keys)], keys.str.len_chars().to_numpy()
    rests = pl.select(pl.lit(keys).str.slice(pl.Series(skip))).to_series()
    joins = may_join & ((overlap > 0) | _crossed(rests, others))
    siblings = is_same.fill_null(False).to_numpy()
    if 2 * (joins & siblings).sum() >= siblings.sum() and parents.n_unique() > 1:
        joins |= siblings
    joins |= passages.select(is_stated.fill_null(False)).to_series().to_numpy()[1:]
    chain = offsets(~joins)[: len(keys)]
    counts = (np.bincount(chain) > 1) & (np.bincount(chain, is_left) > 0)
    member = np.flatnonzero(counts[chain])
    chain, ends = (np.cumsum(counts) - 1)[chain[member]], offsets((length - skip)[member])[:-1]
    offset = ends - ends[run_starts(chain)][chain] - skip[member]
    table = pl.DataFrame({"chain": chain, "rest": rests.gather(member)})
    joined = table.group_by("chain", maintain_order=True).agg(pl.col("rest").str.join(""))
    return Chains(joined["rest"], member, chain, offset)


def _crossed(rests: pl.Series, others: pl.Series) -> Bools:
    """The joints between these texts, laid end to end, that a text of the others goes across."""
    edges = offsets(rests.str.len_chars().to_numpy())
    others = others.filter(others.str.len_chars() >= _DISTINCTIVE)
    if not len(others) or len(rests) < 2:
        return np.zeros(max(len(rests) - 1, 0), bool)
    # Stretches that overlap by the longest string bound the memory.
    length, whole = others.str.len_chars().to_numpy().astype(np.int64), rests.str.join("").item()
    step = max(1 << 18, 4 * int(length.max()))
    parts = [
        whole[start : start + step + int(length.max())] for start in range(0, len(whole), step)
    ]
    string, part, start = Strings(others).find(pl.Series(parts, dtype=pl.String))
    start = start + part.astype(np.int64) * step
    joints = edges[1:-1]
    crossed = expand(
        joints.searchsorted(start, "right"), joints.searchsorted(start + length[string])
    )
    return mask_of(crossed[1], len(joints))
