"""A corpus as one table, and a table's rows as JSON records."""

from typing import Any

import polars as pl

from spanvote.corpus import Corpus
from spanvote.io.formats.jsonl import WITHOUT_RELATIONS, json_object
from spanvote.io.json_records import Record, parse_records
from spanvote.text.fragments import Fragments
from spanvote.text.texts import Texts

_DOCUMENT_KEYS = ("id", "source", "text")
_PAIR = pl.concat_list(pl.element().struct.field("start", "end"))


def as_records(lines: str, name: str, first_row: int) -> list[Record]:
    """`lines` are a table's rows as JSON Lines."""
    records = []
    for row, own in enumerate(parse_records(lines, name), first_row):
        where = f"{name}, row {row}"
        records.append(Record(where, restored(_without_nulls(own.value), where)))
    return records


def restored(row: dict[str, Any], where: str) -> dict[str, Any]:
    """Undo what `document_rows` does to give each column one type."""

    def unpacked(text: Any) -> Any:
        is_object = isinstance(text, str) and text.startswith("{")
        return parse_records(text, where)[0].value if is_object else text

    if row.pop("id_is_number", False) and "id" in row:
        row["id"] = Record(where, row["id"]).typed(int)
    lists = [row[key] for key in ("entities", "relations") if isinstance(row.get(key), list)]
    for item in [row, *(own for items in lists for own in items)]:
        if isinstance(item, dict) and "attributes" in item:
            item["attributes"] = unpacked(item["attributes"])
    metadata = unpacked(row.get("metadata"))
    if isinstance(row.get("metadata"), str) and isinstance(metadata, dict):
        return metadata | {key: own for key, own in row.items() if key != "metadata"}
    return row


def _without_nulls(value: Any) -> Any:
    """A frame gives every row every column, and pandas turns whole numbers into floats then."""
    if isinstance(value, dict):
        kept = {key: _without_nulls(own) for key, own in value.items() if own is not None}
        is_whole = isinstance(kept.get("id"), float) and kept["id"].is_integer()
        return kept | {"id": int(kept["id"])} if is_whole else kept
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def entity_columns(corpus: Corpus) -> pl.DataFrame:
    texts = Texts(corpus.documents["text"])
    return corpus.entities.select(
        "doc",
        "start",
        "end",
        pl.col("label").cast(pl.String),
        pl.col("fragments").list.eval(_PAIR),
        "score",
        pl.col("sources").cast(pl.List(pl.String)),
        attributes=json_object("attributes"),
        mention=Fragments.within(corpus.entities, texts).mentions(texts),
    )


def with_number_ids(documents: pl.DataFrame) -> pl.DataFrame:
    """Where all ids were numbers. Parquet keeps strings, so that all parts have one schema."""
    numbers = documents["id"].cast(pl.Int64, strict=False)
    fits = numbers.count() == documents["id_is_number"].sum() == documents["id"].count() > 0
    return documents.with_columns(numbers) if fits else documents


def entity_rows(corpus: Corpus) -> pl.DataFrame:
    documents = with_number_ids(_documents(corpus)).filter("answered")
    documents = documents.select("doc", *_DOCUMENT_KEYS)
    joined = documents.join(
        entity_columns(corpus), on="doc", how="left", maintain_order="left_right"
    )
    return joined.drop("doc")


def document_rows(corpus: Corpus) -> pl.DataFrame:
    relations = corpus.relations_by_document().with_columns(
        pl.col("label").cast(pl.String),
        pl.col("sources").cast(pl.List(pl.String)),
        attributes=json_object("attributes"),
    )
    table = _documents(corpus)
    entities = entity_columns(corpus).rename({"mention": "text"})
    for name, own in (("entities", entities), ("relations", relations)):
        lists = own.group_by("doc").agg(pl.struct(pl.exclude("doc")).alias(name))
        table = table.join(lists, on="doc", how="left", maintain_order="left")
        table = table.with_columns(pl.when("answered").then(pl.col(name).fill_null([])))
    metadata = json_object("metadata")
    columns = *_DOCUMENT_KEYS, "entities", "relations", "agreement", "gold", "id_is_number"
    table = table.with_columns(pl.when(~WITHOUT_RELATIONS).then("relations"))
    return table.select(*columns, metadata=metadata, covers=pl.col("covers").list.eval(_PAIR))


def _documents(corpus: Corpus) -> pl.DataFrame:
    return corpus.documents.with_columns(doc=pl.int_range(pl.len(), dtype=pl.Int32))
