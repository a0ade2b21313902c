"""Decides, for a whole dataset, which copies are one document and which of them count."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from spanvote.align.counting import (
    check_shared,
    covered_by_gold,
    find_authors,
    find_empty_sources,
)
from spanvote.align.documents import Fetch, match_documents, with_several_texts
from spanvote.align.failures import find_failures
from spanvote.align.passages import place_passages
from spanvote.align.repeats import replaced_by_retry
from spanvote.arrays import Bools, new_positions
from spanvote.corpus import Corpus, Origin, describe_document
from spanvote.errors import InputError
from spanvote.io.gold import EmptyGold
from spanvote.notices import Notices, Place

_ENOUGH_TO_SHARE = 20
_KEPT = (
    *("place", "source", "file", "answered", "doc", "row", "key", "own_key", "by_word"),
    *("is_gold", "is_author", "offset", "extent", "leads"),
    *("id", "hash", "length", "part", "marks", "reach"),
)


def settle(
    copies: pl.DataFrame,
    sources: Sequence[str],
    origins: Sequence[Origin],
    gold: Corpus | None,
    notices: Notices,
    empty_gold: EmptyGold | None,
    identities: Sequence[Sequence[str]],
    works: Sequence[bool | None],
    fetch: Fetch,
) -> tuple[pl.DataFrame, Bools]:
    """The copies that count, with their `doc`, `is_gold` and `is_author`; and the empty sources.

    They come as `describe_piece` gives them, with a `place` for `fetch`, and their `file` among
    `origins`. After the sources' numbers come those of gold, and of `--text`. A source has no vote
    where one of its `identities` is the author of gold. `works` has what a model knows of each.
    """
    names = [*sources, "gold", "--text"]

    def place_in(table: pl.DataFrame) -> Place:
        return lambda row: (
            f"{names[table['source'][row]]}, {describe_document(fetch(table[[row]]), 0)}"
        )

    copies = _numbered(copies, len(sources), origins)
    replaced = replaced_by_retry(copies)
    notices.count("answer-retried", replaced, place_in(copies))
    copies = _in_order(copies.filter(~replaced).with_row_index("copy"), "input")
    copies = _in_order(place_passages(match_documents(copies, fetch), fetch), "copy")
    notices.count("passage-placed", copies["offset"].is_not_null(), place_in(copies))
    notices.count("passage-ambiguous", copies["is_ambiguous"], place_in(copies))
    hosts = copies.filter("votes", pl.col("offset").is_not_null())["doc"].implode()
    copies = copies.filter(~pl.col("is_text") | pl.col("doc").is_in(hosts))

    is_gold = copies["is_gold"]
    empty = find_empty_sources(copies.filter("votes"), len(sources))
    empty = np.array(
        [found if own is None else not own for found, own in zip(empty, works, strict=True)]
    )
    counts = pl.Series(~np.append(empty, [False, False])).gather(copies["source"])
    # A model's few documents may well have one source each.
    if not any(works) or copies["doc"].n_unique() >= _ENOUGH_TO_SHARE:
        check_shared(copies.filter(counts), names, [own.name for own in origins], notices, fetch)
    copies = _with_failures(copies, counts & copies["votes"], place_in(copies), notices)
    is_author = np.zeros(len(copies), bool)
    if gold is not None:
        held = copies.filter(counts & copies["votes"])
        covered = covered_by_gold(gold, copies.filter(is_gold), held, empty_gold)
        counts = pl.concat([counts.filter(~is_gold), covered])
        in_gold = copies["doc"].filter(is_gold & counts)
        if not empty.all() and not held["doc"].is_in(in_gold.implode()).any():
            raise InputError(f"{gold.origin.name}: no source holds any document that has gold.")
        is_author = find_authors(copies, gold, covered, identities)
        voting = (copies["answered"] & counts & ~is_gold).to_numpy()
        if is_author[voting].all():  # there is nobody else, and so nothing to merge
            is_author[:] = False
        notices.count("source-is-gold", is_author & voting, place_in(copies))
    _count_kept_apart(copies.filter(counts, pl.col("offset").is_null()), names, notices, fetch)
    # Gold's text may be the one that passages were placed in, also where that is no gold.
    hosts = copies.filter(counts, pl.col("offset").is_not_null())["doc"].implode()
    is_host = ~counts & copies["leads"] & copies["doc"].is_in(hosts)
    copies = copies.with_columns(
        pl.col("answered", "is_gold") & counts,
        source=pl.col("source").clip(0, len(sources)),
        id="given_id",
        is_author=is_author,
    )
    return copies.select(_KEPT).filter(counts | is_host), empty


def _in_order(table: pl.DataFrame, column: str) -> pl.DataFrame:
    """Mostly it is already, and sorting would copy it."""
    return table if table[column].is_sorted() else table.sort(column, maintain_order=True)


def _numbered(copies: pl.DataFrame, sources: int, origins: Sequence[Origin]) -> pl.DataFrame:
    """With the columns that `match_documents` needs."""
    source = copies["source"].to_numpy()
    sizes = np.bincount(source, minlength=sources + 2)
    sizes[sources:] = 0  # only a source sets the order
    by_size = new_positions(np.argsort(-sizes, kind="stable"), len(sizes))
    # Partial gold may have other ids than the rest, and all its records for a text go together.
    is_decision = (source == sources) & (copies["part"] > 0).to_numpy()
    return copies.with_columns(
        pl.col("id").rank("dense"),
        given_id="id",
        key=pl.col("hash").rank("dense"),
        part=pl.when(pl.Series(is_decision))
        .then(pl.int_range(1, pl.len() + 1, dtype=pl.UInt32))
        .otherwise("part"),
        annotated=pl.col("marks") > 0,
        tokenised=pl.Series([own.layout == "tokens" for own in origins]).gather(copies["file"]),
        input=np.where(is_decision, len(sizes), by_size[source]),
        votes=source < sources,
        is_gold=source == sources,
        is_text=source > sources,
    )


def _with_failures(
    copies: pl.DataFrame, voting: pl.Series, place: Place, notices: Notices
) -> pl.DataFrame:
    needed = copies.select("source", "doc", "marks", "answered", "part", "maybe_seen")
    found, (failed, seen) = find_failures(needed.filter(voting)), np.zeros((2, len(copies)), bool)
    failed[voting], seen[voting] = found.failed, found.seen
    notices.count("empty-taken-as-failed", failed, place)
    notices.count("empty-taken-as-seen", seen, place)
    notices.withdraw("empty-taken-as-unseen", int(seen.sum()))
    return copies.with_columns(answered=pl.col("answered") & ~failed | seen)


def _count_kept_apart(
    copies: pl.DataFrame, names: Sequence[str], notices: Notices, fetch: Fetch
) -> None:
    named = with_several_texts(copies).filter(pl.col("name") > 0)
    usual = pl.col("key").sort_by("row").first().over("space", "name")
    apart = (pl.len().over("input", "name") == 1) & (pl.col("key") != usual)
    notices.count(
        "id-conflict",
        named.select(apart).to_series(),
        lambda row: f"{names[named['source'][row]]}, {describe_document(fetch(named[[row]]), 0)}",
    )
