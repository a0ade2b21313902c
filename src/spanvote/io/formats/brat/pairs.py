"""Finds the files that belong together."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from spanvote.io.filenames import natural_order

_SUFFIXES = (".txt", ".ann", ".scr")


@dataclass(frozen=True)
class Files:
    """The files of one document, or of one corpus with a document on each line."""

    name: str
    text: Path | None
    annotations: Path | None
    agreement: Path | None


def _files_in(top: Path) -> Iterator[tuple[str, Path]]:
    """Each file that is not hidden, after the folders that lead to it, as in `a/b/`."""
    for root, folders, names in os.walk(top):
        folders[:] = [name for name in folders if not name.startswith(".")]
        folder = Path(root)
        prefix = "".join(f"{part}/" for part in folder.relative_to(top).parts)
        yield from ((prefix, folder / name) for name in names if not name.startswith("."))


def _files_beside(path: Path) -> Iterator[tuple[str, Path]]:
    for other in path.parent.iterdir():
        is_hidden = other.name.startswith(".") and other != path
        if other.stem == path.stem and not is_hidden and not other.is_dir():
            yield "", other


def find(path: Path) -> list[Files]:
    by_name: dict[str, dict[str, Path]] = {}
    for prefix, found in _files_in(path) if path.is_dir() else _files_beside(path):
        if (suffix := found.suffix.lower()) in _SUFFIXES:
            by_name.setdefault(prefix + found.stem, {})[suffix] = found
    return [
        Files(name, *map(by_name[name].get, _SUFFIXES))
        for name in sorted(by_name, key=natural_order)
        if set(by_name[name]) != {".scr"}
    ]


def has_annotations(path: Path) -> bool:
    if path.is_dir():
        return any(path.rglob("[!.]*.ann"))
    return path.suffix.lower() == ".txt" and path.with_suffix(".ann").exists()


def recognises(path: Path) -> bool:
    """Plain text counts too, as documents that nobody has annotated."""
    if not path.is_dir():
        return path.suffix.lower() == ".txt"
    found = find(path)
    if any(files.annotations for files in found):
        return True
    # A tree of eHealth-KD runs is all .txt files too, but is no plain text.
    others = (
        entry for entry in path.glob("[!.]*") if entry.is_file() and entry.suffix.lower() != ".txt"
    )
    return bool(found) and not any(others) and not any(path.rglob("output_a_*.txt"))


def paths_of(found: list[Files]) -> tuple[Path, ...]:
    return tuple(
        p for files in found for p in (files.text, files.annotations, files.agreement) if p
    )
