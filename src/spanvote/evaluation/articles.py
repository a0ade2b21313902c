"""Which documents are parts of one article, and so are not independent of each other."""

import polars as pl

from spanvote.align import Alignment
from spanvote.arrays import Ints

_PART = r"^(.+)-[0-9]+$"
_FEWEST_BY_ID = 4
"""Fewer different beginnings of ids are more likely `train` and `test` than articles."""


def number_articles(alignment: Alignment, docs: Ints) -> Ints:
    """A number for each of these documents, which an article's share, and so do equal texts.

    The key `document` names the article, or else an id such as `NAME-3`, as lines of a file get.
    Where that leaves one article, each text stands alone. The order of the input has no effect.
    """
    keys = (
        alignment.copies.select("doc", "metadata")
        .drop_nulls()
        .explode("metadata")
        .unnest("metadata")
    )
    named = (
        keys.filter(pl.col("name") == "document", pl.col("value") != "null")
        .group_by("doc")
        .agg(pl.col("value").min())
    )
    table = alignment.documents.select("key", by_id=pl.col("id").str.extract(_PART))[docs]
    table = table.with_columns(doc=docs.astype("int32")).join(
        named, "doc", "left", maintain_order="left"
    )
    has_parts = table["by_id"].drop_nulls().n_unique() >= _FEWEST_BY_ID
    table = table.with_columns(article=pl.coalesce("value", "by_id" if has_parts else None))
    table = table.with_columns(pl.col("article").min().over("key"))
    table = table.with_columns(alone=pl.when(pl.col("article").is_null()).then("key"))
    numbers = table.select(pl.struct("article", "alone").rank("dense")).to_series()
    return (numbers if numbers.n_unique() > 1 else table["key"].rank("dense")).to_numpy().astype(
        int
    ) - 1
