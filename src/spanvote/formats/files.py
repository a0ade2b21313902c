"""Reads text files into strings and tables of lines."""

import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import polars as pl

from spanvote import limits
from spanvote.corpus.text import BLANKS
from spanvote.errors import InputError, excerpt
from spanvote.notices import Place


def ending(path: Path) -> str:
    """A file's suffix in lower case, which for a gzipped one is both."""
    suffix = path.suffix.lower()
    return path.with_suffix("").suffix.lower() + suffix if suffix == ".gz" else suffix


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def check_unpacked(size: int, where: str) -> None:
    if size > limits.UNPACKED_BYTES:
        most = limits.UNPACKED_BYTES >> 20
        raise InputError(f"{where}: it unpacks to over {most:,} MiB, the limit. Unpack it first.")


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
            yield cast(IO[bytes], file)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}.") from error


def read_bytes(path: Path) -> bytes:
    with opened(path) as file:
        if is_gzipped(path):  # seeking unpacks too, but keeps nothing
            check_unpacked(file.seek(limits.UNPACKED_BYTES + 1), str(path))
            file.seek(0)
        return file.read()


def read_text(path: Path, *, keep_line_ends: bool = False) -> str:
    return decode_text(read_bytes(path), str(path), keep_line_ends)


def decode_text(
    content: bytes, name: str, keep_line_ends: bool = False, first_line: int = 1
) -> str:
    try:
        newline = "" if keep_line_ends else None
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline=newline).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + first_line
        raise InputError(f"{name}:{line}: this is not UTF-8 text. Save it as UTF-8.") from error


def head_of(path: Path, size: int = 1 << 16) -> str:
    """The start of a file, to recognise its format by."""
    with opened(path) as file:
        return io.TextIOWrapper(io.BytesIO(file.read(size)), "utf-8-sig", "replace").read()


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
