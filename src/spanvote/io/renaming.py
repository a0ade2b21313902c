"""Puts finished files and folders in place, so that a failure or a kill leaves no mix."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

Move = tuple[Path | None, Path]
"""A staged file or folder, and where it goes. Without one, what is there is removed."""

_HERE, _EXCHANGE = -100, 2  # AT_FDCWD, and RENAME_EXCHANGE or RENAME_SWAP


def exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, if the system can. Python has no call for that."""
    if sys.platform == "win32":
        return False
    library, names = ctypes.CDLL(None), (os.fsencode(first), os.fsencode(second))
    if hasattr(library, "renameat2"):
        return not library.renameat2(_HERE, names[0], _HERE, names[1], _EXCHANGE)
    return hasattr(library, "renamex_np") and not library.renamex_np(*names, _EXCHANGE)


@contextmanager
def one_writer(folder: Path) -> Iterator[None]:
    """Wait for other writers in this folder. Locking the folder itself leaves no file behind."""
    with ExitStack() as cleanup:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                handle = os.open(folder, os.O_RDONLY)
                cleanup.callback(os.close, handle)
                fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def link(path: Path, twin: Path) -> None:
    """Give a file a second name, or else copy it."""
    try:
        os.link(path, twin, follow_symlinks=False)
    except (OSError, NotImplementedError):
        shutil.copy2(path, twin, follow_symlinks=False)


@contextmanager
def moved(moves: Sequence[Move], backups: Path) -> Iterator[None]:
    """Make the moves, and put back what was there if one of them or the body fails."""
    started: list[tuple[Path, Path]] = []
    try:
        for staged, path in moves:
            path.parent.mkdir(parents=True, exist_ok=True)
            backup = (staged.parent if staged else backups) / f".old-{len(started)}"
            if os.path.lexists(path):
                link(path, backup)
            started.append((backup, path))
            if staged is None:
                path.unlink(missing_ok=True)
            else:
                staged.replace(path)
        yield
    except BaseException:
        for backup, path in reversed(started):
            if os.path.lexists(backup):
                os.replace(backup, path)
            else:
                path.unlink(missing_ok=True)
        raise
