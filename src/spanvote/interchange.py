"""Corpora from and to spaCy's `Doc`s and data frames."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from spanvote.corpus import Corpus
from spanvote.corpus.fragments import Fragments
from spanvote.corpus.text import Texts
from spanvote.errors import UsageError, check_choice, import_extra
from spanvote.formats import docbin, token_rows
from spanvote.formats.base import ReadOptions
from spanvote.formats.json_records import Record, parse_records
from spanvote.formats.registry import recognise_records
from spanvote.notices import Notices
from spanvote.panel import Input, Loader

_DOCUMENT_KEYS = ("id", "source", "text")
_ENTITY_KEYS = ("start", "end", "label", "fragments", "score", "sources", "attributes")


def from_spacy(docs: Iterable[Any]) -> Corpus:
    """`ents` and the span group `sc` are one source. Any other group is a source of its own."""
    options, name = ReadOptions(), "the spaCy documents"
    is_one = isinstance(docs, import_extra("spacy", "spacy").tokens.Doc)
    draft = docbin.collect([docs] if is_one else docs, name, options)
    return Corpus.from_draft(draft, name, None, options.recent)


def to_spacy(corpus: Input, nlp: Any = None) -> list[Any]:
    """A `Doc` for each document, made with the tokenizer of `nlp`, or one for any language.

    All entities are in `spans["sc"]`, and those that do not overlap are in `ents` too. Ids and
    relations are in `user_data["spanvote"]`. Entities with gaps are left out, with a warning.
    """
    notices = Notices()
    docs = list(docbin.to_docs(Loader().corpus(corpus), nlp, notices))
    for notice in notices:
        warnings.warn(str(notice), stacklevel=2)
    return docs


def from_frame(frame: Any, *, tag_names: Sequence[str] = ()) -> Corpus:
    """Read a pandas or Polars frame.

    With the columns `text`, `start`, `end` and `label`, each row is an entity. Otherwise each is a
    document, with the keys of any JSON format as columns.

    tag_names: what the numbers in a column `ner_tags` stand for.
    """
    name, options = "the frame", ReadOptions()
    if isinstance(frame, pl.DataFrame):
        lines = frame.write_ndjson()
    elif hasattr(frame, "to_json") and hasattr(frame, "iloc"):
        lines = frame.to_json(orient="records", lines=True, double_precision=15, date_format="iso")
    else:
        raise UsageError(f"expected a pandas or Polars frame; got {type(frame).__name__}")
    rows = enumerate(parse_records(lines, name) if len(frame) else ())
    records = [Record(f"{name}, row {row}", _without_nulls(own.value)) for row, own in rows]
    if {"start", "end", "label"} <= set(frame.columns):
        records = _by_document(records)
    format = recognise_records([record.value for record in records])
    if format is token_rows.FORMAT:
        draft = token_rows.parse(records, options, tag_names)
    else:
        assert format.parse is not None
        draft = format.parse(records, options)
    return Corpus.from_draft(draft, name, None, options.recent)


def _without_nulls(value: Any) -> Any:
    """A frame gives every row every column, and pandas turns whole numbers into floats then."""
    if isinstance(value, dict):
        kept = {key: _without_nulls(own) for key, own in value.items() if own is not None}
        is_whole = isinstance(kept.get("id"), float) and kept["id"].is_integer()
        return kept | {"id": int(kept["id"])} if is_whole else kept
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _by_document(records: list[Record]) -> list[Record]:
    """Gather rows of entities. A row with no label stands for a document with nothing in it."""
    documents: dict[str, Record] = {}
    for record in records:
        row = record.value
        own = {key: row[key] for key in _DOCUMENT_KEYS if key in row}
        document = documents.setdefault(repr(own), Record(record.where, {**own, "entities": []}))
        entity = {key: row[key] for key in _ENTITY_KEYS if key in row}
        if entity:
            rest = record.other_keys((*_DOCUMENT_KEYS, *_ENTITY_KEYS, "mention"))
            document.value["entities"].append(
                {"attributes": rest, "text": row.get("mention"), **entity}
            )
    return list(documents.values())


def to_frame(corpus: Input, *, rows: str = "entities", pandas: bool = False) -> Any:
    """A Polars frame, or a pandas one, with a row for each of the `"entities"` or `"documents"`.

    Rows of entities have their document's `id`, `source` and `text`, and no relations. A document
    with nothing in it has one row with no label. Rows of documents are as in JSON Lines.
    """
    check_choice("rows", rows, ("entities", "documents"))
    corpus = Loader().corpus(corpus)
    table = _entity_rows(corpus) if rows == "entities" else _document_rows(corpus)
    if not pandas:
        return table
    # Polars' own conversion would need PyArrow.
    return import_extra("pandas", "pandas").DataFrame(table.to_dict(as_series=False))


def _documents(corpus: Corpus) -> pl.DataFrame:
    documents = corpus.documents.with_columns(doc=pl.int_range(pl.len(), dtype=pl.Int32))
    are_numbers = documents.drop_nulls("id")["id_is_number"].all() and documents["id"].count()
    numbers = documents["id"].cast(pl.Int64, strict=False)
    fits = are_numbers and numbers.count() == documents["id"].count()
    return documents.with_columns(numbers) if fits else documents


def _entities(corpus: Corpus) -> pl.DataFrame:
    texts = Texts(corpus.documents["text"])
    return corpus.entities.select(
        "doc",
        "start",
        "end",
        pl.col("label").cast(pl.String),
        pl.col("fragments").list.eval(pl.concat_list(pl.element().struct.field("start", "end"))),
        "score",
        pl.col("sources").cast(pl.List(pl.String)),
        mention=Fragments.within(corpus.entities, texts).mentions(texts),
    )


def _entity_rows(corpus: Corpus) -> pl.DataFrame:
    documents = _documents(corpus).filter("answered").select("doc", *_DOCUMENT_KEYS)
    joined = documents.join(_entities(corpus), on="doc", how="left", maintain_order="left_right")
    return joined.drop("doc")


def _document_rows(corpus: Corpus) -> pl.DataFrame:
    first = corpus.entities["doc"].to_numpy().searchsorted(corpus.relations["doc"].to_numpy())
    relations = corpus.relations.with_columns(
        pl.col("head", "tail") - pl.Series(first),
        pl.col("label").cast(pl.String),
        pl.col("sources").cast(pl.List(pl.String)),
    )
    table = _documents(corpus)
    entities = _entities(corpus).rename({"mention": "text"})
    for name, own in (("entities", entities), ("relations", relations)):
        lists = own.group_by("doc").agg(pl.struct(pl.exclude("doc")).alias(name))
        table = table.join(lists, on="doc", how="left", maintain_order="left")
        table = table.with_columns(pl.when("answered").then(pl.col(name).fill_null([])))
    return table.select(*_DOCUMENT_KEYS, "entities", "relations", "agreement", "gold")
