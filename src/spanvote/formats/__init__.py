"""Reading and writing corpora."""

import gzip
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from spanvote.corpus import Corpus, Document
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError, UsageError, check_choice, import_extra, some_of
from spanvote.formats.base import Content, ReadOptions, Rendered, Target
from spanvote.formats.files import ending, is_gzipped
from spanvote.formats.losses import count_losses
from spanvote.formats.output import check_folder, refuse_overwriting, save
from spanvote.formats.parts import join_parts, part_files
from spanvote.formats.registry import EXTENSIONS, WRITTEN, format_of, named
from spanvote.formats.tags import SCHEMES
from spanvote.notices import Notice

StrPath = str | PathLike[str]


def read(
    path: StrPath, *, format: str | None = None, lines: bool = False, text: Corpus | None = None
) -> Corpus:
    """Read a file or folder.

    format: a name as for `--from`. By default it is recognised.
    lines: make each line of a text a document.
    text: supplies the text of documents that carry none, joined by id, else by order.
    """
    return read_with(Path(path), ReadOptions(format, lines, text))


def read_with(path: Path, options: ReadOptions) -> Corpus:
    try:
        path.stat()
        if parts := part_files(path, options):
            return join_parts([read_with(part, options) for part in parts], str(path))
        chosen = format_of(path, options.format)
        return finish(chosen.read(path, options), str(path), chosen.name, options)
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}.") from error


def finish(draft: Draft, name: str, format: str, options: ReadOptions) -> Corpus:
    if options.lines and draft.layout == "documents":
        draft.layout = "lines"
    text_files = options.text.origin.files if options.text else ()
    draft.files = (*(file.absolute() for file in draft.files), *text_files)
    return Corpus.from_draft(draft, name, format, options.recent)


def check_output(
    path: StrPath, format: str | None, scheme: str | None, inputs: Iterable[Path] = ()
) -> str:
    """The format that `write` would use. Call it before a long job, to fail early."""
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
    refuse_overwriting([Path(path)], inputs)
    check_folder(Path(path))
    return chosen.name


def write(
    corpus: Corpus | Iterable[Document],
    path: StrPath,
    *,
    format: str | None = None,
    lines: bool = False,
    scheme: str | None = None,
) -> tuple[Notice, ...]:
    """Write a corpus, and return notices of what the format could not hold.

    format: a name as for `--to`. By default it follows from the extension.
    lines: for brat, write one pair of files with a document on each line.
    scheme: for `conll` and `tokens`. By default `iob2`, or the one that the extension names.
    """
    corpus = corpus if isinstance(corpus, Corpus) else Corpus(corpus)
    return write_with(
        corpus, Target(Path(path), lines, scheme), check_output(path, format, scheme), {}
    )


def write_with(
    corpus: Corpus, target: Target, format: str, also: Mapping[Path, Content]
) -> tuple[Notice, ...]:
    """Write a corpus together with the files in `also`: all of them, or none."""
    save(render(corpus, target, format), corpus.origin.files, also)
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
        return replace(rendered, files={target.path: packed})
    return rendered
