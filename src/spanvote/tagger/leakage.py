"""Finds the test documents that a tagger was trained on."""

import numpy as np
import polars as pl

from spanvote.align.exclusion import find_versions, identified
from spanvote.arrays import Bools, Ints, run_starts
from spanvote.corpus import Corpus
from spanvote.errors import InputError
from spanvote.notices import Notices
from spanvote.text.hashes import text_keys
from spanvote.text.texts import LINE, Texts
from spanvote.text.tokens import tokenise


def unseen_part(test: Corpus, training: list[Corpus], notices: Notices) -> Corpus:
    """The test without the documents that are in the training data, whole or for the most part."""
    seen = _mostly_seen(test, pl.concat(corpus.documents["text"] for corpus in training))
    for corpus in training:
        seen |= find_versions(
            identified(test.documents), corpus.documents, corpus.origin.layout == "tokens"
        )
    if seen.all():
        raise InputError(
            f"{test.origin.name}: all {len(test):,} test documents are also in the training data, "
            "so there is nothing to score. Keep them out of a merge with its --exclude."
        )
    notices.count("test-in-training", seen, lambda row: f"{test.origin.name}, {test.describe(row)}")
    return test.take(np.flatnonzero(~seen))


def _mostly_seen(test: Corpus, training: pl.Series) -> Bools:
    """The two may be cut into documents in different ways, so lines and sentences are compared."""
    lines = training.str.extract_all(LINE).explode().drop_nulls()
    known = pl.concat([training, lines, _sentences(training)[1]])
    doc, sentences = _sentences(test.documents["text"])
    keys = text_keys(pl.concat([known, sentences, test.documents["text"]])).to_numpy()
    in_parts, whole = np.split(np.isin(keys[len(known) :], keys[: len(known)]), [len(doc)])
    size = sentences.str.len_chars().to_numpy().astype(np.int64)
    return whole | (np.bincount(doc, np.where(in_parts, size, -size), len(test)) > 0)


def _sentences(series: pl.Series) -> tuple[Ints, pl.Series]:
    tokens, texts = tokenise(series), Texts(series)
    opens = run_starts(tokens.sentence)
    doc = tokens.doc[opens]
    start, end = tokens.start[opens], tokens.end[np.roll(opens, -1)]
    return doc, texts.slices(start + texts.starts[doc], end + texts.starts[doc])
