"""Reads text files into strings and tables of lines."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from spanvote.corpus.text import BLANKS
from spanvote.errors import InputError, excerpt
from spanvote.notices import Place


def read_text(path: Path, *, keep_line_ends: bool = False) -> str:
    try:
        with path.open(encoding="utf-8-sig", newline="" if keep_line_ends else None) as file:
            return file.read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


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
