"""The contents of a large dataset, which move from the files of pieces to those of batches."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from spanvote.align.labels import LabelMap
from spanvote.arrays import (
    Ints,
    bound_of,
    detached,
    expand,
    lowest,
    new_positions,
    offsets,
    run_starts,
)
from spanvote.corpus import Corpus, Origin
from spanvote.corpus.properties import as_metadata
from spanvote.corpus.schema import DOCUMENTS, ENTITIES, RELATIONS, conform
from spanvote.errors import InputError
from spanvote.io.parts import check_parts
from spanvote.io.sources import SourceSet
from spanvote.pipeline.contents import FETCHED, Contents, Load
from spanvote.pipeline.pieces import InputPlace, StoredInputs, named_copies, store_piece
from spanvote.pipeline.runners import Runner
from spanvote.pipeline.store import TABLES, Store, without_empty_columns

_MOST_BUCKETS = 256
"""Past this many batches, neighbours share their files, or shuffled sources would make millions."""
_PIECE = 100_000
"""The documents of gold, or of `--text`, that are stored at a time."""
_ANNOTATIONS = ("entities", "relations")


class OnDisk(Contents):
    """Inputs that were read in pieces."""

    def __init__(
        self,
        stored: StoredInputs,
        places: Sequence[InputPlace],
        source_set: SourceSet,
        others: Mapping[int, Corpus],
        label_map: LabelMap,
        run: Runner,
    ) -> None:
        self._store, self._run = stored.store, run
        numbers = {name: place for place, name in enumerate(sorted(source_set.names))}
        self.origins = [corpus.origin for corpus in source_set.corpora]
        self.pieces = []
        self._files: list[int] = []
        self._with_provenance: set[str] = set()
        for file, (place, stand_in) in enumerate(zip(places, source_set.corpora, strict=True)):
            if isinstance(pieces := stored.pieces[place], InputError):
                continue
            if len(pieces) > 1:
                check_parts(pl.concat(named_copies(own, self._store) for own in pieces), place[0])
            named = {
                old: numbers[new] for old, new in stand_in.documents["id", "source"].iter_rows()
            }
            self.pieces += [(own, list(map(named.get, own.sources))) for own in pieces]
            self._files += [file] * len(pieces)
            if stand_in.documents["metadata"].count():  # `source` says where a text came from
                self._with_provenance |= {own.name for own in pieces}
        for number, corpus in others.items():
            for first in range(0, max(len(corpus), 1), _PIECE):
                part = corpus.between(first, first + _PIECE)
                piece = store_piece(part, f"other{number}-{first}", label_map, self._store)
                self.pieces.append((piece, [number] * len(piece.sources)))
                self._files.append(len(self.origins))
            self.origins.append(corpus.relabel(label_map).origin)
        self._starts = offsets(np.array([piece.size for piece, _ in self.pieces]))

    def _column(self, name: str) -> pl.Series:
        if name == "file":
            return pl.Series(np.array(self._files, np.int32).repeat(np.diff(self._starts)))
        parts = (self._store.get(f"{piece.name}.copies", [name])[name] for piece, _ in self.pieces)
        if name == "source":
            numbers = (pl.Series(own, dtype=pl.Int32) for _, own in self.pieces)
            parts = (own.gather(part) for own, part in zip(numbers, parts, strict=True))
        return pl.concat(parts, rechunk=True)

    def fetch(self, rows: pl.DataFrame) -> pl.DataFrame:
        place = rows["place"].to_numpy()
        piece = self._starts.searchsorted(place, "right") - 1
        found = [pl.DataFrame(schema=FETCHED)]
        for own in np.unique(piece):
            table = conform(self._store.get(f"{self.pieces[own][0].name}.documents"), FETCHED)
            found.append(detached(table[place[piece == own] - self._starts[own]]))
        return pl.concat(found)[new_positions(np.argsort(piece, kind="stable"), len(piece))]

    def split(self, plan: pl.DataFrame) -> tuple[Load, list[Load]]:
        """Moves the pieces' rows to the files of their batches. The sample is one batch more."""
        store, names = self._store, [piece.name for piece, _ in self.pieces]
        count, doc = bound_of(plan["batch"].to_numpy()), plan["doc"].to_numpy()
        place = plan["place"].to_numpy()
        first, first_text = lowest(doc, place, bound_of(doc)), np.zeros(bound_of(doc), np.uint64)
        edges = pairwise(place.searchsorted(self._starts.astype(place.dtype)).tolist())
        for name, (low, high), start in zip(names, edges, self._starts.tolist(), strict=False):
            rows, docs = place[low:high] - start, doc[low:high]
            text = store.get(f"{name}.copies", ["exact"])["exact"].to_numpy()[rows]
            is_first = first[docs] == place[low:high]
            first_text[docs[is_first]] = text[is_first]
            repeats = ~is_first & (first_text[docs] == text)
            store.put(f"{name}.plan", plan[low:high].with_columns(own=rows, repeats=repeats))
        bucket = np.arange(count + 1) * min(count, _MOST_BUCKETS) // count
        task = partial(_partition, store, bucket, self._with_provenance)
        files: dict[int, list[str]] = {}
        for name, buckets in zip(names, self._run("Partitioning", task, names), strict=True):
            for own in buckets:
                files.setdefault(own, []).append(f"bucket{own}-{name}")
        store.remove(f"{name}.{table}" for name in names for table in (*TABLES, "copies", "plan"))
        *batches, sample = (
            partial(_load, store, files[own], batch) for batch, own in enumerate(bucket.tolist())
        )
        return sample, [*batches]


def _partition(store: Store, bucket: Ints, with_provenance: set[str], piece: str) -> list[int]:
    """Write a piece's rows to their buckets, and say which those are.

    A copy that `repeats` the text of its document's first one goes without it.
    """
    plan, corpus = store.get(f"{piece}.plan"), store.get_corpus(piece, Origin())
    documents = as_metadata(corpus.documents) if piece in with_provenance else corpus.documents
    sampled = plan.filter("in_sample").with_columns(batch=pl.lit(len(bucket) - 1, pl.Int32))
    plan = pl.concat([plan, sampled])
    numbers = bucket[plan["batch"].to_numpy()]
    plan, numbers = plan[np.argsort(numbers, kind="stable")], np.sort(numbers)
    rows, starts = plan["own"].to_numpy(), np.flatnonzero(run_starts(numbers))
    documents = without_empty_columns(documents.drop("source", "answered"))[rows].hstack(plan)
    documents = documents.with_columns(_unless_repeated(pl.lit(""))).drop("own")
    parts: dict[str, list[pl.DataFrame]] = {}
    # A row of the entities means nothing among other pieces', but one in a document does.
    for name, table in zip(
        _ANNOTATIONS, (corpus.entities, corpus.relations_by_document()), strict=True
    ):
        first = offsets(np.bincount(table["doc"].to_numpy(), minlength=len(corpus)))
        counts = np.diff(first).astype(np.int32)[rows]
        table = without_empty_columns(table.drop("doc", "sources"))
        parts[name] = _cut(table[expand(first[rows], first[rows + 1])[1]], offsets(counts)[starts])
        documents = documents.with_columns(pl.Series(name, counts))
    for name, tables in (parts | {"documents": _cut(documents, starts)}).items():
        for number, table in zip(numbers[starts], tables, strict=True):
            store.put(f"bucket{number}-{piece}.{name}", table)
    return numbers[starts].tolist()


def _unless_repeated(other: pl.Expr) -> pl.Expr:
    return pl.when(~pl.col("repeats")).then("text").otherwise(other)


def _cut(table: pl.DataFrame, starts: Ints) -> list[pl.DataFrame]:
    return [table[start:end] for start, end in pairwise([*starts.tolist(), len(table)])]


def _load(store: Store, files: Sequence[str], batch: int) -> tuple[list[Corpus], pl.DataFrame]:
    copies, *annotations = (
        pl.concat((store.get(f"{file}.{table}") for file in files), how="diagonal", rechunk=True)
        for table in TABLES
    )
    counts = [copies.drop_in_place(name).to_numpy() for name in _ANNOTATIONS]
    inside = (copies["batch"] == batch).to_numpy()
    entities, relations = (
        table.filter(inside.repeat(own)).with_columns(
            doc=np.arange(inside.sum()).repeat(own[inside])
        )
        for table, own in zip(annotations, counts, strict=True)
    )
    copies = copies.filter(inside)
    copies = copies.with_columns(_unless_repeated(pl.col("text").first().over("doc"))).drop(
        "repeats"
    )
    ends = pl.col("head", "tail") + pl.Series(offsets(counts[0][inside])[relations["doc"]])
    corpus = Corpus.from_tables(
        conform(copies.drop("source"), DOCUMENTS),
        conform(entities, ENTITIES),
        conform(relations.with_columns(ends), RELATIONS),
        Origin("the sources"),
    )
    plan = copies.drop(DOCUMENTS.keys() - {"source", "answered"}, strict=False)
    return [corpus], plan.with_columns(file=0)
