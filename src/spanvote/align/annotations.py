"""Numbers the spans and labels of all inputs, on the texts of the output."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from spanvote.align.carry import carry
from spanvote.align.labels import number_labels
from spanvote.align.marks import Labels, Marks, Spans
from spanvote.arrays import Bools, Ints, new_positions, number_rows, offsets
from spanvote.corpus import Corpus, describe_document
from spanvote.corpus.fragments import shape_numbers
from spanvote.notices import Notices


def number_annotations(
    corpora: Sequence[Corpus],
    copies: pl.DataFrame,
    documents: pl.DataFrame,
    gold_last: bool,
    notices: Notices,
) -> tuple[Spans, Labels, Marks, pl.DataFrame]:
    first_copy = offsets(np.array([len(corpus) for corpus in corpora]))
    first_entity = offsets(np.array([len(corpus.entities) for corpus in corpora]))
    entities = pl.concat(
        corpus.entities.select("start", "end", "fragments", copy=pl.col("doc") + int(first))
        for corpus, first in zip(corpora, first_copy, strict=False)
    )
    copy = entities["copy"].to_numpy()
    entities, kept = _on_output_text(entities, copies, documents, notices)
    entities = entities.with_columns(doc=copies["doc"].to_numpy()[copy])
    edges = (entities[name].to_numpy() for name in ("doc", "start", "end"))
    span, first = number_rows(*edges, shape_numbers(entities))
    spans = Spans(entities[first].select("doc", "start", "end", "fragments"))

    entity_names, label = number_labels([c.entities["label"] for c in corpora], gold_last, notices)
    relation_names, relation_label = number_labels(
        [c.relations["label"] for c in corpora], gold_last, notices
    )
    head, tail = (
        np.concatenate(
            [
                c.relations[end].to_numpy() + int(first)
                for c, first in zip(corpora, first_entity, strict=False)
            ]
        )
        for end in ("head", "tail")
    )
    source = copies["source"].to_numpy()[copy]
    marks = Marks(source, span, label, head, tail, relation_label + len(entity_names))
    described = pl.concat(
        corpus.entities.select("attributes").with_row_index("row", int(first)).drop_nulls()
        for corpus, first in zip(corpora, first_entity, strict=False)
    )
    described = described.filter(kept[described["row"].to_numpy()])
    rows = described["row"].to_numpy()
    attributes = described.with_columns(source=source[rows], span=span[rows], label=label[rows])
    return (
        spans,
        Labels(entity_names, relation_names),
        marks if kept.all() else marks.select(kept),
        attributes,
    )


def _on_output_text(
    entities: pl.DataFrame, copies: pl.DataFrame, documents: pl.DataFrame, notices: Notices
) -> tuple[pl.DataFrame, Bools]:
    """The entities with offsets into the output's texts, and which of them have a place there."""
    kept = np.ones(len(entities), bool)
    pairs = copies.filter("annotated")
    pairs = pairs.with_columns(
        target=documents["text"].gather(pairs["doc"]), by_word=pl.col("by_word").any().over("doc")
    ).filter(pl.col("text") != pl.col("target"))
    if not len(pairs):
        return entities, kept
    pair = new_positions(pairs["copy"].to_numpy(), len(copies))[entities["copy"].to_numpy()]
    moving = np.flatnonzero(pair >= 0)
    carried = carry(entities[moving].with_columns(pair=pair[moving]), pairs)
    arrived = moving[carried["owner"].to_numpy()]
    kept[moving], kept[arrived] = False, True
    kind = "entity on characters that the chosen text lacks, skipped with its relations"
    notices.count(kind, ~kept, lambda row: describe_document(pairs, pair[row]))
    rows: Ints = np.arange(len(entities))
    rows[arrived] = len(entities) + np.arange(len(arrived))
    entities = entities.drop("copy")
    return pl.concat([entities, carried.drop("owner").cast(entities.schema)])[rows], kept
