"""Parquet, with a row for each document as in JSON Lines. Other tables are read as frames are."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

import polars as pl

from spanvote.corpus import Corpus
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError
from spanvote.formats import frames, jsonl, narrowing, token_rows
from spanvote.formats.base import Feature, Format, ReadOptions, Rendered, Target
from spanvote.formats.json_records import Record, parse_records

_Parse = Callable[[list[Record], ReadOptions, Sequence[str]], Draft]


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{name}: cannot read it as Parquet: {error}.") from error


def count_rows(path: Path) -> int | None:
    """`None` for a table of entities, whose rows cannot be read apart."""
    with _reading(str(path)):
        table = pl.scan_parquet(path, glob=False)
        return (
            None if "start" in table.collect_schema() else table.select(pl.len()).collect().item()
        )


def read(path: Path, options: ReadOptions, parse: _Parse = frames.parse) -> Draft:
    return read_rows(path, str(path), 0, None, options, parse)


def read_rows(
    path: Path,
    name: str,
    first: int,
    count: int | None,
    options: ReadOptions,
    parse: _Parse = frames.parse,
) -> Draft:
    with _reading(name):
        table = pl.scan_parquet(path, glob=False).slice(first, count).collect()
        description = pl.read_parquet_metadata(path).get("huggingface", "")
        is_plain = _is_plain(table)
        lines = (table.drop("id_is_number", "metadata") if is_plain else table).write_ndjson()
    if is_plain:
        draft = jsonl.parse_lines(lines, name, first + 1, options)
    else:
        records = frames.as_records(lines, name, first, table.columns)
        names = token_rows.tag_names(records, path, parse_records(description, name))
        draft = parse(records, options, names)
    draft.files = (path, *token_rows.files_beside(path))
    return draft


def _is_plain(table: pl.DataFrame) -> bool:
    """Whether it is ours, with nothing that needs unpacking. Then it is read much faster."""
    if table.schema != frames.document_rows(Corpus()).schema:
        return False
    attributes = table["entities"].explode().struct.field("attributes")
    return not (table["id_is_number"].any() or table["metadata"].count() or attributes.count())


def render(corpus: Corpus, target: Target) -> Rendered:
    corpus = narrowing.without_keys(corpus, jsonl.OWN_KEYS, target.notices)
    frames.document_rows(corpus).write_parquet(content := io.BytesIO())
    return Rendered({target.path: content.getvalue()}, frozenset(get_args(Feature)))


FORMAT = Format("parquet", (".parquet",), lambda _: False, read, render)
TOKENS = replace(token_rows.FORMAT, read=partial(read, parse=token_rows.parse))
