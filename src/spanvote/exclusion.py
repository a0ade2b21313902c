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
    keys = text_keys(pl.concat([own["text"], listed["text"], lines, alignment.copies["text"]]))
    own_keys, listed_keys, line_keys, copy_keys = np.split(
        keys.to_numpy(), np.cumsum([len(own), len(listed), len(lines)])
    )
    banned = np.concatenate([listed_keys[listed["wanted"].to_numpy()], line_keys])
    excluded = mask_of(alignment.copies["doc"].to_numpy()[np.isin(copy_keys, banned)], len(own))

    sides = ((own, own_keys), (listed, listed_keys))
    copies = pl.concat(
        table.select(
            "id",
            "text",
            key=pl.Series(key),
            input=side,
            file=side,
            tokenised=corpus.origin.layout == "tokens",
        )
        for side, (table, key) in enumerate(sides)
    )
    own_match, listed_match = np.split(match_documents(copies)["key"].to_numpy(), [len(own)])
    excluded |= np.isin(own_match, listed_match[listed["wanted"].to_numpy()])
    if not excluded.any():
        notices.remark(
            "corpus in --exclude that shares no document with the sources", corpus.origin.name
        )
    return excluded
