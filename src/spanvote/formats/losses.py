"""Counts what a corpus has and the format that it is written in cannot hold."""

from collections.abc import Iterator

import polars as pl

from spanvote.corpus import Corpus
from spanvote.formats.base import Feature
from spanvote.notices import Notices


def count_losses(corpus: Corpus, holds: frozenset[Feature], notices: Notices) -> None:
    for feature, what, docs in _features(corpus, holds):
        if feature not in holds and len(docs):
            notices.add(f"{what}, not written", corpus.describe(docs[0]), len(docs))


def _features(
    corpus: Corpus, holds: frozenset[Feature]
) -> Iterator[tuple[Feature, str, pl.Series]]:
    """Each feature with its name, and the document of each thing that has it."""

    def having(column: str, *tables: pl.DataFrame) -> pl.Series:
        return pl.concat(table["doc"].filter(table[column].is_not_null()) for table in tables)

    documents = corpus.documents.with_row_index("doc")
    annotations = (
        (corpus.entities, corpus.relations) if "relations" in holds else (corpus.entities,)
    )
    yield "relations", "relation", corpus.relations["doc"]
    yield "score", "score of an annotation", having("score", *annotations)
    yield "sources", "list of an annotation's sources", having("sources", *annotations)
    yield "attributes", "set of an entity's attributes", having("attributes", corpus.entities)
    if "relations" in holds:
        described = having("attributes", corpus.relations)
        yield "relation attributes", "set of a relation's attributes", described
    yield "id", "document id", having("id", documents)
    yield "agreement", "agreement of a document", having("agreement", documents)
    yield "gold", "mark of a gold document", documents.filter("gold")["doc"]
    yield "metadata", "set of a document's other keys", having("metadata", documents)
    if len(corpus.sources) == 1:
        yield "source", "name of a document's source", having("source", documents)
