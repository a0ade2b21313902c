"""Settles, from hashes alone, which documents are the same, and the batch that each goes to.

The sample to fit on has as much gold as fits in memory, and then other documents. A text's hash
decides which, so the sample is random, and the same for any order of the input.
"""

import numpy as np
import polars as pl

from spanvote.align.exclusion import find_among
from spanvote.arrays import (
    Bools,
    Ints,
    bound_of,
    highest,
    lowest,
    mask_of,
    new_positions,
    offsets,
    run_starts,
)
from spanvote.notices import Notices
from spanvote.pipeline.contents import Contents
from spanvote.pipeline.options import Options, Use
from spanvote.text.hashes import Hashes

SAMPLE_COST = 3_000_000
SAMPLE_COST_WITH_GOLD = 4_000_000
BATCH_COST = 1_500_000
_COPIES_PER_TEXT = 16
_LEAST_LENGTH = 20


def plan_batches(
    copies: pl.DataFrame, options: Options, use: Use, notices: Notices, contents: Contents
) -> pl.DataFrame:
    """The settled copies, each with its `batch`, and whether it is `in_sample` and `wanted`."""
    # Documents are numbered in the order of the output, so that each batch is a stretch of it.
    doc = copies["doc"].to_numpy()
    order = np.flatnonzero(mask_of(doc, bound_of(doc)))
    order = order[np.argsort(lowest(doc, copies["row"].to_numpy(), bound_of(doc))[order])]
    doc = new_positions(order, bound_of(doc))[doc]
    copies, is_gold = copies.with_columns(doc=doc), copies["is_gold"].to_numpy()
    wanted = mask_of(doc[~is_gold], len(order))
    for corpus in options.excluded:
        distinct = contents.with_hashes_and_ids(_without_repeats(copies))
        wanted &= ~find_among(_documents(distinct), distinct, corpus, notices, contents.fetch)
    hashes = contents.hashes[lowest(doc, copies["own_key"].to_numpy(), len(order))]
    costs = _costs(copies, len(order))
    has_gold = mask_of(doc[is_gold & (use != "score")], len(order))
    # Gold that no source holds costs little, and a test must be whole.
    in_sample = has_gold & (~mask_of(doc[~is_gold], len(order)) | (use in ("compare", "test")))
    in_sample |= _first(hashes, costs, has_gold & ~in_sample, SAMPLE_COST_WITH_GOLD)
    room = min(SAMPLE_COST, SAMPLE_COST_WITH_GOLD - int(costs[in_sample].sum()))
    in_sample |= _first(hashes, costs, ~has_gold, room)
    batch = np.cumsum(run_starts(offsets(costs)[:-1] // BATCH_COST), dtype=np.int32) - 1
    return copies.drop("id", "length", "part", "marks", "reach").with_columns(
        batch=batch[doc], in_sample=in_sample[doc], wanted=wanted[doc]
    )


def _costs(copies: pl.DataFrame, size: int) -> Ints:
    """A document costs about its characters, or more if it has many sources, as memory does."""
    doc, length = copies["doc"].to_numpy(), np.maximum(copies["length"].to_numpy(), _LEAST_LENGTH)
    placed, extent = (own.to_numpy() for own in copies.select("doc", "extent").drop_nulls())
    longest = np.maximum(highest(doc, length, size), highest(placed, extent, size))
    return np.maximum(longest, np.bincount(doc, length, size).astype(np.int64) // _COPIES_PER_TEXT)


def _first(hashes: Hashes, costs: Ints, among: Bools, room: int) -> Bools:
    """Those with the lowest hashes, until they have used up the room."""
    order = np.flatnonzero(among)[np.argsort(hashes[among])]
    taken = hashes[order][offsets(costs[order])[:-1] < room]
    return among & (hashes <= taken[-1]) if len(taken) else np.zeros_like(among)


def _without_repeats(copies: pl.DataFrame) -> pl.DataFrame:
    """Most copies add nothing to their document's first one."""
    doc, row = copies["doc"].to_numpy(), copies["row"].to_numpy()
    is_first = lowest(doc, row, bound_of(doc))[doc] == row
    kept = is_first | copies["offset"].is_not_null().to_numpy()
    for name in ("own_key", "id", "leads", "is_gold"):
        values = copies[name].fill_null(strategy="zero").to_numpy()
        kept |= values != highest(doc[is_first], values[is_first], bound_of(doc))[doc]
    columns = "place", "doc", "row", "own_key", "id", "leads", "is_gold", "offset", "extent"
    return copies.select(columns).filter(kept)


def _documents(copies: pl.DataFrame) -> pl.DataFrame:
    """A text and an id for each document: gold's text or else the first, and the first id."""
    ordered = copies.select("doc", "row", "is_gold", "place", "hash", "id").filter(copies["leads"])
    ordered = ordered.sort("doc", "row")
    lead = pl.col("place", "hash").get(pl.col("is_gold").arg_max())
    return ordered.group_by("doc", maintain_order=True).agg(lead, pl.col("id").drop_nulls().first())
