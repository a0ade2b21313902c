"""Reading and writing corpora."""

import gzip
import shutil
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import polars as pl

from spanvote.corpus import Corpus, Document
from spanvote.corpus.joining import join_batches
from spanvote.corpus.passages import by_sentence, covered_passages
from spanvote.errors import InputError, UsageError, check_choice, import_extra, some_of
from spanvote.io import review_marks
from spanvote.io.base import Content, ReadOptions, Rendered, Target
from spanvote.io.files import ending, is_gzipped
from spanvote.io.formats.losses import LOST_ANNOTATIONS, count_losses, without_unanswered
from spanvote.io.formats.tables.sheet import has_versions
from spanvote.io.formats.tags import SCHEMES
from spanvote.io.output import save
from spanvote.io.reading import read_with, without_collection
from spanvote.io.registry import EXTENSIONS, WRITTEN, named
from spanvote.io.replacing import check_place
from spanvote.io.scratch import scratch_folder
from spanvote.notices import Notice

StrPath = str | PathLike[str]

STREAMED = ("jsonl", "parquet")
"""The formats whose parts can be written apart."""
_PACKED = ("parquet", "spacy", "xlsx")
IN_TOKENS = "conll", "tokens", "token-table", "gliner-training"
_OF_CORPORA = "pubtator", "bioc-xml", "bioc-json"
"""Like those in tokens, they are read as complete, and no person goes on annotating in them."""


def read(
    path: StrPath,
    *,
    format: str | None = None,
    lines: bool = False,
    text: Corpus | None = None,
    encoding: str | None = None,
    names: Mapping[str, str] | None = None,
    fields: Mapping[str, str] | None = None,
) -> Corpus:
    """Read a file or folder.

    path: a file or a folder.
    format: a name as for `--from`. By default it is recognised.
    lines: make each line of a text a document.
    text: supplies the text of documents that carry none, joined by id, else by order.
    encoding: that of files without a byte-order mark, if it is not UTF-8.
    names: new names for the annotators in the file, such as `{"2": "kim"}`.
    fields: keys or columns that are not recognised, such as `{"start": "BeginOffset"}`.

    Returns: a `Corpus`. Its `notices` count what was repaired.
    Raises: `InputError` for a file or corpus that cannot be used, and `UsageError` for a wrong
        option.

    Example:
        corpus = spanvote.read("examples/clinic/gold.jsonl")
        print(corpus[0].entities)
    """
    return read_with(Path(path), ReadOptions(format, lines, text, encoding, names, fields))


def output_format(path: StrPath, format: str | None, scheme: str | None) -> str:
    suffix = ending(Path(path))
    if not format and suffix not in EXTENSIONS:
        raise UsageError(
            f"cannot tell the output format from the name {path}. End it in .jsonl, or name the "
            f"format with --to: {', '.join(WRITTEN)}."
        )
    format = "gliner-training" if format and format.lower() == "gliner" else format
    chosen = named(format) if format else EXTENSIONS[suffix]
    if chosen.name not in WRITTEN:
        raise UsageError(f"{chosen.name} is only read. Write one of {', '.join(WRITTEN)}.")
    if chosen.name in _PACKED and is_gzipped(Path(path)):
        raise UsageError(f"{chosen.name} is compressed already, so its name cannot end in .gz")
    if chosen.needs:
        import_extra(*chosen.needs)
    if scheme is not None:
        if chosen.name not in ("conll", "tokens", "token-table"):
            raise UsageError(
                f"a tag scheme applies only to conll, tokens and token-table, not to {chosen.name}"
            )
        check_choice("scheme", scheme.lower(), SCHEMES)
    return chosen.name


def check_output(
    path: StrPath,
    format: str | None,
    scheme: str | None,
    inputs: Iterable[Path] = (),
    force: bool = False,
) -> str:
    """The format that `write` would use. Call it before a long job, to fail early."""
    chosen = named(output_format(path, format, scheme))
    is_folder = chosen.is_folder and ending(Path(path)) not in chosen.extensions
    check_place(Path(path), inputs, force, is_folder)
    return chosen.name


def write(
    corpus: Corpus | Iterable[Document],
    path: StrPath,
    *,
    format: str | None = None,
    lines: bool = False,
    scheme: str | None = None,
    tokenizer: str | None = None,
    sentences: bool = False,
    force: bool = False,
) -> tuple[Notice, ...]:
    """Write a corpus, and return notices of what the format could not hold.

    corpus, path: what to write, and where.
    format: a name as for `--to`. By default it follows from the extension.
    lines: for brat, write one pair of files with a document on each line.
    scheme: for `conll` and `tokens`. By default `iob2`, or the one that the extension names.
    tokenizer: for the formats that store tokens: `"words"`, `"spaces"` or a spaCy pipeline.
    sentences: write each sentence as a document.
    force: also replace files that were edited, or that spanvote did not write.

    Returns: a `Notice` for each kind of loss. Lost entities and relations also give a warning.
    Raises: `InputError` if the place cannot be written or holds a person's work, and `UsageError`
        for a wrong option.

    Example:
        corpus = spanvote.read("examples/clinic/gold.jsonl")
        print(spanvote.write(corpus, "gold.conll"))
    """
    corpus = corpus if isinstance(corpus, Corpus) else Corpus(corpus)
    # `save` looks for a person's work itself, once no other writer can interfere.
    format = check_output(path, format, scheme, corpus.origin.files, force=True)
    target = Target(Path(path), lines, scheme, force, tokenizer, sentences)
    notices = write_with(corpus, target, format, {})
    for notice in (own for own in notices if own.code in LOST_ANNOTATIONS):
        warnings.warn(f"lost in writing {path}: {notice}", stacklevel=2)
    return notices


def write_with(
    corpus: Corpus, target: Target, format: str, also: Mapping[Path, Content]
) -> tuple[Notice, ...]:
    """Write a corpus together with the files in `also`: all of them, or none."""
    is_review = corpus.origin.expected_errors is not None or review_marks.has_marks(corpus)
    # A sheet of places shows by itself which rows were decided.
    is_review &= not (format in ("csv", "tsv", "xlsx") and has_versions(corpus))
    rendered = (_render_review if is_review else render)(corpus, target, format)
    merged = bool((corpus.is_merged & ~corpus.documents["gold"].to_numpy()).any())
    save(replace(rendered, merged=merged), corpus.origin.files, also, target.force)
    return tuple(target.notices)


def write_batches(batches: Iterable[Corpus], target: Target, format: str) -> tuple[Notice, ...]:
    """Write them as one corpus, and where the format allows without holding them all."""
    rest = iter(batches)
    first = list(islice(rest, 2))
    if len(first) < 2 or format not in STREAMED:
        whole = join_batches([*first, *rest])
        check_output(target.path, format, target.scheme, whole.origin.files, force=True)
        return write_with(whole, target, format, {})
    with scratch_folder(target.path.resolve().parent) as scratch:
        parts, inputs = list[Path](), list[Path]()
        for batch in chain((first.pop(0) for _ in range(2)), rest):
            parts.append(scratch / str(len(parts)))
            parts[-1].write_bytes(render_part(batch, target, format))
            inputs += batch.origin.files
        save(join_rendered(parts, target, format), inputs, force=target.force)
    return tuple(target.notices)


def render_part(corpus: Corpus, target: Target, format: str) -> bytes:
    """For one of the `STREAMED` formats."""
    content = render(corpus, target, format).files[target.path]
    assert not isinstance(content, Path)
    return _encoded(content)


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def join_rendered(parts: Sequence[Path], target: Target, format: str) -> Rendered:
    """Gzipped files may be put end to end like plain ones."""
    joined = parts[0].with_name("output")
    with joined.open("wb") as file:
        if format == "parquet":
            pl.scan_parquet(list(parts), glob=False).sink_parquet(file)
        else:
            for path in parts:
                with path.open("rb") as part:
                    shutil.copyfileobj(part, file)
                path.unlink()
    return Rendered({target.path: joined}, frozenset())


def render(corpus: Corpus, target: Target, format: str) -> Rendered:
    """What the format cannot hold is added to the target's notices."""
    # Text that nobody annotated must not become negative examples, unless it is all there is.
    if format in _OF_CORPORA and corpus.documents["answered"].any():
        corpus = without_unanswered(corpus, target.notices)
    if format in (*IN_TOKENS, *_OF_CORPORA):
        corpus = covered_passages(corpus, target.notices)
    return _render_whole(corpus, target, format)


def _render_whole(corpus: Corpus, target: Target, format: str) -> Rendered:
    if target.tokenizer and format not in IN_TOKENS:
        raise UsageError(f"--tokenizer applies only to {', '.join(IN_TOKENS)}, not to {format}")
    corpus = by_sentence(corpus, target.notices) if target.sentences else corpus
    with without_collection():
        rendered = WRITTEN[format](corpus, target)
    if len(corpus.sources) > 1 and "source" not in rendered.holds:
        raise InputError(
            f"{corpus.origin.name} holds several sources, which this format cannot keep apart. "
            f"Pick one with PATH#NAME: {some_of(corpus.sources)}."
        )
    count_losses(corpus, rendered.holds, target.notices)
    content = rendered.files.get(target.path)
    if is_gzipped(target.path) and isinstance(content, str | bytes):
        packed = gzip.compress(_encoded(content), compresslevel=6, mtime=0)
        return replace(rendered, files={**rendered.files, target.path: packed})
    return rendered


def _render_review(corpus: Corpus, target: Target, format: str) -> Rendered:
    """With a mark on each document, or in the manifest. A trial shows what the format keeps."""
    with tempfile.TemporaryDirectory() as folder:
        trial = Target(Path(folder, target.path.name or "review"), target.lines, target.scheme)
        save(_render_whole(review_marks.with_marks(corpus, [{}] * len(corpus)), trial, format), ())
        is_by_line = format == "brat" and (target.lines or trial.path.is_file())
        as_read = read_with(trial.path, ReadOptions(format, is_by_line))
    marks = review_marks.renewed_marks(corpus, as_read)
    if review_marks.has_marks(as_read):
        rendered = _render_whole(review_marks.with_marks(corpus, marks), target, format)
        return replace(rendered, is_review=True)
    rendered = _render_whole(review_marks.with_marks(corpus, [None] * len(corpus)), target, format)
    by_text = dict(zip(review_marks.text_digests(corpus), marks, strict=True))
    return replace(rendered, is_review=True, review=by_text)
