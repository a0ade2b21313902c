"""Tells a key `source` that says where a text came from from one that names its annotator."""

import polars as pl

from spanvote.corpus.properties import as_json, with_value

_ADDRESS = r"(?i)^(?:[a-z][a-z0-9+.-]*://|www\.|doi:|10\.[0-9]{4})|\.(?:txt|pdf|html?|xml|docx?)$"
_MANY = 20


def is_provenance(documents: pl.DataFrame) -> bool:
    """Whether the values are addresses or hardly repeat, or the documents come from a merge."""
    named = documents.drop_nulls("source")
    values = named["source"].unique()
    if not len(values):
        return False
    is_unlike_names = values.str.contains(_ADDRESS).all()
    is_unlike_names |= len(values) >= _MANY and 2 * len(values) > len(named)
    is_unlike_names |= len(values) > 1 and not named["agreement"].has_nulls()
    return is_unlike_names and follows_text(named)


def follows_text(documents: pl.DataFrame) -> bool:
    """Whether nearly every `text` has one `source`. Annotators share their texts."""
    sources = documents.group_by("text").agg(pl.col("source").n_unique())["source"]
    return 10 * (sources > 1).sum() <= len(sources)


def as_metadata(documents: pl.DataFrame) -> pl.DataFrame:
    return documents.with_columns(
        with_value("metadata", "source", as_json(pl.col("source"))), source=pl.lit(None, pl.String)
    )
