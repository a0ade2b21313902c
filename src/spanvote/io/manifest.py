"""The record of what was written, which shows later whether somebody has edited it.

That of a folder lies in it, and that of a review beside it, so that they travel together. Those
of other files are kept in the user's state folder, where they are in nobody's way. Where the file
system allows, those files also carry their own digest, for a container without that folder.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

from spanvote.errors import InputError

NAME = ".spanvote"
_STAMP = "user.spanvote"


class Manifest(msgspec.Struct, omit_defaults=True):
    """files: each one's digest by its relative path, and the old one's while it is replaced.
    unfinished: several files are being replaced one by one.
    review: the marks of a review by their texts' hashes, if its format cannot hold them.
    merged: it holds a merge's annotations, which are not all gold.
    output: its path, in the state folder.
    """

    files: dict[str, list[str]]
    unfinished: bool = False
    review: dict[str, Any] = {}
    output: bytes = b""
    merged: bool = False

    def is_intact(self, name: str, path: Path) -> bool:
        return digest(path) in self.files.get(name, ())


def path_beside(output: Path, is_folder: bool) -> Path:
    if is_folder:
        return output / NAME
    return output.with_name(f".{os.fsdecode(os.fsencode(output.name)[:200])}{NAME}")


def path_in_state(output: Path) -> Path:
    name = hashlib.sha256(os.fsencode(output)).hexdigest()[:32]
    return platformdirs.user_state_path("spanvote") / "outputs" / name[:2] / name


def is_manifest(path: Path) -> bool:
    return path.name.startswith(".") and path.name.endswith(NAME)


def load_manifest(output: Path) -> Manifest | None:
    whole = Path(os.path.realpath(output))
    if whole.is_dir():
        return _load(path_beside(whole, True))
    return _load(path_beside(whole, False)) or _load(path_in_state(whole))


def _load(path: Path) -> Manifest | None:
    """A damaged one counts as none, so that its files are taken for somebody else's."""
    try:
        manifest = msgspec.json.decode(path.read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError, RecursionError, UnicodeError):
        return None
    # Listed files may be deleted, so none may lie elsewhere.
    paths = map(Path, manifest.files)
    return None if any(own.is_absolute() or ".." in own.parts for own in paths) else manifest


def forget_removed(folder: Path) -> None:
    """Keep a part of the state folder from growing with outputs that are gone."""
    for path in folder.glob("[!.]*"):
        if (manifest := _load(path)) and not os.path.exists(os.path.dirname(manifest.output)):
            with suppress(OSError):
                path.unlink()


def check_finished(output: Path, manifest: Manifest | None) -> None:
    if manifest and manifest.unfinished:
        raise InputError(
            f"{output}: writing it was cut short, so it may mix old and new files. Write it again."
        )


def digest(content: Path | bytes) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()[:32]
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def stamp(path: Path, own_digest: str) -> None:
    with suppress(OSError, AttributeError):  # only Linux has the call
        os.setxattr(path, _STAMP, own_digest.encode())


def is_stamped(path: Path) -> bool:
    """Whether the file itself shows that it is an unchanged output."""
    with suppress(OSError, AttributeError):
        return os.getxattr(path, _STAMP) == digest(path).encode()
    return False


def key_of(relative: Path) -> str:
    """A file's name in a manifest. JSON cannot hold the bytes of a name that is not UTF-8."""
    return relative.as_posix().encode(errors="replace").decode()
