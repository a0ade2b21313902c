"""The named sources of one job."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import takewhile
from os import PathLike, fspath
from os.path import abspath, exists, realpath
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import polars as pl

from spanvote import limits
from spanvote.corpus import Corpus, Document
from spanvote.corpus.properties import as_metadata, follows_text
from spanvote.errors import InputError, UsageError, some_of
from spanvote.io import StrPath
from spanvote.io.base import ReadOptions
from spanvote.io.files import ending
from spanvote.io.manifest import is_manifest
from spanvote.io.reading import read_with
from spanvote.io.registry import EXTENSIONS
from spanvote.progress import Progress, quiet

Input = Corpus | StrPath | Iterable[Document]
"""A corpus, its documents, or the path to read it from. `PATH#NAME` picks one annotator."""


ALL_CHECKED, ONLY_CHANGED = "checked", "changed"
"""After `#`, these say which documents of a review are gold."""


@dataclass(frozen=True)
class FitFacts:
    """What a model's fit concluded from its whole corpus, and no batch of documents may change.

    working: the sources that were no failed runs. with_relations: those that mark relations.
    """

    working: tuple[str, ...] = ()
    with_relations: tuple[str, ...] = ()
    entity_labels: tuple[str, ...] = ()
    relation_labels: tuple[str, ...] = ()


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
    fitted: FitFacts = FitFacts()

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


@dataclass(frozen=True)
class Loader:
    """Turns inputs into corpora, all with the same options."""

    options: ReadOptions = field(default_factory=ReadOptions)
    progress: Progress = quiet

    def any_format(self) -> "Loader":
        """The loader for gold and other corpora, which need not be in the sources' format."""
        return replace(self, options=replace(self.options, format=None))

    def read(self, path: str, pick: str | None) -> Corpus:
        return read_with(Path(path), replace(self.options, pick=pick))

    def corpus(self, given: Input) -> Corpus:
        if isinstance(given, Corpus):
            return given
        if not isinstance(given, str | PathLike):
            return Corpus(given)
        path, pick, checked = split_input(given)
        corpus = self.read(path, pick).with_origin(checked=checked)
        if pick is None or pick == corpus.origin.layer:
            return corpus
        pick = (self.options.names or {}).get(pick, pick)
        if pick not in corpus.sources:
            held = some_of(corpus.sources) or "none by name"
            raise InputError(f"{path} has no source {pick!r}. It has {held}.")
        corpus = corpus.with_origin(predictions=frozenset(), curation=None, picked=True)
        return corpus.take(np.flatnonzero(corpus.documents["source"] == pick))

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

    def panel(self, sources: Sources, without: Sequence[str] = ()) -> SourceSet:
        """Load and name the sources, less those that match a pattern in `without`."""
        if isinstance(sources, SourceSet):
            return sources
        inputs = with_given_names(sources)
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


def matching(pattern: str, names: Sequence[str], option: str) -> list[str]:
    """The names that match a pattern such as `team/*`. There must be one."""
    found = [name for name in names if name == pattern or fnmatchcase(name, pattern)]
    if not found:
        raise UsageError(
            f"{option} {pattern!r} matches no source. The sources are {some_of(names)}."
        )
    return found


def listed(given: Input | Iterable[Input]) -> list[Input]:
    """One input or several, as a list. A list of documents is one."""
    inputs: list[Any] = [given] if isinstance(given, Corpus | str | PathLike) else [*given]
    return [Corpus(inputs)] if inputs and isinstance(inputs[0], Document) else inputs


def with_given_names(
    sources: Input | Mapping[str, Input] | Iterable[Input],
) -> list[tuple[str | None, Input]]:
    if isinstance(sources, Mapping):
        return [(str(name), given) for name, given in sources.items()]
    # A listing of a folder has its manifests too.
    inputs = [
        own
        for own in listed(sources)
        if not (isinstance(own, str | PathLike) and is_manifest(Path(own)))
    ]
    return [split_name(given) if isinstance(given, str) else (None, given) for given in inputs]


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
