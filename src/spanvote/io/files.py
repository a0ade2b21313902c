"""Reads text files into strings and tables of lines."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, cast

import polars as pl
import webencodings

from spanvote import limits
from spanvote.errors import InputError, UsageError, excerpt
from spanvote.notices import Place
from spanvote.text.texts import BLANKS

_ENCODING = ContextVar("encoding", default=webencodings.UTF8)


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


def check_encoding(name: str | None) -> None:
    try:
        b"a".decode(name or "utf-8", "ignore")
    except (LookupError, ValueError) as error:
        raise UsageError(f"{name!r} is no text encoding. Try cp1252 or utf-16-le.") from error


@contextmanager
def decoding(name: str | None) -> Iterator[None]:
    """In here, files without a byte-order mark have this encoding, and not UTF-8."""
    codec = codecs.lookup(name or "utf-8")
    earlier = _ENCODING.set(webencodings.Encoding(codec.name, codec))
    try:
        yield
    finally:
        _ENCODING.reset(earlier)


def read_text(path: Path, *, keep_line_ends: bool = False) -> str:
    return decode_text(read_bytes(path), str(path), keep_line_ends)


def decode_text(
    content: bytes,
    name: str,
    keep_line_ends: bool = False,
    first_line: int = 1,
    errors: str = "strict",
) -> str:
    try:
        text: str = webencodings.decode(content, _ENCODING.get(), errors)[0]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + first_line
        raise InputError(
            f"{name}:{line}: this is not {_ENCODING.get().name.upper()} text. Save it as UTF-8, "
            "or name its encoding, as in --encoding cp1252."
        ) from error
    if keep_line_ends or "\r" not in text:
        return text
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def is_utf8(path: Path) -> bool:
    """Whether the file is read as UTF-8, so that it can be cut at any line feed."""
    with opened(path) as file:
        return webencodings.decode(file.read(4), _ENCODING.get())[1].name == "utf-8"


def head_of(path: Path, size: int = 1 << 16) -> str:
    """The start of a file, to recognise its format by."""
    with opened(path) as file:
        return decode_text(file.read(size), str(path), errors="replace")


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
    return "\n".join([*lines.to_list(), ""])
