"""Finds the documents that `--exclude` keeps out of the output."""

import numpy as np
import polars as pl

from spanvote.align.documents import Fetch, match_documents, own_columns
from spanvote.arrays import Bools, mask_of, new_positions
from spanvote.corpus import Corpus
from spanvote.io.gold import untouched_lines
from spanvote.notices import Notices
from spanvote.text.hashes import quick_hashes, text_hashes
from spanvote.text.search import Strings
from spanvote.text.texts import LINE, folded_key, text_key

_SLICE = 200_000
_LONG_GAP = 100
"""Far longer than for gold, since a test sentence that leaks does more harm than one too many."""
_IS_DISTINCTIVE = (text_key(pl.col("text")).str.len_chars() >= 30) | pl.col("text").str.contains(
    r"^\W*[^\p{Ll}\W]\w*\W+(?:\w+\W+)+\w+\W*[.!?]\W*$|\p{Han}{6}"
)
"""Long enough, or a sentence. A shorter text, such as a heading, is in other texts by chance."""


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

    `own` has the documents as `identified`, and `copies` the `doc` and `hash` of each copy,
    its `offset` and `extent` if it is a passage, and whether it `leads`.
    """
    wanted = np.ones(len(corpus), bool)
    if corpus.annotated.any():
        wanted = ~untouched_lines(corpus, _LONG_GAP)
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
    lines = pl.concat([texts, texts.str.extract_all(LINE).explode().drop_nulls()]).unique()
    banned = text_hashes(lines)
    leaking = copies["doc"].filter(copies["hash"].is_in(banned.implode()))
    excluded = mask_of(leaking.to_numpy(), len(own))
    excluded |= _share_a_passage(copies, lines, len(own), fetch)
    tokenised = corpus.origin.layout == "tokens"
    excluded |= find_versions(own, listed, tokenised, listed["wanted"].to_numpy(), fetch)
    if not excluded.any():
        notices.add("exclude-unused", corpus.origin.name)
    return excluded


def _share_a_passage(copies: pl.DataFrame, texts: pl.Series, size: int, fetch: Fetch) -> Bools:
    """The documents that hold one of the texts, or that lie in one."""
    banned = pl.select(folded_key(pl.lit(texts))).to_series()
    strings = Strings(banned.filter(texts.to_frame("text").select(_IS_DISTINCTIVE).to_series()))
    known = (pl.col("extent").shift().over("doc") - pl.col("offset")).fill_null(0)
    found = np.zeros(size, bool)
    for first in range(0, size, _SLICE):
        part = copies.filter("leads", pl.col("doc").is_between(first, first + _SLICE, "left"))
        part = part.unique(["doc", "offset"]).sort("doc", "offset").with_columns(known=known)
        key = folded_key(pl.col("text")).str.slice(part["known"])
        own = fetch(part).select(_IS_DISTINCTIVE, doc=part["doc"], key=key)
        own = own.group_by("doc").agg(pl.col("key").str.join(""), pl.col("text").any())
        doc, keys, is_distinctive = own["doc"].to_numpy(), own["key"], own["text"].to_numpy()
        found[doc[strings.find(keys)[1]]] = True
        inner = Strings(keys.filter(is_distinctive))
        found[doc[is_distinctive][np.isin(inner.first, inner.find(banned)[0])]] = True
    return found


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
        other = other.with_columns(id=quick_hashes(other["id"]))
    copies = pl.concat(
        table.select("id", "hash", input=side, file=side, part=0, tokenised=tokenised)
        for side, table in enumerate((own, other))
    )
    copies = copies.with_columns(pl.col("id").rank("dense"), key=pl.col("hash").rank("dense"))
    copies = match_documents(copies, fetch_either)
    own_keys, listed_keys = np.split(copies["key"].to_numpy(), [len(own)])
    return np.isin(own_keys, listed_keys if wanted is None else listed_keys[wanted])
