"""Puts files on disk whole or not at all, and never over an input."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from spanvote.errors import InputError
from spanvote.formats.base import Content, Rendered
from spanvote.formats.scratch import scratch_folder


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    existing = [path for path in outputs if os.path.exists(path)]
    protected = {_identity(path) for path in inputs if path.exists()} if existing else set()
    for path in existing:
        if _identity(path) in protected:
            raise InputError(f"{path} is also an input. Write the output somewhere else.")


def check_folder(output: Path) -> None:
    """Refuse, before a long job, a place that cannot be written to. Missing folders are made."""
    whole = Path(os.path.realpath(output))
    folder = next(own for own in whole.parents or [whole] if os.path.exists(own))
    folder = whole if os.path.isdir(whole) else folder
    if not folder.is_dir():
        raise InputError(f"{output}: cannot write: {folder} is no folder.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{output}: cannot write: the folder {folder} is read-only.")


def check_files(outputs: Collection[Path], inputs: Iterable[Path]) -> None:
    """Refuse what is in the way of writing these files."""
    refuse_overwriting(outputs, inputs)
    for path in outputs:
        if os.path.exists(path) and not path.is_file():
            raise InputError(f"{path} exists and is not a plain file. Choose another name.")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def save(
    rendered: Rendered, inputs: Iterable[Path], also: Mapping[Path, Content] | None = None
) -> None:
    also = also or {}
    if clashes := {path.resolve() for path in also} & {
        path.resolve() for path in rendered.files if also
    }:
        raise InputError(f"{clashes.pop()} would be written twice. Choose another name.")
    files = {**rendered.files, **also}
    check_files(files, inputs)
    for path in rendered.leftovers:
        if path not in files:
            raise InputError(
                f"{path} would get mixed in with the output. Remove it, or write somewhere else."
            )
    try:
        with ExitStack() as cleanup:
            new_folder = (
                rendered.folder if rendered.folder and not rendered.folder.exists() else None
            )
            moves = _stage_files(also if new_folder else files, rendered.folder, cleanup)
            if new_folder:
                moves.append(_stage_folder(rendered.files, new_folder, cleanup))
            _move_together(moves)
    except OSError as error:
        names = " and ".join(map(str, [rendered.folder or next(iter(rendered.files)), *also]))
        raise InputError(f"{names}: cannot write: {error.strerror}.") from error


def _put(content: Content, staged: Path) -> None:
    if isinstance(content, Path):
        content.replace(staged)
    else:
        staged.write_bytes(content.encode() if isinstance(content, str) else content)


def _staging(folder: Path, cleanup: ExitStack) -> Path:
    # On the same file system as the output, so that a rename puts it in place.
    return cleanup.enter_context(scratch_folder(folder))


def _stage_folder(
    files: Mapping[Path, Content], target: Path, cleanup: ExitStack
) -> tuple[Path, Path]:
    folder = _staging(target.parent, cleanup) / "new"
    folder.mkdir()
    for path, content in files.items():
        staged = folder / path.relative_to(target)
        staged.parent.mkdir(parents=True, exist_ok=True)
        _put(content, staged)
    return folder, target


def _stage_files(
    files: Mapping[Path, Content], folder: Path | None, cleanup: ExitStack
) -> list[tuple[Path, Path]]:
    staging = cache(lambda parent: _staging(parent, cleanup))
    moves = []
    for number, (path, content) in enumerate(files.items()):
        inside = folder is not None and path.is_relative_to(folder)
        staged = staging(folder if inside else path.resolve().parent) / str(number)
        _put(content, staged)
        if path.exists():
            staged.chmod(path.stat().st_mode)
        moves.append((staged, path.resolve()))
    return moves


def _move_together(moves: list[tuple[Path, Path]]) -> None:
    """Move everything into place, or put back what was there."""
    started: list[tuple[Path, Path]] = []
    try:
        for staged, path in moves:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Nothing can fail after the last move, so that one needs no way back.
            if len(started) < len(moves) - 1:
                started.append((staged, path))
                if path.exists():
                    path.replace(staged.with_suffix(".old"))
            staged.replace(path)
    except BaseException:
        for staged, path in started:
            if staged.with_suffix(".old").exists():
                staged.with_suffix(".old").replace(path)
            elif not staged.exists():
                path.unlink()
        raise
