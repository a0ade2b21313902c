"""Numbers the spans and labels of all inputs, on the texts of the output."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from spanvote.align.attributes import list_attributes
from spanvote.align.conventions import Conventions, refined_labels
from spanvote.align.coverage import Coverage
from spanvote.align.labels import number_labels
from spanvote.align.marks import Labels, Marks, Spans, number_spans
from spanvote.align.placing import IS_PASSAGE, list_records, on_targets
from spanvote.align.records import Records
from spanvote.arrays import Bools, Ints, mask_of, offsets
from spanvote.corpus import Corpus, describe_document
from spanvote.notices import Notices
from spanvote.text.fragments import Fragments


def number_annotations(
    corpora: Sequence[Corpus],
    copies: pl.DataFrame,
    labels: Labels,
    conventions: Sequence[Conventions],
    notices: Notices,
) -> tuple[Spans, Marks, pl.DataFrame, Coverage]:
    """`copies` are `with_targets`, and `conventions` are the sources'."""
    first_copy = offsets(np.array([len(corpus) for corpus in corpora])).tolist()
    first_entity = offsets(np.array([len(corpus.entities) for corpus in corpora])).tolist()
    copy = np.concatenate(
        [
            c.entities["doc"].to_numpy() + first
            for c, first in zip(corpora, first_copy, strict=False)
        ]
    )

    def place(row: int) -> str:
        own = int(np.append(copy, copy[head])[row])
        name = corpora[bisect_right(first_copy, own) - 1].origin.name
        return f"{name}, {describe_document(copies, own)}"

    # Each corpus is carried on its own, which leaves the tables of most of them untouched.
    carried = [
        on_targets(
            corpus.entities.select("start", "end", "fragments"),
            corpus.entities["doc"].to_numpy(),
            copies.slice(first, len(corpus)),
        )
        for corpus, first in zip(corpora, first_copy, strict=False)
    ]
    arrived = np.concatenate([kept for _, kept in carried])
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
    marks = replace(marks, label=refined_labels(marks, conventions, labels))
    notices.count("entity-off-text", ~arrived, place)
    kept = np.append(arrived, arrived[head] & arrived[tail])
    records, record = list_records(copies)
    joined = marks
    if len(records.coverage):
        by_record = replace(marks, source=record[copy])
        covered = records.covered(spans, by_record)
        notices.count("outside-covers", kept & ~covered, place)
        rows, links = np.split(kept & covered, [len(span)])
        uncut = records.uncut(spans, by_record.select(rows), source[rows], _whole_answers(copies))
        span[rows] = np.where(uncut < 0, span[rows], uncut)
        rows[np.flatnonzero(rows)[uncut < 0]] = False
        stand_in, links = _stand_ins(records, spans, by_record, np.flatnonzero(rows), links)
        kept = np.append(stand_in == np.arange(len(span)), links)
        joined = replace(marks, head=stand_in[head].clip(0), tail=stand_in[tail].clip(0))
    return spans, joined.where(kept), list_attributes(corpora, marks, kept), records.coverage


def _whole_answers(copies: pl.DataFrame) -> Ints:
    """For each document, how many sources cover all of it."""
    is_whole = pl.col("answered") & ~pl.col("is_gold") & ~IS_PASSAGE & pl.col("covers").is_null()
    return np.bincount(copies["doc"], copies.select(is_whole).to_series()).astype(int)


def _stand_ins(
    records: Records, spans: Spans, marks: Marks, rows: Ints, links: Bools
) -> tuple[Ints, Bools]:
    """What `Records.reconcile` gives if only these entities and relations are left."""
    is_left = mask_of(rows, len(marks.span))
    links = links & is_left[marks.head] & is_left[marks.tail]
    own, counts = records.reconcile(spans, marks.select(rows, links))
    stand_in = np.full(len(marks.span), -1)
    stand_in[rows] = np.append(rows, -1)[own]
    links[links] = counts
    return stand_in, links & (stand_in[marks.head] >= 0) & (stand_in[marks.tail] >= 0)


def _number_spans(tables: list[pl.DataFrame], doc: Ints) -> tuple[Spans, Ints]:
    table = pl.concat(tables, rechunk=False)
    gapped = np.flatnonzero(table["fragments"].is_not_null().to_numpy())
    parts = Fragments.of(table.drop_nulls("fragments"))
    parts = replace(parts, owner=gapped[parts.owner])
    return number_spans(doc, table["start"].to_numpy(), table["end"].to_numpy(), parts)
