"""A corpus as one table, and a table's rows as JSON records."""

from typing import Any

import msgspec
import polars as pl

from spanvote.corpus import Corpus
from spanvote.io.fields import keys_for
from spanvote.io.formats.jsonl import WITHOUT_RELATIONS, json_object
from spanvote.io.json_records import Record, parse_records
from spanvote.text.fragments import Fragments
from spanvote.text.texts import Texts

_DOCUMENT_KEYS = ("id", "source", "text")
_PAIR = pl.concat_list(pl.element().struct.field("start", "end"))
_PANDAS_JSON = {"double_precision": 15, "date_format": "iso"}
_NESTED = (list, dict)
_FLAT_TYPES = {str: pl.String, int: pl.Int64, float: pl.Float64}


def as_lines(frame: Any) -> str:
    """The rows of a Polars or pandas frame as JSON Lines."""
    if not len(frame):
        return ""
    if isinstance(frame, pl.DataFrame):
        return frame.write_ndjson()
    return str(frame.to_json(orient="records", lines=True, **_PANDAS_JSON))


def as_polars(frame: Any) -> pl.DataFrame | None:
    """`None` for a pandas frame unless it has offsets, and one flat type in each column."""
    if isinstance(frame, pl.DataFrame):
        return frame
    if not keys_for("start", [*map(str, frame.columns)]):
        return None
    columns = []
    # Polars' own conversion would need PyArrow.
    for name, column in frame.items():
        cells = msgspec.json.decode(column.to_json(orient="values", **_PANDAS_JSON))
        kind, *others = {*map(type, cells)} - {type(None)} or {str}
        if others or kind not in _FLAT_TYPES:
            return None
        try:
            columns.append(pl.Series(str(name), cells, _FLAT_TYPES[kind]))
        except (TypeError, OverflowError):
            return None
    return pl.DataFrame(columns)


def as_records(lines: str, name: str, first_row: int) -> list[Record]:
    """`lines` are a table's rows as JSON Lines."""
    records = []
    for row, own in enumerate(parse_records(lines, name), first_row):
        where = f"{name}, row {row}"
        _drop_nulls(own.value)
        records.append(Record(where, restored(own.value, where)))
    return records


def restored(row: dict[str, Any], where: str) -> dict[str, Any]:
    """Undo what `document_rows` does to give each column one type."""
    if row.pop("id_is_number", False) and "id" in row:
        row["id"] = Record(where, row["id"]).typed(int)
    for items in ([row], row.get("entities"), row.get("relations")):
        for item in items if type(items) is list else ():
            if type(item) is dict and "attributes" in item:
                item["attributes"] = _unpacked(item["attributes"], where)
    packed = row.get("metadata")
    if type(packed) is str and type(metadata := _unpacked(packed, where)) is dict:
        return metadata | {key: own for key, own in row.items() if key != "metadata"}
    return row


def _unpacked(text: Any, where: str) -> Any:
    is_object = isinstance(text, str) and text.startswith("{")
    return parse_records(text, where)[0].value if is_object else text


def _drop_nulls(value: list[Any] | dict[str, Any]) -> None:
    """A frame gives every row every column, and pandas turns whole numbers into floats then."""
    if isinstance(value, list):
        for own in value:
            if type(own) in _NESTED:
                _drop_nulls(own)
        return
    for key, own in value.copy().items():
        if own is None:
            del value[key]
        elif type(own) in _NESTED:
            _drop_nulls(own)
        elif key in ("id", "label") and type(own) is float and own.is_integer():
            value[key] = int(own)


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
