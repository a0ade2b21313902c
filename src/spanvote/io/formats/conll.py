"""CoNLL columns: one token a line with its tag, and a blank line after each sentence."""

import re
from collections import Counter
from pathlib import Path
from typing import cast

import msgspec
import numpy as np
import polars as pl

from spanvote.corpus import Corpus
from spanvote.corpus.draft import Draft
from spanvote.corpus.schema import PROPERTIES
from spanvote.errors import InputError, some_of
from spanvote.io.base import Format, ReadOptions, Rendered, Target
from spanvote.io.files import head_of, join_lines, place_of, read_rows, refuse_rows
from spanvote.io.formats.conll_columns import NamedColumns
from spanvote.io.formats.losses import without_unanswered_or_empty
from spanvote.io.formats.tags import (
    MARKER,
    SCHEMES,
    TAG,
    are_bare,
    tag_tokens,
    tagged_draft,
    tagged_entities,
    usual_spelling,
)
from spanvote.notices import Notices
from spanvote.text.texts import BLANKS

_NEARLY_ALL = 0.9


def recognises(path: Path) -> bool:
    if not path.is_file() or path.with_suffix(".ann").exists():
        return False
    if NamedColumns.of(head_of(path)):
        return True
    lines = head_of(path).split("\n")[:200]
    rows = [row.split() for row in lines if row.strip() and row[0] != "#"]
    # Prose has a word like "o" or "I" here and there, but no tag in the same place on every line.
    tags = Counter(
        (len(row), column)
        for row in rows
        for column, cell in enumerate(row)
        if column and (re.match(TAG, cell) or re.fullmatch(r"0|.+-[BIES]", cell))
    )
    has_tag = any(re.fullmatch(r"O|(?i:[BISU]-.+)|\w+-B", own) for row in rows for own in row[1:])
    return has_tag and 2 * max(tags.values(), default=0) > len(rows)


def _split(rows: pl.DataFrame) -> pl.DataFrame:
    row = pl.col("row").str.strip_chars_end(" \t").str.strip_chars_start("\ufeff")
    tabbed = row.str.split("\t").list.eval(pl.element().str.strip_chars(" "))
    cells = pl.when(row.str.contains("\t")).then(tabbed).otherwise(row.str.extract_all("[^ ]+"))
    return rows.with_columns(cells=cells, row=row)


def _columns(tokens: pl.DataFrame, path: Path) -> dict[int, pl.Series]:
    """All but the first, by their numbers from 1, with any tags in the usual spelling."""
    width = max(cast(int, tokens["cells"].list.len().mode().max() or 0), 2)
    problem = f"expected {width} columns with a token and its tag, split by tabs or spaces"
    refuse_rows(tokens, pl.col("cells").list.len() != width, [path], problem)
    return {own + 1: usual_spelling(tokens["cells"].list.get(own)) for own in range(1, width)}


def _tag_columns(
    tokens: pl.DataFrame, columns: dict[int, pl.Series], pick: str | None, path: Path
) -> list[int]:
    """The one that was picked, or else all that hold tags. The last one counts most."""
    are_tags = {number: cells.str.contains(TAG) for number, cells in columns.items()}
    if pick is not None and pick not in map(str, columns):
        raise InputError(
            f"{path} has no column {pick!r} of tags. Give one from 2 to {max(columns)}."
        )
    last = max(columns) if pick is None else int(pick)
    if are_bare(columns[last]) and (columns[last] == "O").any():
        return [last]
    likely = [own for own, is_tag in are_tags.items() if 2 * is_tag.sum() > len(tokens)]
    *others, last = likely if likely and pick is None else [last]
    problem = f"expected a tag like O or B-PER in column {last}"
    refuse_rows(tokens, ~pl.lit(are_tags[last]), [path], problem)
    return [*(own for own in others if are_tags[own].all()), last]


def _are_nested(one: pl.DataFrame, other: pl.DataFrame) -> bool:
    """Whether two columns' entities are levels of one annotation.

    Two versions of it mostly agree, and a column of chunks has the label NP.
    """

    def lies_within(inner: pl.DataFrame, outer: pl.DataFrame) -> bool:
        place = outer["first"].to_numpy().searchsorted(inner["first"].to_numpy(), "right")
        reach = np.append(-1, outer["last"].to_numpy())[place]
        return bool((inner["last"].to_numpy() <= reach).sum() >= _NEARLY_ALL * len(inner))

    equal = len(one.join(other, on=one.columns))
    is_other = "NP" in one["label"] or (equal > 0 and 2 * equal >= min(len(one), len(other)))
    return not is_other and (lies_within(one, other) or lies_within(other, one))


def _are_versions(one: pl.DataFrame, other: pl.DataFrame) -> bool:
    """Whether two columns give different answers with the same labels, as in conlleval's input."""
    return not (one.equals(other) or set(one["label"]).isdisjoint(other["label"]))


def _entities(
    tokens: pl.DataFrame, columns: dict[int, pl.Series], path: Path, notices: Notices
) -> tuple[pl.DataFrame, list[int]]:
    """Those of the last column of tags, and of the ones that nest with it, with their numbers."""
    levels: dict[int, pl.DataFrame] = {}
    rivals = []
    for number, tags in reversed(columns.items()):
        flaws = Notices()
        own = tagged_entities(tokens["doc"], tags, place_of(tokens, [path]), flaws)
        if all(_are_nested(own, level) for level in levels.values()):
            levels[number] = own
            notices.extend(flaws)
        elif _are_versions(own, next(iter(levels.values()))):
            rivals.append(number)
    if rivals:
        numbers = some_of(map(str, sorted([*rivals, max(columns)])))
        notices.add("tag-columns-differ", f"{path}, columns {numbers}")
    if sum(map(bool, map(len, levels.values()))) > 1:
        notices.add("nested-tag-columns", f"{path}, columns {some_of(map(str, sorted(levels)))}")
    entities = pl.concat(reversed(levels.values())).unique(maintain_order=True)
    return entities.sort("first", maintain_order=True), list(levels)


def _rows_with_context(path: Path, notices: Notices) -> pl.DataFrame:
    """The rows that hold tokens, each with its `sentence`, and the `id` and `document` it has."""
    rows = _split(read_rows([path]))
    row, cells = pl.col("row"), pl.col("cells")
    width = rows.filter(~row.str.starts_with("#"))["cells"].list.len().mode().max()
    # `#` is also a token, so a comment is a row that does not look like the others.
    like_token = cells.list.slice(1).list.eval(pl.element().str.contains(TAG)).list.any()
    like_token |= row.str.contains("\t")
    like_token &= cells.list.len() == (width or cells.list.len())
    comment = row.str.starts_with("#") & (row.str.contains(r"^# *\w[\w.: ]* = ") | ~like_token)
    marker = (cells.list.first() == MARKER) | comment & row.str.contains(r"^# *newdoc\b")
    sentence_id = row.str.extract(r"^# *(?:sent_id|(?:\w+:)?document_id) *= *(.+)$")
    opens = (pl.col("line").diff() != 1) | marker.shift() | sentence_id.is_not_null()
    name = row.str.extract(r"^# *newdoc +id *= *(.+)$").fill_null(marker.cum_sum().cast(pl.String))
    is_unread = rows.select(
        comment
        & ~marker
        & ~row.str.contains(r"^# *(?:sent_id|text|global.columns|(?:\w+:)?document_id) *=")
    )
    place = place_of(rows, [path])
    notices.count("comment-not-read", is_unread.to_series(), place)
    return (
        rows.with_columns(
            sentence=opens.fill_null(True).cum_sum(),
            id=sentence_id,
            document=pl.when(marker).then(name).forward_fill(),
        )
        .with_columns(pl.col("id").forward_fill().over("sentence"))
        .filter(~comment & ~marker)
    )


def _is_numbered(rows: pl.DataFrame) -> bool:
    """Whether the first column counts the tokens, from any number."""
    number = pl.col("cells").list.first().cast(pl.Float64, strict=False)
    follows = number.is_not_null() & (number.diff().over("sentence").fill_null(1) == 1)
    return bool(rows.select(follows.mean() > _NEARLY_ALL).item())


def _tagged_by_name(
    rows: pl.DataFrame, named: NamedColumns, path: Path, pick: str | None, notices: Notices
) -> tuple[pl.DataFrame, pl.DataFrame]:
    if (column := named.entity_column(pick)) is None:
        raise InputError(
            f"{path}: pick the column of tags, as in {path}#NAME: {some_of(named.names, 12)}."
        )
    rows = rows.filter(named.is_word, pl.col("cells").list.join("\t") != "\t".join(named.names))
    problem = f"expected the {len(named.names)} columns that the file names, split by tabs"
    refuse_rows(rows, pl.col("cells").list.len() != len(named.names), [path], problem)
    rows = rows.with_columns(token=named.token, tag=named.tags(column), space=named.has_space)
    blank = rows["token"].str.strip_chars(BLANKS) == ""
    notices.count("blank-token-row", blank, place_of(rows, [path]))
    tokens = rows.filter(~blank).with_columns(
        doc=pl.col("sentence").rle_id(), answered=pl.col("tag").count() > 0
    )
    tags = usual_spelling(tokens["tag"].fill_null("O"))
    if not are_bare(tags) or pick is None:
        refuse_rows(
            tokens,
            ~pl.lit(tags).str.contains(TAG),
            [path],
            f"expected a tag like O or B-PER in {column}",
        )
    for name in named.names:
        if (
            name != column
            and re.match(r"(?i)NE[L_-]|\w+:", name)
            and tokens.select((named.tags(name) != "O").any()).item()
        ):
            notices.add("column-not-read", f"{path}, column {name}")
    return tokens, tagged_entities(tokens["doc"], tags, place_of(tokens, [path]), notices)


def _tagged(path: Path, pick: str | None, notices: Notices) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tokens, and the entities among them."""
    rows = _rows_with_context(path, notices)
    if named := NamedColumns.of(head_of(path)):
        return _tagged_by_name(rows, named, path, pick, notices)
    columns = _columns(rows, path)
    chosen = _tag_columns(rows, columns, pick, path)
    words = 2 if chosen[-1] > 2 and _is_numbered(rows) else 1
    rows = rows.with_columns(token=pl.col("cells").list.get(words - 1))
    blank = rows["token"].str.strip_chars(BLANKS) == ""
    notices.count("blank-token-row", blank, place_of(rows, [path]))
    tokens = rows.filter(~blank).with_columns(
        doc=pl.col("sentence").rle_id(), space=True, answered=True
    )
    tags = {number: columns[number].filter(~blank) for number in chosen if number > words}
    entities, read = _entities(tokens, tags, path, notices)
    for number, cells in columns.items():
        if number not in (words, *read) and not cells.is_in(["O", "_", "-"]).all():
            notices.add("column-not-read", f"{path}, column {number}")
    return tokens, entities


def read(path: Path, options: ReadOptions) -> Draft:
    notices = Notices()
    tokens, entities = _tagged(path, options.pick, notices)
    documents = tokens.group_by("doc", maintain_order=True).agg(
        pl.col("id", "document", "answered").first(),
        text=(pl.col("token") + pl.when("space").then(pl.lit(" ")).otherwise(pl.lit("")))
        .str.join("")
        .str.strip_suffix(" "),
    )
    metadata = [
        name and [{"name": "document", "value": msgspec.json.encode(name).decode()}]
        for name in documents["document"]
    ]
    documents = documents.with_columns(metadata=pl.Series(metadata, dtype=PROPERTIES))
    draft = tagged_draft(documents, tokens, entities, place_of(tokens, [path]), notices)
    draft.files, draft.layer = (path,), options.pick
    return draft


def render(corpus: Corpus, target: Target) -> Rendered:
    notices = target.notices
    by_suffix = target.path.suffix.lower().removeprefix(".")
    scheme = (target.scheme or (by_suffix if by_suffix in SCHEMES else "iob2")).lower()
    corpus = without_unanswered_or_empty(corpus, notices)
    rows = (pl.col("token") + "\t" + pl.col("tag")).str.join("\n")
    sentences = tag_tokens(corpus, scheme, target).group_by("doc", maintain_order=True).agg(rows)
    content = join_lines(_markers(corpus, notices) + sentences["token"] + "\n")
    return Rendered({target.path: content}, frozenset({"metadata"}))


def _markers(corpus: Corpus, notices: Notices) -> pl.Series:
    """What goes before each sentence: a marker where the key `document` changes."""
    is_document = pl.element().struct.field("name") == "document"
    document = pl.col("metadata").list.filter(is_document).list.first().struct.field("value")
    starts = document.ne_missing(document.shift())
    # Markers have no names, so only a running number survives.
    survives = document.eq_missing(pl.format('"{}"', starts.cum_sum()))
    table = corpus.documents.select(
        marker=pl.when(starts).then(pl.lit(f"{MARKER}\tO\n\n")).otherwise(pl.lit("")),
        lost=pl.col("metadata").list.len().fill_null(0) > survives,
    )
    notices.count("metadata-not-written", table["lost"], corpus.describe)
    return table["marker"]


FORMAT = Format(
    "conll", (".conll", ".iob", *(f".{name}" for name in SCHEMES)), recognises, read, render
)
