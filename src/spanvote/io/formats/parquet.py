"""Parquet, with a row for each document as in JSON Lines. Other tables are read as frames are."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

import polars as pl

from spanvote import limits
from spanvote.corpus import Corpus
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError
from spanvote.io.base import Feature, Format, ReadOptions, Rendered, Target
from spanvote.io.fields import keys_for
from spanvote.io.formats import frames, jsonl, losses, tables, token_rows
from spanvote.io.json_records import Record, parse_records

_Parse = Callable[[list[Record], ReadOptions, Sequence[str]], Draft]


_SMALL = 64 << 20
_CELL_BYTES = 16


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with _without_standard_error():
            yield
    except pl.exceptions.PanicException as error:
        raise InputError(f"{name}: cannot read it as Parquet: the file is damaged.") from error
    except (pl.exceptions.PolarsError, OSError) as error:
        problem = str(error).partition("\n")[0]
        raise InputError(f"{name}: cannot read it as Parquet: {problem}.") from error


@contextmanager
def _without_standard_error() -> Iterator[None]:
    """On some damaged files Polars panics, and prints that before it raises."""
    with ExitStack() as undo:
        with suppress(OSError), open(os.devnull, "wb") as nowhere:
            undo.callback(os.close, kept := os.dup(2))
            undo.callback(os.dup2, kept, 2)
            os.dup2(nowhere.fileno(), 2)
        yield


def _within_limits(rows: pl.LazyFrame, path: Path, name: str) -> pl.DataFrame:
    """A repeated value is stored once, also by Polars, but takes room each time from here on."""
    most = min(limits.UNPACKED_BYTES, max(_SMALL, path.stat().st_size * limits.PARQUET_RATIO))

    def check(size: int) -> None:
        if size > most:
            raise InputError(
                f"{name}: it unpacks to over {most >> 20:,} MiB, the limit for a Parquet file of "
                "its size. Save it as JSON Lines."
            )

    check(rows.select(pl.len()).collect().item() * len(rows.collect_schema()) * _CELL_BYTES)
    table = rows.collect()
    check(sum(map(_unpacked_size, table)))
    return table


def _unpacked_size(column: pl.Series) -> int:
    if isinstance(column.dtype, pl.List | pl.Array):
        return _unpacked_size(column.explode())
    if isinstance(column.dtype, pl.Struct):
        return sum(map(_unpacked_size, column.struct.unnest()))
    if column.dtype in (pl.String, pl.Binary, pl.Categorical, pl.Enum):
        content = column if column.dtype == pl.Binary else column.cast(pl.String).cast(pl.Binary)
        return int(content.bin.size().cast(pl.Int64).sum())
    return len(column)


def count_rows(path: Path) -> int | None:
    """`None` for a table of entities, whose rows cannot be read apart."""
    with _reading(str(path)):
        table = pl.scan_parquet(path, glob=False)
        return (
            None
            if keys_for("start", table.collect_schema())
            else table.select(pl.len()).collect().item()
        )


def read(path: Path, options: ReadOptions, parse: _Parse = tables.parse_rows) -> Draft:
    return read_rows(path, str(path), 0, None, options, parse)


def read_rows(
    path: Path,
    name: str,
    first: int,
    count: int | None,
    options: ReadOptions,
    parse: _Parse = tables.parse_rows,
) -> Draft:
    with _reading(name):
        table = _within_limits(pl.scan_parquet(path, glob=False).slice(first, count), path, name)
        description = pl.read_parquet_metadata(path).get("huggingface", "")
        is_plain = _is_plain(table)
        lines = (table.drop("id_is_number", "metadata") if is_plain else table).write_ndjson()
    if is_plain:
        draft = jsonl.parse_lines(lines, name, first + 1, options)
    else:
        records = frames.as_records(lines, name, first)
        names = token_rows.tag_names(records, path, parse_records(description, name))
        draft = parse(records, options, names)
    draft.files = (path, *token_rows.files_beside(path))
    return draft


def _is_plain(table: pl.DataFrame) -> bool:
    """Whether it is ours, with nothing that needs unpacking. Then it is read much faster."""
    if not isinstance(table.schema.get("relations"), pl.List):
        return False
    # Older versions lack `covers`, and the attributes of relations.
    own, ours = (
        rows.drop("relations", "covers", strict=False).schema
        for rows in (table, frames.document_rows(Corpus()))
    )
    if own != ours:
        return False
    lists = (table[name].explode() for name in ("entities", "relations"))
    structs = [own.struct.unnest() for own in lists if isinstance(own.dtype, pl.Struct)]
    described = any(own["attributes"].count() for own in structs if "attributes" in own)
    return not (table["id_is_number"].any() or table["metadata"].count() or described)


def render(corpus: Corpus, target: Target) -> Rendered:
    corpus = losses.without_keys(corpus, jsonl.reserved_keys(corpus), target.notices)
    frames.document_rows(corpus).write_parquet(content := io.BytesIO())
    return Rendered({target.path: content.getvalue()}, frozenset(get_args(Feature)))


FORMAT = Format("parquet", (".parquet",), lambda _: False, read, render)
TOKENS = replace(token_rows.FORMAT, read=partial(read, parse=token_rows.parse))
