"""Finds the files that belong together."""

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


def find(path: Path) -> list[Files]:
    if path.is_dir():
        folder, paths = path, list(path.rglob("*"))
    else:
        folder = path.parent
        paths = [other for other in folder.iterdir() if other.stem == path.stem]
    by_name: dict[str, dict[str, Path]] = {}
    for found in paths:
        relative = found.relative_to(folder)
        hidden = found != path and any(part.startswith(".") for part in relative.parts)
        if found.suffix.lower() in _SUFFIXES and not hidden and not found.is_dir():
            by_name.setdefault(relative.with_suffix("").as_posix(), {})[found.suffix.lower()] = (
                found
            )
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
