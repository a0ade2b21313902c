"""brat standoff: a `.txt` and an `.ann` file for each document, or one pair for a whole corpus."""

import math
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from spanvote.corpus import Corpus
from spanvote.corpus.draft import Draft
from spanvote.corpus.fragments import Fragments
from spanvote.corpus.text import BLANKS, Texts
from spanvote.errors import InputError, excerpt
from spanvote.formats import standoff
from spanvote.formats.base import Feature, Format, ReadOptions, Rendered, Target
from spanvote.formats.filenames import file_ids, natural_order, safe_paths
from spanvote.formats.files import join_lines, place_of, read_rows, read_text, refuse_rows
from spanvote.notices import Notices

_SUFFIXES = (".txt", ".ann", ".scr")
_ID = r"[TER][0-9]\S*"
# For each kind of line: its pattern, and an example for the error message.
_LINES = {
    "T": (
        rf"^(?<id>\S+)\s+(?<label>[^\t]+?)[ \t]+(?<span>{standoff.OFFSETS})"
        r" *(?:\t(?<mention>.*))?$",
        "T1<tab>LABEL 0 3<tab>text",
    ),
    "R": (
        r"^\S+\s+(?<label>[^\t]+?)\s+(?<role>[^\s:]+):(?<head>\S+)\s+[^\s:]+:(?<tail>\S+)"
        r" *(?:\t.*)?$",
        "R1<tab>LABEL Arg1:T1 Arg2:T2",
    ),
    "*": (rf"^\S+\s+(?<label>.+?)\s+(?<head>{_ID})(?<tail>(?:\s+{_ID})+)\s*$", "*<tab>LABEL T1 T2"),
    "E": (r"^(?<id>\S+)\s+[^\t:]+:(?<trigger>\S+)", "E1<tab>LABEL:T1 ROLE:T2"),
    "A": (rf"^\S+\s+(?<name>.+?)\s+(?<owner>{_ID})\s*(?<value>.*?)\s*$", "A1<tab>NAME T1 VALUE"),
}
_SKIPPED = {
    "E": "event, skipped (its trigger stays an entity)",
    "N": "normalisation line, skipped",
    "#": "annotator's note, skipped",
}


@dataclass(frozen=True)
class _Files:
    """The files of one document, or of one corpus with a document on each line."""

    name: str
    text: Path | None
    annotations: Path | None
    agreement: Path | None


def _find(path: Path) -> list[_Files]:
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
        _Files(name, *map(by_name[name].get, _SUFFIXES))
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
    found = _find(path)
    if any(files.annotations for files in found):
        return True
    # A tree of eHealth-KD runs is all .txt files too, but is no plain text.
    others = (
        entry for entry in path.glob("[!.]*") if entry.is_file() and entry.suffix.lower() != ".txt"
    )
    return bool(found) and not any(others) and not any(path.rglob("output_a_*.txt"))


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
    pairs = _parse(rows, "R", paths).with_columns(
        head=pl.when(swapped).then("tail").otherwise("head"),
        tail=pl.when(swapped).then("head").otherwise("tail"),
    )
    sets = _parse(rows, "*", paths).with_columns(pl.col("tail").str.extract_all(r"\S+"))
    relations = pl.concat([pairs.drop("role"), sets.explode("tail")])
    relations = relations.sort("file", "line", maintain_order=True)
    return ids.resolve(relations, ["head", "tail"], paths)


def _attributes(
    rows: pl.DataFrame, ids: standoff.Ids, paths: list[Path], notices: Notices
) -> pl.DataFrame:
    rows = _parse(rows, "A", paths)
    of_relation = rows["owner"].str.starts_with("R")
    notices.count("attribute of a relation, skipped", of_relation, place_of(rows, paths))
    rows = ids.resolve(rows.filter(~of_relation), ["owner"], paths)
    last = rows.select(pl.struct("owner", "name").is_last_distinct()).to_series()
    notices.count("attribute given again, the last one kept", ~last, place_of(rows, paths))
    given = rows["value"].unique()
    as_json = [msgspec.json.encode(value or True).decode() for value in given]
    value = pl.col("value").replace(given, pl.Series(as_json, dtype=pl.String))
    return rows.filter(last).group_by("owner").agg(attributes=pl.struct("name", value))


def _agreement(path: Path) -> list[float | None]:
    values: list[float | None] = []
    for line, row in read_rows([path]).select("line", "row").iter_rows():
        try:
            values.append(value if math.isfinite(value := float(row)) else None)
        except ValueError:
            raise InputError(f"{path}:{line}: expected an agreement: {excerpt(row)}") from None
    return values


def _name_annotators(documents: pl.DataFrame) -> pl.DataFrame:
    """Subfolders that hold the same text under the same name belong to different annotators."""
    parts = documents["id"].str.splitn("/", 2).struct.rename_fields(["source", "id"])
    split = documents.with_columns(parts.struct.unnest())
    shared = not split["id"].null_count() and split.select("id", "text").is_duplicated().any()
    return split if shared else documents


def read(path: Path, options: ReadOptions) -> Draft:
    found = _find(path)
    if not found:
        raise InputError(f"{path}: found no .txt or .ann file.")
    notices = Notices()
    paths = [files.annotations for files in found if files.annotations]
    doc_of_file = pl.Series(
        [doc for doc, files in enumerate(found) if files.annotations], dtype=pl.Int32
    )

    rows = read_rows(paths)
    kind = pl.col("row").str.strip_chars_start(BLANKS).str.head(1).replace("M", "A")
    rows = rows.with_columns(kind=kind)
    unknown = ~pl.col("kind").is_in([*_LINES, *_SKIPPED])
    refuse_rows(rows, unknown, paths, "a brat line starts with T, R, E, A, M, N, * or #")
    for letter, skipped in _SKIPPED.items():
        notices.count(skipped, rows["kind"] == letter, place_of(rows, paths))

    entities = _parse(rows, "T", paths)
    ids = standoff.Ids(entities, paths)
    events = ids.resolve(_parse(rows, "E", paths), ["trigger"], paths)
    ids.add_aliases(events.rename({"trigger": "entity"}))
    relations = _relations(rows, ids, paths)
    entities = entities.with_row_index("owner").join(
        _attributes(rows, ids, paths, notices), on="owner", how="left", maintain_order="left"
    )

    documents = pl.DataFrame(
        {
            "id": [files.name for files in found],
            "text": [files.text and read_text(files.text, keep_line_ends=True) for files in found],
            "answered": [files.annotations is not None for files in found],
        },
        schema_overrides={"text": pl.String},
    )
    documents = options.complete_texts(documents, lambda row: str(found[row].annotations))
    agreement = [_agreement(files.agreement) if files.agreement else [] for files in found]
    by_line = len(found) == 1 and len(agreement[0]) > 1
    documents = documents.with_columns(
        agreement=pl.Series([v[0] if len(v) == 1 else None for v in agreement], dtype=pl.Float64)
    )
    return Draft(
        _name_annotators(documents),
        entities.select("label", "mention", "attributes", doc=doc_of_file.gather(entities["file"])),
        standoff.parse_offsets(entities["span"]),
        relations.select("head", "tail", "label"),
        place_of(entities, paths),
        place_of(relations, paths),
        layout="lines" if by_line else "documents",
        line_agreement=pl.Series(agreement[0], dtype=pl.Float64) if by_line else None,
        files=_paths(found),
        notices=notices,
    )


def _paths(found: list[_Files]) -> tuple[Path, ...]:
    return tuple(
        p for files in found for p in (files.text, files.annotations, files.agreement) if p
    )


def _word(table: pl.DataFrame, column: str, corpus: Corpus, notices: Notices) -> pl.Series:
    """A label or name as brat can parse it."""
    given = table[column].cast(pl.String)
    word = given.str.replace_all(r"\s", "_")
    kind = "label or attribute with spaces, written with _"
    notices.count(kind, word != given, lambda row: corpus.describe(table["doc"][row]))
    return word


def _attribute_rows(corpus: Corpus, notices: Notices) -> pl.DataFrame:
    table = corpus.entities.with_row_index("entity").select("doc", "entity", "attributes")
    table = table.drop_nulls().explode("attributes").unnest("attributes")
    is_text = table["value"].str.starts_with('"')
    fits = (is_text & (table["value"] != '""') | (table["value"] == "true")) & (table["name"] != "")
    kind = "attribute that is neither text nor true, not written"
    notices.count(kind, ~fits, lambda row: corpus.describe(table["doc"][row]))
    table = table.with_columns(value=pl.when(is_text).then("value")).filter(fits)
    table = table.with_columns(pl.col("value").str.json_decode(pl.String))
    return table.with_columns(_word(table, name, corpus, notices) for name in ("name", "value"))


def _annotation_files(corpus: Corpus, one_file: bool, notices: Notices) -> dict[int, str]:
    """The content of each `.ann` file that is not empty, by document or, for one file, under 0."""
    texts = Texts(corpus.documents["text"])
    doc = corpus.entities["doc"].to_numpy()
    fragments = Fragments.within(corpus.entities, texts).cut_at(texts.line_breaks)
    mention = fragments.mentions(texts).str.replace_all(r"\s", " ")
    spans = standoff.format_offsets(
        fragments if one_file else fragments.shifted(-texts.starts[doc])
    )
    file = pl.col("doc") * (not one_file)
    number = pl.int_range(1, pl.len() + 1).over("file")
    ids = corpus.entities.select(file=file).select(pl.format("T{}", number)).to_series()
    entities, relations = corpus.entities, corpus.relations
    attributes = _attribute_rows(corpus, notices)
    head, tail = (ids.gather(relations[end]) for end in ("head", "tail"))
    owner = ids.gather(attributes["entity"])
    parts = (
        (
            entities,
            pl.format(
                "{}\t{} {}\t{}", ids, _word(entities, "label", corpus, notices), spans, mention
            ),
        ),
        (
            relations,
            pl.format(
                "R{}\t{} Arg1:{} Arg2:{}",
                number,
                _word(relations, "label", corpus, notices),
                head,
                tail,
            ),
        ),
        (
            attributes,
            pl.format(
                "A{}\t{}",
                number,
                pl.concat_str("name", owner, "value", separator=" ", ignore_nulls=True),
            ),
        ),
    )
    rows = pl.concat(table.with_columns(file=file).select("file", row=row) for table, row in parts)
    return dict(rows.group_by("file").agg(pl.col("row").str.join("\n") + "\n").iter_rows())


def _scores(agreement: pl.Series) -> pl.Series:
    return agreement.cast(pl.String).fill_null("nan")


def _render_lines(corpus: Corpus, target: Target) -> Rendered:
    corpus = standoff.as_lines(corpus, target.notices)
    in_folder = target.path.suffix.lower() != ".ann"
    path = target.path / "corpus.ann" if in_folder else target.path
    if path.with_suffix(".txt").exists() and not path.exists():
        raise InputError(f"{path.with_suffix('.txt')} would be overwritten. Choose another name.")
    files = {
        path.with_suffix(".txt"): join_lines(corpus.documents["text"]),
        path: _annotation_files(corpus, True, target.notices).get(0, ""),
    }
    if _has_agreement(corpus):
        files[path.with_suffix(".scr")] = join_lines(_scores(corpus.documents["agreement"]))
    holds: frozenset[Feature] = frozenset({"relations", "attributes", "agreement"})
    leftovers = _paths(_find(target.path)) if target.path.exists() else ()
    return Rendered(files, holds, leftovers, target.path if in_folder else None)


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
    kind = "id or source that is no safe and unique file name, changed"
    target.notices.count(kind, np.array(names, object) != ids.to_numpy(), corpus.describe)
    annotations = _annotation_files(corpus, False, target.notices)
    with_agreement = _has_agreement(corpus)
    files = {}
    rows = documents.select("text", "answered", _scores(documents["agreement"])).iter_rows()
    for doc, (name, (text, answered, agreement)) in enumerate(zip(names, rows, strict=True)):
        files[target.path / f"{name}.txt"] = text
        if answered:
            files[target.path / f"{name}.ann"] = annotations.get(doc, "")
        if with_agreement:
            files[target.path / f"{name}.scr"] = agreement + "\n"
    holds: frozenset[Feature] = frozenset({"relations", "attributes", "agreement", "id", "source"})
    leftovers = _paths(_find(target.path)) if target.path.is_dir() else ()
    return Rendered(files, holds, leftovers, target.path)


FORMAT = Format("brat", (".ann",), recognises, read, render)
