"""Reads text files into strings and tables of lines."""

import io
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from spanvote.corpus.text import BLANKS
from spanvote.errors import InputError, excerpt
from spanvote.notices import Place


def read_text(path: Path, *, keep_line_ends: bool = False) -> str:
    try:
        return decode_text(path.read_bytes(), str(path), keep_line_ends)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def decode_text(content: bytes, name: str, keep_line_ends: bool = False) -> str:
    try:
        newline = "" if keep_line_ends else None
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline=newline).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}:{line}: this is not UTF-8 text. Save it as UTF-8.") from error


def head_of(path: Path, size: int = 1 << 16) -> str:
    """The start of a file, to recognise its format by."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(size)


def first_line(path: Path) -> str:
    return head_of(path).lstrip().partition("\n")[0]


def read_rows(paths: Sequence[Path]) -> pl.DataFrame:
    """The files' lines that are not blank: `file` (a place in `paths`), `line` and `row`."""
    rows = pl.Series([read_text(path) for path in paths], dtype=pl.String).str.split("\n")
    return (
        pl.DataFrame({"row": rows, "line": pl.int_ranges(1, rows.list.len() + 1, eager=True)})
        .with_row_index("file")
        .explode("row", "line")
        .filter(pl.col("row").str.contains(f"[^{BLANKS}]"))
    )


def place_of(rows: pl.DataFrame, paths: Sequence[Path]) -> Place:
    files, lines = rows["file"], rows["line"]
    return lambda row: f"{paths[files[int(row)]]}:{lines[int(row)]}"


def refuse_rows(rows: pl.DataFrame, wrong: pl.Expr, paths: Sequence[Path], problem: str) -> None:
    """Stop at the first row for which `wrong` holds, and quote it."""
    found = rows.select(wrong.fill_null(False).arg_true()).to_series()
    if len(found):
        path, line = paths[rows["file"][found[0]]], rows["line"][found[0]]
        quoted = excerpt(read_text(path).split("\n")[line - 1])
        raise InputError(f"{path}:{line}: {problem}: {quoted}")


def join_lines(lines: pl.Series) -> str:
    return "\n".join([*lines, ""])
