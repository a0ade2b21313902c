"""Decides, for a whole dataset, which copies are one document and which of them count."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from spanvote.align.coverage import (
    check_shared,
    covered_by_gold,
    find_authors,
    find_empty_sources,
)
from spanvote.align.documents import Fetch, match_documents, with_several_texts
from spanvote.arrays import Bools, new_positions
from spanvote.corpus import Corpus, Origin, describe_document
from spanvote.errors import InputError
from spanvote.io.gold import EmptyGold
from spanvote.notices import Notices

_ENOUGH_TO_SHARE = 20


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
    `origins`. Gold's `source` is the number after the last source's. A source has no vote where
    one of its `identities` is the author of gold. `works` has what a model knows of each.
    """
    names, source = [*sources, "gold"], copies["source"].to_numpy()
    sizes = np.bincount(source, minlength=len(names))
    sizes[-1] = 0  # gold never sets the order
    by_size = new_positions(np.argsort(-sizes, kind="stable"), len(sizes))
    aside, tokenised = (
        copies.select("id", "hash", "length"),
        [own.layout == "tokens" for own in origins],
    )
    copies = copies.drop("hash", "length").with_columns(
        pl.col("id").rank("dense"),
        key=aside["hash"].rank("dense"),
        tokenised=pl.Series(tokenised).gather(copies["file"]),
        input=by_size[source],
        is_gold=source == len(sources),
    )
    copies = copies.with_row_index("copy").sort("input", maintain_order=True)
    copies = match_documents(copies, fetch).sort("copy")

    is_gold = copies["is_gold"]
    empty = find_empty_sources(copies.filter(~is_gold), len(sources))
    empty = np.array(
        [found if own is None else not own for found, own in zip(empty, works, strict=True)]
    )
    counts = pl.Series(~np.append(empty, False)).gather(copies["source"])
    # A model's few documents may well have one source each.
    if not any(works) or copies["doc"].n_unique() >= _ENOUGH_TO_SHARE:
        check_shared(copies.filter(counts), names, [own.name for own in origins], notices, fetch)
    is_author = np.zeros(len(copies), bool)
    if gold is not None:
        held = copies.filter(counts & ~is_gold)
        covered = covered_by_gold(gold, copies.filter(is_gold), held, empty_gold)
        counts = pl.concat([counts.filter(~is_gold), covered])
        in_gold = copies["doc"].filter(is_gold & counts)
        if not empty.all() and not held["doc"].is_in(in_gold.implode()).any():
            raise InputError(f"{gold.origin.name}: no source holds any document that has gold.")
        is_author = find_authors(copies, gold, covered, identities)
        voting = (copies["answered"] & counts & ~is_gold).to_numpy()
        if is_author[voting].all():  # there is nobody else, and so nothing to merge
            is_author[:] = False
        notices.count(
            "source-is-gold",
            is_author & voting,
            lambda row: f"{names[source[row]]}, {describe_document(fetch(copies[[row]]), 0)}",
        )
    _count_kept_apart(copies.filter(counts), names, notices, fetch)
    kept = "place", "source", "file", "answered", "annotated", "doc", "row", "key", "own_key"
    copies = copies.select(*kept, "by_word", "is_gold", is_author=is_author)
    return copies.hstack(aside).filter(counts), empty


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
