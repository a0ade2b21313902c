"""Where a dataset's documents lie until a batch needs them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from spanvote.align.labels import LabelMap
from spanvote.arrays import bound_of, offsets
from spanvote.corpus import Corpus, Origin
from spanvote.corpus.joining import concatenate
from spanvote.corpus.schema import DOCUMENTS
from spanvote.pipeline.pieces import (
    Piece,
    describe_piece,
)
from spanvote.text.hashes import Hashes

Load = Callable[[], tuple[list[Corpus], pl.DataFrame]]
"""Gives a batch's corpora, and the plan's row for each of their documents."""

FETCHED = pl.Schema({name: DOCUMENTS[name] for name in ("id", "text", "metadata")})
_SMALL_NUMBERS = ("file", "reach", "part", "length", "sample")


class Contents(ABC):
    """pieces: each with the dataset's number for each of its sources, or `None` to drop one.

    hashes: that of the text with each `key`, once `copies` has numbered them.
    """

    origins: list[Origin]
    pieces: list[tuple[Piece, list[int | None]]]
    hashes: Hashes

    def copies(self) -> pl.DataFrame:
        """The rows that `describe_piece` gives, each with its `file` and a `place` among them all.

        To save memory, numbers from 1 stand for each `id`, and as `key` for each hash.
        """
        key, hashes = _ranked(self._column("hash"))
        id, self._ids = _ranked(self._column("id"))
        self.hashes = hashes.fill_null(0).to_numpy()
        columns = {name: self._column(name).shrink_dtype() for name in _SMALL_NUMBERS}
        columns |= {own: self._column(own) for own in ("source", "answered", "maybe_seen", "marks")}
        copies = pl.DataFrame({"key": key, "id": id, **columns}).with_row_index("place")
        return copies.drop_nulls("source")

    def with_hashes_and_ids(self, copies: pl.DataFrame) -> pl.DataFrame:
        """Settled copies with what their numbers stand for."""
        hashes = self.hashes[copies["own_key"].to_numpy()]
        return copies.with_columns(hash=hashes, id=self._ids.gather(copies["id"]))

    @abstractmethod
    def fetch(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The `FETCHED` columns of some copies."""

    @abstractmethod
    def split(self, plan: pl.DataFrame) -> tuple[Load, list[Load]]:
        """The sample, and the batches unless the sample is everything."""

    @abstractmethod
    def _column(self, name: str) -> pl.Series:
        """One column of the copies of all pieces."""


def _ranked(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each value's rank from 1, and the value that has each rank."""
    ranks = values.rank("dense")
    numbers = ranks.fill_null(0).to_numpy()
    row = np.zeros(bound_of(numbers), np.uint32)
    row[numbers] = np.arange(len(numbers), dtype=np.uint32)
    return ranks, values.gather(row) if len(values) else values


class InMemory(Contents):
    """All inputs as one piece."""

    def __init__(
        self,
        corpora: Sequence[Corpus],
        others: Mapping[int, Corpus],
        sources: Sequence[str],
        label_map: LabelMap,
    ) -> None:
        """others: the texts and the gold, by the number that they have among the sources."""
        given = [*corpora, *others.values()]
        self._corpora = [corpus.relabel(label_map) for corpus in given]
        self.origins = [corpus.origin for corpus in self._corpora]
        self._whole, sizes = concatenate(self._corpora), list(map(len, given))
        self._starts, file = (
            offsets(np.array(sizes)),
            np.arange(len(given), dtype=np.int32).repeat(sizes),
        )
        numbers: dict[str | None, int] = {name: place for place, name in enumerate(sources)}
        unnamed = {f"\0{number}": number for number in others}
        source = pl.Series([*[None] * len(corpora), *unnamed], dtype=pl.String).gather(file)
        documents = self._whole.documents.with_columns(source=pl.coalesce(source, "source"))
        piece, copies = describe_piece(self._whole.with_documents(documents), given)
        numbers.update(unnamed.items())
        self.pieces = [(piece, [numbers[name] for name in piece.sources])]
        self._copies = with_numbers(copies.with_columns(file=file), self.pieces[0][1])

    def _column(self, name: str) -> pl.Series:
        return self._copies[name].rechunk()

    def fetch(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self._whole.documents.select(FETCHED.names())[rows["place"]]

    def split(self, plan: pl.DataFrame) -> tuple[Load, list[Load]]:
        batches = (
            []
            if plan["in_sample"].all()
            else plan.sort("batch", maintain_order=True).partition_by("batch")
        )
        return partial(self._take, plan.filter("in_sample")), [
            partial(self._take, own) for own in batches
        ]

    def _take(self, plan: pl.DataFrame) -> tuple[list[Corpus], pl.DataFrame]:
        places = plan["place"].to_numpy().astype(np.int64)
        parts = zip(
            self._corpora,
            np.split(places, places.searchsorted(self._starts[1:-1])),
            self._starts,
            strict=False,
        )
        return [
            own if len(rows) == len(own) else own.take(rows - start) for own, rows, start in parts
        ], plan


def with_numbers(table: pl.DataFrame, numbers: Sequence[int | None]) -> pl.DataFrame:
    """A piece's table with the dataset's number for each source, and without the dropped ones."""
    source = pl.Series(numbers, dtype=pl.Int32).gather(table["source"])
    return table.with_columns(source=source).drop_nulls("source")
