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
from spanvote.align.documents import NAME, Fetch, match_documents, with_several_texts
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
    *("id", "length", "part", "marks", "reach"),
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

    They come as `Contents.copies` gives them, and the caller should hold on to none, since they
    are large. Their `file` is among `origins`.

    After the sources' numbers come those of gold, and of `--text`. A source has no vote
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
    copies = _sorted(_kept(copies, ~replaced), "input")
    copies = match_documents(copies, fetch)
    copies = place_passages(copies, fetch).drop("name")
    copies = _sorted(copies, "place")
    notices.count("passage-placed", copies["offset"].is_not_null(), place_in(copies))
    notices.count("passage-ambiguous", copies["is_ambiguous"], place_in(copies))
    copies = _kept(copies, ~copies["is_text"] | _has_passage(copies, copies["votes"]))

    is_gold = copies["is_gold"]
    empty = find_empty_sources(copies, len(sources))
    empty = np.array(
        [found if own is None else not own for found, own in zip(empty, works, strict=True)]
    )
    counts = pl.Series(~np.append(empty, [False, False])).gather(copies["source"])
    # A model's few documents may well have one source each.
    if not any(works) or copies["doc"].n_unique() >= _ENOUGH_TO_SHARE:
        counted = copies.select("place", "source", "file", "doc", "id").filter(counts)
        check_shared(counted, names, [own.name for own in origins], notices, fetch)
        del counted
    copies = _with_failures(copies, counts & copies["votes"], place_in(copies), notices)
    is_author = np.zeros(len(copies), bool)
    if gold is not None:
        has_gold = copies["doc"].is_in(copies["doc"].filter(is_gold).implode())
        held = copies.select("doc", "answered", "annotated", "marks").filter(
            counts & copies["votes"] & has_gold
        )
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
    is_whole = (counts & copies["offset"].is_null()).to_numpy()
    copies = copies.with_columns(name=NAME)
    _count_kept_apart(copies.filter(is_whole & with_several_texts(copies)), names, notices, fetch)
    # Gold's text may be the one that passages were placed in, also where that is no gold.
    is_host = ~counts & copies["leads"] & _has_passage(copies, counts)
    copies = copies.with_columns(
        pl.col("answered", "is_gold") & counts,
        source=pl.col("source").clip(0, len(sources)),
        is_author=is_author,
    ).select(_KEPT)
    return _kept(copies, counts | is_host), empty


def _kept(table: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    return table if rows.all() else _taken(table, rows.arg_true())


def _sorted(table: pl.DataFrame, column: str) -> pl.DataFrame:
    if table[column].is_sorted():
        return table
    return _taken(table, table.select(pl.arg_sort_by(column, maintain_order=True)).to_series())


def _taken(table: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """Uses the table up a column at a time, so that it is never there twice."""
    columns = map(table.drop_in_place, table.columns)
    return pl.DataFrame([own.gather(rows) if own.count() else own[: len(rows)] for own in columns])


def _has_passage(copies: pl.DataFrame, among: pl.Series) -> pl.Series:
    """The copies whose document has one `among` these."""
    return copies["doc"].is_in(
        copies["doc"].filter(among & copies["offset"].is_not_null()).implode()
    )


def _numbered(copies: pl.DataFrame, sources: int, origins: Sequence[Origin]) -> pl.DataFrame:
    """With the columns that `match_documents` needs."""
    source = copies["source"].to_numpy()
    sizes = np.bincount(source, minlength=sources + 2)
    sizes[sources:] = 0  # only a source sets the order
    by_size = new_positions(np.argsort(-sizes, kind="stable"), len(sizes))
    input = by_size.astype(np.min_scalar_type(len(sizes)))[source]
    # Partial gold may have other ids than the rest, and all its records for a text go together.
    decisions = np.flatnonzero((source == sources) & (copies["part"] > 0).to_numpy())
    if len(decisions):
        input[decisions] = len(sizes)
        copies = copies.with_columns(
            copies["part"].cast(pl.UInt32).scatter(decisions, decisions + 1)
        )
    return copies.with_columns(
        annotated=pl.col("marks") > 0,
        tokenised=pl.Series([own.layout == "tokens" for own in origins]).gather(copies["file"]),
        input=input,
        votes=source < sources,
        is_gold=source == sources,
        is_text=source > sources,
    )


def _with_failures(
    copies: pl.DataFrame, voting: pl.Series, place: Place, notices: Notices
) -> pl.DataFrame:
    failed, seen = find_failures(copies, voting.to_numpy())
    notices.count("empty-taken-as-failed", failed, place)
    notices.count("empty-taken-as-seen", seen, place)
    notices.withdraw("empty-taken-as-unseen", int(seen.sum()))
    return copies.with_columns(answered=copies["answered"].to_numpy() & ~failed | seen)


def _count_kept_apart(
    named: pl.DataFrame, names: Sequence[str], notices: Notices, fetch: Fetch
) -> None:
    usual = pl.col("key").sort_by("row").first().over("space", "name")
    apart = (pl.len().over("input", "name") == 1) & (pl.col("key") != usual)
    notices.count(
        "id-conflict",
        named.select(apart).to_series(),
        lambda row: f"{names[named['source'][row]]}, {describe_document(fetch(named[[row]]), 0)}",
    )
