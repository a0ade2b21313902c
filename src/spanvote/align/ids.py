"""Finds which inputs share ids. See `documents` for the table of copies."""

import polars as pl

from spanvote.arrays import components


def with_id_spaces(copies: pl.DataFrame) -> pl.DataFrame:
    """Add `space`, which inputs with shared ids have in common, and `name`, a number for the id.

    Copies without an id have the name 0, and a space for their input alone.
    """
    copies = copies.with_columns(name=pl.col("id").rank("dense").fill_null(0))
    named = copies.filter(pl.col("name") > 0).select("input", "file", "name", "key")
    # Each copy is compared with the largest input that has its id, not with all of them.
    leaders = named.group_by("name").agg(pl.col("input", "key").first().name.prefix("lead_"))
    met = named.join(leaders, on="name").filter(pl.col("input") != pl.col("lead_input"))
    trusted = ~pl.col("input", "lead_input").is_in(_renumbered(met, named).implode())
    links = met.select("input", "lead_input").unique().filter(pl.all_horizontal(trusted))
    links = pl.concat([links, _within_files(links, named).filter(pl.all_horizontal(trusted))])
    size = int(copies["input"].to_numpy().max(initial=0)) + 1
    spaces = components(links["input"].to_numpy(), links["lead_input"].to_numpy(), size)
    shared = pl.Series(spaces).gather(copies["input"])
    return copies.with_columns(
        space=pl.when(pl.col("name") > 0).then(shared).otherwise(size + pl.col("input"))
    )


def _renumbered(met: pl.DataFrame, named: pl.DataFrame) -> pl.Series:
    """The inputs that use an id for another text than its leader does, while one of the two texts
    turns up under a different id. That happens where each file numbers its own documents.
    """
    met = met.filter(pl.col("key") != pl.col("lead_key"))
    disputed = pl.concat([met["key"], met["lead_key"]]).implode()
    held = (
        named.filter(pl.col("key").is_in(disputed)).select("name", "key", holder="input").unique()
    )
    differing = met.join(
        held, left_on=["lead_input", "name", "key"], right_on=["holder", "name", "key"], how="anti"
    )
    return pl.concat(
        differing.select("input", holder=holder, other=other, key=key)
        .unique()
        .join(held, on=["holder", "key"])
        .join(
            held, left_on=["other", "name", "key"], right_on=["holder", "name", "key"], how="anti"
        )
        .get_column("input")
        for holder, other, key in (
            ("lead_input", "input", "key"),
            ("input", "lead_input", "lead_key"),
        )
    )


def _within_files(links: pl.DataFrame, named: pl.DataFrame) -> pl.DataFrame:
    """Where two sources of a file share ids, so does a worker whose documents only they saw."""
    members = named.select("input", "file").unique()
    inner = links.join(members, on="input").join(
        members, left_on=["lead_input", "file"], right_on=["input", "file"]
    )
    leaders = inner.group_by("file").agg(pl.col("lead_input").min())
    return members.join(leaders, on="file").select("input", "lead_input")
