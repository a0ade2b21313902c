"""Tells from a source's pattern of answers whether it found nothing, or did not look.

It needs only each copy's `marks` (how many entities) and `reach` (where its last one ends).
"""

import numpy as np
import polars as pl

from spanvote.arrays import Bools, Ints, bound_of, first_rows, highest, mask_of, ratio

_RUN_FACTOR, _USUAL_RUNS, _BURSTS = 8, 0.9, 1.5
"""A failure is long beside this quantile of a source's empty runs, and more so if those are long:
rare entities come in bursts.
"""
_APART = 3
"""It is also so many times as long as the longest run that is not."""
_FEWEST_HITS = 5
_MARKS_PER_DOCUMENT, _MOST_WEIGHT = 5, 3
_USUAL_DENSITY = 0.6
_MOST_FAILED = 0.75
_SEES_ALL, _FEWEST_CHANCES = 0.85, 10
_BEYOND, _SHARP, _SHORTEST_LIMIT = 1.15, 0.7, 100
_FEWEST_LONG, _LOG_ODDS = 3, 25


def find_failures(copies: pl.DataFrame, voting: Bools) -> tuple[Bools, Bools]:
    """The copies with an empty answer that is none, and those with one after all.

    `voting` picks the sources' copies, which are in file order.
    """
    doc, source, maybe_seen = (copies[name].to_numpy() for name in ("doc", "source", "maybe_seen"))
    marks, (failed, seen) = copies["marks"].to_numpy() * voting, np.zeros((2, len(copies)), bool)
    counts = voting & ((copies["answered"] & (copies["part"] == 0)).to_numpy() | maybe_seen)
    empty = np.bincount(source[counts & (marks == 0)], minlength=bound_of(source))
    is_doubtful = mask_of(source[counts & maybe_seen], len(empty))
    is_judged = (empty * _MOST_WEIGHT >= _RUN_FACTOR) | is_doubtful & (empty > 0)
    if not is_judged.any():
        return failed, seen
    others = _most_by_others(doc, source, marks)
    judged = pl.DataFrame({"source": source}).with_row_index().filter(counts & is_judged[source])
    for own in judged.group_by("source").agg("index")["index"]:
        rows = own.to_numpy()
        failed[rows], seen[rows] = _judged(marks[rows] == 0, others[rows], maybe_seen[rows])
    return failed & _are_few(copies, failed, voting)[doc], seen


def _judged(is_empty: Bools, others: Ints, maybe_seen: Bools) -> tuple[Bools, Bools]:
    """Of one source's answers: the empty ones that failed, and the missing ones that were seen.

    A run is an answer with entities, and the empty ones after it.
    """
    is_doubtful, run = maybe_seen.any(), np.cumsum(~is_empty, dtype=np.int32)
    run -= run[0]
    weight = others.clip(_MARKS_PER_DOCUMENT, _MARKS_PER_DOCUMENT * _MOST_WEIGHT)
    weight *= is_doubtful | (others > 0)
    size, length, found = (
        np.bincount(run[is_empty], own, run[-1] + 1)
        for own in (weight[is_empty] / _MARKS_PER_DOCUMENT, None, others[is_empty])
    )
    least = _RUN_FACTOR * (1 + np.quantile(size, _USUAL_RUNS, method="lower")) ** _BURSTS
    is_long = size >= max(least, _APART * size[size < least].max())
    is_long &= weight[~is_empty].sum() >= _FEWEST_HITS * _MARKS_PER_DOCUMENT
    if not is_doubtful:
        # Where the others find much less than elsewhere, there may well be nothing.
        is_long &= found >= _USUAL_DENSITY * others[~is_long[run]].mean() * length
    failed = is_long[run] & is_empty
    is_unusual = is_empty & (run == run[-1]) & (len(size) > 1 and size[-1] > size[:-1].max())
    hits = ~is_empty[(others > 1) & ~failed]
    sees_all = len(hits) >= _FEWEST_CHANCES and hits.mean() >= _SEES_ALL
    return failed & ~maybe_seen, maybe_seen & sees_all & ~failed & ~is_unusual


def _most_by_others(doc: Ints, source: Ints, marks: Ints) -> Ints:
    """For each copy, the most entities that another source has in one copy of its document."""
    most = highest(doc, marks, bound_of(doc))
    leader, has_most = np.zeros(len(most), source.dtype), marks == most[doc]
    leader[doc[has_most]] = source[has_most]
    leads = source == leader[doc]
    return np.where(leads, highest(doc, marks * ~leads, len(most))[doc], most[doc])


def _are_few(copies: pl.DataFrame, failed: Bools, voting: Bools) -> Bools:
    """For each document, whether enough sources are left. A silence of nearly all is real."""
    doc, source = copies["doc"].to_numpy(), copies["source"].to_numpy()
    size = int(doc.max()) + 1
    rows = np.flatnonzero(mask_of(doc[failed], size)[doc] & copies["answered"].to_numpy() & voting)
    gone, answered = (
        np.bincount(doc[own[first_rows(doc[own], source[own])]], minlength=size)
        for own in (rows[failed[rows]], rows)
    )
    return ratio(gone, answered) <= _MOST_FAILED


def find_limits(copies: pl.DataFrame, voting: Bools) -> dict[int, int]:
    """The sources that stop marking at some length, as a model's window makes them, with that."""
    doc, source, reach = (copies[name].to_numpy() for name in ("doc", "source", "reach"))
    in_document = (copies["reach"] + copies["offset"].fill_null(0)).to_numpy() * voting
    furthest = highest(doc, in_document, bound_of(doc))[doc]
    is_whole = voting & ((copies["part"] == 0) & copies["offset"].is_null()).to_numpy()
    limits = highest(source, reach * is_whole, bound_of(source))
    beyond = (_BEYOND * limits).astype(np.int32)
    rows = np.flatnonzero(
        is_whole & (limits >= _SHORTEST_LIMIT)[source] & (furthest > beyond[source])
    )
    long = copies.select("source", "marks", "reach")[rows]
    long = long.with_columns(furthest=furthest[rows], limit=limits[source[rows]])
    limit, reached = pl.col("limit"), pl.col("reach").filter(pl.col("reach") > 0)
    # The odds against all of a source's entities lying before its limit by chance.
    is_no_chance = (pl.col("marks") * (pl.col("furthest") / limit).log()).sum() >= _LOG_ODDS
    is_sharp = reached.quantile(0.75) >= _SHARP * limit.first()
    found = long.group_by("source").agg(
        stops_at=reached.quantile(0.25, "lower").cast(pl.Int64),
        stops=is_no_chance & is_sharp & (pl.len() >= _FEWEST_LONG),
    )
    found = found.filter("stops")
    if len(found) > _MOST_FAILED * mask_of(source[voting], len(limits)).sum():
        return {}
    return dict(found["source", "stops_at"].iter_rows())
