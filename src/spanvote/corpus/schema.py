"""The columns of a corpus's three tables."""

from collections.abc import Callable

import polars as pl

from spanvote.errors import excerpt

PROPERTIES = pl.List(pl.Struct({"name": pl.String, "value": pl.String}))
"""Free-form keys. Each value is JSON text, so that any value fits in one column."""

FRAGMENTS = pl.List(pl.Struct({"start": pl.Int32, "end": pl.Int32}))

SUBMITTED, UNFINISHED, SUPERSEDED = "submitted", "unfinished", "superseded"
"""What a tool shows of an answer: a person handed it in, is still at it, or has corrected it."""

DOCUMENTS = pl.Schema(
    {
        "id": pl.String(),
        "id_is_number": pl.Boolean(),
        "text": pl.String(),
        "source": pl.String(),
        "answered": pl.Boolean(),  # false where the source abstains
        "maybe_seen": pl.Boolean(),  # no answer, in a tool that writes that like an empty one
        "covers": FRAGMENTS,  # null if the answer speaks for the whole text
        "agreement": pl.Float64(),
        "gold": pl.Boolean(),
        "metadata": PROPERTIES,
        "status": pl.Enum([SUBMITTED, UNFINISHED, SUPERSEDED]),
        # What an answer speaks for even where it gives none. Null if its file does not show that.
        "covers_relations": pl.Boolean(),
        "covers_attributes": pl.List(pl.String),
    }
)
ENTITIES = pl.Schema(
    {
        "doc": pl.Int32(),  # a row of the documents
        "start": pl.Int32(),
        "end": pl.Int32(),
        "fragments": FRAGMENTS,  # null unless the span has gaps
        "label": pl.Categorical(),
        "score": pl.Float64(),
        "sources": pl.List(pl.Categorical),
        "attributes": PROPERTIES,
    }
)
RELATIONS = pl.Schema(
    {
        "doc": pl.Int32(),
        "head": pl.Int32(),  # a row of the entities
        "tail": pl.Int32(),
        "label": pl.Categorical(),
        "score": pl.Float64(),
        "sources": pl.List(pl.Categorical),
        "attributes": PROPERTIES,
    }
)

_DEFAULTS = {"id_is_number": False, "answered": True, "maybe_seen": False, "gold": False}


def conform(table: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Give a table exactly the schema's columns, filling in the absent ones."""
    present = table.schema
    return table.with_columns(
        (pl.col(name) if name in present else pl.lit(_DEFAULTS.get(name), dtype))
        .cast(dtype)
        .alias(name)
        for name, dtype in schema.items()
        if present.get(name) != dtype
    )[schema.names()]


def edit_labels(labels: pl.Series, edit: Callable[[str], str | None]) -> pl.Series:
    """Apply a function to a column of labels, calling it once for each distinct label."""
    labels = labels.cast(pl.Categorical)
    edits = {label: edit(label) for label in labels.unique()}
    if all(old == new for old, new in edits.items()):
        return labels
    return labels.cast(pl.String).replace_strict(edits, return_dtype=pl.String).cast(pl.Categorical)


def describe_document(documents: pl.DataFrame, row: int) -> str:
    identifier = documents["id"][int(row)]
    name = excerpt(documents["text"][int(row)], 40) if identifier is None else identifier
    return f"document {name}"
