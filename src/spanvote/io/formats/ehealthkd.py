"""The eHealth-KD challenge's format: a folder with a text, an entity and a relation file."""

import os
import re
from pathlib import Path

import polars as pl

from spanvote.corpus import Corpus
from spanvote.corpus.draft import Draft
from spanvote.corpus.schema import edit_labels
from spanvote.errors import InputError, some_of
from spanvote.io.base import Format, ReadOptions, Rendered, Target
from spanvote.io.files import join_lines, place_of, read_text, refuse_rows
from spanvote.io.formats import standoff
from spanvote.notices import Notices
from spanvote.text.fragments import Fragments
from spanvote.text.texts import Texts

_FILE_NAME = re.compile(r"(output_a|output_b|output|input)_(.+)\.txt")
_ENTITY_FIELDS = pl.Schema(
    {"id": pl.Int64(), "span": pl.String(), "label": pl.Categorical(), "mention": pl.String()}
)
_RELATION_FIELDS = pl.Schema({"label": pl.Categorical(), "head": pl.Int64(), "tail": pl.Int64()})


def _files(folder: Path) -> dict[tuple[str, str], Path]:
    """The folder's files by their role and the name that they share."""
    names = sorted(os.listdir(folder)) if folder.is_dir() else []
    found = ((_FILE_NAME.fullmatch(name.lower()), name) for name in names)
    return {(match[1], match[2]): folder / name for match, name in found if match}


def _names(path: Path) -> list[str]:
    """The names of the corpora that a folder holds, or of the one that a file belongs to."""
    if not path.is_dir():
        match = _FILE_NAME.fullmatch(path.name.lower())
        return [name for name in _names(path.parent) if match and name == match[2]]
    return [name for role, name in _files(path) if role == "output_a"]


def recognises(path: Path) -> bool:
    return bool(_names(path))


def _locate(path: Path, notices: Notices) -> tuple[Path | None, Path, Path | None]:
    files = _files(path if path.is_dir() else path.parent)
    names = _names(path)
    names = [name for name in names if {("output", name), ("input", name)} & set(files)] or names
    if not names:
        raise InputError(f"{path}: found no eHealth-KD entity file, output_a_*.txt.")
    if len(names) > 1:
        listed = some_of(files["output_a", name].name for name in names)
        raise InputError(f"{path}: holds several corpora. Give the path of one file: {listed}.")
    name = names[0]
    text = files.get(("output", name)) or files.get(("input", name))
    if path.is_dir():
        for (_, other_name), other in files.items():
            if other_name != name:
                notices.add("stray-file", str(other))
    if ("output_b", name) not in files:
        notices.add("no-relation-file", str(path))
    return text, files["output_a", name], files.get(("output_b", name))


def _split(content: bytes, schema: pl.Schema) -> pl.DataFrame:
    """Split lines at their tabs. A field that is absent or not of its type is null."""
    rows = pl.read_csv(
        content,
        schema=schema,
        has_header=False,
        separator="\t",
        quote_char=None,
        ignore_errors=True,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    )
    return rows.with_row_index("line")[1:].with_columns(file=0)


def _fields(paths: list[Path], schema: pl.Schema, spaced: str) -> pl.DataFrame:
    """A file's rows. `spaced` finds the fields of a row that was typed with spaces for tabs."""
    # The extra line numbers the rows from 1, and keeps Polars from taking text for compressed data.
    content = b"\n" + "".join(map(read_text, paths)).encode()
    rows = _split(content, schema)
    names = schema.names()
    if not any(rows[name].has_nulls() for name in names[:3]):
        return rows
    rows = _split(content, pl.Schema(dict.fromkeys(names, pl.String)))
    typed = pl.when(pl.col(names[1]).is_null()).then(pl.col(names[0]).str.extract_groups(spaced))
    rows = rows.with_columns(
        pl.coalesce(typed.struct[group], name).str.strip_chars().replace("", None).alias(name)
        for group, name in enumerate(names)
    )
    return rows.filter(pl.any_horizontal(pl.col(names).is_not_null()))


def read(path: Path, options: ReadOptions) -> Draft:
    notices = Notices()
    text_path, entity_path, relation_path = _locate(path, notices)
    if text_path:
        text = read_text(text_path)
    elif options.text:
        text = join_lines(options.text.documents["text"])
    else:
        raise InputError(
            f"{path}: the text is missing. Add input_*.txt beside {entity_path.name}, or supply "
            "it with --text."
        )

    paths = [entity_path]
    spaced = rf"^ *(\S+) +({standoff.OFFSETS}) +(\S+)(.*)$"
    entities = _fields(paths, _ENTITY_FIELDS, spaced)
    well_formed = pl.col("span").str.contains(f"^ *{standoff.OFFSETS} *$")
    problem = "expected an id, `start end`, a label and the text, split by tabs"
    well_formed &= pl.col("id").is_not_null() & pl.col("label").is_not_null()
    refuse_rows(entities, ~well_formed.fill_null(False), paths, problem)
    ids = standoff.Ids(entities, paths)

    relation_paths = [relation_path] if relation_path else []
    relations = _fields(relation_paths, _RELATION_FIELDS, r"^ *(\S+) +(\S+) +(\S+) *$")
    problem = "expected a label, a head id and a tail id, split by tabs"
    refuse_rows(
        relations,
        pl.any_horizontal(pl.col("label", "head", "tail").is_null()),
        relation_paths,
        problem,
    )
    relations = ids.resolve(relations, ["head", "tail"], relation_paths)

    return Draft(
        pl.DataFrame({"text": [text], "covers_relations": None if relation_path else False}),
        entities.select("label", pl.col("mention").str.strip_chars(" "), doc="file"),
        standoff.parse_offsets(entities["span"]),
        relations.select("head", "tail", edit_labels(relations["label"], str.lower)),
        place_of(entities, paths),
        place_of(relations, relation_paths),
        layout="lines",
        unit_is_certain=True,
        files=tuple(filter(None, (text_path, entity_path, relation_path))),
        notices=notices,
    )


def render(corpus: Corpus, target: Target) -> Rendered:
    corpus = standoff.as_lines(corpus, target.notices)
    texts = Texts(corpus.documents["text"])
    # The challenge's scorer compares lists of words, so every word is a fragment.
    words = Fragments.within(corpus.entities, texts).cut_at(~texts.visible)
    entities = corpus.entities.with_row_index("id", 1).select(
        pl.format(
            "{}\t{}\t{}\t{}", "id", standoff.format_offsets(words), "label", words.mentions(texts)
        )
    )
    label = corpus.relations["label"].cast(pl.String)
    target.notices.count(
        "label-lowered",
        label != label.str.to_lowercase(),
        lambda row: corpus.describe(corpus.relations["doc"][row]),
    )
    relations = corpus.relations.select(
        pl.format("{}\t{}\t{}", label.str.to_lowercase(), pl.col("head") + 1, pl.col("tail") + 1)
    )
    scenario = re.match(r"scenario\d+", target.path.name)
    name = scenario[0] if scenario else "corpus"
    files = {
        target.path / f"output_{name}.txt": join_lines(corpus.documents["text"]),
        target.path / f"output_a_{name}.txt": join_lines(entities.to_series()),
        target.path / f"output_b_{name}.txt": join_lines(relations.to_series()),
    }
    return Rendered(
        files, frozenset({"relations"}), tuple(_files(target.path).values()), target.path
    )


FORMAT = Format("ehealthkd", (), recognises, read, render, is_folder=True)
