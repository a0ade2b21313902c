"""The candidates that a merge left out."""

import numpy as np
import polars as pl

from spanvote.arrays import lists_by_row, take_rows
from spanvote.pipeline.places import Places


def rejected_table(places: Places) -> pl.DataFrame:
    """A row for each. A relation has its head's offsets, and its tail's in the further columns."""
    rows, size, votes = (
        np.flatnonzero(~places.chosen & (places.given >= 0)),
        places.size,
        places.batch.votes,
    )
    marks, is_relation = places.marks, pl.Series(rows >= size)
    head, tail = (np.append(np.arange(size), own)[rows] for own in (marks.head, marks.tail))
    documents = places.batch.alignment.documents.select("id", "text")[places.doc[rows]]
    row, source = (
        take_rows(votes.matrix, places.given[rows]).nonzero() if len(rows) else (rows, rows)
    )
    table = documents.with_columns(
        kind=pl.when(is_relation).then(pl.lit("relation")).otherwise(pl.lit("entity")),
        label=pl.Series(votes.labels.names, dtype=pl.String).gather(
            np.append(marks.label, marks.relation_label)[rows]
        ),
        score=places.score[rows],
        sources=lists_by_row(row, pl.Series(votes.sources).gather(source), len(rows)),
    )
    for prefix, own, applies in (("", head, pl.lit(True)), ("tail_", tail, is_relation)):
        start, end = pl.Series(places.start[own]), pl.Series(places.end[own])
        columns: dict[str, pl.Series | pl.Expr] = {
            "start": start,
            "end": end,
            "mention": pl.col("text").str.slice(start, end - start),
        }
        table = table.with_columns(
            pl.when(applies).then(value).alias(prefix + name) for name, value in columns.items()
        )
    return table.drop("text")
