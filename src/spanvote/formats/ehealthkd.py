"""The eHealth-KD challenge's format: a folder with a text, an entity and a relation file."""

import re
from pathlib import Path

import polars as pl

from spanvote.corpus import Corpus
from spanvote.corpus.draft import Draft
from spanvote.corpus.text import Texts
from spanvote.errors import InputError, some_of
from spanvote.formats import standoff
from spanvote.formats.base import Format, ReadOptions, Rendered, Target
from spanvote.formats.files import join_lines, place_of, read_rows, read_text, refuse_rows
from spanvote.notices import Notices

_FILE_NAME = re.compile(r"(output_a|output_b|output|input)_(.+)\.txt", re.IGNORECASE)


def _files(folder: Path) -> dict[tuple[str, str], Path]:
    """The folder's files by their role and the name that they share."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    found = ((_FILE_NAME.fullmatch(path.name.lower()), path) for path in paths)
    return {(match[1], match[2]): path for match, path in found if match}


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
                notices.add("stray file, ignored", str(other))
    if ("output_b", name) not in files:
        notices.add("folder without a relation file, read as having no relations", str(path))
    return text, files["output_a", name], files.get(("output_b", name))


def _fields(paths: list[Path], names: list[str], spaced: str) -> pl.DataFrame:
    """Split rows at their tabs. `spaced` finds the fields of a row that was typed with spaces."""
    rows = read_rows(paths)
    fields = rows["row"]
    if not (tabbed := fields.str.contains("\t", literal=True)).all():
        template = "\t".join(f"${{{group + 1}}}" for group in range(len(names)))
        fields = fields.zip_with(tabbed, fields.str.replace(spaced, template))
    columns = fields.str.splitn("\t", len(names)).struct.rename_fields(names).struct.unnest()
    return rows.hstack(columns.select(pl.all().str.strip_chars()))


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
    entities = _fields(paths, ["id", "span", "label", "mention"], spaced)
    well_formed = pl.col("span").str.contains(f"^{standoff.OFFSETS}$") & (pl.col("label") != "")
    problem = "expected an id, `start end`, a label and the text, split by tabs"
    refuse_rows(entities, ~well_formed.fill_null(False), paths, problem)
    index = standoff.index_ids(entities, paths)

    relation_paths = [relation_path] if relation_path else []
    relations = _fields(relation_paths, ["label", "head", "tail"], r"^ *(\S+) +(\S+) +(\S+) *$")
    problem = "expected a label, a head id and a tail id, split by tabs"
    refuse_rows(relations, pl.col("tail").is_null(), relation_paths, problem)
    relations = standoff.resolve_ids(relations, ["head", "tail"], index, relation_paths)

    return Draft(
        pl.DataFrame({"text": [text]}),
        entities.select("label", "mention", doc="file"),
        standoff.parse_offsets(entities["span"]),
        relations.select("head", "tail", pl.col("label").str.to_lowercase()),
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
    words = standoff.entity_positions(corpus, texts).cut_at(~texts.visible)
    entities = corpus.entities.with_row_index("id", 1).select(
        pl.format(
            "{}\t{}\t{}\t{}", "id", standoff.format_offsets(words), "label", words.mentions(texts)
        )
    )
    label = corpus.relations["label"].cast(pl.String)
    target.notices.count(
        "relation label with capitals, written in lower case",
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
    return Rendered(files, frozenset({"relations"}), tuple(_files(target.path).values()))


FORMAT = Format("ehealthkd", (), recognises, read, render)
