"""Reads data frames and lists of dicts as their files would be read."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import polars as pl

from spanvote.corpus import Corpus
from spanvote.errors import InputError, UsageError
from spanvote.io.base import ReadOptions
from spanvote.io.formats import tables
from spanvote.io.formats.json_formats import recognise_records
from spanvote.io.json_records import Record
from spanvote.io.reading import finish, without_collection


def is_frame(given: object) -> bool:
    return isinstance(given, pl.DataFrame) or (hasattr(given, "to_json") and hasattr(given, "iloc"))


def read_frame(frame: Any, options: ReadOptions, tag_names: Sequence[str] = ()) -> Corpus:
    name = "the frame"
    if not is_frame(frame):
        raise UsageError(f"expected a pandas or Polars frame; got {type(frame).__name__}")
    names = [*map(str, frame.columns)]
    if len({*names}) < len(names):
        raise InputError(f"{name}: several columns are named {max(names, key=names.count)}.")
    with without_collection():
        return finish(tables.parse_frame(frame, name, options, tag_names), name, None, options)


def read_dicts(given: Sequence[Any], options: ReadOptions) -> Corpus:
    def plain(value: Any) -> Any:
        return dict(value) if isinstance(value, Mapping) else value.tolist()  # NumPy's values

    try:
        values = msgspec.json.decode(msgspec.json.encode(given, enc_hook=plain))
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"the dicts hold a value that JSON cannot: {error}") from error
    format = recognise_records(values, options.fields)
    if format.parse is None:
        raise InputError(f"records of {format.name} must be given as a file")
    records = [Record(f"dict {row}", own) for row, own in enumerate(values)]
    return finish(format.parse(records, options), "the dicts", None, options)
