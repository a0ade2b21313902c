"""The first pass: reads every chunk once, stores it, and notes what the whole job must know."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import polars as pl

from spanvote.corpus import Corpus, Document, Origin
from spanvote.corpus.joining import concatenate
from spanvote.corpus.schema import DOCUMENTS, SUBMITTED
from spanvote.errors import InputError
from spanvote.io.base import ReadOptions
from spanvote.io.chunks import Chunk, count_lines, plan_chunks, read_chunk
from spanvote.io.sources import Loader, marked_true
from spanvote.notices import Notices
from spanvote.pipeline.inputs import LabelMap, without_superseded
from spanvote.pipeline.runners import Runner
from spanvote.pipeline.store import Store
from spanvote.text.hashes import stable_hashes, text_hashes

Place = tuple[str, str | None]
"""An input's path, and the name after its `#`."""


@dataclass(frozen=True)
class Spool:
    """A stored piece of an input. `name` finds its tables and its roster in the store.

    given_labels: those that it had before any was renamed.
    uses: how often each `source` has each entity `label`; for a relation, with `head` and `tail`.
    truth: the documents that its file marks as true.
    """

    name: str
    size: int
    part: int
    origin: Origin
    sources: list[str | None]
    given_labels: list[str]
    uses: pl.DataFrame
    attribute_uses: pl.DataFrame
    has_status: bool
    truth: Corpus | None = None


@dataclass(frozen=True)
class _Settings:
    store: Store
    options: ReadOptions
    label_map: LabelMap
    is_patient: bool


@dataclass(frozen=True)
class Spooled(Loader):
    """Stands in for the inputs while sources are picked and named.

    Each has one document for each of its sources, whose id is the name that the file gave.
    """

    spools: dict[Place, list[Spool] | InputError] = field(default_factory=dict)
    store: Store = field(kw_only=True)

    def read(self, path: str, pick: str | None) -> Corpus:
        spools = self.spools[path, pick]
        if isinstance(spools, InputError):
            raise spools
        names = dict.fromkeys(name for spool in spools for name in spool.sources)
        corpus = Corpus(Document("", id=name, source=name) for name in names)
        status = pl.lit(
            SUBMITTED if any(own.has_status for own in spools) else None, DOCUMENTS["status"]
        )
        corpus.documents = corpus.documents.with_columns(status=status)
        origins = [spool.origin for spool in spools]
        corpus.origin = replace(
            origins[0],
            name=path,
            files=tuple(dict.fromkeys(file for origin in origins for file in origin.files)),
            notices=tuple(Notices(notice for origin in origins for notice in origin.notices)),
        )
        return corpus

    def marked_true(self, corpus: Corpus) -> Corpus | None:
        parts = [own.truth for own in self._spools_of(corpus) if own.truth is not None]
        if corpus.origin.picked or not parts:
            return None
        whole = concatenate(parts)
        whole.origin = replace(parts[0].origin, name=corpus.origin.name)
        return whole

    def sources_of_texts(self, corpus: Corpus) -> pl.DataFrame:
        rosters = [f"{own.name}.roster" for own in self._spools_of(corpus)]
        return self.store.get(rosters, ["source", "print"]).rename({"print": "text"})

    def _spools_of(self, corpus: Corpus) -> list[Spool]:
        spools = self.spools.get((corpus.origin.name, corpus.origin.layer), [])
        return [] if isinstance(spools, InputError) else spools


def spool_inputs(
    places: Sequence[Place],
    options: ReadOptions,
    label_map: LabelMap,
    is_patient: bool,
    store: Store,
    run: Runner,
) -> Spooled:
    """is_patient: keep an input's error for later, since the input may be dropped anyway."""
    spools: dict[Place, list[Spool] | InputError] = {}
    chunks: list[tuple[Place, Chunk]] = []
    for place in dict.fromkeys(places):
        try:
            chunks += [(place, chunk) for chunk in plan_chunks(Path(place[0]), options)]
            spools[place] = []
        except InputError as error:
            if not is_patient:
                raise
            spools[place] = error
    counts = run("Scanning", _count, None, [chunk for _, chunk in chunks])
    tasks: list[tuple[int, Chunk, str | None]] = []
    for _, group in groupby(
        zip(chunks, counts, strict=True), lambda own: (own[0][0], own[0][1].part)
    ):
        line = 1
        for (place, chunk), count in group:
            tasks.append((len(tasks), replace(chunk, first_line=line), place[1]))
            line += count
    settings = _Settings(store, options, label_map, is_patient)
    for (place, _), result in zip(chunks, run("Reading", _spool, settings, tasks), strict=True):
        earlier = spools[place]
        if not isinstance(earlier, InputError):
            spools[place] = result if isinstance(result, InputError) else earlier + result
    return Spooled(options, spools=spools, store=store)


def _count(_: None, chunk: Chunk) -> int:
    return count_lines(chunk)


def _spool(settings: _Settings, task: tuple[int, Chunk, str | None]) -> list[Spool] | InputError:
    number, chunk, pick = task
    spools: list[Spool] = []
    try:
        for corpus in read_chunk(chunk, replace(settings.options, pick=pick)):
            corpus.origin = replace(corpus.origin, files=(*corpus.origin.files, chunk.path))
            name = f"input{number}-{len(spools)}"
            voting = corpus if pick else without_superseded(corpus)
            own = spool(voting, name, chunk.part, settings.label_map, settings.store)
            spools.append(replace(own, truth=marked_true(corpus)))
    except InputError as error:
        if not settings.is_patient:
            raise
        return error
    return spools


def spool(corpus: Corpus, name: str, part: int, label_map: LabelMap, store: Store) -> Spool:
    given = pl.concat([corpus.entities["label"], corpus.relations["label"]]).unique().to_list()
    corpus = corpus.relabel(label_map)
    documents, entities, relations = corpus.documents, corpus.entities, corpus.relations
    store.put_corpus(name, corpus)
    roster = documents.select(
        "source",
        "answered",
        annotated=pl.Series(corpus.annotated),
        id=stable_hashes(documents["id"]),
        print=text_hashes(documents["text"]),
        length=pl.col("text").str.len_chars(),
    )
    store.put(f"{name}.roster", roster)
    ends = {end: entities["label"].gather(relations[end]) for end in ("head", "tail")}
    marks = pl.concat(
        [entities.select("doc", "label"), relations.select("doc", "label", **ends)], how="diagonal"
    )
    uses = marks.with_columns(source=documents["source"].gather(marks["doc"])).drop("doc")
    uses = uses.group_by(pl.all()).len("uses").cast({pl.Categorical: pl.String})
    sources = documents["source"].unique(maintain_order=True).to_list()
    described, has_status = corpus.attribute_uses, documents["status"].count() > 0
    return Spool(
        name, len(corpus), part, corpus.origin, sources, given, uses, described, has_status
    )
