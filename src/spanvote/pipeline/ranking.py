"""The order of `--top`."""

import polars as pl

from spanvote.arrays import Ints
from spanvote.text.texts import text_key


def best_first(documents: pl.LazyFrame, top: int) -> Ints:
    """The places of the `top` documents of highest agreement."""
    # Ties go by text and id, not by place, so that the order of the input cannot matter.
    order = documents.with_row_index().sort(
        "agreement",
        text_key(pl.col("text")),
        "id",
        "index",
        descending=[True, False, False, False],
        nulls_last=True,
    )
    return order.head(top).select("index").collect(engine="streaming")["index"].to_numpy()
