"""Tells from a source's pattern of answers whether it found nothing, or did not look.

It needs only each copy's `marks` (how many entities) and `reach` (where its last one ends).
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from spanvote.arrays import Bools, Ints, first_rows, mask_of, ratio

_RUN_FACTOR, _USUAL_RUNS, _BURSTS = 8, 0.9, 1.5
"""A failure is long beside this quantile of a source's empty runs, and more so if those are long:
rare entities come in bursts.
"""
_APART = 3
"""It is also so many times as long as the longest run that is not."""
_FEWEST_HITS = 5
_COPIES_AT_ONCE = 500_000
_MARKS_PER_DOCUMENT, _MOST_WEIGHT = 5, 3
_USUAL_DENSITY = 0.6
_MOST_FAILED = 0.75
_SEES_ALL, _FEWEST_CHANCES = 0.85, 10
_BEYOND, _SHARP, _SHORTEST_LIMIT = 1.15, 0.7, 100
_FEWEST_LONG, _LOG_ODDS = 3, 25


@dataclass(frozen=True)
class Failures:
    """failed: the copies with an empty answer that is none. seen: those with one after all."""

    failed: Bools
    seen: Bools


def find_failures(copies: pl.DataFrame) -> Failures:
    """`copies` are the sources', with each one's in file order."""
    doc, marks = copies["doc"].to_numpy(), copies["marks"].to_numpy()
    counts = copies.select(pl.col("answered") & (pl.col("part") == 0) | pl.col("maybe_seen"))
    counts = counts.to_series().to_numpy()  # type: ignore[assignment]
    if not (counts & (marks == 0)).any():
        return Failures(*np.zeros((2, len(copies)), bool))
    source = copies["source"].to_numpy()
    own = copies.select("source", "doc", "marks", "maybe_seen").with_row_index()
    own = own.with_columns(others=_most_by_others(doc, source, marks))
    # Each source is judged alone, so a few at a time bound the memory.
    block = (np.cumsum(np.bincount(source)) // _COPIES_AT_ONCE).astype(np.int32)[source]
    found = [_judged(own.filter(counts & (block == number))) for number in np.unique(block)]
    failed, seen = (mask_of(np.concatenate(rows), len(copies)) for rows in zip(*found, strict=True))
    return Failures(failed & _are_few(copies, failed)[doc], seen)


def _judged(own: pl.DataFrame) -> tuple[Ints, Ints]:
    """The `index` of the empty answers that failed, and of the missing ones that were seen."""
    own = own.filter((pl.col("marks") == 0).any().over("source"))
    is_empty, is_doubtful = pl.col("marks") == 0, pl.col("maybe_seen").any().over("source")
    weight = (pl.col("others") / _MARKS_PER_DOCUMENT).clip(1, _MOST_WEIGHT)
    own = own.with_columns(
        run=(~is_empty).cum_sum().over("source"),
        weight=weight * (is_doubtful | (pl.col("others") > 0)),
        is_doubtful=is_doubtful,
    )
    own = own.join(_failed_runs(own), on=["source", "run"], how="left", maintain_order="left")
    own = own.with_columns(pl.col("failed", "is_unusual").fill_null(False) & is_empty)
    is_chance = (pl.col("others") > 1) & ~pl.col("failed")
    sees_all = (~is_empty).filter(is_chance).mean() >= _SEES_ALL
    sees_all &= is_chance.sum() >= _FEWEST_CHANCES
    seen = (
        pl.col("maybe_seen") & sees_all.over("source") & ~pl.col("failed") & ~pl.col("is_unusual")
    )
    failed = own.filter("failed", ~pl.col("maybe_seen"))
    return failed["index"].to_numpy(), own.filter(seen)["index"].to_numpy()


def _most_by_others(doc: Ints, source: Ints, marks: Ints) -> Ints:
    """For each copy, the most entities that another source has in one copy of its document."""
    most, second, leader = np.zeros((3, int(doc.max()) + 1), np.int32)
    np.maximum.at(most, doc, marks)
    leader[doc[marks == most[doc]]] = source[marks == most[doc]]
    np.maximum.at(second, doc, marks * (source != leader[doc]))
    return np.where(source == leader[doc], second[doc], most[doc])


def _failed_runs(answers: pl.DataFrame) -> pl.DataFrame:
    """A `run` is an answer with entities, and the empty ones after it."""
    is_empty, size = pl.col("marks") == 0, pl.col("size")
    runs = answers.group_by("source", "run").agg(
        pl.col("is_doubtful").first(),
        size=pl.col("weight").filter(is_empty).sum(),
        hits=pl.col("weight").filter(~is_empty).sum(),
        density=pl.col("others").filter(is_empty).mean(),
        usual=pl.col("others").filter(~is_empty).sum(),
    )
    least = _RUN_FACTOR * (1 + size.quantile(_USUAL_RUNS, "lower")) ** _BURSTS
    least = pl.max_horizontal(least, _APART * size.filter(size < least).max())
    runs = runs.with_columns(
        failed=((size >= least) & (pl.col("hits").sum() >= _FEWEST_HITS)).over("source")
    )
    # Where the others find much less than elsewhere, there may well be nothing.
    usual = answers.join(runs.filter("failed"), on=["source", "run"], how="anti")
    runs = runs.drop("usual").join(
        usual.group_by("source").agg(usual=pl.col("others").mean()), on="source"
    )
    is_dense = pl.col("density") >= _USUAL_DENSITY * pl.col("usual")
    is_last = pl.col("run") == pl.col("run").max()
    return runs.select(
        "source",
        "run",
        failed=pl.col("failed") & (is_dense | pl.col("is_doubtful")),
        is_unusual=(is_last & (size > size.filter(~is_last).max())).over("source"),
    )


def _are_few(copies: pl.DataFrame, failed: Bools) -> Bools:
    """For each document, whether enough sources are left. A silence of nearly all is real."""
    doc, source = copies["doc"].to_numpy(), copies["source"].to_numpy()
    size = int(doc.max()) + 1
    rows = np.flatnonzero(mask_of(doc[failed], size)[doc] & copies["answered"].to_numpy())
    gone, answered = (
        np.bincount(doc[own[first_rows(doc[own], source[own])]], minlength=size)
        for own in (rows[failed[rows]], rows)
    )
    return ratio(gone, answered) <= _MOST_FAILED


def find_limits(copies: pl.DataFrame) -> dict[int, int]:
    """The sources that stop marking at some length, as a model's window makes them, with that."""
    doc = copies["doc"].to_numpy()
    furthest = np.zeros(int(doc.max(initial=0)) + 1, np.int64)
    reach = copies["reach"] + copies["offset"].fill_null(0)
    np.maximum.at(furthest, doc, reach.to_numpy())
    own = copies.select("source", "doc", "marks", "reach", furthest=furthest[doc]).filter(
        copies["answered"] & (copies["part"] == 0) & copies["offset"].is_null()
    )
    own = own.with_columns(limit=pl.col("reach").max().over("source"))
    limit, reached = pl.col("limit"), pl.col("reach").filter(pl.col("reach") > 0)
    long = own.filter(limit >= _SHORTEST_LIMIT, pl.col("furthest") > _BEYOND * limit)
    # The odds against all of a source's entities lying before its limit by chance.
    is_no_chance = (pl.col("marks") * (pl.col("furthest") / limit).log()).sum() >= _LOG_ODDS
    is_sharp = reached.quantile(0.75) >= _SHARP * limit.first()
    found = long.group_by("source").agg(
        stops_at=reached.quantile(0.25, "lower").cast(pl.Int64),
        stops=is_no_chance & is_sharp & (pl.len() >= _FEWEST_LONG),
    )
    found = found.filter("stops")
    if len(found) > _MOST_FAILED * copies["source"].n_unique():
        return {}
    return dict(found["source", "stops_at"].iter_rows())
