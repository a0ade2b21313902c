"""Numbers the spans and labels of all inputs, on the texts of the output."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from spanvote.align.attributes import list_attributes
from spanvote.align.labels import number_labels
from spanvote.align.marks import Labels, Marks, Spans, number_spans
from spanvote.align.versions import carry
from spanvote.arrays import Bools, Ints, new_positions, offsets
from spanvote.corpus import Corpus
from spanvote.notices import Notices
from spanvote.text.fragments import Fragments


def number_annotations(
    corpora: Sequence[Corpus],
    copies: pl.DataFrame,
    documents: pl.DataFrame,
    labels: Labels,
    notices: Notices,
) -> tuple[Spans, Marks, pl.DataFrame]:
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

    label = number_labels(pl.concat(c.entities["label"] for c in corpora), labels.entities)
    relation_label = number_labels(
        pl.concat(c.relations["label"] for c in corpora), labels.relations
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
    scores = pl.concat(c.entities["score"] for c in corpora)
    score = scores.to_numpy() if scores.count() else None
    marks = Marks(source, span, label, head, tail, relation_label + len(labels.entities), score)
    return spans, marks if kept.all() else marks.select(kept), list_attributes(corpora, marks, kept)


def _number_spans(tables: list[pl.DataFrame], doc: Ints) -> tuple[Spans, Ints]:
    table = pl.concat(tables, rechunk=False)
    gapped = np.flatnonzero(table["fragments"].is_not_null().to_numpy())
    parts = Fragments.of(table.drop_nulls("fragments"))
    parts = replace(parts, owner=gapped[parts.owner])
    return number_spans(doc, table["start"].to_numpy(), table["end"].to_numpy(), parts)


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
