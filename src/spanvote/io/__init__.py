"""Reading and writing corpora."""

import gzip
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from spanvote.corpus import Corpus, Document
from spanvote.errors import InputError, UsageError, check_choice, import_extra, some_of
from spanvote.io import review_marks
from spanvote.io.base import Content, ReadOptions, Rendered, Target
from spanvote.io.files import ending, is_gzipped
from spanvote.io.formats.losses import count_losses
from spanvote.io.formats.tags import SCHEMES
from spanvote.io.output import save
from spanvote.io.reading import read_with
from spanvote.io.registry import EXTENSIONS, WRITTEN, named
from spanvote.io.replacing import check_place
from spanvote.notices import Notice

StrPath = str | PathLike[str]


def read(
    path: StrPath,
    *,
    format: str | None = None,
    lines: bool = False,
    text: Corpus | None = None,
    encoding: str | None = None,
    names: Mapping[str, str] | None = None,
) -> Corpus:
    """Read a file or folder.

    format: a name as for `--from`. By default it is recognised.
    lines: make each line of a text a document.
    text: supplies the text of documents that carry none, joined by id, else by order.
    encoding: that of files without a byte-order mark, if it is not UTF-8.
    names: new names for the annotators in the file, such as `{"2": "kim"}`.
    """
    return read_with(Path(path), ReadOptions(format, lines, text, encoding, names))


def output_format(path: StrPath, format: str | None, scheme: str | None) -> str:
    suffix = ending(Path(path))
    if not format and suffix not in EXTENSIONS:
        raise UsageError(
            f"cannot tell the output format from the name {path}. End it in .jsonl, or name the "
            f"format with --to: {', '.join(WRITTEN)}."
        )
    chosen = named(format) if format else EXTENSIONS[suffix]
    if chosen.name not in WRITTEN:
        raise UsageError(f"{chosen.name} is only read. Write one of {', '.join(WRITTEN)}.")
    if chosen.needs:
        import_extra(*chosen.needs)
    if scheme is not None:
        if chosen.name not in ("conll", "tokens"):
            raise UsageError(f"a tag scheme applies only to conll and tokens, not to {chosen.name}")
        check_choice("scheme", scheme.lower(), SCHEMES)
    return chosen.name


def check_output(
    path: StrPath,
    format: str | None,
    scheme: str | None,
    inputs: Iterable[Path] = (),
    force: bool = False,
    is_review: bool = False,
) -> str:
    """The format that `write` would use. Call it before a long job, to fail early."""
    chosen = named(output_format(path, format, scheme))
    is_folder = chosen.is_folder and ending(Path(path)) not in chosen.extensions
    check_place(Path(path), inputs, force, is_folder, is_review)
    return chosen.name


def write(
    corpus: Corpus | Iterable[Document],
    path: StrPath,
    *,
    format: str | None = None,
    lines: bool = False,
    scheme: str | None = None,
    force: bool = False,
) -> tuple[Notice, ...]:
    """Write a corpus, and return notices of what the format could not hold.

    format: a name as for `--to`. By default it follows from the extension.
    lines: for brat, write one pair of files with a document on each line.
    scheme: for `conll` and `tokens`. By default `iob2`, or the one that the extension names.
    force: also replace files that were edited, or that spanvote did not write.
    """
    corpus = corpus if isinstance(corpus, Corpus) else Corpus(corpus)
    # `save` looks for a person's work itself, once no other writer can interfere.
    format = check_output(path, format, scheme, corpus.origin.files, force=True)
    return write_with(corpus, Target(Path(path), lines, scheme, force), format, {})


def write_with(
    corpus: Corpus, target: Target, format: str, also: Mapping[Path, Content]
) -> tuple[Notice, ...]:
    """Write a corpus together with the files in `also`: all of them, or none."""
    is_review = corpus.origin.expected_errors is not None or review_marks.has_marks(corpus)
    rendered = (_render_review if is_review else render)(corpus, target, format)
    save(rendered, corpus.origin.files, also, target.force)
    return tuple(target.notices)


def render(corpus: Corpus, target: Target, format: str) -> Rendered:
    """What the format cannot hold is added to the target's notices."""
    rendered = WRITTEN[format](corpus, target)
    if len(corpus.sources) > 1 and "source" not in rendered.holds:
        raise InputError(
            f"{corpus.origin.name} holds several sources, which this format cannot keep apart. "
            f"Pick one with PATH#NAME: {some_of(corpus.sources)}."
        )
    count_losses(corpus, rendered.holds, target.notices)
    content = rendered.files.get(target.path)
    if is_gzipped(target.path) and isinstance(content, str):
        packed = gzip.compress(content.encode(), compresslevel=6, mtime=0)
        return replace(rendered, files={**rendered.files, target.path: packed})
    return rendered


def _render_review(corpus: Corpus, target: Target, format: str) -> Rendered:
    """With a mark on each document, or in the manifest. A trial shows what the format keeps."""
    with tempfile.TemporaryDirectory() as folder:
        trial = Target(Path(folder, target.path.name or "review"), target.lines, target.scheme)
        save(render(review_marks.with_marks(corpus, [{}] * len(corpus)), trial, format), ())
        is_by_line = format == "brat" and (target.lines or trial.path.is_file())
        as_read = read_with(trial.path, ReadOptions(format, is_by_line))
    marks = review_marks.renewed_marks(corpus, as_read)
    if review_marks.has_marks(as_read):
        rendered = render(review_marks.with_marks(corpus, marks), target, format)
        return replace(rendered, is_review=True)
    rendered = render(review_marks.with_marks(corpus, [None] * len(corpus)), target, format)
    by_text = dict(zip(review_marks.text_fingerprints(corpus), marks, strict=True))
    return replace(rendered, is_review=True, review=by_text)
