"""From a path to a corpus."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from spanvote.corpus import Corpus
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError
from spanvote.io.base import ReadOptions
from spanvote.io.files import decoding
from spanvote.io.manifest import check_finished, load_manifest
from spanvote.io.parts import join_parts, part_files
from spanvote.io.registry import format_of
from spanvote.io.review_marks import text_digests, with_marks


def read_with(path: Path, options: ReadOptions) -> Corpus:
    try:
        path.stat()
        # A pair of brat files can be named by either.
        manifest = load_manifest(path) or (
            load_manifest(path.with_suffix(".ann")) if path.suffix == ".txt" else None
        )
        check_finished(path, manifest)
        if parts := part_files(path, options):
            return join_parts([read_with(part, options) for part in parts], str(path))
        with decoding(options.encoding), without_collection():
            chosen = format_of(path, options)
            corpus = finish(chosen.read(path, options), str(path), chosen.name, options)
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}.") from error
    if manifest and manifest.review:
        return with_marks(corpus, list(map(manifest.review.get, text_digests(corpus))))
    return corpus


@contextmanager
def without_collection() -> Iterator[None]:
    """Formats make millions of objects without cycles, which Python would search many times."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def finish(draft: Draft, name: str, format: str | None, options: ReadOptions) -> Corpus:
    for own in filter(None, (draft, draft.curation)):
        if options.lines and own.layout == "documents":
            own.layout = "lines"
    text_files = options.text.origin.files if options.text else ()
    draft.files = (*(file.absolute() for file in draft.files), *text_files)
    if options.names and "source" in draft.documents:
        source = pl.col("source").cast(pl.String).replace(dict(options.names))
        draft.documents = draft.documents.with_columns(source)
        draft.predictions = frozenset(options.names.get(own, own) for own in draft.predictions)
    return Corpus.from_draft(draft, name, format, options.recent)
