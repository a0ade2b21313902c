"""The cells of CSV, TSV and xlsx files, read and written."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from spanvote import limits
from spanvote.errors import InputError
from spanvote.io.archive import Member, Unpacker
from spanvote.io.files import check_unpacked, opened, read_bytes, read_text

Cells = Sequence[Sequence[Any]]

HEAD_ROWS = 30
_SEPARATORS = "\t,;|"
# A spreadsheet would run such a cell, so it gets an apostrophe, as one typed as text has.
_FORMULA, _ESCAPED = re.compile(r"'*[=+\-@\t\r]"), re.compile(r"'+[=+\-@\t\r]")
_RELATIONS = re.compile(r"(?i)(.*?)[._ -]?relations")
_MOST_ROWS, _MOST_CHARACTERS = 1_048_576, 32_767


@dataclass(frozen=True)
class Sheet:
    """`lines` has the number of each row in its file. Every cell is text."""

    name: str
    where: str
    rows: list[list[str]]
    lines: Sequence[int]


def relations_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}.relations{path.suffix}")


def relations_beside(path: Path) -> Path | None:
    stems = [f"{path.stem}{sign}relations" for sign in "._-"]
    stems += ["relations"] * (path.stem.lower() == "entities")
    return next(filter(Path.is_file, (path.with_name(own + path.suffix) for own in stems)), None)


def is_relations_file(path: Path) -> bool:
    """Whether it goes with a table of entities beside it."""
    found = _RELATIONS.fullmatch(path.stem) if path.suffix.lower() in (".csv", ".tsv") else None
    return bool(found and path.with_name((found[1] or "entities") + path.suffix).is_file())


def is_workbook(path: Path) -> bool:
    with opened(path) as file:
        return file.read(4) == b"PK\x03\x04"


def read_sheets(path: Path, rate: Callable[[Sequence[str]], int]) -> list[Sheet]:
    """`rate` says how much a row looks like a header, which shows the separator."""
    if is_workbook(path):
        return _read_workbook(path)
    return [parse_text(read_text(path, keep_line_ends=True), str(path), rate)]


def parse_text(text: str, name: str, rate: Callable[[Sequence[str]], int]) -> Sheet:
    head = text[: 1 << 16].splitlines()[:HEAD_ROWS]

    def merit(separator: str) -> tuple[int, int]:
        rows = [[cell.strip('" ') for cell in line.split(separator)] for line in head]
        return max(map(rate, rows), default=0), sum(len(row) > 1 for row in rows)

    separator = max(_SEPARATORS, key=merit)
    if '"' not in text or (separator == "\t" and _has_bare_quotes(text)):
        rows = [line.split(separator) for line in re.split(r"\r\n?|\n", text)]
        lines: Sequence[int] = range(1, len(rows) + 1)
    else:
        rows, lines = _quoted_rows(text, separator, name)
    header = max(rows[:HEAD_ROWS], key=rate, default=[])
    if len(header) > 1 and all(own.startswith(" ") for own in header[1:]):
        rows = [[*row[:1], *(own.removeprefix(" ") for own in row[1:])] for row in rows]
    if re.search(r"(?m)(?:^|[\t,;|\"])'+[=+\-@\t\r]", text) if "'" in text else False:
        rows = [[own[1:] if _ESCAPED.match(own) else own for own in row] for row in rows]
    return Sheet("", f"{name}:", rows, lines)


def _has_bare_quotes(text: str) -> bool:
    """Most programs put no quotes around the cells of TSV, so a quote is then part of the text."""
    outside = re.sub(r'(?:^|(?<=[\t\r\n]))"(?:[^"]|"")*+"(?=[\t\r\n]|$)', "", text)
    return '"' in outside or bool(re.search(r'(?m)(?:^|\t)"\t[^\t"]*\r?$', text))


def _quoted_rows(text: str, separator: str, name: str) -> tuple[list[list[str]], list[int]]:
    is_padded = bool(re.search(rf'{re.escape(separator)} +"', text)) and f'{separator}"' not in text
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, strict=True, skipinitialspace=is_padded
    )
    rows, lines, usual = [], [1], csv.field_size_limit(2**31 - 1)
    try:
        for row in reader:
            rows.append(row)
            lines.append(reader.line_num + 1)
    except csv.Error as error:
        raise InputError(
            f"{name}:{lines[-1]}: the quotes of a cell do not match ({error}). Put a cell that "
            'has a quote in quotes, and write each of its own as "".'
        ) from error
    finally:
        csv.field_size_limit(usual)
    return rows, lines


def _read_workbook(path: Path) -> list[Sheet]:
    import python_calamine as calamine

    content = read_bytes(path)
    _check_size(
        Unpacker().unzip(Member(PurePosixPath(path.name), str(path), lambda: content)), str(path)
    )
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        cells = {
            own: book.get_sheet_by_name(own, load_merged_cells=False).to_python(False)
            for own in book.sheet_names
        }
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"{path}: cannot read it as a workbook: {error}.") from error
    return [
        Sheet(
            name,
            f"{path}, sheet {name}, row ",
            [[*map(_as_text, row)] for row in rows],
            range(1, len(rows) + 1),
        )
        for name, rows in cells.items()
    ]


def _check_size(members: list[Member], name: str) -> None:
    """All cells up to the last are held, and a string that is stored once is held for each."""
    shared = b"".join(own.content() for own in members if own.name.stem == "sharedStrings")
    sizes = [len(own) for own in shared.split(b"</si>")]
    for member in (own for own in members if "sheets" in str(own.name.parent)):
        xml = member.content()
        columns = {*re.findall(rb"""\sr=["']([A-Za-z]{2,})""", xml)}
        width = max((int(own[:4], 36) for own in columns), default=0) // 2 + 26
        height = max(
            map(int, re.findall(rb"""\sr=["'][A-Za-z]*([0-9]{5,12})""", xml)), default=9999
        )
        limits.check(
            height * min(width, 16_384) * (width > 26),
            limits.CELLS,
            "cells up to the last one",
            name,
            "Save it as CSV",
        )
        limits.check(height, _MOST_ROWS, "rows", name, "Save it as CSV")
        if xml.count(b"<v>") * max(sizes) > limits.UNPACKED_BYTES:
            used = map(int, re.findall(rb't="s"[^>]*><v>([0-9]{1,9})<', xml))
            check_unpacked(sum(sizes[own] for own in used if own < len(sizes)), name)


def _as_text(cell: Any) -> str:
    if type(cell) is float and cell.is_integer():
        return str(int(cell))
    return cell if type(cell) is str else str(cell).lower() if type(cell) is bool else str(cell)


def as_text(rows: Iterable[Sequence[Any]], separator: str) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, bool):
            return str(value).lower()
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    (file := io.StringIO()).write("\ufeff" * (separator == ","))
    csv.writer(file, delimiter=separator).writerows([*map(cell, row)] for row in rows)
    return file.getvalue()


def as_workbook(sheets: Mapping[str, Cells], name: str) -> bytes:
    import xlsxwriter

    plain = dict.fromkeys(("strings_to_formulas", "strings_to_urls"), False)
    book = xlsxwriter.Workbook(content := io.BytesIO(), {"in_memory": True, **plain})
    book.set_properties({"created": datetime(2000, 1, 1)})  # so that equal tables are equal files
    for title, rows in sheets.items():
        limits.check(len(rows), _MOST_ROWS, "rows, too many for Excel", name, "Write CSV")
        sheet = book.add_worksheet(title)
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        for column, cells in enumerate(zip(*islice(rows, 200), strict=True)):
            sheet.set_column(column, column, min(max(len(str(own or "")) for own in cells) + 2, 60))
        for number, row in enumerate(rows):
            for column, value in enumerate(row):
                if isinstance(value, str):
                    limits.check(
                        len(value),
                        _MOST_CHARACTERS,
                        "characters in a cell of Excel",
                        name,
                        "Write CSV",
                    )
                    sheet.write_string(number, column, value)
                elif value is not None:
                    sheet.write(number, column, value)
    book.close()
    return content.getvalue()
