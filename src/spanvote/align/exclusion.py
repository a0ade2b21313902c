"""Finds the documents that `--exclude` keeps out of the output."""

import numpy as np
import polars as pl

from spanvote.align.documents import Fetch, match_documents, own_columns
from spanvote.arrays import Bools, mask_of, new_positions
from spanvote.corpus import Corpus
from spanvote.notices import Notices
from spanvote.text.hashes import stable_hashes, text_hashes
from spanvote.text.texts import LINE


def identified(documents: pl.DataFrame) -> pl.DataFrame:
    return documents.select("id", "text", hash=text_hashes(documents["text"]))


def find_among(
    own: pl.DataFrame,
    copies: pl.DataFrame,
    corpus: Corpus,
    notices: Notices,
    fetch: Fetch = own_columns,
) -> Bools:
    """The documents that are in `corpus`. Any copy of a test text would leak, whatever its id.

    `own` has the documents as `identified`, and `copies` the `doc` and `hash` of each copy.
    """
    wanted = np.ones(len(corpus), bool)
    if corpus.origin.layout == "lines" and corpus.annotated.any():
        wanted = corpus.annotated
        notices.count(
            "exclude-line-ignored",
            ~wanted,
            lambda row: f"{corpus.origin.name}, {corpus.describe(row)}",
        )
    listed = corpus.documents.with_columns(wanted=wanted)
    if len(corpus.sources) > 1:
        listed = listed.unique(["id", "text", "wanted"], maintain_order=True)
    # A plain list of test sentences is read as one text, so single lines count too.
    texts = listed.filter("wanted")["text"]
    banned = text_hashes(pl.concat([texts, texts.str.extract_all(LINE).explode().drop_nulls()]))
    leaking = copies["doc"].filter(copies["hash"].is_in(banned.implode()))
    excluded = mask_of(leaking.to_numpy(), len(own))
    tokenised = corpus.origin.layout == "tokens"
    excluded |= find_versions(own, listed, tokenised, listed["wanted"].to_numpy(), fetch)
    if not excluded.any():
        notices.add("exclude-unused", corpus.origin.name)
    return excluded


def find_versions(
    own: pl.DataFrame,
    listed: pl.DataFrame,
    tokenised: bool,
    wanted: Bools | None = None,
    fetch: Fetch = own_columns,
) -> Bools:
    """Which `identified` documents a merge would take for one of the `wanted` of another table."""

    def fetch_either(rows: pl.DataFrame) -> pl.DataFrame:
        place = rows["row"].to_numpy().astype(np.int64)
        is_own = place < len(own)
        texts = fetch(own[place[is_own]])["text"], listed["text"].gather(place[~is_own] - len(own))
        order = new_positions(np.argsort(~is_own, kind="stable"), len(place))
        return pl.concat(texts).gather(order).to_frame()

    other = identified(listed)
    if own["id"].dtype != pl.String:  # the ids of a large input are hashes too
        other = other.with_columns(id=stable_hashes(other["id"]))
    copies = pl.concat(
        table.select("id", "hash", input=side, file=side, tokenised=tokenised)
        for side, table in enumerate((own, other))
    )
    copies = match_documents(copies.with_columns(key=pl.col("hash").rank("dense")), fetch_either)
    own_keys, listed_keys = np.split(copies["key"].to_numpy(), [len(own)])
    return np.isin(own_keys, listed_keys if wanted is None else listed_keys[wanted])
