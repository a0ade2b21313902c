"""What a user declares about the sources: their groups, and what each was asked to mark."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from spanvote import limits
from spanvote.align.marks import Marks
from spanvote.arrays import Bools, Ints
from spanvote.errors import UsageError, some_of
from spanvote.io.sources import matching, sampled_source
from spanvote.notices import Notices

Groups = Mapping[str, str | Sequence[str]] | Literal["folder"]
"""Each group's name with patterns for its sources, or `"folder"`: the first part of each name."""

Scopes = Mapping[str, str | Sequence[str]]
"""A source's name or a pattern, with the labels that it was asked to mark."""


def _listed(value: str | Sequence[str]) -> Sequence[str]:
    return [value] if isinstance(value, str) else value


def number_groups(sources: Sequence[str], groups: Groups | None) -> Ints:
    """A number for each source. One in no group is a group of its own, or with its samples."""
    if groups == "folder":
        return np.unique([name.split("/")[0] for name in sources], return_inverse=True)[1]
    if isinstance(groups, str):
        raise UsageError(
            f"groups must be 'folder' or a mapping of names to patterns; got {groups!r}"
        )
    declared: dict[str, str] = {}
    for group, patterns in (groups or {}).items():
        for pattern in _listed(patterns):
            for name in matching(pattern, sources, "--group"):
                if declared.setdefault(name, group) != group:
                    raise UsageError(f"{name} is in two groups: {declared[name]} and {group}")
    keys = [
        f"group {declared[name]}" if name in declared else f"source {sampled_source(name)}"
        for name in sources
    ]
    return np.unique(keys, return_inverse=True)[1]


def scopes_by_source(sources: Sequence[str], scopes: Scopes | None) -> dict[str, tuple[str, ...]]:
    by_source: dict[str, tuple[str, ...]] = {}
    for pattern, labels in (scopes or {}).items():
        for name in matching(pattern, sources, "--scope"):
            by_source[name] = (*by_source.get(name, ()), *_listed(labels))
    return by_source


def scope_table(
    sources: Sequence[str], labels: Sequence[str], scopes: Scopes | None, notices: Notices
) -> Bools:
    """Sources × labels: what each was asked to mark."""
    limits.check(
        len(sources) * len(labels),
        limits.SOURCES_TIMES_LABELS,
        "pairs of a source and a label",
        f"{len(sources):,} sources and {len(labels):,} labels",
        "Drop sources with --without, or join labels with --map",
    )
    known = np.array([label.lower() for label in labels], object)
    allowed = np.ones((len(sources), len(labels)), bool)
    by_source = scopes_by_source(sources, scopes)
    for place, name in enumerate(sources):
        if name in by_source:
            allowed[place] = np.isin(known, [label.lower() for label in by_source[name]])
            if by_source[name] and not allowed[place].any():
                raise UsageError(f"--scope for {name} names none of the labels: {some_of(labels)}")
    for label in sorted({label for scope in by_source.values() for label in scope}):
        if label.lower() not in known:
            notices.add("unused-scope-label", label)
    return allowed


def within_scopes(marks: Marks, allowed: Bools) -> tuple[Marks, Ints]:
    """What is `allowed` by source and label; and each other entity, and other relation's head."""
    if allowed.all():
        return marks, np.zeros(0, int)
    entities = allowed[marks.source, marks.label]
    relations = allowed[marks.source[marks.head], marks.relation_label]
    relations &= entities[marks.head] & entities[marks.tail]
    outside = np.concatenate([np.flatnonzero(~entities), marks.head[~relations]])
    return marks.select(entities, relations) if len(outside) else marks, outside
