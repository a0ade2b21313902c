"""Puts files on disk whole or not at all, and never over an input."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from spanvote.errors import InputError
from spanvote.formats.base import Rendered


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    existing = [path for path in outputs if path.exists()]
    protected = {_identity(path) for path in inputs if path.exists()} if existing else set()
    for path in existing:
        if _identity(path) in protected:
            raise InputError(f"{path} is also an input. Write the output somewhere else.")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def save(rendered: Rendered, target: Path, inputs: Iterable[Path]) -> None:
    refuse_overwriting(rendered.files, inputs)
    for path in rendered.files:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} exists and is not a plain file. Choose another name.")
    for path in rendered.leftovers:
        if path not in rendered.files:
            raise InputError(
                f"{path} would get mixed in with the output. Remove it, or write somewhere else."
            )
    try:
        if target in rendered.files or target.exists():
            _replace_files(
                rendered.files, target.resolve().parent if target in rendered.files else target
            )
        else:
            _create_folder(rendered.files, target)
    except OSError as error:
        raise InputError(f"{target}: cannot write: {error.strerror}.") from error


def _staging(folder: Path) -> "tempfile.TemporaryDirectory[str]":
    # On the same file system as the output, so that a rename puts it in place.
    folder.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix=".spanvote-", dir=folder)


def _create_folder(files: dict[Path, str], target: Path) -> None:
    with _staging(target.parent) as staging:
        folder = Path(staging, "new")
        folder.mkdir()
        for path, content in files.items():
            staged = folder / path.relative_to(target)
            staged.parent.mkdir(parents=True, exist_ok=True)
            staged.write_bytes(content.encode())
        folder.replace(target)


def _replace_files(files: dict[Path, str], folder: Path) -> None:
    with _staging(folder) as staging:
        moves = []
        for number, (path, content) in enumerate(files.items()):
            staged = Path(staging, str(number))
            staged.write_bytes(content.encode())
            if path.exists():
                staged.chmod(path.stat().st_mode)
            moves.append((staged, path.resolve()))
        if len(moves) == 1:
            Path.replace(*moves[0])
        else:
            _move_together(moves)


def _move_together(moves: list[tuple[Path, Path]]) -> None:
    """Move every file into place, or put the earlier ones back."""
    started = []
    try:
        for staged, path in moves:
            started.append((staged, path))
            path.parent.mkdir(parents=True, exist_ok=True)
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
