"""The attributes of all inputs, under keys that equal annotations share."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from spanvote.align.marks import Marks
from spanvote.arrays import Bools
from spanvote.corpus import Corpus
from spanvote.corpus.properties import IDENTIFIERS, NOTES, canonical

KEY = ("span", "label", "tail_span", "tail_label", "link")
"""An entity's span and label, and -1 for the rest. A relation has its head's, and its own label."""

NAME, VALUE = pl.col("name"), pl.col("value")
KIND = (
    pl.when(pl.col("link") < 0)
    .then(pl.lit("entities"))
    .otherwise(pl.lit("relations"))
    .alias("kind")
)
IS_NOTE = NAME.str.contains(NOTES)
IS_OPEN = (
    IS_NOTE
    | NAME.str.to_lowercase().is_in(IDENTIFIERS)
    | NAME.str.contains(r"(?i)(?:^|[_ -])(?:id|ids|identifier)(?:$|_)")
    | VALUE.str.contains(r'^"[^ ]*[0-9]{2}[^ ]*"$')
)
"""A note or a concept's id. Whoever gives none does not contradict it."""


def annotation_keys(marks: Marks) -> pl.DataFrame:
    """The `source` and key of each entity, and then of each relation."""
    none = np.full(len(marks.span), -1)
    own = np.append(np.arange(len(marks.span)), marks.head)
    columns = (
        marks.source[own],
        marks.span[own],
        marks.label[own],
        np.append(none, marks.span[marks.tail]),
        np.append(none, marks.label[marks.tail]),
        np.append(none, marks.relation_label),
    )
    return pl.DataFrame(dict(zip(("source", *KEY), columns, strict=True))).cast(pl.Int32)


def list_attributes(corpora: Sequence[Corpus], marks: Marks, kept: Bools) -> pl.DataFrame:
    """A row for each: `source`, the key, `name`, `value`, and its `place` among its annotation's.

    `marks` has all annotations of the corpora, of which some are `kept`.
    """
    tables = [own.entities for own in corpora] + [own.relations for own in corpora]
    if not any(table["attributes"].count() for table in tables):
        tables, marks, kept = [tables[0].clear()], marks.select(np.zeros(0, int)), kept[:0]
    given = pl.concat(table["attributes"] for table in tables)
    rows = annotation_keys(marks).with_columns(given).filter(kept & given.is_not_null().to_numpy())
    rows = rows.with_columns(place=pl.int_ranges(pl.col("attributes").list.len()))
    rows = rows.explode("attributes", "place").unnest("attributes").drop_nulls("name")
    rows = rows.filter(VALUE != "null").unique(
        ["source", *KEY, "name"], keep="first", maintain_order=True
    )
    return rows.with_columns(canonical(rows["value"]))


def count_answers(
    attributes: pl.DataFrame, marks: Marks, coverage: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The attributes of these marks, and how many sources said what of each annotation's.

    The counts have the key and `name`, the annotation's `voters`, and how many of those are
    `against`: they give the attribute elsewhere, but not here.
    """
    voters = annotation_keys(marks).join(attributes, on=KEY, how="semi").unique()
    given = attributes.join(voters, on=["source", *KEY], how="semi", maintain_order="left")
    asked = voters.with_columns(KIND).join(coverage, on=["source", "kind"])
    silent = asked.join(given, on=["source", *KEY, "name"], how="anti")
    counts = (
        given.group_by(*KEY, "name")
        .agg(is_open=IS_OPEN.any())
        .join(silent.group_by(*KEY, "name").len("silent"), on=[*KEY, "name"], how="left")
        .join(voters.group_by(KEY).len("voters"), on=KEY)
    )
    against = pl.when("is_open").then(0).otherwise(pl.col("silent").fill_null(0))
    return given, counts.select(*KEY, "name", "voters", against=against)
