"""Settles, from fingerprints alone, which documents are the same and which shard each goes to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from spanvote.align.exclusion import find_among
from spanvote.align.settling import settle
from spanvote.arrays import Bools, Ints, mask_of, new_positions, offsets, run_starts
from spanvote.corpus import Corpus
from spanvote.io.gold import EmptyGold
from spanvote.io.parts import check_parts
from spanvote.io.sources import FitFacts
from spanvote.notices import Notices
from spanvote.pipeline.sampling import choose_sample, weigh
from spanvote.pipeline.spooling import Spool
from spanvote.pipeline.store import Store

SHARD_WEIGHT = 1_500_000


@dataclass(frozen=True)
class Entry:
    """One input. `numbers` has a source's number under the name that the file gives it.

    has_provenance: those names say where the texts came from, and pass through.
    """

    name: str
    spools: list[Spool]
    numbers: dict[str | None, int]
    has_provenance: bool = False


@dataclass(frozen=True)
class Roster:
    """shards: how many there are. The sample is one more, with that number."""

    shards: int
    is_sampled: bool
    empty: Bools
    working: Bools


def make_roster(
    entries: Sequence[Entry],
    sources: Mapping[str, Sequence[str]],
    gold: Corpus | None,
    empty_gold: EmptyGold | None,
    excluded: Sequence[Corpus],
    fitted: FitFacts,
    store: Store,
    notices: Notices,
) -> Roster:
    """Gold is the last entry, if there is any. Each spool gets a `.plan` of where its rows go.

    sources: the identities of each, in the order of their numbers.
    """
    spools = [spool for entry in entries for spool in entry.spools]
    starts = offsets(np.array([spool.size for spool in spools]))

    def fetch(rows: pl.DataFrame) -> pl.DataFrame:
        place = rows["place"].to_numpy()
        spool = starts.searchsorted(place, "right") - 1
        found = [pl.DataFrame(schema={"id": pl.String, "text": pl.String})]
        for own in np.unique(spool):
            table = store.get([f"{spools[own].name}.documents"], ["id", "text"])
            found.append(table[place[spool == own] - starts[own]].rechunk())
        return pl.concat(found)[new_positions(np.argsort(spool, kind="stable"), len(spool))]

    copies = _read_rosters(entries, store)
    aside = copies.select("id", "print", "length")
    copies = copies.with_columns(pl.col("id").rank("dense"), key=pl.col("print").rank("dense"))
    names = [entry.name for entry in entries]
    copies = copies.drop("print", "length")
    copies, empty = settle(
        copies,
        [*sources],
        names,
        gold,
        notices,
        empty_gold,
        [*sources.values()],
        fitted.working,
        fetch,
    )
    columns = "place", "source", "doc", "row", "key", "own_key", "by_word", "is_gold", "answered"
    copies = copies.select(*columns, "is_author").hstack(aside).filter(copies["counts"])
    del aside

    # Documents are numbered in the order of the output, so that each shard is a stretch of it.
    order = copies.group_by("doc").agg(pl.col("row").min()).sort("row")["doc"].to_numpy()
    doc = new_positions(order, int(order.max(initial=0)) + 1)[copies["doc"].to_numpy()]
    copies, is_gold = copies.with_columns(doc=doc), copies["is_gold"].to_numpy()
    wanted = mask_of(doc[~is_gold], len(order))
    for corpus in excluded:
        wanted &= ~find_among(_documents(copies), copies, corpus, notices, fetch)
    weighed = weigh(copies)
    in_sample = choose_sample(weighed, mask_of(doc[is_gold], len(order)))
    shard = _shards(weighed["weight"].to_numpy())

    plans = copies.drop("id", "print", "length", "is_gold", "answered").with_columns(
        shard=shard[doc], in_sample=in_sample[doc], wanted=wanted[doc]
    )
    edges = plans["place"].to_numpy().searchsorted(starts)
    for number, spool in enumerate(spools):
        plan = plans[int(edges[number]) : int(edges[number + 1])]
        store.put(
            f"{spool.name}.plan", plan.with_columns(own=pl.col("place") - int(starts[number]))
        )
    working = mask_of(
        copies.filter("answered", ~pl.col("is_gold"), ~pl.col("is_author"))["source"].to_numpy(),
        len(sources),
    )
    working |= np.isin([*sources], fitted.working)
    return Roster(int(shard.max(initial=0)) + 1, not in_sample.all(), empty, working)


def _read_rosters(entries: Sequence[Entry], store: Store) -> pl.DataFrame:
    """One row for each copy that has a source. `place` counts the rows of all spools."""
    tables, start = [], 0
    for file, entry in enumerate(entries):
        table = store.get([f"{spool.name}.roster" for spool in entry.spools])
        part = np.repeat([own.part for own in entry.spools], [own.size for own in entry.spools])
        if len(entry.spools) > 1:
            check_parts(table.select("source", "id", text="print", part=part), entry.name)
        named = {name: number for name, number in entry.numbers.items() if name is not None}
        number = pl.col("source").replace_strict(named, default=None, return_dtype=pl.Int32)
        unnamed = pl.lit(entry.numbers.get(None), pl.Int32)
        table = table.with_row_index("place", start).with_columns(
            source=pl.when(pl.col("source").is_null()).then(unnamed).otherwise(number),
            file=pl.lit(file, pl.Int32),
            tokenised=entry.spools[0].origin.layout == "tokens",
        )
        tables.append(table.drop_nulls("source"))
        start += len(table)
    return pl.concat(tables)


def _documents(copies: pl.DataFrame) -> pl.DataFrame:
    """A text and an id for each document: gold's text or else the first, and the first id."""
    ordered = copies.select("doc", "row", "is_gold", "place", "print", "id").sort("doc", "row")
    lead = pl.col("place", "print").get(pl.col("is_gold").arg_max())
    return ordered.group_by("doc", maintain_order=True).agg(lead, pl.col("id").drop_nulls().first())


def _shards(weights: Ints) -> Ints:
    return np.cumsum(run_starts(offsets(weights)[:-1] // SHARD_WEIGHT), dtype=np.int32) - 1
