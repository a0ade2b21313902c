"""Numbers and fingerprints that equal texts share."""

from hashlib import blake2b

import numpy as np
import polars as pl

from spanvote.corpus.text import text_key


def text_keys(texts: pl.Series) -> pl.Series:
    """Number the texts so that equal ones share a number, whatever their order."""
    distinct = (
        texts.unique().to_frame("text").with_columns(key=text_key(pl.col("text")).rank("dense"))
    )
    return texts.to_frame("text").join(distinct, on="text", maintain_order="left")["key"]


def fingerprints(strings: pl.Series) -> pl.Series:
    """64 bits for each string, the same in every process and release. Null stays null."""
    distinct = strings.drop_nulls().unique()
    digests = b"".join([blake2b(own, digest_size=8).digest() for own in distinct.cast(pl.Binary)])
    table = pl.DataFrame({"string": distinct, "print": np.frombuffer(digests, "<u8")})
    return strings.to_frame("string").join(table, "string", "left", maintain_order="left")["print"]


def text_prints(texts: pl.Series) -> pl.Series:
    """Fingerprints that equal texts share."""
    distinct = texts.unique().to_frame("text")
    distinct = distinct.with_columns(
        fingerprints(distinct.select(text_key(pl.col("text")))["text"])
    )
    return texts.to_frame("text").join(distinct, on="text", maintain_order="left")["print"]
