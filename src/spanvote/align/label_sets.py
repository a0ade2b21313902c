"""Finds how the sources' sets of labels relate, from the labels that they give the same things."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from spanvote.align.alignment import Alignment
from spanvote.align.conventions import Conventions
from spanvote.arrays import Bools, Ints, incidence, mask_of, number_rows, ratio
from spanvote.notices import Notices

Reach = Literal["nothing", "alike names", "synonyms", "everything"]
"""What may be concluded. Synonyms that are not joined get advice."""

_MOST_LABELS = 2000
_FEWEST_FOR_ADVICE, _FEWEST = 3, 10
_MOSTLY, _NEARLY_ALWAYS = 0.6, 0.75
"""Of the things with one label that the other's sources marked, the share that has the other."""
_MARKED_TOO = 0.3
"""Of the things with one label, the share that the other's sources marked at all."""
_FINE_SOURCES, _FINE_SHARE = 0.2, 0.1
_CONTRADICTED = 0.3


@dataclass(frozen=True)
class _Usage:
    """A row for each label that a source gave a thing: a span, or a pair of spans.

    seen: documents × sources. Gold is the last source.
    """

    source: Ints
    thing: Ints
    doc: Ints
    label: Ints
    seen: sparse.csr_array
    names: tuple[str, ...]

    @cached_property
    def uses(self) -> Bools:
        """Sources × labels."""
        uses = np.zeros((self.seen.shape[1], len(self.names)), bool)
        uses[self.source, self.label] = True
        return uses

    @cached_property
    def things(self) -> sparse.csr_array:
        """Things × labels."""
        shape = int(self.thing.max(initial=0)) + 1, len(self.names)
        return incidence(self.thing, self.label, shape).astype(np.int32)

    def renamed(self, new: Ints) -> "_Usage":
        return self if (new == np.arange(len(new))).all() else replace(self, label=new[self.label])

    def where(self, kept: Bools) -> "_Usage":
        if kept.all():
            return self
        columns = "source", "thing", "doc", "label"
        return replace(self, **{name: getattr(self, name)[kept] for name in columns})

    def chances(self, label: int, sources: Bools) -> int:
        """How many things have the label in the documents that any of these sources answered."""
        return len(np.unique(self.thing[(self.label == label) & (self.seen @ sources)[self.doc]]))


def relate_labels(alignment: Alignment, reach: Reach, notices: Notices) -> tuple[Conventions, ...]:
    """The schema's conventions, with all that the labels' use shows."""
    names, conventions = alignment.labels.names, [*alignment.schema.conventions]
    if len(names) > _MOST_LABELS or not _sets_differ(alignment):
        return tuple(conventions)
    new, usages, advice = np.arange(len(names)), _usages(alignment), []
    for usage in usages:
        for old, usual, level in _synonyms(usage):
            if level in _JOINED[reach]:
                new[old] = usual
                notices.add("label-joined", f"{names[old]} as {names[usual]}")
            elif reach != "nothing":
                advice.append(f"--map {shlex.quote(f'{names[old]}={names[usual]}')}")
    if advice:
        notices.add("label-synonyms", " ".join(advice))
    if reach == "everything":
        for source, coarse, fine in (
            _coarse_labels(usages[0].renamed(new)) if len(alignment.gold.span) else ()
        ):
            if source == len(alignment.sources):
                new[new == fine] = coarse
                notices.add("label-joined", f"{names[fine]} as {names[coarse]}")
        usages = [own.renamed(new) for own in usages]
        by_sources = usages[0].where(usages[0].source < len(alignment.sources))
        for source, coarse, fine in _coarse_labels(by_sources):
            own = conventions[source].finer
            finer = {**own, names[coarse]: (*own.get(names[coarse], ()), names[fine])}
            conventions[source] = replace(conventions[source], finer=finer)
            where = f"{names[coarse]} of {alignment.sources[source]} covers {names[fine]}"
            notices.add("label-coarse", where)
        conventions = _with_specialists(conventions, usages, alignment, notices)
    renames = {names[old].lower(): names[own] for old, own in enumerate(new) if old != own}
    return tuple(own.renaming(renames) for own in conventions)


_JOINED = {"nothing": (), "alike names": ("name",)}
_JOINED |= dict.fromkeys(("synonyms", "everything"), ("name", "use"))


def _sets_differ(alignment: Alignment) -> bool:
    """Most sources share their labels, and that is quick to see."""
    size, cells = len(alignment.labels), []
    for own in (alignment.marks, alignment.gold):
        cells += [own.source * size + own.label, own.source[own.head] * size + own.relation_label]
    uses = mask_of(np.concatenate(cells), (len(alignment.sources) + 1) * size)
    kinds = np.split(uses.reshape(-1, max(size, 1)), [len(alignment.labels.entities)], axis=1)
    return any((own != np.outer(own.any(axis=1), own.any(axis=0))).any() for own in kinds)


def _usages(alignment: Alignment) -> list[_Usage]:
    """Of the entities, and of the relations."""
    both, names = (alignment.marks, alignment.gold), alignment.labels.names
    seen = sparse.hstack([alignment.seen, sparse.csr_array(alignment.has_gold[:, None])], "csr")

    def joined(column: str, end: str | None = None) -> Ints:
        return np.concatenate(
            [getattr(own, column)[getattr(own, end) if end else slice(None)] for own in both]
        )

    span, head, doc = joined("span"), joined("span", "head"), alignment.spans.doc
    pair = number_rows(head, joined("span", "tail"))[0]
    return [
        _Usage(joined("source"), span, doc[span], joined("label"), seen, names),
        _Usage(joined("source", "head"), pair, doc[head], joined("relation_label"), seen, names),
    ]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+|s$", "", name.lower()).replace("z", "s")


def _synonyms(usage: _Usage) -> Iterator[tuple[int, int, str]]:
    """Each label to rename, its new one, and whether their `name` or `use` shows it, or a `hint`.

    No source uses both, and each mostly meets the other. Gold's name wins, and then the commoner.
    """
    uses, names = sparse.csr_array(usage.uses, dtype=np.int32), usage.names
    together, users = (uses.T @ uses).toarray() > 0, uses.sum(axis=0)
    apart = ~together & np.outer(users > 0, users > 0)
    if not apart.any():
        return
    met, plain = (usage.things.T @ usage.things).toarray(), np.array([*map(_plain, names)])
    is_same = (plain[:, None] == plain) & (plain != "")
    ranks = [
        (not usage.uses[-1, own], -users[own], np.argmax(usage.uses[:, own]), name)
        for own, name in enumerate(names)
    ]
    renamed = set[int]()
    pairs = np.argwhere(apart & (is_same | (met > 0))).tolist()
    for old, new in sorted(pairs, key=lambda pair: (ranks[pair[1]], -met[pair[0], pair[1]])):
        if old in renamed or new in renamed or ranks[new] >= ranks[old]:
            continue
        # Each is compared with the other's own label set, since there may be more than two sets.
        sides, count = ((old, new), (new, old)), met[old, new]
        if not is_same[old, new] and 4 * count < max(
            met[one, apart[one]].max() for one, _ in sides
        ):
            continue
        marked = max(_marked_by(usage, one, usage.uses[:, other]) for one, other in sides)
        short, long = sorted((plain[old], plain[new]), key=len)
        level = "name" if is_same[old, new] else None
        if not level and count >= _MOSTLY * marked:
            chances = max(usage.chances(one, usage.uses[:, other]) for one, other in sides)
            if long.startswith(short) and len(short) > 1 and count >= _MARKED_TOO / 2 * chances:
                level = "name"
            elif count >= max(_MARKED_TOO * chances, _FEWEST_FOR_ADVICE):
                level = "use" if count >= max(_NEARLY_ALWAYS * marked, _FEWEST) else "hint"
        if level:
            renamed.add(old)
            yield old, new, level


def _marked_by(usage: _Usage, label: int, sources: Bools) -> int:
    """How many things with the label any of these sources marked, with whatever label."""
    marked = mask_of(usage.thing[sources[usage.source]], usage.things.shape[0])
    return int((marked @ usage.things)[label])


def _coarse_labels(usage: _Usage) -> list[tuple[int, int, int]]:
    """Each source with a label of its own, and one that it never uses but gives that for."""
    lacks_any = (~usage.uses & usage.uses.any(axis=0)).sum(axis=1) > 0
    if not (own := usage.where(lacks_any[usage.source])).source.size:
        return []
    answer, first = number_rows(own.source, own.label)
    given = incidence(answer, own.thing, (len(first), usage.things.shape[0])).astype(np.int32)
    met = (given @ usage.things).tocoo()
    source, coarse, fine = own.source[first][met.row], own.label[first][met.row], met.col
    pair = number_rows(source, fine)[0]
    fits = ~usage.uses[source, fine] & (met.data >= _FEWEST)
    fits &= met.data >= _NEARLY_ALWAYS * np.bincount(pair, met.data)[pair]
    fits &= met.data >= _FINE_SHARE * given.sum(axis=1)[met.row]
    numbers = np.arange(len(usage.uses))
    for row in np.flatnonzero(fits):
        fits[row] = met.data[row] >= _MOSTLY * usage.chances(fine[row], numbers == source[row])
    users = usage.uses.sum(axis=0)
    share = ratio(users, users + np.bincount(fine[fits], minlength=len(users)))
    fits &= (share[fine] >= _FINE_SOURCES) | (source == numbers[-1])
    return sorted(zip(*(own[fits].tolist() for own in (source, coarse, fine)), strict=True))


def _with_specialists(
    conventions: Sequence[Conventions],
    usages: Sequence[_Usage],
    alignment: Alignment,
    notices: Notices,
) -> list[Conventions]:
    """Where one source or group alone uses a label and nobody contradicts it, the others abstain.

    A source that has only such labels abstains on all others.
    """
    groups, names = alignment.schema.groups, np.array(alignment.labels.names, object)
    unused = np.zeros((len(groups), len(names)), bool)
    for usage in usages:
        uses, is_gold = usage.uses[:-1], usage.source == len(groups)
        users = (incidence(groups, np.arange(len(groups)), (len(groups),) * 2) @ uses).sum(axis=0)
        is_own = np.zeros(len(names), bool)
        for label in np.flatnonzero(users == 1):
            mine = ~is_gold & (usage.label == label)
            others = ~np.append(uses[:, label], True)[usage.source]
            things = np.unique(
                usage.thing[mine & (usage.seen @ np.append(~uses[:, label], False))[usage.doc]]
            )
            if len(things) < _FEWEST:
                continue
            theirs = np.unique(usage.thing[others])
            if usage is usages[0]:
                contradicted = len(np.unique(alignment.spans.overlaps(things, theirs)[0]))
            else:
                contradicted = len(np.intersect1d(things, theirs))
            is_refused = not usage.uses[-1, label]
            is_refused &= (
                len(np.unique(usage.thing[mine & alignment.is_gold[usage.doc]])) >= _FEWEST
            )
            if contradicted <= _CONTRADICTED * len(things) and not is_refused:
                is_own[label] = True
                owner = alignment.sources[int(np.argmax(uses[:, label]))]
                notices.add("label-of-one-source", f"{names[label]} of {owner}")
        is_specialist: Bools = (uses.sum(axis=1) > 0) & ~(uses & ~is_own).any(axis=1)
        unused |= ~uses & (is_own | is_specialist[:, None] & uses.any(axis=0))
    own = (
        replace(own, unused=tuple(names[row]))
        for own, row in zip(conventions, unused, strict=False)
    )
    return [*own, conventions[-1]]
