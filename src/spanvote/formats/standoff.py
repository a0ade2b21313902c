"""What brat and eHealth-KD share: annotations in files beside the text, tied together by ids."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from spanvote.corpus import Corpus
from spanvote.corpus.fragments import Fragments
from spanvote.corpus.text import Texts, text_key
from spanvote.formats.files import refuse_rows
from spanvote.notices import Notices

OFFSETS = r"[0-9]{1,12} +[0-9]{1,12}(?: *; *[0-9]{1,12} +[0-9]{1,12})*"
"""`start end`, or several of them joined by `;`."""


def parse_offsets(spans: pl.Series) -> Fragments:
    """Read strings that match `OFFSETS`."""
    counts = spans.str.count_matches(";", literal=True).to_numpy() + 1
    numbers = np.fromstring(spans.str.join(" ").item().replace(";", " "), np.int64, sep=" ")
    return Fragments(np.repeat(np.arange(len(spans)), counts), numbers[::2], numbers[1::2])


def format_offsets(fragments: Fragments) -> pl.Series:
    pairs = (
        pl.Series(fragments.start).cast(pl.String) + " " + pl.Series(fragments.end).cast(pl.String)
    )
    return fragments.join_by_owner(pairs, ";")


def index_ids(entities: pl.DataFrame, paths: Sequence[Path]) -> pl.DataFrame:
    """The `entity` (a row) that each `file` and `id` stand for."""
    index = entities.select("file", "id").with_row_index("entity")
    if entities["id"].n_unique() == len(entities):
        return index
    reused = ~pl.struct("file", "id").is_first_distinct()
    differs = pl.struct("file", "id", "span", "label").is_first_distinct()
    refuse_rows(entities, reused & differs, paths, "an earlier entity has the same id")
    return index.filter(~reused)


def resolve_ids(
    rows: pl.DataFrame, columns: Sequence[str], index: pl.DataFrame, paths: Sequence[Path]
) -> pl.DataFrame:
    """Replace the ids in `columns` with rows of the entities."""
    for column in columns:
        rows = rows.join(
            index,
            left_on=["file", column],
            right_on=["file", "id"],
            how="left",
            maintain_order="left",
        )
        if unknown := rows[column].filter(rows["entity"].is_null()).head(1).to_list():
            refuse_rows(
                rows, pl.col("entity").is_null(), paths, f"no entity has the id {unknown[0]}"
            )
        rows = rows.drop(column).rename({"entity": column})
    return rows


def as_lines(corpus: Corpus, notices: Notices) -> Corpus:
    """The corpus as a file with one document a line can hold it."""
    blank = corpus.documents.select(text_key(pl.col("text")) == "").to_series().to_numpy()
    notices.count("document with no text, not written", blank, corpus.describe)
    corpus = corpus.take(np.flatnonzero(~blank))
    text = corpus.documents["text"]
    flat = text.str.replace_all("[\r\n\ufeff]", " ")
    notices.count("document with line ends, written with spaces", flat != text, corpus.describe)
    kind = "document that nobody annotated, written as a line with nothing marked"
    notices.count(kind, ~corpus.documents["answered"], corpus.describe)
    return corpus.with_documents(corpus.documents.with_columns(flat))


def entity_positions(corpus: Corpus, texts: Texts) -> Fragments:
    return Fragments.of(corpus.entities).shifted(texts.starts[corpus.entities["doc"].to_numpy()])
