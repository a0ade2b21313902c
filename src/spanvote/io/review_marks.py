"""Marks the documents of a review, so that it can be told later which of them were corrected."""

from hashlib import blake2b
from typing import Any

import msgspec
import numpy as np
import polars as pl

from spanvote.arrays import Bools
from spanvote.corpus import Corpus, Document
from spanvote.corpus.properties import value_of, with_value
from spanvote.text.texts import text_key

KEY = "spanvote_review"


class Mark(msgspec.Struct):
    """written: hashes of the text's annotations as the format holds them.
    attributes: the full names of those that were written, and so could be checked.
    is_hardest: it was picked for its expected errors.
    """

    written: list[str]
    expected_errors: float
    attributes: list[str] = []
    is_hardest: bool = False


def has_marks(corpus: Corpus) -> bool:
    return corpus.documents["metadata"].count() > 0 and _given(corpus).count() > 0


def _given(corpus: Corpus) -> pl.Series:
    return corpus.documents.select(value_of("metadata", KEY)).to_series()


def marks_of(corpus: Corpus) -> list[Mark | None]:
    def decoded(text: str | None) -> Mark | None:
        try:
            return msgspec.json.decode(text or "null", type=Mark | None)
        except msgspec.ValidationError:
            return None

    return list(map(decoded, _given(corpus)))


def with_marks(corpus: Corpus, marks: list[Any]) -> Corpus:
    texts = [None if mark is None else msgspec.json.encode(mark).decode() for mark in marks]
    documents = corpus.documents.with_columns(mark=pl.Series(texts, dtype=pl.String))
    marked = documents.with_columns(with_value("metadata", KEY, pl.col("mark")))
    return corpus.with_documents(marked.drop("mark"))


def text_digests(corpus: Corpus) -> list[str]:
    return list(map(_hashed, corpus.documents.select(text_key(pl.col("text"))).to_series()))


def unchanged(corpus: Corpus, marks: list[Mark | None]) -> Bools:
    """Which documents still are as they were written."""
    pairs = zip(corpus, marks, strict=True)
    return np.array([bool(mark and _fingerprint(own) in mark.written) for own, mark in pairs], bool)


def renewed_marks(corpus: Corpus, as_read: Corpus) -> list[Mark | None]:
    """The marks to write with a corpus that a format turns into `as_read`."""
    copies: dict[str, list[Document]] = {}
    for text, document in zip(text_digests(as_read), as_read, strict=True):
        copies.setdefault(text, []).append(document)

    def renewed(text: str, errors: float, is_hardest: bool, is_unchanged: bool) -> Mark:
        own = copies.get(text, [])
        names = {
            f"{kind}/{name}"
            for copy in own
            for kind in ("entities", "relations")
            for annotation in getattr(copy, kind) or ()
            for name in annotation.attributes
        }
        written = sorted(set(map(_fingerprint, own))) if is_unchanged else []
        return Mark(written, round(errors, 3), sorted(names), is_hardest)

    texts, errors = text_digests(corpus), corpus.origin.expected_errors
    if errors is not None:
        is_hardest = corpus.origin.is_hardest
        return [
            renewed(text, own, is_hardest, True) for text, own in zip(texts, errors, strict=True)
        ]
    marks = marks_of(corpus)
    rows = zip(texts, marks, unchanged(corpus, marks).tolist(), strict=True)
    return [
        mark and renewed(text, mark.expected_errors, mark.is_hardest, same)
        for text, mark, same in rows
    ]


def _fingerprint(document: Document) -> str:
    """The same after a tool has saved the annotations in another order or with other line ends."""
    before = np.cumsum([0, *(not character.isspace() for character in document.text)])

    def described(*parts: Any, attributes: Any) -> str:
        return msgspec.json.encode([*parts, dict(attributes)], order="sorted").decode()

    entities = [
        described(
            before[np.array(own.fragments or [(own.start, own.end)])].tolist(),
            own.label,
            attributes=own.attributes,
        )
        for own in document.entities or ()
    ]
    relations = [
        described(entities[own.head], entities[own.tail], own.label, attributes=own.attributes)
        for own in document.relations
    ]
    return _hashed("".join(sorted({*entities, *relations})))


def _hashed(text: str) -> str:
    return blake2b(text.encode(), digest_size=8).hexdigest()
