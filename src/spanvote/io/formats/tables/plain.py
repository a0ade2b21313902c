"""Reads a table whole columns at a time, where no row needs a decision of its own."""

import polars as pl

from spanvote.corpus.draft import Draft
from spanvote.corpus.schema import DOCUMENTS, FRAGMENTS, conform
from spanvote.io.base import ReadOptions
from spanvote.io.fields import OFFSETS, Fields, keys_for, plain
from spanvote.io.formats.collector import pass_on_provenance
from spanvote.io.formats.records.items import Item
from spanvote.io.formats.records.offsets import SAMPLE, Text, choose_reading
from spanvote.io.formats.records.rows import Rows
from spanvote.notices import Place
from spanvote.text.fragments import Fragments

_CHECKS = {
    "id": r"^[^\s.\[{]([^.]*[^\s.])?$",
    "source": r"^[^\s.\[{]([^.]*[^\s.])?$",
    "start": "^[0-9]{1,9}$",
    "end": "^[0-9]{1,9}$",
    "label": r"^[^\s\[{](.*\S)?$",
    "score": r"^[0-9]{1,8}(\.[0-9]+)?$",
}


def _as_text(column: pl.Series) -> pl.Series:
    """pandas turns whole numbers into floats in a column with an empty cell."""
    if column.dtype.is_float() and column.name in ("start", "end", "label"):
        whole = column.cast(pl.Int64, strict=False)
        column = whole if whole.eq_missing(column).all() else column
    return column.cast(pl.String)


def plain_draft(table: pl.DataFrame, place: Place, options: ReadOptions) -> Draft | None:
    """`None` unless each row has its text, and offsets in characters with a label or nothing."""
    is_listed = [own.dtype.base_type() == pl.List and not own.list.len().sum() for own in table]
    table = table.select(
        own for own, no in zip(table, is_listed, strict=True) if own.count() and not no
    )
    if options.fields or options.text is not None or not table.width:
        return None
    rows = Rows(table.head(SAMPLE).to_dicts(), Fields(), has_texts=False)
    named = (rows.id, "id"), (rows.source, "source"), (rows.text, "text")
    roles = {key: role for key, role in named if key}
    for role in ("start", "end", "label", "mention", "score"):
        roles |= dict.fromkeys(
            keys_for(role, [own for own in rows.keys if own not in roles])[:1], role
        )
    if not {"text", "start", "end", "label"} <= {*roles.values()} or any(
        own.name not in roles or own.dtype.is_nested() for own in table
    ):
        return None
    has_number_ids = bool(rows.id and table[rows.id].dtype.is_integer())
    table = table.select(_as_text(own.alias(roles[own.name])) for own in table)
    keys = [own for own in ("id", "source", "text") if own in table.columns]
    is_entity = pl.col("start").is_not_null()
    is_plain = pl.all_horizontal(
        *(pl.col(own).str.contains(_CHECKS[own]).all() for own in table.columns if own in _CHECKS),
        *(~pl.col(own).has_nulls() for own in keys),
        *((pl.col(own).is_not_null() == is_entity).all() for own in ("end", "label")),
        *((pl.col(own).is_null() | is_entity).all() for own in table.columns if own not in keys),
    )
    if not table.select(is_plain).item():
        return None
    table = table.with_row_index("row").with_columns(first=pl.col("row").first().over(keys))
    documents = table.filter(pl.col("row") == pl.col("first"))
    entities = table.filter(is_entity).sort("first", maintain_order=True)
    entities = entities.with_columns(
        pl.col("start", "end").cast(pl.Int64),
        pl.col("^score$").cast(pl.Float64),
        doc=documents["row"].search_sorted(entities["first"]).cast(pl.Int32),
    )
    sample = entities.head(SAMPLE).to_dicts()
    items = [[Item(own.get("mention"), None, own["start"], own["end"])] for own in sample]
    if choose_reading([Text(own["text"]) for own in sample], items) != OFFSETS[0]:
        return None
    names = documents["source"].unique() if "source" in keys else pl.Series(dtype=pl.String)
    if names.str.to_lowercase().n_unique() < len(names):
        return None
    if "source" in keys and len(entities) == len(table):
        texts = documents.select(pl.struct(own for own in keys if own != "source").n_unique())
        if texts.item() * len(names) != len(documents):
            return None  # a missing row may be a vote
    is_number = pl.col("^id$").str.contains("^(0|[1-9][0-9]{0,14})$") | has_number_ids
    draft = Draft(
        conform(documents.select(*keys, is_number.alias("id_is_number")), DOCUMENTS),
        entities.select("doc", "label", "^mention$", "^score$"),
        Fragments.of(entities.select("start", "end", fragments=pl.lit(None, FRAGMENTS))),
        pl.DataFrame(schema={"head": pl.Int64, "tail": pl.Int64, "label": pl.String}),
        lambda row: place(entities["row"][row]),
        place,
    )
    draft.abstain_on_relations()
    return pass_on_provenance(draft) if plain(rows.source or "") == "source" else draft
