"""What brat and eHealth-KD share: annotations in files beside the text, tied together by ids."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from spanvote.corpus import Corpus
from spanvote.io.files import refuse_rows
from spanvote.notices import Notices
from spanvote.text.fragments import Fragments
from spanvote.text.texts import text_key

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


class Ids:
    """Finds the entity that an id stands for. Ids are local to a file."""

    def __init__(self, entities: pl.DataFrame, paths: Sequence[Path]) -> None:
        # Plain numbers are much faster to look up than strings.
        self._are_numbers = len(paths) == 1 and entities["id"].dtype.is_integer()
        keys = self._keys(entities, "id")
        self._index = keys.to_frame("key").with_row_index("entity")
        if keys.n_unique() < len(keys):
            differs = pl.struct("file", "id", "span", "label").is_first_distinct()
            problem = "an earlier entity has the same id"
            refuse_rows(entities, differs & ~keys.is_first_distinct(), paths, problem)
            self._index = self._index.unique("key", keep="first")

    def _keys(self, rows: pl.DataFrame, column: str) -> pl.Series:
        if self._are_numbers:
            return rows[column].cast(pl.Int64, strict=False)
        return rows.select(pl.format("{} {}", "file", column)).to_series()

    def _find(self, keys: pl.Series) -> pl.Series:
        known, entity = self._index["key"], self._index["entity"]
        if self._are_numbers and len(known) and (known.diff() == 1).all():  # the usual numbering
            row = keys - known[0]
            return entity.gather(row.set(~row.is_between(0, len(known) - 1).fill_null(False), None))
        return keys.replace_strict(known, entity, default=None)

    def add_aliases(self, rows: pl.DataFrame) -> None:
        """Let each row's `id` stand for its `entity` too."""
        aliases = rows.select("entity", key=self._keys(rows, "id"))
        self._index = pl.concat([self._index, aliases]).unique("key", keep="first")

    def resolve(
        self, rows: pl.DataFrame, columns: Sequence[str], paths: Sequence[Path]
    ) -> pl.DataFrame:
        """Replace the ids in `columns` with rows of the entities."""
        found = self._find(pl.concat([self._keys(rows, column) for column in columns]))
        resolved = [
            found.slice(place * len(rows), len(rows)).alias(column)
            for place, column in enumerate(columns)
        ]
        for entities in filter(pl.Series.has_nulls, resolved):
            problem = f"no entity has the id {rows[entities.name].filter(entities.is_null())[0]}"
            refuse_rows(rows, pl.lit(entities).is_null(), paths, problem)
        return rows.with_columns(resolved)


def as_lines(corpus: Corpus, notices: Notices) -> Corpus:
    """The corpus as a file with one document a line can hold it."""
    blank = corpus.documents.select(text_key(pl.col("text")) == "").to_series().to_numpy()
    notices.count("empty-text-not-written", blank, corpus.describe)
    corpus = corpus.take(np.flatnonzero(~blank))
    text = corpus.documents["text"]
    flat = text.str.replace_all("[\r\n\ufeff]", " ")
    notices.count("line-ends-replaced", flat != text, corpus.describe)
    notices.count("unanswered-as-line", ~corpus.documents["answered"], corpus.describe)
    return corpus.with_documents(corpus.documents.with_columns(flat))
