"""Where a dataset's documents lie until a batch needs them: in memory, or in shards on disk."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from spanvote.align.labels import LabelMap
from spanvote.arrays import Ints, new_positions, offsets
from spanvote.corpus import Corpus, Origin
from spanvote.corpus.joining import concatenate
from spanvote.corpus.properties import as_metadata
from spanvote.corpus.schema import DOCUMENTS, ENTITIES, RELATIONS, conform
from spanvote.errors import InputError
from spanvote.io.parts import check_parts
from spanvote.io.sources import SourceSet
from spanvote.pipeline.pieces import (
    InputPlace,
    Piece,
    StoredInputs,
    describe_piece,
    named_copies,
    store_piece,
)
from spanvote.pipeline.runners import Runner
from spanvote.pipeline.store import TABLES, Store

Load = Callable[[], tuple[list[Corpus], pl.DataFrame]]
"""Gives a batch's corpora, and the plan's row for each of their documents."""

_FETCHED = ("id", "text", "metadata")
_MOST_BUCKETS = 256
"""Past this many batches, neighbours share their files, or shuffled sources would make millions."""


class InMemory:
    """All inputs as one piece. In `copies`, `place` counts the documents of all inputs."""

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
        self._copies = with_numbers(
            copies.with_columns(file=file).with_row_index("place"), self.pieces[0][1]
        )

    def copies(self) -> pl.DataFrame:
        return self._copies

    def fetch(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self._whole.documents.select(_FETCHED)[rows["place"]]

    def split(self, plan: pl.DataFrame) -> tuple[Load, list[Load]]:
        """The sample, and the batches unless the sample is everything."""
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


class OnDisk:
    """Inputs that were read in pieces. It has the attributes and methods of `InMemory`."""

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
        self.pieces: list[tuple[Piece, list[int | None]]] = []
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
            piece = store_piece(corpus, f"other{number}", label_map, self._store)
            self.pieces.append((piece, [number] * len(piece.sources)))
            self._files.append(len(self.origins))
            self.origins.append(piece.origin)
        self._starts = offsets(np.array([piece.size for piece, _ in self.pieces]))

    def copies(self) -> pl.DataFrame:
        tables = []
        for (piece, numbers), file, start in zip(
            self.pieces, self._files, self._starts, strict=False
        ):
            table = self._store.get([f"{piece.name}.copies"]).with_row_index("place", int(start))
            tables.append(with_numbers(table.with_columns(file=pl.lit(file, pl.Int32)), numbers))
        return pl.concat(tables)

    def fetch(self, rows: pl.DataFrame) -> pl.DataFrame:
        place = rows["place"].to_numpy()
        piece = self._starts.searchsorted(place, "right") - 1
        found = [pl.DataFrame(schema=DOCUMENTS).select(_FETCHED)]
        for own in np.unique(piece):
            table = self._store.get([f"{self.pieces[own][0].name}.documents"], _FETCHED)
            found.append(table[place[piece == own] - self._starts[own]].rechunk())
        return pl.concat(found)[new_positions(np.argsort(piece, kind="stable"), len(piece))]

    def split(self, plan: pl.DataFrame) -> tuple[Load, list[Load]]:
        """Moves the pieces' rows to the files of their batches. The sample is one batch more."""
        store, names = self._store, [piece.name for piece, _ in self.pieces]
        count = int(plan["batch"].to_numpy().max(initial=0)) + 1
        edges = plan["place"].to_numpy().searchsorted(self._starts).tolist()
        for name, (first, last), start in zip(
            names, pairwise(edges), self._starts.tolist(), strict=False
        ):
            store.put(f"{name}.plan", plan[first:last].with_columns(own=pl.col("place") - start))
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


def with_numbers(table: pl.DataFrame, numbers: Sequence[int | None]) -> pl.DataFrame:
    """A piece's table with the dataset's number for each source, and without the dropped ones."""
    source = pl.Series(numbers, dtype=pl.Int32).gather(table["source"])
    return table.with_columns(source=source).drop_nulls("source")


def _partition(store: Store, bucket: Ints, with_provenance: set[str], piece: str) -> list[int]:
    """Write a piece's rows to their buckets, and say which those are."""
    plan, corpus = store.get([f"{piece}.plan"]), store.get_corpus(piece, Origin())
    if piece in with_provenance:
        corpus.documents = as_metadata(corpus.documents)
    sampled = plan.filter("in_sample").with_columns(batch=pl.lit(len(bucket) - 1, pl.Int32))
    plan = pl.concat([plan, sampled])
    plan = plan.with_columns(bucket=bucket[plan["batch"].to_numpy()])
    buckets = plan.partition_by("bucket", as_dict=True, include_key=False)
    for (number,), rows in buckets.items():
        own, owner = corpus.take(rows["own"].to_numpy()), rows.select("place", "batch")
        tables = (
            own.documents.drop("source", "answered").hstack(rows.drop("own")),
            own.entities.hstack(owner[own.entities["doc"]]),
            # A row of the entities means nothing among other pieces', but one in a document does.
            own.relations_by_document().hstack(owner[own.relations["doc"]]),
        )
        for name, table in zip(TABLES, tables, strict=True):
            unused = () if name == "documents" else ("doc", "sources")
            store.put(f"bucket{number}-{piece}.{name}", table.drop(unused))
    return [int(number) for (number,) in buckets]


def _load(store: Store, files: Sequence[str], batch: int) -> tuple[list[Corpus], pl.DataFrame]:
    copies, entities, relations = (
        store.get([f"{file}.{table}" for file in files]).filter(batch=batch) for table in TABLES
    )
    places = copies["place"].to_numpy()
    entity_doc, relation_doc = (places.searchsorted(own["place"]) for own in (entities, relations))
    ends = pl.col("head", "tail") + pl.Series(entity_doc.searchsorted(relation_doc))
    corpus = Corpus.from_tables(
        conform(copies.drop("source"), DOCUMENTS),
        conform(entities.with_columns(doc=entity_doc), ENTITIES),
        conform(relations.with_columns(ends, doc=relation_doc), RELATIONS),
        Origin("the sources"),
    )
    return [corpus], copies.drop(DOCUMENTS.keys() - {"source", "answered"}).with_columns(file=0)
