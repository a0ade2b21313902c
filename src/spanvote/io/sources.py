"""Loads inputs, and names the sources in them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import takewhile
from os import PathLike, fspath
from os.path import abspath, exists, realpath
from pathlib import Path, PurePath
from typing import Any, TypedDict, Unpack, cast

import numpy as np
import polars as pl

from spanvote import limits
from spanvote.corpus import Corpus, Document
from spanvote.corpus.joining import join_batches
from spanvote.corpus.properties import as_metadata, follows_text
from spanvote.corpus.schema import SUPERSEDED
from spanvote.errors import InputError, UsageError, some_of
from spanvote.io import StrPath
from spanvote.io.base import ReadOptions
from spanvote.io.chunks import is_large, read_batches
from spanvote.io.files import ending
from spanvote.io.formats.tables import is_relations_file
from spanvote.io.in_memory import is_frame, read_dicts, read_frame
from spanvote.io.manifest import is_manifest
from spanvote.io.registry import EXTENSIONS
from spanvote.notices import Notices
from spanvote.progress import Progress, quiet

Input = Corpus | StrPath | Iterable[Document] | Iterable[Mapping[str, Any]] | pl.DataFrame
"""A corpus, its documents, dicts, a frame, or a path. `PATH#NAME` picks one annotator."""


SAMPLE_MARK = "/sample"
"""Between the name of a source and the number of one of its samples."""
ALL_CHECKED, ONLY_CHANGED = "checked", "changed"
"""After `#`, these say which documents of a review are gold."""


@dataclass(frozen=True)
class SourceSet:
    """Corpora in which every document names its source, and all names in the order given.

    identities: for each source, the ways in which `authors` may name it in another input.
    truth: the documents that the sources' own files mark as true.
    """

    corpora: tuple[Corpus, ...]
    names: tuple[str, ...]
    identities: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    truth: tuple[Corpus, ...] = ()

    def without(self, dropped: set[str]) -> "SourceSet":
        corpora = []
        for corpus in self.corpora:
            if dropped.isdisjoint(corpus.sources):
                corpora.append(corpus)
            else:  # even with no document left, the file stays an input, safe from the output
                rest = corpus.take(np.flatnonzero(~corpus.documents["source"].is_in(dropped)))
                if not len(rest):
                    rest.origin = replace(rest.origin, notices=())
                corpora.append(rest)
        names = tuple(name for name in self.names if name not in dropped)
        gone = [own for name in dropped for own in self.identities.get(name, ())]
        truth = (own.take(np.flatnonzero(~authors(own, own).is_in(gone))) for own in self.truth)
        return SourceSet(tuple(corpora), names, self.identities, tuple(filter(len, truth)))


Sources = SourceSet | Corpus | StrPath | Mapping[str, Input] | Iterable[Input]
"""Several inputs, with or without names, or one that holds several annotators."""


class Reading(TypedDict, total=False):
    """The options of the commands for reading. See `read` for most.

    without: patterns for the names of sources to drop.
    """

    without: Sequence[str]
    source_format: str | None
    lines: bool
    text: Input | None
    encoding: str | None
    names: Mapping[str, str] | None
    fields: Mapping[str, str] | None


@dataclass(frozen=True)
class Loader:
    """Turns inputs into corpora, all with the same options."""

    options: ReadOptions = field(default_factory=ReadOptions)
    progress: Progress = quiet
    without: Sequence[str] = ()

    @staticmethod
    def of(progress: Progress = quiet, **reading: Unpack[Reading]) -> "Loader":
        given: dict[str, Any] = {**reading}
        without, format = given.pop("without", ()), given.pop("source_format", None)
        if (text := reading.get("text")) is not None:
            given["text"] = Loader(ReadOptions(encoding=reading.get("encoding"))).corpus(text)
        return Loader(ReadOptions(format, **given), progress, without)

    def any_format(self) -> "Loader":
        """The loader for gold and other corpora, which need not be in the sources' format."""
        return replace(self, options=replace(self.options, format=None))

    def read(self, path: str, pick: str | None) -> Iterable[Corpus]:
        return read_batches(Path(path), replace(self.options, pick=pick))

    def corpus(self, given: Input) -> Corpus:
        return join_batches(list(self.batches(given)))

    def _in_memory(self, given: Any) -> Corpus:
        if isinstance(given, Corpus):
            return given
        if is_frame(given):
            return read_frame(given, self.options)
        items = [*given]
        is_dicts = items and isinstance(items[0], Mapping)
        return read_dicts(items, self.options) if is_dicts else Corpus(items)

    def batches(self, given: Input) -> Iterator[Corpus]:
        """The input as one corpus, or as several if it is a large file."""
        if not isinstance(given, str | PathLike):
            yield self._in_memory(given)
            return
        path, pick, checked = split_input(given)
        name, held = (self.options.names or {}).get(pick or "", pick), dict[str, None]()
        for corpus in self.read(path, pick):
            corpus = corpus.with_origin(checked=checked)
            if pick is None or pick == corpus.origin.layer:
                name = None
            else:
                held |= dict.fromkeys(corpus.sources)
                corpus = corpus.with_origin(predictions=frozenset(), curation=None, picked=True)
                corpus = corpus.take(np.flatnonzero(corpus.documents["source"].eq_missing(name)))
            yield corpus
        if name is not None and name not in held:
            known = some_of(held) or "none by name"
            raise InputError(f"{path} has no source {name!r}. It has {known}.")

    def is_large(self, sources: Sources) -> bool:
        """Whether these are files, and too much to read at once."""
        places = input_places(sources)
        return is_large([Path(path) for path, _ in places], self.options)

    def marked_true(self, corpus: Corpus) -> Corpus | None:
        return None if corpus.origin.picked else marked_true(corpus)

    def sources_of_texts(self, corpus: Corpus) -> pl.DataFrame:
        """Each document's `source`, and its `text` in any form."""
        return corpus.documents.select("source", "text")

    def _with_provenance(self, corpora: list[Corpus]) -> list[Corpus]:
        """Where several files give a text the same `source`, it says where the text came from."""
        named = [corpus for corpus in corpora if len(corpus.sources) > 1]
        if len(named) < 2 or any(corpus.documents["status"].count() for corpus in named):
            return corpora
        table = pl.concat(map(self.sources_of_texts, named))
        if not (follows_text(table) and 3 * table["text"].n_unique() <= 2 * len(table)):
            return corpora
        return [
            own.with_documents(as_metadata(own.documents)) if len(own.sources) > 1 else own
            for own in corpora
        ]

    def source_set(self, sources: Sources) -> SourceSet:
        """Load and name the sources, less those that match a pattern in `without`."""
        if isinstance(sources, SourceSet):
            return sources
        inputs, without = with_given_names(sources), self.without
        if not inputs:
            raise UsageError("give at least one source")
        read = []
        defaults = _default_names([given for _, given in inputs])
        for done, ((name, given), default) in enumerate(zip(inputs, defaults, strict=True)):
            self.progress("Reading", done, len(inputs))
            try:
                read.append(self.corpus(given))
            except InputError:
                if not any(fnmatchcase(name or default, pattern) for pattern in without):
                    raise
                read.append(Corpus())  # an unreadable file is no obstacle if it is dropped anyway
        self.progress("Reading", len(inputs), len(inputs))

        corpora, names, identities, truth = [], [], dict[str, tuple[str, ...]](), list[Corpus]()
        rows = zip(inputs, defaults, self._with_provenance(read), strict=True)
        for (name, given), default, own in rows:
            corpora.append(corpus := _name_sources(own, name, default))
            names += corpus.sources or [name or default]
            identities |= _identities(own, corpus, given)
            truth += filter(None, [self.marked_true(own)])
        for name, uses in Counter(names).items():
            if uses > 1:
                raise InputError(f"{uses} sources are named {name!r}. Name them with NAME=PATH.")
        dropped = {name for pattern in without for name in matching(pattern, names, "--without")}
        if len(dropped) == len(names):
            raise UsageError("--without leaves no source")
        kept = len(names) - len(dropped)
        limits.check(kept, limits.SOURCES, "sources", corpora[-1].origin.name, limits.DROP_SOURCES)
        return SourceSet(tuple(corpora), tuple(names), identities, tuple(truth)).without(dropped)


def authors(corpus: Corpus, given: object) -> pl.Series:
    """Who made each document: an annotator that the file names, or else the input itself."""
    origin, documents = corpus.origin, corpus.documents
    whole = f"object {id(given)}"
    if origin.format:
        whole = f"file {realpath(origin.name)}#{origin.layer or ''}"
    # One `source` for a whole file may well be where its texts came from.
    names_people = origin.picked or len(corpus.sources) > 1 or documents["status"].count() > 0
    named = pl.when(names_people).then("annotator " + pl.col("source"))
    return documents.with_columns(source=named.fill_null(whole))["source"]


def _identities(read: Corpus, named: Corpus, given: object) -> dict[str, tuple[str, ...]]:
    """An annotator's own subfolder may be given as gold, too."""
    pairs = pl.DataFrame({"name": named.documents["source"], "author": authors(read, given)})
    folder = f"file {realpath(read.origin.name)}"
    return {
        name: (author, f"{folder}/{author.removeprefix('annotator ')}#")
        for name, author in pairs.unique().sort("name", "author").iter_rows()
    }


def marked_true(corpus: Corpus) -> Corpus | None:
    """A project's finished curation, or the answers of named annotators that are starred."""
    if corpus.origin.curation is not None:
        return corpus.origin.curation.with_origin(layer="curation")
    documents = corpus.documents
    starred = documents["gold"] & documents["answered"] & documents["source"].is_not_null()
    if not starred.any():
        return None
    return corpus.take(np.flatnonzero(starred)).with_origin(
        notices=(), predictions=frozenset(), picked=True
    )


def without_superseded(corpus: Corpus) -> Corpus:
    """A prediction that a person has corrected must not vote against her, unless it was picked."""
    superseded = corpus.documents["status"].eq_missing(SUPERSEDED).to_numpy()
    if corpus.origin.picked or not superseded.any():
        return corpus
    notices, name = Notices(corpus.notices), corpus.origin.name
    notices.count(
        "prediction-superseded", superseded, lambda row: f"{name}, {corpus.describe(row)}"
    )
    return corpus.abstaining(superseded).with_origin(notices=tuple(notices))


def sampled_source(name: str) -> str:
    """The source that this one is a sample of, or itself."""
    return re.sub(rf"{SAMPLE_MARK}[0-9]+$", "", name)


def is_match(name: str, pattern: str) -> bool:
    return any(own == pattern or fnmatchcase(own, pattern) for own in (name, sampled_source(name)))


def matching(pattern: str, names: Sequence[str], option: str) -> list[str]:
    """The names that match a pattern such as `team/*`. There must be one."""
    found = [name for name in names if is_match(name, pattern)]
    if not found:
        raise UsageError(
            f"{option} {pattern!r} matches no source. The sources are {some_of(names)}."
        )
    return found


def listed(given: Input | Iterable[Input]) -> list[Input]:
    """One input or several, as a list. A list of documents is one."""
    is_one = isinstance(given, Corpus | str | PathLike) or is_frame(given)
    inputs: list[Any] = [given] if is_one else [*cast(Any, given)]
    if inputs and isinstance(inputs[0], Mapping):
        return [inputs]
    return [Corpus(inputs)] if inputs and isinstance(inputs[0], Document) else inputs


def with_given_names(
    sources: Input | Mapping[str, Input] | Iterable[Input],
) -> list[tuple[str | None, Input]]:
    if isinstance(sources, Mapping):
        return [(str(name), given) for name, given in sources.items()]
    # A listing of a folder has its manifests too, and the relations that go with a table.
    inputs = [
        own
        for own in listed(sources)
        if not (
            isinstance(own, str | PathLike)
            and (is_manifest(Path(own)) or is_relations_file(Path(own)))
        )
    ]
    return [split_name(given) if isinstance(given, str) else (None, given) for given in inputs]


def reiterable(sources: Sources) -> Sources:
    is_one = isinstance(sources, SourceSet | Corpus | str | PathLike | Mapping)
    return sources if is_one or is_frame(sources) else list(cast(Any, sources))


def input_places(sources: Sources) -> list[tuple[str, str | None]]:
    """Each input's path and the name after its `#`; nothing unless all of them are files."""
    inputs = [] if isinstance(sources, SourceSet) else with_given_names(sources)
    places = [split_input(given)[:2] for _, given in inputs if isinstance(given, str | PathLike)]
    return places if len(places) == len(inputs) else []


def split_name(argument: str) -> tuple[str | None, str]:
    name, _, path = argument.partition("=")
    return (
        (name, path) if name and path and not exists(split_pick(argument)[0]) else (None, argument)
    )


def split_pick(given: StrPath) -> tuple[str, str | None]:
    whole = fspath(given)
    cuts = [place for place, character in enumerate(whole) if character == "#"]
    if not exists(whole):
        for cut in reversed(cuts):
            if exists(whole[:cut]):
                return whole[:cut], whole[cut + 1 :]
    return whole, None


def split_input(given: StrPath) -> tuple[str, str | None, str | None]:
    """The path, the annotator or layer after it, and `checked` or `changed` after that."""
    path, pick = split_pick(given)
    rest, _, last = (pick or "").rpartition("#")
    return (path, rest or None, last) if last in (ALL_CHECKED, ONLY_CHANGED) else (path, pick, None)


def _default_names(inputs: Sequence[Input]) -> list[str]:
    """Each path without the components that all share at the start and the end."""
    names, paths = {}, {}
    for place, given in enumerate(inputs):
        if isinstance(given, Corpus) and given.origin.format:
            paths[place] = given.origin.name
        elif isinstance(given, str | PathLike):
            paths[place], pick, _ = split_input(given)
            if pick:
                names[place] = pick
        else:
            names[place] = f"source{place + 1}"
    parts = [Path(abspath(path)).parts for path in paths.values()]
    start = _shared_length([own[:-1] for own in parts])
    end = _shared_length([own[:start:-1] for own in parts])
    for place, own in zip(paths, parts, strict=True):
        name = PurePath(*own[start : len(own) - end])
        is_file = not end and not Path(*own).is_dir()
        suffix = ending(Path(name))
        known = is_file and suffix in (*EXTENSIONS, ".txt", ".json", ".tsv", ".zip")
        names.setdefault(place, name.as_posix()[: -len(suffix) if known else None])
    return [names[place] for place in range(len(inputs))]


def _shared_length(paths: Sequence[Sequence[str]]) -> int:
    agreed = takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))
    return len(list(agreed))


def _name_sources(corpus: Corpus, name: str | None, default: str) -> Corpus:
    if len(corpus.sources) > 1:
        source = (f"{name}/" if name else "") + pl.col("source").fill_null(default)
    else:
        source = pl.lit(name or default)
    return corpus.with_documents(corpus.documents.with_columns(source=source))
