"""Reads the entities and relations of brat files, a column at a time."""

import math
from pathlib import Path

import polars as pl

from spanvote.corpus.draft import Draft
from spanvote.errors import InputError, excerpt
from spanvote.io.base import ReadOptions
from spanvote.io.files import place_of, read_rows, read_text, refuse_rows
from spanvote.io.formats import standoff
from spanvote.io.formats.brat.details import Details
from spanvote.io.formats.brat.pairs import Files, find, paths_of
from spanvote.notices import Notices
from spanvote.text.texts import BLANKS

_ID = r"[TER][0-9]\S*"
# For each kind of line: its pattern, and an example for the error message.
_LINES = {
    "T": (
        rf"^(?<id>\S+)\s+(?<label>[^\t]+?)[ \t]+(?<span>{standoff.OFFSETS})"
        r" *(?:\t(?<mention>.*))?$",
        "T1<tab>LABEL 0 3<tab>text",
    ),
    "R": (
        r"^(?<id>\S+)\s+(?<label>[^\t]+?)\s+(?<role>[^\s:]+):(?<head>\S+)"
        r"\s+(?<other_role>[^\s:]+):(?<tail>\S+) *(?:\t.*)?$",
        "R1<tab>LABEL Arg1:T1 Arg2:T2",
    ),
    "*": (rf"^\S+\s+(?<label>.+?)\s+(?<head>{_ID})(?<tail>(?:\s+{_ID})+)\s*$", "*<tab>LABEL T1 T2"),
    "E": (
        r"^(?<id>\S+)\s+(?<label>[^\t:]+):(?<trigger>\S+)(?<arguments>[^\t]*)",
        "E1<tab>LABEL:T1 ROLE:T2",
    ),
    "A": (rf"^\S+\s+(?<name>.+?)\s+(?<owner>{_ID})\s*(?<value>.*?)\s*$", "A1<tab>NAME T1 VALUE"),
}


def _parse(rows: pl.DataFrame, kind: str, paths: list[Path]) -> pl.DataFrame:
    pattern, example = _LINES[kind]
    rows = rows.filter(pl.col("kind") == kind)
    row = pl.col("row").str.strip_chars_start(BLANKS)
    if kind == "T":
        spaced = rf"^(\S+) +(\S+ +{standoff.OFFSETS}) +([^\t]*)$"
        row = row.str.replace(spaced, "${1}\t${2}\t${3}")
    fields = rows.select(row.str.extract_groups(pattern)).unnest("row")
    rows = rows.hstack(fields)
    refuse_rows(rows, pl.col(fields.columns[0]).is_null(), paths, f"expected {example}")
    return rows


def _relations(rows: pl.DataFrame, ids: standoff.Ids, paths: list[Path]) -> pl.DataFrame:
    swapped = pl.col("role").str.to_lowercase() == "arg2"
    roles = pl.format("{} {}", "role", "other_role")
    pairs = _parse(rows, "R", paths).with_columns(
        roles=pl.when(~swapped & (roles.str.to_lowercase() != "arg1 arg2")).then(roles),
        head=pl.when(swapped).then("tail").otherwise("head"),
        tail=pl.when(swapped).then("head").otherwise("tail"),
    )
    sets = _parse(rows, "*", paths).with_columns(pl.col("tail").str.extract_all(r"\S+"))
    relations = pl.concat([pairs, sets.explode("tail")], how="diagonal")
    relations = relations.sort("file", "line", maintain_order=True)
    relations = relations.with_columns(head_id="head", tail_id="tail")
    return ids.resolve(relations, ["head", "tail"], paths)


def _annotations(paths: list[Path], notices: Notices) -> tuple[pl.DataFrame, pl.DataFrame]:
    kind = pl.col("row").str.strip_chars_start(BLANKS).str.head(1).replace("M", "A")
    rows = read_rows(paths).with_columns(kind=kind)
    unknown = ~pl.col("kind").is_in([*_LINES, "N", "#"])
    refuse_rows(rows, unknown, paths, "a brat line starts with T, R, E, A, M, N, * or #")
    entities = _parse(rows, "T", paths)
    ids = standoff.Ids(entities, paths)
    events = ids.resolve(_parse(rows, "E", paths), ["trigger"], paths)
    ids.add_aliases(events.rename({"trigger": "entity"}))
    relations = _relations(rows, ids, paths)
    if rows["kind"].is_in(["T", "R", "*"]).all() and not relations["roles"].count():
        return entities, relations
    details = Details(entities, relations, paths, notices)
    details.add_events(events)
    details.add_attributes(_parse(rows, "A", paths))
    details.add_concepts(rows.filter(kind="N"))
    details.add_notes(rows.filter(kind="#"))
    return details.tables()


def _agreements(found: list[Files]) -> list[list[float | None]]:
    """The values in each document's `.scr` file."""
    docs = {files.agreement: doc for doc, files in enumerate(found) if files.agreement}
    paths, values = list(docs), [list[float | None]() for _ in found]
    for file, line, row in read_rows(paths).select("file", "line", "row").iter_rows():
        try:
            values[docs[paths[file]]].append(value if math.isfinite(value := float(row)) else None)
        except ValueError:
            problem = f"expected an agreement: {excerpt(row)}"
            raise InputError(f"{paths[file]}:{line}: {problem}") from None
    return values


def _name_annotators(documents: pl.DataFrame) -> pl.DataFrame:
    """Subfolders that hold the same text under the same name belong to different annotators."""
    parts = documents["id"].str.splitn("/", 2).struct.rename_fields(["source", "id"])
    split = documents.with_columns(parts.struct.unnest())
    shared = not split["id"].null_count() and split.select("id", "text").is_duplicated().any()
    return split if shared else documents


def read(path: Path, options: ReadOptions) -> Draft:
    found = find(path)
    if not found:
        raise InputError(f"{path}: found no .txt or .ann file.")
    notices = Notices()
    paths = [files.annotations for files in found if files.annotations]
    doc_of_file = pl.Series(
        [doc for doc, files in enumerate(found) if files.annotations], dtype=pl.Int32
    )

    entities, relations = _annotations(paths, notices)
    documents = pl.DataFrame(
        {
            "id": [files.name for files in found],
            "text": [files.text and read_text(files.text, keep_line_ends=True) for files in found],
            "answered": [files.annotations is not None for files in found],
        },
        schema_overrides={"text": pl.String},
    )
    documents = options.complete_texts(documents, lambda row: str(found[row].annotations))
    agreement = _agreements(found)
    by_line = len(found) == 1 and len(agreement[0]) > 1
    documents = documents.with_columns(
        agreement=pl.Series([v[0] if len(v) == 1 else None for v in agreement], dtype=pl.Float64)
    )
    return Draft(
        _name_annotators(documents),
        entities.select("^(label|mention|attributes)$", doc=doc_of_file.gather(entities["file"])),
        standoff.parse_offsets(entities["span"]),
        relations.select("^(head|tail|label|attributes)$"),
        place_of(entities, paths),
        place_of(relations, paths),
        layout="lines" if by_line else "documents",
        line_agreement=pl.Series(agreement[0], dtype=pl.Float64) if by_line else None,
        files=paths_of(found),
        notices=notices,
    )
