"""The document that a passage's id or other keys name as its own."""

import polars as pl

_KEY = r"(?i)^(?:(?:doc|document|parent|article|note|file|source)[_ -]?id|doc|document|parent)$"
_NUMBERED = r"^(.+)[#:/._ -][A-Za-z]*[0-9]+$"
_FIRST = pl.col("metadata").list.filter(pl.element().struct.field("name").str.contains(_KEY))
_JSON = _FIRST.list.first().struct.field("value").replace("null", None)

NAMED = ("[" + _JSON + "]").str.json_path_match("$[0]")
"""Under a key such as `doc_id`."""
PARENT = pl.coalesce(NAMED, pl.col("id").str.extract(_NUMBERED))
"""That, or else the start of an id such as `d7-2` or `d7#c2`."""


TURN = pl.col("id").str.extract(r"([0-9]{1,18})$").cast(pl.Int64)


def common_parents(passages: pl.DataFrame) -> pl.DataFrame:
    """An `id` and `id_is_number` for each `doc` on whose name a source's passages agree."""
    is_shared = pl.col("id").n_unique().over("doc", "source") == 1
    is_shared &= pl.len().over("doc", "source") > 1
    is_number = _JSON.str.contains(r"^[0-9]{1,18}$")
    named = passages.select(
        "doc",
        "source",
        id=pl.coalesce(NAMED, pl.when(is_shared).then("id"), PARENT),
        id_is_number=pl.coalesce(is_number, is_shared & pl.col("id_is_number")),
    )
    named = named.filter(pl.col("id").n_unique().over("doc", "source") == 1).drop_nulls("id")
    # All of `sentence-1`, `sentence-2` and so on name one parent, which is none.
    named = named.filter(pl.col("doc").n_unique().over("id") == 1)
    return named.sort("source").unique("doc", keep="first").drop("source")
