"""Lays a corpus out as brat's files."""

from pathlib import Path

import numpy as np
import polars as pl

from spanvote.corpus import Corpus
from spanvote.io.base import Content, Feature, Rendered, Target
from spanvote.io.filenames import file_ids, safe_paths
from spanvote.io.files import join_lines
from spanvote.io.formats import standoff
from spanvote.io.formats.brat import configuration
from spanvote.io.formats.brat.lines import Lines
from spanvote.io.formats.brat.pairs import find, paths_of

_HOLDS: frozenset[Feature] = frozenset(
    {"relations", "attributes", "relation attributes", "agreement"}
)


def _configuration(folder: Path, lines: Lines) -> dict[Path, Content]:
    """brat takes the nearest one, so that of a folder above must not be hidden."""
    if any((above / configuration.NAME).exists() for above in folder.resolve().parents):
        return {}
    return {folder / configuration.NAME: lines.configuration.text()}


def _scores(agreement: pl.Series) -> pl.Series:
    return agreement.cast(pl.String).fill_null("nan")


def _render_lines(corpus: Corpus, target: Target) -> Rendered:
    corpus = standoff.as_lines(corpus, target.notices)
    in_folder = target.path.suffix.lower() != ".ann"
    path = target.path / "corpus.ann" if in_folder else target.path
    lines = Lines(corpus, True, target.notices)
    files: dict[Path, Content] = {
        path: lines.files().get(0, ""),
        path.with_suffix(".txt"): join_lines(corpus.documents["text"]),
        **(_configuration(target.path, lines) if in_folder else {}),
    }
    if _has_agreement(corpus):
        files[path.with_suffix(".scr")] = join_lines(_scores(corpus.documents["agreement"]))
    leftovers = paths_of(find(target.path)) if target.path.exists() else ()
    return Rendered(files, _HOLDS, leftovers, target.path if in_folder else None)


def _has_agreement(corpus: Corpus) -> bool:
    return corpus.origin.merged or corpus.documents["agreement"].count() > 0


def render(corpus: Corpus, target: Target) -> Rendered:
    if target.lines or target.path.suffix.lower() == ".ann":
        return _render_lines(corpus, target)
    documents = corpus.documents
    ids = file_ids(documents)
    folders = documents["source"].fill_null("_") if len(corpus.sources) > 1 else None
    names = safe_paths(ids, folders)
    ids = ids if folders is None else folders + "/" + ids
    target.notices.count(
        "file-name-changed", np.array(names, object) != ids.to_numpy(), corpus.describe
    )
    lines = Lines(corpus, False, target.notices)
    annotations = lines.files()
    with_agreement = _has_agreement(corpus)
    # Each annotator's folder may be given to brat, or to a merge, by itself.
    tops = {""} if folders is None else {name.partition("/")[0] for name in names}
    files: dict[Path, Content] = {}
    for top in sorted(tops):
        files |= _configuration(target.path / top, lines)
    rows = documents.select("text", "answered", _scores(documents["agreement"])).iter_rows()
    for doc, (name, (text, answered, agreement)) in enumerate(zip(names, rows, strict=True)):
        files[target.path / f"{name}.txt"] = text
        if answered:
            files[target.path / f"{name}.ann"] = annotations.get(doc, "")
        if with_agreement:
            files[target.path / f"{name}.scr"] = agreement + "\n"
    leftovers = paths_of(find(target.path)) if target.path.is_dir() else ()
    return Rendered(files, _HOLDS | {"id", "source"}, leftovers, target.path)
