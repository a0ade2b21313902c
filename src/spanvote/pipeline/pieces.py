"""The first pass: notes what the plan must know of each piece of the input, and keeps the piece.

An input in memory is one piece. A large one is read in chunks, which go to a store on disk.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from spanvote.align.labels import LabelMap
from spanvote.align.repeats import SAMPLE
from spanvote.corpus import Corpus, Document, Origin
from spanvote.corpus.joining import join_batches, origin_of_batches
from spanvote.corpus.schema import DOCUMENTS, SUBMITTED
from spanvote.errors import InputError
from spanvote.io.base import ReadOptions
from spanvote.io.chunks import Chunk, count_lines, plan_chunks, read_chunk, with_first_lines
from spanvote.io.sources import Loader, marked_true, without_superseded
from spanvote.pipeline.options import Options
from spanvote.pipeline.runners import Runner
from spanvote.pipeline.store import Store
from spanvote.progress import quiet
from spanvote.text.hashes import quick_hashes, text_hashes

InputPlace = tuple[str, str | None]
"""An input's path, and the name after its `#`."""


@dataclass(frozen=True)
class Piece:
    """In its tables, a `source` is a place in `sources`.

    name: finds its documents and `copies` in the store. part: its file's place in its input.
    given_labels: those that it had before any was renamed. uses: see `count_labels`.
    truth: the documents that its file marks as true.
    """

    size: int
    origin: Origin
    sources: list[str | None]
    given_labels: list[str]
    uses: pl.DataFrame
    attribute_uses: pl.DataFrame
    name: str = ""
    part: int = 0
    has_status: bool = False
    truth: Corpus | None = None


def describe_piece(corpus: Corpus, given: Sequence[Corpus]) -> tuple[Piece, pl.DataFrame]:
    """With its `copies`, a row for each document. `given` is it before labels were renamed."""
    documents, names = corpus.documents, corpus.documents["source"].unique(maintain_order=True)
    number = documents["source"].replace_strict(names, pl.Series(range(len(names)), dtype=pl.Int32))
    numbered = corpus.with_documents(documents.with_columns(number.cast(pl.Int32)))
    doc, reach = corpus.entities["doc"].to_numpy(), np.zeros(len(corpus), np.int32)
    np.maximum.at(reach, doc, corpus.entities["end"].to_numpy())
    covers, edge = pl.col("covers"), pl.element().struct.field
    checksum = covers.list.eval(edge("start").cast(pl.Int64) * 65_599 + edge("end")).list.sum()
    copies = numbered.documents.select(
        "source",
        "answered",
        "id",
        "maybe_seen",
        marks=np.bincount(doc, minlength=len(corpus)).clip(0, 255).astype(np.uint8),
        reach=reach,
        part=pl.when(covers.is_null()).then(0).otherwise(checksum % 2**31 + 1).cast(pl.UInt32),
        sample=SAMPLE,
        hash=text_hashes(documents["text"]),
        length=pl.col("text").str.len_chars(),
    )
    tables = (table for own in given for table in (own.entities, own.relations))
    labels = pl.concat(table["label"].unique() for table in tables)
    uses = count_labels(numbered), numbered.attribute_uses
    return Piece(
        len(corpus), corpus.origin, names.to_list(), labels.unique().to_list(), *uses
    ), copies


def count_labels(corpus: Corpus) -> pl.DataFrame:
    """The `uses` by each `source` of each `label`; for a relation, with those of its ends."""
    entities, relations = corpus.entities, corpus.relations
    ends = {end: entities["label"].gather(relations[end]) for end in ("head", "tail")}
    tables = entities.select("doc", "label"), relations.select("doc", "label", **ends)
    named = (own.with_columns(corpus.documents["source"].gather(own["doc"])) for own in tables)
    uses = pl.concat(
        (own.drop("doc").group_by(pl.all()).len("uses") for own in named), how="diagonal"
    )
    return uses.cast({pl.Categorical: pl.String})


def store_piece(given: Corpus, name: str, label_map: LabelMap, store: Store) -> Piece:
    store.put_corpus(name, corpus := given.relabel(label_map))
    piece, copies = describe_piece(corpus, [given])
    exact = quick_hashes(corpus.documents["text"])
    store.put(f"{name}.copies", copies.with_columns(id=quick_hashes(copies["id"]), exact=exact))
    return replace(piece, name=name, has_status=corpus.documents["status"].count() > 0)


@dataclass(frozen=True)
class StoredInputs(Loader):
    """Stands in for the inputs while sources are picked and named.

    Each has one document for each of its sources, whose id is the name that the file gave.
    """

    pieces: dict[InputPlace, list[Piece] | InputError] = field(default_factory=dict)
    store: Store = field(kw_only=True)

    def read(self, path: str, pick: str | None) -> Iterable[Corpus]:
        pieces = self.pieces[path, pick]
        if isinstance(pieces, InputError):
            raise pieces
        names = dict.fromkeys(name for piece in pieces for name in piece.sources)
        corpus = Corpus(Document("", id=name, source=name) for name in names)
        status = SUBMITTED if any(own.has_status for own in pieces) else None
        corpus.documents = corpus.documents.with_columns(status=pl.lit(status, DOCUMENTS["status"]))
        corpus.origin = replace(origin_of_batches([own.origin for own in pieces]), name=path)
        return [corpus]

    def marked_true(self, corpus: Corpus) -> Corpus | None:
        parts = [own.truth for own in self._pieces_of(corpus) if own.truth is not None]
        if corpus.origin.picked or not parts:
            return None
        return join_batches(parts).with_origin(name=corpus.origin.name)

    def sources_of_texts(self, corpus: Corpus) -> pl.DataFrame:
        return pl.concat(named_copies(own, self.store) for own in self._pieces_of(corpus)).select(
            "source", "text"
        )

    def _pieces_of(self, corpus: Corpus) -> list[Piece]:
        pieces = self.pieces.get((corpus.origin.name, corpus.origin.layer), [])
        return [] if isinstance(pieces, InputError) else pieces


def named_copies(piece: Piece, store: Store) -> pl.DataFrame:
    """Each document's `part`, its `source` by name, and hashes as its `id` and `text`."""
    copies = store.get(f"{piece.name}.copies", ["source", "id", "hash"])
    names = pl.Series(piece.sources, dtype=pl.Categorical).gather(copies["source"])
    return copies.select("id", text="hash", source=names, part=piece.part)


def store_inputs(
    places: Sequence[InputPlace], options: Options, is_vote: bool, store: Store, run: Runner
) -> StoredInputs:
    """With `without`, an input's error is kept for later, since the input may be dropped anyway."""
    loader = options.loader
    pieces: dict[InputPlace, list[Piece] | InputError] = {}
    owners, chunks = list[InputPlace](), list[Chunk]()
    for place in dict.fromkeys(places):
        try:
            chunks += plan_chunks(Path(place[0]), loader.options)
            owners += [place] * (len(chunks) - len(owners))
            pieces[place] = []
        except InputError as error:
            if not loader.without:
                raise
            pieces[place] = error
    chunks = list(with_first_lines(chunks, run("Scanning", count_lines, chunks)))
    task = partial(
        _store_chunk, store, loader.options, options.first_renames, is_vote, bool(loader.without)
    )
    items = [(number, chunk, owners[number][1]) for number, chunk in enumerate(chunks)]
    for place, result in zip(owners, run("Reading", task, items), strict=True):
        if not isinstance(earlier := pieces[place], InputError):
            pieces[place] = result if isinstance(result, InputError) else earlier + result
    return StoredInputs(loader.options, quiet, loader.without, pieces, store=store)


def _store_chunk(
    store: Store,
    options: ReadOptions,
    label_map: LabelMap,
    is_vote: bool,
    keeps_error: bool,
    item: tuple[int, Chunk, str | None],
) -> list[Piece] | InputError:
    (number, chunk, pick), pieces = item, list[Piece]()
    try:
        for corpus in read_chunk(chunk, replace(options, pick=pick)):
            voting = without_superseded(corpus) if is_vote and not pick else corpus
            piece = store_piece(voting, f"input{number}-{len(pieces)}", label_map, store)
            pieces.append(replace(piece, part=chunk.part, truth=marked_true(corpus)))
    except InputError as error:
        if not keeps_error:
            raise
        return error
    return pieces
