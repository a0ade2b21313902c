"""A merge with the decisions up to some moment, and its queue of places."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from spanvote.api.merge import merge_dataset
from spanvote.arrays import Bools
from spanvote.corpus.records import given_id
from spanvote.errors import InputError
from spanvote.io import render_part
from spanvote.io.base import Target
from spanvote.io.decisions import as_corpus
from spanvote.io.sources import SourceSet
from spanvote.pipeline.dataset import open_dataset
from spanvote.pipeline.fit import fit
from spanvote.pipeline.options import Options
from spanvote.pipeline.places import Places, by_priority, document_keys, queue_table
from spanvote.pipeline.predict import map_places
from spanvote.pipeline.versions import Place, describe, place_at
from spanvote.votes import decode


class Filters(msgspec.Struct, frozen=True):
    label: str = ""
    source: str = ""
    document: str = ""


class Snapshot:
    """`table` has all places by priority."""

    def __init__(
        self, sources: SourceSet, options: Options, records: list[dict[str, Any]], checks_gold: bool
    ) -> None:
        self.records = records
        decided = as_corpus(records, "the decisions") if records else None
        gold = [own for own in (options.loaded_gold, decided) if own is not None]
        self._options = options = replace(options, gold=gold or None)
        with open_dataset(sources, options) as self.dataset:
            self._fitted = fit(self.dataset, options)
            self.parts = (
                self._doubted()
                if checks_gold
                else map_places(self.dataset, self._fitted, lambda own: own)
            )
        self.table = by_priority(queue_table(self.parts), teaches=not checks_gold)
        self._filtered: dict[Filters, Bools] = {}
        self._documents = {
            key: (part, doc)
            for part, own in reversed([*enumerate(self.parts)])
            for doc, key in reversed([*enumerate(own.keys)])
            if not checks_gold or own.votes.texts[doc]
        }
        for part in self.parts:  # so that no request has to wait for these
            _ = part.attributes, part.votes.ballots, part.spans.part_counts

    def _doubted(self) -> list[Places]:
        validation = self._fitted.validation
        if not validation or not validation.unseen:
            raise InputError("--check-gold needs enough --gold to cross-validate on.")
        return [
            Places(self.dataset.sample, own.scores, decode(own.scores), own.gold.documents, True)
            for own in validation.unseen
        ]

    def place(self, row: int) -> Place:
        own = self.table.row(row, named=True)
        return place_at(self.parts[own["part"]], own)

    def document(self, key: str) -> Place:
        part, doc = self._find(key)
        return describe(part, doc, None, "document")

    def id_and_text(self, key: str) -> tuple[Any, str]:
        part, doc = self._find(key)
        own = part.batch.alignment.documents.row(doc, named=True)
        return given_id(own), own["text"]

    def _find(self, key: str) -> tuple[Places, int]:
        if key not in self._documents:
            raise InputError("There is no such document.")
        part, doc = self._documents[key]
        return self.parts[part], doc

    def decided_by(self, records: list[dict[str, Any]]) -> Bools:
        """The places that these records cover."""
        ids = [None if (own := record.get("id")) is None else str(own) for record in records]
        texts = pl.Series([own["text"] for own in records], dtype=pl.String)
        keys = document_keys(pl.Series(ids, dtype=pl.String), texts)
        decided, (start, end, other_start, other_end, is_relation) = (
            np.zeros(len(self.table), bool),
            self._columns,
        )
        found = (
            self.table.select("key").with_row_index().filter(pl.col("key").is_in(keys.implode()))
        )
        rows_of = dict(found.group_by("key").agg("index").iter_rows())
        for key, record in zip(keys, records, strict=True):
            rows = np.array(rows_of.get(key, []), int)
            low, high = np.array(record.get("covers") or [(0, len(record["text"]))]).T[..., None]
            is_inside = [
                ((low <= first[rows]) & (last[rows] <= high)).any(axis=0)
                for first, last in ((start, end), (other_start, other_end))
            ]
            decided[rows] |= np.all(is_inside, axis=0) & (
                ~is_relation[rows] | ("relations" in record)
            )
        return decided

    @cached_property
    def _columns(self) -> list[Any]:
        names = "start", "end", "other_start", "other_end", "is_relation"
        return [self.table[name].to_numpy() for name in names]

    def matching(self, filters: Filters) -> Bools:
        if filters not in self._filtered:
            result, sources = np.ones(len(self.table), bool), self.dataset.schema.sources
            for number, part in enumerate(self.parts):
                rows = np.flatnonzero(self.table["part"] == number)
                place, doc = (self.table[name].to_numpy()[rows] for name in ("place", "doc"))
                if filters.label:
                    result[rows] &= part.with_label(filters.label)[place]
                if filters.source in sources:
                    result[rows] &= part.where_source_differs(sources.index(filters.source))[place]
                if words := filters.document.strip().lower():
                    has = pl.col("id", "text").str.to_lowercase().str.contains(words, literal=True)
                    found = part.batch.alignment.documents.select(pl.any_horizontal(has))
                    result[rows] &= found.to_series().fill_null(False).to_numpy()[doc]
            self._filtered = {filters: result}
        return self._filtered[filters]

    def merged(self) -> bytes:
        """As JSON Lines."""
        corpus = merge_dataset(self.dataset, self._fitted, self._options, report=False)
        return render_part(corpus, Target(Path("merged.jsonl"), False, None), "jsonl")
