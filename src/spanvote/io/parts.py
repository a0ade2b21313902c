"""A folder of JSON Lines or Parquet files, which are the parts of one corpus."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from spanvote.corpus import Corpus
from spanvote.corpus.joining import join_batches
from spanvote.errors import InputError
from spanvote.io.base import ReadOptions
from spanvote.io.filenames import natural_order
from spanvote.io.files import ending
from spanvote.io.registry import named

ENDINGS = (".jsonl", ".ndjson", ".jsonl.gz", ".parquet")


def part_files(path: Path, options: ReadOptions) -> list[Path]:
    """The parts in order, or `[]` if this is no such folder."""
    # A folder of doccano's files has one for each annotator.
    if not path.is_dir() or (options.format and named(options.format).name.startswith("doccano")):
        return []
    entries = [entry for entry in path.iterdir() if not entry.name.startswith((".", "_"))]
    if not all(entry.is_file() and ending(entry) in ENDINGS for entry in entries):
        return []
    return sorted(entries, key=lambda entry: natural_order(entry.name))


def join_parts(parts: Sequence[Corpus], name: str) -> Corpus:
    whole = join_batches(parts)
    file = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    check_parts(whole.documents.select("source", "id", "text", part=file), name)
    return whole.with_origin(name=name)


def check_parts(documents: pl.DataFrame, name: str) -> None:
    """`documents` has each one's `part`, and its `source`, `id` and `text` in any form."""
    if 0 < documents["source"].null_count() < len(documents):
        raise InputError(f'{name}: some lines have no "source". Name it on every line or on none.')
    if documents["part"].n_unique() < 2:
        return
    part = pl.col("part")
    copies = documents.group_by("source", "id", "text").agg(
        pl.len(), split=part.min() != part.max()
    )
    if 2 * copies.filter("split")["len"].sum() > len(documents):
        raise InputError(
            f"{name}: its files hold the same documents, so they are no parts of one source. "
            f"To use them as sources, give {Path(name, '*')}."
        )
