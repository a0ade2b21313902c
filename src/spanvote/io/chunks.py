"""Cuts inputs into chunks that can be read apart, each in little memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from spanvote import limits
from spanvote.corpus import Corpus
from spanvote.errors import InputError
from spanvote.io.base import ReadOptions
from spanvote.io.files import decode_text, decoding, ending, first_line, is_utf8, opened
from spanvote.io.formats import jsonl, parquet
from spanvote.io.json_records import parse_records
from spanvote.io.parts import ENDINGS, check_parts, part_files
from spanvote.io.reading import finish, read_with, without_collection
from spanvote.io.registry import FORMATS, format_of
from spanvote.text.texts import LINE_FEED

IN_MEMORY_BYTES = 50 << 20
CHUNK_BYTES = 16 << 20
_PACKING = 5
"""About how much smaller gzip and Parquet make a corpus."""

# In these, a line says all that there is to say about its document.
_LINE_BY_LINE = ("jsonl", "llm", "pipeline", "langextract")


@dataclass(frozen=True)
class Chunk:
    """A range of a file's bytes, or of a Parquet file's rows. Without `format`, a whole input.

    part: its file's place among those of its input.
    """

    path: Path
    name: str
    part: int = 0
    format: str | None = None
    start: int = 0
    end: int | None = None
    first_line: int = 1


def is_large(paths: Iterable[Path], options: ReadOptions) -> bool:
    """Whether the part of these inputs that need not be read at once is too much for that."""
    files = (file for path in paths for file in _files(path, options))
    files = (file for file in files if ending(file) in ENDINGS and file.is_file())
    size = sum(file.stat().st_size * (_PACKING if _is_packed(file) else 1) for file in files)
    return size > IN_MEMORY_BYTES


def read_batches(path: Path, options: ReadOptions) -> Iterator[Corpus]:
    """One corpus, or for a large input one for each chunk."""
    if not is_large([path], options):
        yield read_with(path, options)
        return
    chunks, documents = plan_chunks(path, options), []
    for chunk in with_first_lines(chunks, map(count_lines, chunks)):
        for corpus in read_chunk(chunk, options):
            hashed = pl.col("source").cast(pl.Categorical), pl.col("id", "text").hash()
            documents.append(corpus.documents.select(*hashed, part=chunk.part))
            yield corpus.with_origin(name=str(path))
    check_parts(pl.concat(documents), str(path))


def with_first_lines(chunks: Iterable[Chunk], counts: Iterable[int]) -> Iterator[Chunk]:
    """`counts` has each chunk's `count_lines`."""
    line = 1
    for chunk, count in zip(chunks, counts, strict=True):
        line = line if chunk.start else 1
        yield replace(chunk, first_line=line)
        line += count


def _files(path: Path, options: ReadOptions) -> list[Path]:
    return part_files(path, options) or [path]


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() in (".gz", ".parquet")


def plan_chunks(path: Path, options: ReadOptions) -> list[Chunk]:
    """Paths are absolute, since workers may run in another folder."""
    chunks = []
    for part, file in enumerate(_files(path, options)):
        whole, format = Chunk(file.absolute(), str(file), part), _splittable_format(file, options)
        if format is None:
            return [Chunk(path.absolute(), str(path))]
        size, step = file.stat().st_size, CHUNK_BYTES
        if format == "parquet":
            rows = parquet.count_rows(file) or 0
            size, step = rows, max(rows * CHUNK_BYTES // (size * _PACKING), 1)
        elif _is_packed(file):
            size = 0
        starts = range(0, max(size, 1), step)
        ends = [*starts[1:], None]
        chunks += [
            replace(whole, format=format, start=a, end=b) for a, b in zip(starts, ends, strict=True)
        ]
    return chunks


def _splittable_format(file: Path, options: ReadOptions) -> str | None:
    # Texts from elsewhere may go by their place in the whole.
    if (
        options.text is not None
        or options.fields
        or ending(file) not in ENDINGS
        or not file.is_file()
    ):
        return None
    with decoding(options.encoding):
        if ending(file) != ".parquet" and not is_utf8(file):
            return None
    format = format_of(file, options).name
    if format == "parquet":
        return None if parquet.count_rows(file) is None else format
    first = first_line(file).strip()
    is_lines = first != "{" and not first.startswith(("[", "`"))
    return format if format in _LINE_BY_LINE and is_lines else None


def count_lines(chunk: Chunk) -> int:
    """The lines of a chunk that another one of its file follows."""
    if chunk.end is None or chunk.format == "parquet":
        return 0
    return sum(map(_line_feeds, _blocks(chunk)))


def _line_feeds(block: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == LINE_FEED))


def read_chunk(chunk: Chunk, options: ReadOptions) -> Iterator[Corpus]:
    """A gzipped file cannot be entered in the middle, so its one chunk gives several corpora."""
    if chunk.format is None:
        here = Path(chunk.name)
        yield read_with(here if here.absolute() == chunk.path else chunk.path, options)
    elif chunk.format == "parquet":
        count = None if chunk.end is None else chunk.end - chunk.start
        draft = parquet.read_rows(chunk.path, chunk.name, chunk.start, count, options)
        yield finish(draft, chunk.name, chunk.format, options)
    else:
        line, parse = chunk.first_line, FORMATS[chunk.format].parse
        assert parse is not None
        for block in _blocks(chunk):
            text = decode_text(block, chunk.name, first_line=line)
            with without_collection():
                if chunk.format == "jsonl":
                    draft = jsonl.parse_lines(text, chunk.name, line, options)
                else:
                    records = parse_records(text, chunk.name, line, chunk.format == "llm")
                    draft = parse(records, options)
            draft.files = (chunk.path,)
            yield finish(draft, chunk.name, chunk.format, options)
            line += _line_feeds(block)


def _blocks(chunk: Chunk) -> Iterator[bytes]:
    """Whole lines. A line belongs to the chunk in which it starts."""
    with opened(chunk.path) as file:
        if chunk.start:
            file.seek(chunk.start - 1)
            file.readline()
        while True:
            block = file.read(CHUNK_BYTES if chunk.end is None else max(chunk.end - file.tell(), 0))
            is_cut = block and not block.endswith(b"\n")
            rest = file.readline(limits.LINE_BYTES) if is_cut else b""
            if len(rest) == limits.LINE_BYTES:
                most = limits.LINE_BYTES >> 20
                raise InputError(f"{chunk.name}: a line has over {most} MiB. {limits.SPLIT}.")
            yield block + rest
            if chunk.end is not None or len(block) < CHUNK_BYTES:
                return
