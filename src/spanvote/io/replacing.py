"""Decides what an output may replace: never an input, and a person's work only by force."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from spanvote.errors import InputError, SpanvoteError
from spanvote.io.base import ReadOptions
from spanvote.io.json_records import first_records, has_keys
from spanvote.io.manifest import load_manifest
from spanvote.io.reading import read_with
from spanvote.io.review_marks import KEY, has_marks

FORCE = "Write somewhere else, or give --force to replace it."
_LARGEST_EXAMINED = 50 << 20


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    existing = [path for path in outputs if os.path.exists(path)]
    protected = {_identity(path) for path in inputs if os.path.exists(path)} if existing else set()
    for path in existing:
        if _identity(path) in protected:
            raise InputError(f"{path} is also an input. Write the output somewhere else.")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def check_files(outputs: Collection[Path], inputs: Iterable[Path]) -> None:
    """Refuse what even force cannot replace."""
    refuse_overwriting(outputs, inputs)
    for path in outputs:
        if os.path.exists(path) and not path.is_file():
            raise InputError(f"{path} exists and is not a plain file. Choose another name.")


def check_place(
    output: Path,
    inputs: Iterable[Path],
    force: bool,
    is_folder: bool = False,
    is_review: bool = False,
) -> None:
    """Refuse, before a long job, a place that cannot be written to. Missing folders are made."""
    (refuse_overwriting if is_folder else check_files)([output], inputs)
    whole = Path(os.path.realpath(output))
    folder = next(own for own in whole.parents or [whole] if os.path.exists(own))
    folder = whole if os.path.isdir(whole) or (is_folder and os.path.exists(whole)) else folder
    if not folder.is_dir():
        raise InputError(f"{output}: cannot write: {folder} is no folder.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{output}: cannot write: the folder {folder} is read-only.")
    if not force:
        protect_work(output, is_review)


def is_setting(name: str) -> bool:
    """A tool's configuration. The user's own stays, and does not make a folder theirs."""
    return name.endswith(".conf")


def protect_work(output: Path, is_review: bool = False) -> None:
    """Refuse an output that has been edited, or that holds somebody else's files.

    is_review: refuse any unknown file, since it may be an earlier review with corrections.
    """
    if not os.path.exists(output):
        return
    whole, manifest = output.resolve(), load_manifest(output)
    folder = whole if whole.is_dir() else whole.parent
    if manifest is not None:
        for name in manifest.files:
            path = folder / name
            if path.is_file() and not is_setting(name) and not manifest.is_intact(name, path):
                shown = output / name if whole.is_dir() else output.with_name(name)
                raise InputError(f"{shown} has been edited since spanvote wrote it. {FORCE}")
    elif whole.is_dir():
        for entry in sorted(whole.iterdir()):
            if not (entry.name.startswith(".") or is_setting(entry.name)):
                raise InputError(
                    f"{output} is a folder that spanvote did not write, with {entry.name} in it. "
                    f"{FORCE}"
                )
    elif whole.stat().st_size and (is_review or _may_be_handmade(output)):
        raise InputError(
            f"{output} may hold somebody's annotations, and spanvote did not write it. {FORCE}"
        )


def _may_be_handmade(path: Path) -> bool:
    """Whether it is an annotated corpus, and not the result of a merge."""
    try:
        if path.stat().st_size > _LARGEST_EXAMINED:
            first: Any = next(iter(first_records(path)), {})
            return not has_keys(first, "agreement") or KEY in first
        corpus = read_with(path, ReadOptions())
    except SpanvoteError:
        return False
    is_merged = corpus.documents["agreement"].count() > 0 and not has_marks(corpus)
    # Where the format holds scores, an entity without one was added by hand.
    is_merged &= corpus.entities["score"].count() in (0, len(corpus.entities))
    is_merged &= not any(notice.is_flaw for notice in corpus.notices)
    return len(corpus.entities) > 0 and not is_merged
