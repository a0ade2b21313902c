"""Numbers the spans and labels of all inputs, on the texts of the output."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from spanvote.align.attributes import list_attributes
from spanvote.align.labels import number_labels
from spanvote.align.marks import Labels, Marks, Spans
from spanvote.align.versions import carry
from spanvote.arrays import Bools, Ints, new_positions, number_rows, offsets
from spanvote.corpus import Corpus
from spanvote.notices import Notices
from spanvote.text.fragments import shape_numbers


def number_annotations(
    corpora: Sequence[Corpus],
    copies: pl.DataFrame,
    documents: pl.DataFrame,
    gold_last: bool,
    notices: Notices,
    known: Labels | None,
) -> tuple[Spans, Labels, Marks, pl.DataFrame]:
    first_copy = offsets(np.array([len(corpus) for corpus in corpora])).tolist()
    first_entity = offsets(np.array([len(corpus.entities) for corpus in corpora])).tolist()
    copy = np.concatenate(
        [
            c.entities["doc"].to_numpy() + first
            for c, first in zip(corpora, first_copy, strict=False)
        ]
    )
    # Each corpus is carried on its own, which leaves the tables of most of them untouched.
    pairs = _differing_texts(copies, documents).partition_by("file", as_dict=True)
    carried = [
        _on_output_text(corpus, pairs.get((file,)), first_copy[file], notices)
        for file, corpus in enumerate(corpora)
    ]
    kept = np.concatenate([kept for _, kept in carried])
    spans, span = _number_spans([table for table, _ in carried], copies["doc"].to_numpy()[copy])

    entity_names, label = number_labels(
        [c.entities["label"] for c in corpora],
        gold_last,
        notices,
        known.entities if known else None,
    )
    relation_names, relation_label = number_labels(
        [c.relations["label"] for c in corpora],
        gold_last,
        notices,
        known.relations if known else None,
    )
    head, tail = (
        np.concatenate(
            [
                c.relations[end].to_numpy() + first
                for c, first in zip(corpora, first_entity, strict=False)
            ]
        )
        for end in ("head", "tail")
    )
    source = copies["source"].to_numpy()[copy]
    marks = Marks(source, span, label, head, tail, relation_label + len(entity_names))
    return (
        spans,
        Labels(entity_names, relation_names),
        marks if kept.all() else marks.select(kept),
        list_attributes(corpora, marks, kept),
    )


def _number_spans(tables: list[pl.DataFrame], doc: Ints) -> tuple[Spans, Ints]:
    start, end = (np.concatenate([t[edge].to_numpy() for t in tables]) for edge in ("start", "end"))
    gapped = np.concatenate([table["fragments"].is_not_null().to_numpy() for table in tables])
    parts = pl.concat(table.select(pl.col("fragments").drop_nulls()) for table in tables)
    shape = np.zeros(len(doc), np.int32)
    shape[gapped] = shape_numbers(parts)
    span, first = number_rows(doc, start, end, shape)
    part = pl.Series(new_positions(np.flatnonzero(gapped), len(doc))[first]).replace(-1, None)
    edges = pl.DataFrame({"doc": doc[first], "start": start[first], "end": end[first]})
    return Spans(edges.with_columns(parts["fragments"].gather(part))), span


def _differing_texts(copies: pl.DataFrame, documents: pl.DataFrame) -> pl.DataFrame:
    """The annotated copies whose `text` is not the output's, which is their `target`."""
    by_word = copies.filter("by_word")["doc"].implode()
    pairs = copies.select("file", "copy", "doc", "id", "text", "annotated").filter("annotated")
    pairs = pairs.with_columns(target=documents["text"].gather(pairs["doc"]))
    pairs = pairs.filter(pl.col("text") != pl.col("target"))
    return pairs.with_columns(by_word=pl.col("doc").is_in(by_word))


def _on_output_text(
    corpus: Corpus, pairs: pl.DataFrame | None, first_copy: int, notices: Notices
) -> tuple[pl.DataFrame, Bools]:
    """The spans with offsets into the output's texts, and which of them have a place there."""
    spans = corpus.entities.select("start", "end", "fragments")
    kept = np.ones(len(spans), bool)
    if pairs is None:
        return spans, kept
    doc = corpus.entities["doc"].to_numpy()
    pair = new_positions(pairs["copy"].to_numpy() - first_copy, len(corpus))[doc]
    moving = np.flatnonzero(pair >= 0)
    carried = carry(spans[moving].with_columns(pair=pair[moving]), pairs)
    arrived = moving[carried["owner"].to_numpy()]
    kept[moving], kept[arrived] = False, True
    notices.count(
        "entity-off-text", ~kept, lambda row: f"{corpus.origin.name}, {corpus.describe(doc[row])}"
    )
    rows = np.arange(len(spans))
    rows[arrived] = len(spans) + np.arange(len(arrived))
    return pl.concat([spans, carried.drop("owner").cast(spans.schema)])[rows], kept
