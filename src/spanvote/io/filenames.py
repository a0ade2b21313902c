"""Document ids as file names, and back."""

import re
import unicodedata
from collections.abc import Iterable

import polars as pl

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*]|^[. ]|[. ]$|^$')
_WINDOWS_DEVICE = re.compile(r"(?i)^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))")
_FILE_LIKE_FOLDER = re.compile(r"\.(?=[a-zA-Z]{3}$)")
_MAX_BYTES = 200  # most file systems allow 255, and a number and a suffix may follow
_MAX_DEPTH = 8


def natural_order(name: str) -> tuple[list[tuple[str, int, str]], str]:
    """A sort key that puts `doc2` before `doc10`."""
    runs = re.findall(r"([^0-9]*)0*([0-9]*)", name)
    return [(letters, len(digits), digits) for letters, digits in runs], name


def file_ids(documents: pl.DataFrame) -> pl.Series:
    """The documents' ids, with a running number where there is none."""
    numbers = pl.int_range(1, pl.len() + 1).cast(pl.String).str.zfill(len(str(len(documents))))
    return documents.select(pl.col("id").fill_null(numbers)).to_series()


def safe_paths(ids: Iterable[str], folders: Iterable[str] | None = None) -> list[str]:
    """Relative paths that stay inside their folder, and differ even where case is ignored.

    folders: for each id, the name of a folder to put it in.
    """
    split = (own.split("/", _MAX_DEPTH) for own in ids)
    if folders is not None:
        split = ([folder, *parts] for folder, parts in zip(folders, split, strict=True))
    paths, known, uses = [], dict[tuple[str, str], str](), (dict[str, int](), dict[str, int]())
    for *parents, name in split:
        path = ""
        for parent in parents:
            if (path, parent) not in known:
                # A folder must not take the name of another document's file.
                safe = _FILE_LIKE_FOLDER.sub("_", _safe_name(parent))
                known[path, parent] = _unused(path + safe, uses[0]) + "/"
            path = known[path, parent]
        paths.append(_unused(path + _safe_name(name), uses[1]))
    return paths


def _unused(wanted: str, uses: dict[str, int]) -> str:
    path = wanted
    while _folded(path) in uses:
        uses[_folded(wanted)] += 1
        path = f"{wanted}-{uses[_folded(wanted)]}"
    uses[_folded(path)] = 1
    return path


def _safe_name(name: str) -> str:
    short = name.encode()[:_MAX_BYTES].decode(errors="ignore")
    return _WINDOWS_DEVICE.sub("_", _UNSAFE.sub("_", short))


def _folded(path: str) -> str:
    return unicodedata.normalize("NFD", path).casefold()
