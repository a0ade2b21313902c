"""Finds the documents that `--exclude` keeps out of the output."""

import numpy as np
import polars as pl

from spanvote.align import Alignment
from spanvote.align.documents import match_documents, text_keys
from spanvote.arrays import Bools, mask_of
from spanvote.corpus import Corpus
from spanvote.corpus.text import LINE
from spanvote.notices import Notices


def find_excluded(alignment: Alignment, corpus: Corpus, notices: Notices) -> Bools:
    """The documents that are in `corpus`. Any copy of a test text would leak, whatever its id."""
    wanted = np.ones(len(corpus), bool)
    if corpus.origin.layout == "lines" and corpus.annotated.any():
        wanted = corpus.annotated
        kind = "line with no annotation in --exclude, not taken for one of its documents"
        notices.count(
            kind,
            ~wanted,
            lambda row: f"{corpus.origin.name}, {corpus.describe(row)}",
            is_flaw=False,
        )
    own = alignment.documents
    listed = corpus.documents.with_columns(wanted=wanted)
    if len(corpus.sources) > 1:
        listed = listed.unique(["id", "text", "wanted"], maintain_order=True)
    # A plain list of test sentences is read as one text, so single lines count too.
    lines = listed.filter("wanted")["text"].str.extract_all(LINE).explode()
    keys = text_keys(pl.concat([alignment.copies["text"], listed.filter("wanted")["text"], lines]))
    copy_keys, banned = np.split(keys.to_numpy(), [len(alignment.copies)])
    excluded = mask_of(alignment.copies["doc"].to_numpy()[np.isin(copy_keys, banned)], len(own))

    tokenised = corpus.origin.layout == "tokens"
    excluded |= find_versions(own, listed, tokenised, listed["wanted"].to_numpy())
    if not excluded.any():
        notices.remark(
            "corpus in --exclude that shares no document with the sources", corpus.origin.name
        )
    return excluded


def find_versions(
    own: pl.DataFrame, listed: pl.DataFrame, tokenised: bool, wanted: Bools | None = None
) -> Bools:
    """Which of one table's documents a merge would take for one of the `wanted` of another."""
    copies = pl.concat(
        table.select("id", "text", input=side, file=side, tokenised=tokenised)
        for side, table in enumerate((own, listed))
    )
    copies = match_documents(copies.with_columns(key=text_keys(copies["text"])))
    own_keys, listed_keys = np.split(copies["key"].to_numpy(), [len(own)])
    return np.isin(own_keys, listed_keys if wanted is None else listed_keys[wanted])
