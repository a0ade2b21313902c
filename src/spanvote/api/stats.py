"""`stats`: what a corpus holds."""

from dataclasses import dataclass

import polars as pl

from spanvote.io.sources import Input, Loader
from spanvote.text.fragments import Fragments


@dataclass(frozen=True)
class Stats:
    """Counts for a corpus. `sources` gives the documents of each annotator that it names."""

    format: str | None
    documents: int
    annotated_documents: int
    abstained_documents: int
    gold_documents: int
    characters: int
    entities: int
    discontinuous_entities: int
    overlapping_entities: int
    relations: int
    mean_agreement: float | None
    entity_labels: dict[str, int]
    relation_labels: dict[str, int]
    sources: dict[str, int]


def stats(source: Input) -> Stats:
    """Count the documents, annotations and labels of a corpus."""
    corpus = Loader().corpus(source)
    documents = corpus.documents
    return Stats(
        format=corpus.origin.format,
        documents=len(corpus),
        annotated_documents=int(corpus.annotated.sum()),
        abstained_documents=int((~documents["answered"]).sum()),
        gold_documents=int(documents["gold"].sum()),
        characters=int(documents["text"].str.len_chars().cast(pl.Int64).sum()),
        entities=len(corpus.entities),
        discontinuous_entities=corpus.entities["fragments"].count(),
        overlapping_entities=int(
            Fragments.apart(corpus.entities).overlapping(len(corpus.entities)).sum()
        ),
        relations=len(corpus.relations),
        mean_agreement=corpus.mean_agreement,
        entity_labels=_frequencies(corpus.entities["label"]),
        relation_labels=_frequencies(corpus.relations["label"]),
        sources=_frequencies(documents["source"]),
    )


def _frequencies(column: pl.Series) -> dict[str, int]:
    counts = column.drop_nulls().cast(pl.String).alias("name").value_counts()
    return dict(counts.sort("count", "name", descending=[True, False]).iter_rows())
