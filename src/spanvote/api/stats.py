"""`stats`: what a corpus holds."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import polars as pl

from spanvote.corpus import Corpus
from spanvote.io.sources import Input, Loader, Reading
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


def stats(source: Input, **reading: Unpack[Reading]) -> Stats:
    """Count the documents, annotations and labels of a corpus. See `merge` for `reading`.

    source: a path or a corpus.

    Returns: the counts that `spanvote stats --json` prints.
    Raises: `InputError` for a file or corpus that cannot be used, and `UsageError` for a wrong
        option.

    Example:
        print(spanvote.stats("examples/clinic/gold.jsonl").documents)
    """
    return count_batches(Loader.of(**reading).batches(source))


def count_batches(batches: Iterable[Corpus]) -> Stats:
    sizes, format, agreement = Counter[str](), None, []
    names = {key: Counter[str]() for key in ("entity_labels", "relation_labels", "sources")}
    for corpus in batches:
        documents, entities, format = corpus.documents, corpus.entities, corpus.origin.format
        sizes.update(
            documents=len(corpus),
            annotated_documents=int(corpus.annotated.sum()),
            abstained_documents=int((~documents["answered"]).sum()),
            gold_documents=int(documents["gold"].sum()),
            characters=int(documents["text"].str.len_chars().cast(pl.Int64).sum()),
            entities=len(entities),
            discontinuous_entities=entities["fragments"].count(),
            overlapping_entities=int(Fragments.apart(entities).overlapping(len(entities)).sum()),
            relations=len(corpus.relations),
        )
        columns = entities["label"], corpus.relations["label"], documents["source"]
        for counts, column in zip(names.values(), columns, strict=True):
            counts.update(dict(column.drop_nulls().value_counts().iter_rows()))
        agreement.append(documents["agreement"].drop_nulls().to_numpy())
    known = np.concatenate(agreement)
    fields: dict[str, Any] = {
        key: dict(sorted(own.items(), key=lambda item: (-item[1], item[0])))
        for key, own in names.items()
    }
    return Stats(
        format, mean_agreement=float(known.mean()) if len(known) else None, **{**fields, **sizes}
    )
