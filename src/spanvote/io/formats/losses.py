"""Narrows a corpus to what a format can hold, and counts what is lost."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from spanvote.corpus import Corpus, Document
from spanvote.corpus.properties import without
from spanvote.io.base import Feature
from spanvote.io.formats.xml import xml_safe
from spanvote.notices import Notices
from spanvote.text.texts import text_key

LOST_ANNOTATIONS = {
    "gaps-not-written": "entities",
    "misfit-not-written": "entities",
    "overlap-not-written": "entities",
    "entities-joined": "entities",
    "outside-covers": "entities",
    "relation-not-written": "relations",
    "relation-with-gaps-not-written": "relations",
    "relation-without-identifier": "relations",
    "relation-across-sentences": "relations",
    "relation-across-passages": "relations",
}
"""The codes of the notices for annotations that the output lacks, each with their kind."""


def without_unanswered(corpus: Corpus, notices: Notices) -> Corpus:
    answered = corpus.documents["answered"].to_numpy()
    notices.count("unanswered-not-written", ~answered, corpus.describe)
    return corpus if answered.all() else corpus.take(np.flatnonzero(answered))


def without_unanswered_or_empty(corpus: Corpus, notices: Notices) -> Corpus:
    corpus = without_unanswered(corpus, notices)
    empty = corpus.documents.select(text_key(pl.col("text")) == "").to_series().to_numpy()
    notices.count("empty-text-not-written", empty, corpus.describe)
    return corpus.take(np.flatnonzero(~empty))


def without_gaps(corpus: Corpus, notices: Notices) -> Corpus:
    entities, relations = corpus.entities, corpus.relations
    gapped = entities["fragments"].is_not_null().to_numpy()
    notices.count("gaps-not-written", gapped, lambda row: corpus.describe(entities["doc"][row]))
    result, lost = corpus.with_entities(~gapped)
    notices.count(
        "relation-with-gaps-not-written", lost, lambda row: corpus.describe(relations["doc"][row])
    )
    return result


def without_keys(corpus: Corpus, reserved: Collection[str], notices: Notices) -> Corpus:
    clashes = pl.element().struct.field("name").is_in(list(reserved))
    notices.count(
        "reserved-metadata",
        corpus.documents["metadata"].list.eval(clashes).list.any().fill_null(False),
        corpus.describe,
    )
    return corpus.with_documents(corpus.documents.with_columns(without("metadata", reserved)))


def without_attributes(corpus: Corpus, reserved: Collection[str], notices: Notices) -> Corpus:
    entities = corpus.entities.with_columns(without("attributes", reserved))
    kept, given = (own["attributes"].list.len().fill_null(0) for own in (entities, corpus.entities))
    notices.count(
        "reserved-attribute", kept < given, lambda row: corpus.describe(entities["doc"][row])
    )
    return Corpus.from_tables(corpus.documents, entities, corpus.relations, corpus.origin)


def count_unanswered(corpus: Corpus, notices: Notices) -> None:
    notices.count("unanswered-as-empty", ~corpus.documents["answered"], corpus.describe)


def xml_documents(corpus: Corpus, notices: Notices) -> Iterator[Document]:
    """The documents without the control characters that XML forbids in their texts."""
    for row, document in enumerate(corpus):
        text = xml_safe(document.text)
        if text != document.text:
            notices.add("control-characters", corpus.describe(row))
        yield replace(document, text=text)


def cut_tokens(document: Document, tokens: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The tokens, cut further at the edges of the entities."""
    edges = sorted({edge for own in document.entities or () for edge in (own.start, own.end)})
    return [
        piece
        for start, end in tokens
        for piece in pairwise(
            [start, *edges[bisect_right(edges, start) : bisect_left(edges, end)], end]
        )
    ]


def given(**values: Any) -> dict[str, Any]:
    """The keys of a JSON object that have a value."""
    return {key: value for key, value in values.items() if value is not None}


def count_losses(corpus: Corpus, holds: frozenset[Feature], notices: Notices) -> None:
    for feature, code, docs in _features(corpus, holds):
        if feature not in holds and len(docs):
            notices.add(code, corpus.describe(docs[0]), len(docs))


def _features(
    corpus: Corpus, holds: frozenset[Feature]
) -> Iterator[tuple[Feature, str, pl.Series]]:
    """Each feature with the code of its loss, and the document of each thing that has it."""

    def having(column: str, *tables: pl.DataFrame) -> pl.Series:
        return pl.concat(table["doc"].filter(table[column].is_not_null()) for table in tables)

    documents = corpus.documents.with_row_index("doc")
    annotations = (
        (corpus.entities, corpus.relations) if "relations" in holds else (corpus.entities,)
    )
    yield "relations", "relation-not-written", corpus.relations["doc"]
    yield "score", "score-not-written", having("score", *annotations)
    yield "sources", "sources-not-written", having("sources", *annotations)
    yield "attributes", "attributes-not-written", having("attributes", corpus.entities)
    if "relations" in holds:
        described = having("attributes", corpus.relations)
        yield "relation attributes", "relation-attributes-not-written", described
    yield "id", "id-not-written", having("id", documents)
    yield "agreement", "agreement-not-written", having("agreement", documents)
    yield "gold", "gold-not-written", documents.filter("gold")["doc"]
    yield "metadata", "metadata-not-written", having("metadata", documents)
    yield "covers", "covers-not-written", having("covers", documents)
    if len(corpus.sources) == 1:
        yield "source", "source-not-written", having("source", documents)
