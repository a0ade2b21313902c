"""Decides what an output may replace: never an input, and a person's work only by force."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from spanvote.errors import InputError
from spanvote.io.manifest import is_stamped, load_manifest

FORCE = "Write somewhere else, or give --force to replace it."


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
        protect_work(output)


def is_setting(name: str) -> bool:
    """A tool's configuration. The user's own stays, and does not make a folder theirs."""
    return name.endswith(".conf")


def protect_work(output: Path) -> None:
    """Refuse an output that has been edited, or that holds somebody else's files."""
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
    elif whole.stat().st_size and not is_stamped(whole):
        raise InputError(
            f"{output} may hold somebody's work: spanvote has no record of writing it as it is. "
            f"{FORCE}"
        )
