"""The named sources of one job."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import takewhile
from os import PathLike, fspath
from os.path import abspath, exists
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import polars as pl

from spanvote import limits
from spanvote.corpus import Corpus, Document
from spanvote.errors import InputError, UsageError, some_of
from spanvote.formats import StrPath, read_with
from spanvote.formats.base import ReadOptions
from spanvote.formats.files import ending
from spanvote.formats.registry import EXTENSIONS, FORMATS
from spanvote.progress import Progress, quiet

Input = Corpus | StrPath | Iterable[Document]
"""A corpus, its documents, or the path to read it from. `PATH#NAME` picks one annotator."""


@dataclass(frozen=True)
class Panel:
    """Corpora in which every document names its source, and all names in the order given."""

    corpora: tuple[Corpus, ...]
    names: tuple[str, ...]

    def without(self, dropped: set[str]) -> "Panel":
        corpora = []
        for corpus in self.corpora:
            if dropped.isdisjoint(corpus.sources):
                corpora.append(corpus)
            else:  # even with no document left, the file stays an input, safe from the output
                rest = corpus.take(np.flatnonzero(~corpus.documents["source"].is_in(dropped)))
                if not len(rest):
                    rest.origin = replace(rest.origin, notices=())
                corpora.append(rest)
        return Panel(tuple(corpora), tuple(name for name in self.names if name not in dropped))


Sources = Panel | Corpus | StrPath | Mapping[str, Input] | Iterable[Input]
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
        path, pick = split_pick(given)
        corpus = self.read(path, pick)
        if pick is None or pick in FORMATS[str(corpus.origin.format)].layers:
            return corpus
        if pick not in corpus.sources:
            held = some_of(corpus.sources) or "none by name"
            raise InputError(f"{path} has no source {pick!r}. It has {held}.")
        corpus.origin = replace(corpus.origin, predictions=frozenset())
        return corpus.take(np.flatnonzero(corpus.documents["source"] == pick))

    def panel(self, sources: Sources, without: Sequence[str] = ()) -> Panel:
        """Load and name the sources, less those that match a pattern in `without`."""
        if isinstance(sources, Panel):
            return sources
        inputs = with_given_names(sources)
        if not inputs:
            raise UsageError("give at least one source")
        corpora, names = [], []
        defaults = _default_names([given for _, given in inputs])
        for done, ((name, given), default) in enumerate(zip(inputs, defaults, strict=True)):
            self.progress("Reading", done, len(inputs))
            try:
                corpus = _name_sources(self.corpus(given), name, default)
            except InputError:
                if not any(fnmatchcase(name or default, pattern) for pattern in without):
                    raise
                corpus = Corpus()  # an unreadable file is no obstacle if it is dropped anyway
            corpora.append(corpus)
            names += corpus.sources or [name or default]
        self.progress("Reading", len(inputs), len(inputs))
        for name, uses in Counter(names).items():
            if uses > 1:
                raise InputError(f"{uses} sources are named {name!r}. Name them with NAME=PATH.")
        dropped = {name for pattern in without for name in matching(pattern, names, "--without")}
        if len(dropped) == len(names):
            raise UsageError("--without leaves no source")
        kept = len(names) - len(dropped)
        limits.check(kept, limits.SOURCES, "sources", corpora[-1].origin.name, limits.DROP_SOURCES)
        return Panel(tuple(corpora), tuple(names)).without(dropped)


def matching(pattern: str, names: Sequence[str], option: str) -> list[str]:
    """The names that match a pattern such as `team/*`. There must be one."""
    found = [name for name in names if name == pattern or fnmatchcase(name, pattern)]
    if not found:
        raise UsageError(
            f"{option} {pattern!r} matches no source. The sources are {some_of(names)}."
        )
    return found


def with_given_names(
    sources: Input | Mapping[str, Input] | Iterable[Input],
) -> list[tuple[str | None, Input]]:
    if isinstance(sources, Mapping):
        return [(str(name), given) for name, given in sources.items()]
    inputs: list[Any] = [sources] if isinstance(sources, Corpus | str | PathLike) else [*sources]
    if inputs and isinstance(inputs[0], Document):
        inputs = [Corpus(inputs)]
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


def _default_names(inputs: Sequence[Input]) -> list[str]:
    """Each path without the components that all share at the start and the end."""
    names, paths = {}, {}
    for place, given in enumerate(inputs):
        if isinstance(given, Corpus) and given.origin.format:
            paths[place] = given.origin.name
        elif isinstance(given, str | PathLike):
            paths[place], pick = split_pick(given)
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
