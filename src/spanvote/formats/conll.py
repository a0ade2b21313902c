"""CoNLL columns: one token a line with its tag, and a blank line after each sentence."""

import re
from collections import Counter
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from spanvote.corpus import Corpus
from spanvote.corpus.draft import Draft
from spanvote.corpus.schema import PROPERTIES
from spanvote.corpus.text import BLANKS, text_key
from spanvote.formats.base import Format, ReadOptions, Rendered, Target
from spanvote.formats.files import join_lines, place_of, read_rows, refuse_rows
from spanvote.formats.tags import MARKER, SCHEMES, TAG, tag_tokens, tagged_draft
from spanvote.notices import Notices


def recognises(path: Path) -> bool:
    if not path.is_file() or path.with_suffix(".ann").exists():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        rows = [row.split() for row in islice(file, 200) if row.strip() and row[0] != "#"]
    # Prose has a word like "o" or "I" here and there, but no tag in the same place on every line.
    tags = Counter(
        (len(row), column)
        for row in rows
        for column, cell in enumerate(row)
        if column and re.match(TAG, cell)
    )
    has_tag = any(re.fullmatch(r"O|(?i:[BISU]-.+)", cell) for row in rows for cell in row[1:])
    return has_tag and 2 * max(tags.values(), default=0) > len(rows)


def _split(rows: pl.DataFrame) -> pl.DataFrame:
    row = pl.col("row").str.strip_chars_end(" \t").str.strip_chars_start("\ufeff")
    tabbed = row.str.split("\t").list.eval(pl.element().str.strip_chars(" "))
    cells = pl.when(row.str.contains("\t")).then(tabbed).otherwise(row.str.extract_all("[^ ]+"))
    return rows.with_columns(cells=cells, row=row)


def _tag_column(tokens: pl.DataFrame, path: Path, notices: Notices) -> tuple[int, bool]:
    """The last column of tags, and whether they are bare labels with no prefix."""
    width = tokens["cells"].list.len().mode().max()
    assert isinstance(width, int)
    wrong = pl.col("cells").list.len() != max(width, 2)
    problem = f"expected {max(width, 2)} columns with a token and its tag, split by tabs or spaces"
    refuse_rows(tokens, wrong, [path], problem)
    columns = {column: tokens["cells"].list.get(column) for column in range(1, width)}
    tags = {column: int(cells.str.contains(TAG).sum()) for column, cells in columns.items()}
    last = columns[width - 1]
    if (
        tags[width - 1] < len(last)
        and (last == "O").any()
        and not last.str.contains("^.[-_]").any()
    ):
        return width - 1, True
    likely = [column for column, count in tags.items() if 2 * count > len(tokens)] or [width - 1]
    column = likely[-1]
    wrong = ~pl.col("cells").list.get(column).str.contains(TAG)
    refuse_rows(tokens, wrong, [path], f"expected a tag like O or B-PER in column {column + 1}")
    if any(tags[other] == len(tokens) and (columns[other] != "O").any() for other in likely[:-1]):
        notices.remark("file with several columns of tags, the last one read", str(path))
    return column, False


def _rows_with_context(path: Path) -> pl.DataFrame:
    """The rows that hold tokens, each with its `sentence`, and the `id` and `document` it has."""
    rows = _split(read_rows([path]))
    row, cells = pl.col("row"), pl.col("cells")
    width = rows.filter(~row.str.starts_with("#"))["cells"].list.len().mode().max()
    # `#` is also a token, so a comment is a row that does not look like the others.
    like_token = cells.list.slice(1).list.eval(pl.element().str.contains(TAG)).list.any()
    like_token |= row.str.contains("\t")
    like_token &= cells.list.len() == (width or cells.list.len())
    comment = row.str.starts_with("#") & (row.str.contains(r"^# *\w[\w. ]* = ") | ~like_token)
    marker = (cells.list.first() == MARKER) | comment & row.str.contains(r"^# *newdoc\b")
    sentence_id = row.str.extract(r"^# *sent_id *= *(.+)$")
    opens = (pl.col("line").diff() != 1) | marker.shift() | sentence_id.is_not_null()
    name = row.str.extract(r"^# *newdoc +id *= *(.+)$").fill_null(marker.cum_sum().cast(pl.String))
    return (
        rows.with_columns(
            sentence=opens.fill_null(True).cum_sum(),
            id=sentence_id,
            document=pl.when(marker).then(name).forward_fill(),
        )
        .with_columns(pl.col("id").forward_fill().over("sentence"))
        .filter(~comment & ~marker)
    )


def _tokens(path: Path, notices: Notices) -> tuple[pl.DataFrame, bool]:
    rows = _rows_with_context(path)
    column, bare = _tag_column(rows, path, notices) if len(rows) else (1, False)
    cell = pl.col("cells").list.get
    ordinal = (pl.int_range(pl.len()).over("sentence") + 1).cast(pl.String)
    numbered = column > 1 and rows.select((cell(0) == ordinal).mean() > 0.9).item()
    rows = rows.with_columns(token=cell(int(numbered)), tag=cell(column))
    blank = rows["token"].str.strip_chars(BLANKS) == ""
    notices.count("row with a blank token, skipped", blank, place_of(rows, [path]))
    return rows.filter(~blank).with_columns(doc=pl.col("sentence").rle_id()), bare


def read(path: Path, options: ReadOptions) -> Draft:
    notices = Notices()
    tokens, bare = _tokens(path, notices)
    documents = tokens.group_by("doc", maintain_order=True).agg(
        pl.col("id", "document").first(), text=pl.col("token").str.join(" ")
    )
    metadata = [
        name and [{"name": "document", "value": msgspec.json.encode(name).decode()}]
        for name in documents["document"]
    ]
    documents = documents.with_columns(metadata=pl.Series(metadata, dtype=PROPERTIES))
    draft = tagged_draft(documents, tokens, bare, place_of(tokens, [path]), notices)
    draft.files = (path,)
    return draft


def render(corpus: Corpus, target: Target) -> Rendered:
    notices = target.notices
    by_suffix = target.path.suffix.lower().removeprefix(".")
    scheme = (target.scheme or (by_suffix if by_suffix in SCHEMES else "iob2")).lower()
    answered = corpus.documents["answered"].to_numpy()
    notices.count("document that nobody annotated, not written", ~answered, corpus.describe)
    empty = corpus.documents.select(text_key(pl.col("text")) == "").to_series().to_numpy()
    notices.count("document with no text, not written", empty & answered, corpus.describe)
    corpus = corpus.take(np.flatnonzero(answered & ~empty))
    rows = (pl.col("token") + "\t" + pl.col("tag")).str.join("\n")
    sentences = tag_tokens(corpus, scheme, notices).group_by("doc", maintain_order=True).agg(rows)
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
    notices.count("set of a document's other keys, not written", table["lost"], corpus.describe)
    return table["marker"]


FORMAT = Format(
    "conll", (".conll", ".iob", *(f".{name}" for name in SCHEMES)), recognises, read, render
)
