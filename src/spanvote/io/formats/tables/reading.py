"""Finds a table's header, and what each of its rows stands for."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from spanvote.corpus import Corpus
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError
from spanvote.io.base import ReadOptions
from spanvote.io.fields import NAMES, Fields, advice, plain
from spanvote.io.files import head_of
from spanvote.io.formats import frames, records, token_rows
from spanvote.io.formats.json_formats import recognise_records
from spanvote.io.formats.records.embedded import decoded
from spanvote.io.formats.records.rows import Rows
from spanvote.io.formats.tables import tokens
from spanvote.io.formats.tables.files import (
    HEAD_ROWS,
    Sheet,
    parse_text,
    read_sheets,
    relations_beside,
)
from spanvote.io.formats.tables.plain import plain_draft
from spanvote.io.formats.tables.sheet import COLUMN, parse_sheet
from spanvote.io.json_records import Record
from spanvote.notices import Notices

_KNOWN = {name for names in NAMES.values() for name in names if len(name) > 1} | tokens.NAMES
_INDEX = re.compile(r"(?:Unnamed: [0-9]+)?")
_NOTHING = ("", "nan", "NaN", "NULL", "null", "None", "NA", "N/A", "#N/A")
_NOT_TEXT = ("start", "end", "length", "score", "first token", "last token")
_LONGEST_LITERAL = 100_000
_ANNOTATING = ("entities", "label", "start", "reply", "tags")


def rate_header(row: Sequence[str], fields: Fields | None = None) -> int:
    """How many of a row's cells are names of fields."""
    names = {plain(own) for own in row if len(own) < 100}
    given = {plain(own) for own in fields.paths.values()} if fields else set()
    return len(names & _KNOWN) + 2 * len(names & given)


def _header_row(sheet: Sheet, fields: Fields) -> int | None:
    rates = [rate_header(row, fields) for row in sheet.rows[:HEAD_ROWS]]
    best = max(rates, default=0)
    # A token or a text may be such a name too, so the first row with two will do.
    return next((row for row, own in enumerate(rates) if own >= min(max(best, 1), 2)), None)


def recognises(path: Path) -> bool:
    """Whether it is TSV with a header. HIPE's files have one, and are CoNLL all the same."""
    if not path.is_file() or path.with_suffix(".ann").exists():
        return False
    lines = [
        line
        for line in head_of(path).split("\n")[:HEAD_ROWS]
        if "\t" in line or path.suffix.lower() == ".tsv"
    ]
    rows = [
        [cell.strip('" ') for cell in re.split("[\t;,]" if "\t" not in line else "\t", line)]
        for line in lines
    ]
    header = next((row for row in rows[:5] if rate_header(row) >= 2), None)
    is_tagged = header and any(re.fullmatch(r"O|[BI]-.+", own) for own in header)
    return (
        header is not None
        and not is_tagged
        and not header[0].startswith("#")
        and "NE-COARSE-LIT" not in header
    )


def has_fields(path: Path, options: ReadOptions) -> bool:
    fields, rows = (
        Fields(options.fields),
        parse_text(head_of(path).rpartition("\n")[0].replace('"', ""), "", rate_header).rows,
    )
    return any(rate_header(row, fields) > rate_header(row) for row in rows[:HEAD_ROWS])


def sheet_records(sheet: Sheet, fields: Fields) -> tuple[list[str], list[Record] | None]:
    """The header, and each row under it without its empty cells. An empty row has no keys."""
    if (first := _header_row(sheet, fields)) is None:
        return [], None
    header = [own.strip().lstrip("\ufeff") for own in sheet.rows[first]]
    for name, uses in Counter(filter(None, map(plain, header))).items():
        if uses > 1 and name in _KNOWN:
            raise InputError(f"{sheet.where}{sheet.lines[first]}: {uses} columns are named {name}.")
    result, width, given = [], len(header), sheet.rows[first]
    for row, line in zip(sheet.rows[first + 1 :], sheet.lines[first + 1 :], strict=False):
        if len(row) > width and any(map(str.strip, row[width:])):
            raise InputError(
                f"{sheet.where}{line}: the row has {len(row)} cells, and the header {width}. Put a "
                "cell in quotes if it has the separator in it."
            )
        cells = {key: own for key, own in zip(header, row, strict=False) if own and key}
        is_blank = row == given or row[:1] == ["```"] or not any(map(str.strip, cells.values()))
        result.append(Record(f"{sheet.where}{line}", {} if is_blank else cells))
    return [*filter(None, header)], result


def _as_values(rows: Sequence[Record], fields: Fields, are_ids_typed: bool = False) -> None:
    """Turns the cells that hold a list, an object or an id into these, in place."""
    values = [own.value for own in rows]
    keys = dict.fromkeys(chain.from_iterable(values))
    texts = {*fields.keys("text", keys), *fields.keys("reply", keys), *fields.keys("mention", keys)}
    texts -= {*fields.keys("span", keys), *fields.keys("entities", keys)}
    numbers = {key for role in _NOT_TEXT for key in fields.keys(role, keys)}
    roles = () if are_ids_typed else ("id", "source")
    ids = {key for role in roles for key in fields.keys(role, keys)}
    for key in keys:
        is_index, is_number = _INDEX.fullmatch(key), key in numbers
        if key in texts and not is_index:
            continue
        for row in values:
            if type(cell := row.get(key)) is not str and not is_index:
                continue
            if is_index or not (cell := cell.strip()) or (is_number and cell in _NOTHING):
                row.pop(key, None)
            elif cell[0] in "[{":
                row[key] = _literal(cell)
            elif key in ids and (found := tokens.NUMBER_ID.fullmatch(cell)):
                row[key] = int(found[1])
            else:
                row[key] = cell


def _literal(cell: str) -> Any:
    """JSON, or a value as Python prints it. Parsing that runs nothing."""
    if (value := decoded(cell)) is not None:
        return value
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError):
        if len(cell) <= _LONGEST_LITERAL and "\\" not in re.sub(r"\\[\\'nrtxu]", "", cell):
            value = decoded(msgspec.json.encode(ast.literal_eval(cell)).decode())
    return cell if value is None else value


def parse_rows(
    rows: list[Record],
    options: ReadOptions,
    tag_names: Sequence[str] = (),
    links: Sequence[Record] = (),
    columns: Sequence[str] = (),
) -> Draft:
    """The rows of a file or a frame. `links` are those of its relations.

    `columns` show what the rows are even where nothing was found in any text.
    """
    fields = Fields(options.fields)
    if (sentences := tokens.as_sentences(rows, fields)) is not None:
        return token_rows.parse(sentences, options, tag_names)
    rows = [own for own in rows if own.value]
    _as_values([*rows, *links], fields, "id_is_number" in columns)
    values = [own.value for own in rows]
    header = [Record(own.where, dict.fromkeys(columns)) for own in rows[-1:]]
    for given in (rows, rows + header):
        if Rows([own.value for own in given], fields, options.text is not None).are_entities:
            return records.parse_rows(given, links, options)
    for record, row in zip(rows, values, strict=True):
        if "text" in columns and row.get("entities") == [] and options.text is None:
            row.setdefault("text", "")
        if isinstance(row.get("entities"), list):
            row |= frames.restored(row, record.where)
        if isinstance(row.get("metadata"), dict) and "entities" in row:
            row |= row.pop("metadata") | row
    format = recognise_records(values, options.fields)
    if format is token_rows.FORMAT:
        return token_rows.parse(rows, options, tag_names)
    if format.name == "jsonl" and values and not any("text" in own for own in values):
        format = records.FORMAT
    assert format.parse is not None
    draft = format.parse(rows, options)
    is_unanswered = bool(values) and not draft.documents["answered"].any()
    if is_unanswered and any(fields.keys("label", own) for own in values):
        raise InputError(
            f"{rows[0].where}: found labels, but no offsets and no mention. "
            f"{advice('start', columns or values[0])}."
        )
    return draft


def parse_frame(frame: Any, name: str, options: ReadOptions, tag_names: Sequence[str]) -> Draft:
    """`frame` is of Polars or pandas."""
    table = frames.as_polars(frame)
    if table is not None and (
        draft := plain_draft(table, lambda row: f"{name}, row {row}", options)
    ):
        return draft
    rows = frames.as_records(frames.as_lines(frame), name, 0)
    return parse_rows(rows, options, tag_names, (), [*map(str, frame.columns)])


def read(path: Path, options: ReadOptions) -> Draft:
    fields, notices, beside = Fields(options.fields), Notices(), relations_beside(path)
    files = (path, beside) if beside else (path,)
    sheets = [
        own for file in files for own in read_sheets(file, partial(rate_header, fields=fields))
    ]
    if len(sheets) == 1 and (draft := _as_plain(sheets[0], options)):
        draft.files = files
        return draft
    tables, links, texts = dict[str, list[Record]](), list[Record](), list[Record]()
    columns = list[str]()
    for sheet in (own for own in sheets if any(map(any, own.rows))):
        header, rows = sheet_records(sheet, fields)
        keys = {key: None for row in rows or () for key in row.value}
        if rows is not None and plain(COLUMN) in map(plain, header):
            return replace(parse_sheet(rows, options), files=files)
        if rows is None:
            notices.add("sheet-not-read", f"{sheet.where}1")
        elif all(_has_end(role, keys, fields) for role in ("head", "tail")):
            links += [own for own in rows if own.value]
        elif keys and len(sheets) > 1 and not any(fields.keys(own, header) for own in _ANNOTATING):
            texts += rows
        elif rows or len(sheets) == 1:
            tables[sheet.name], columns = rows, header
    if not (tables or links or texts) and (
        filled := [own for own in sheets if any(map(any, own.rows))]
    ):
        first = next(row for row in filled[0].rows if any(row))
        if _header_row(filled[0], fields) is None:
            raise InputError(
                f"{path}: found no header with columns such as text, start, end and label. "
                f"{advice('text', first)}."
            )
    if len(tables) > 1 and not any(
        fields.keys("source", own.value) for rows in tables.values() for own in rows[:9]
    ):
        # Each annotator has a sheet.
        for name, rows in tables.items():
            for row in filter(None, (own.value for own in rows)):
                row["annotator"] = name
    rows = [row for own in tables.values() for row in own]
    if texts and (rows or links) and options.text is None:
        whole = parse_rows(texts, options)
        options = replace(options, text=Corpus.from_draft(whole, str(path), None, options.recent))
    draft = (
        parse_rows(rows or texts, options, (), links, columns)
        if rows or not links
        else records.parse_rows([], _valued(links, fields), options)
    )
    draft.notices.extend(notices)
    draft.files = files
    return draft


def _as_plain(sheet: Sheet, options: ReadOptions) -> Draft | None:
    header, *rows = sheet.rows[: len(sheet.rows) - (sheet.rows[-1:] == [[""]])] or [[]]
    if {*map(len, rows)} != {len(header)} or len({*map(plain, header)}) < len(header):
        return None
    cells = zip(header, zip(*rows, strict=True), strict=True)
    table = pl.DataFrame([pl.Series(name, own, pl.String) for name, own in cells])
    table = table.select(pl.when(pl.all() != "").then(pl.all()))
    return plain_draft(table, lambda row: f"{sheet.where}{sheet.lines[row + 1]}", options)


def _valued(rows: list[Record], fields: Fields) -> list[Record]:
    _as_values(rows, fields)
    return rows


def _has_end(role: str, keys: Any, fields: Fields) -> bool:
    named = [key for key in fields.keys(role, keys) if plain(key) not in ("from", "to")]
    return bool(named) or f"{role}start" in map(plain, keys)
