"""Entities as one tag for each token, and back.

In BILOUV, V marks a token that several entities share, and their other tokens keep their own role:

    hip and arm pain      cancer of skin or lung      Bank of China      turn it off
    B   O   B   V         V      V  L    O  L         B    I  V          B    O  L
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from spanvote.arrays import Bools, Ints, expand, occurrence, run_starts
from spanvote.tagger.tags import Role, TagSet
from spanvote.text.fragments import Fragments
from spanvote.text.hashes import Hashes, mix

LARGEST_TANGLE = 8


@dataclass(frozen=True)
class Mentions:
    """Entities as sets of tokens: a `label` for each, and an `owner` for each of their `token`s.

    Owners ascend, and so do each one's tokens.
    """

    label: Ints
    owner: Ints
    token: Ints

    @staticmethod
    def of(ranges: Fragments, label: Ints) -> "Mentions":
        part, token = expand(ranges.start, ranges.end)
        owner = ranges.owner[part]
        distinct = run_starts(owner) | run_starts(token)  # a gap may lie inside one token
        return Mentions(label, owner[distinct], token[distinct])

    def __len__(self) -> int:
        return len(self.label)

    @property
    def starts(self) -> Ints:
        return np.flatnonzero(run_starts(self.owner))

    @property
    def edges(self) -> tuple[Ints, Ints]:
        """Each one's first and last token."""
        opens = run_starts(self.owner)
        return self.token[opens], self.token[np.roll(opens, -1)]

    def where(self, keep: Bools) -> "Mentions":
        rows, number = keep[self.owner], np.cumsum(keep) - 1
        return Mentions(self.label[keep], number[self.owner[rows]], self.token[rows])

    def ranges(self) -> Fragments:
        opens = run_starts(self.owner) | (np.diff(self.token, prepend=-2) != 1)
        return Fragments(self.owner[opens], self.token[opens], self.token[np.roll(opens, -1)] + 1)

    def hashes(self) -> Hashes:
        return mix(np.add.reduceat(mix(self.token), self.starts), self.label)


def encode(mentions: Mentions, tagset: TagSet, size: int) -> Ints:
    """The tags of `size` tokens. A shared token has the label of its shortest entity."""
    owner, token = mentions.owner, mentions.token
    first = run_starts(owner)
    last = np.roll(first, -1)
    cases = np.bincount(token)[token] > 1, first & last, first, last
    role = np.select(cases, (Role.SHARED, Role.UNIT, Role.BEGIN, Role.LAST), Role.INSIDE)
    label = mentions.label[owner]
    order = np.lexsort((label, np.bincount(owner)[owner], token))
    rows = order[run_starts(token[order])]
    tags = np.zeros(size, np.int32)
    tags[token[rows]] = tagset.tag(label[rows], role[rows])
    return tags


def decode(tags: Ints, tagset: TagSet, chain: Ints) -> Mentions:
    """The entities that the tags spell. A part that finds no other part is an entity itself."""
    before = np.where(run_starts(chain), 0, np.roll(tags, 1))
    shared = tagset.role == Role.SHARED
    goes_on = tagset.goes_on[before] & tagset.continues[tags]
    goes_on &= tagset.label[before] == tagset.label[tags]
    goes_on |= shared[tags] & (before == tags)
    start = np.flatnonzero((tags > 0) & ~goes_on)
    end = np.flatnonzero((tags > 0) & ~np.roll(goes_on, -1)) + 1
    first, last = tags[start], tags[end - 1]
    flags = shared[first], tagset.continues[first], tagset.goes_on[last]
    loose, label = np.logical_or.reduce(flags), tagset.label[first]
    columns = start, end, chain[start], label, *flags
    joined = _join(list(map(_Part, *(column[loose].tolist() for column in columns))))
    whole = np.count_nonzero(~loose)
    rows = [(whole + n, p.start, p.end) for n, (_, parts) in enumerate(joined) for p in parts]
    table = np.column_stack([np.arange(whole), start[~loose], end[~loose]])
    table = np.concatenate([table, np.array(rows, int).reshape(-1, 3)])
    label = np.append(label[~loose], np.array([own for own, _ in joined], int))
    return Mentions.of(Fragments(*table.T), label)


@dataclass(frozen=True)
class _Part:
    start: int
    end: int
    chain: int
    label: int
    shared: bool
    lacks_start: bool
    lacks_end: bool


def _join(parts: list[_Part]) -> list[tuple[int, list[_Part]]]:
    """Put loose parts together, as labels with their parts."""
    entities: list[tuple[int, list[_Part]]] = []
    waiting: list[tuple[int, list[_Part]]] = []
    latest_shared: list[_Part] = []
    for before, part in zip([None, *parts], parts, strict=False):
        if before and before.chain != part.chain:
            waiting, latest_shared = [], []
        # What ends in shared tokens is complete, unless more of it follows at once.
        waiting = [
            (label, own)
            for label, own in waiting[-LARGEST_TANGLE:]
            if not own[-1].shared or own[-1].end == part.start
        ]
        if part.shared:
            latest_shared = [part]
            for _, own in waiting:
                own.append(part)
            continue
        fitting = [entity for entity in waiting if part.lacks_start and entity[0] == part.label]
        if fitting:
            waiting.remove(entity := fitting[-1])
        else:
            entities.append(entity := (part.label, [*latest_shared] if part.lacks_start else []))
        entity[1].append(part)
        if part.lacks_end:
            waiting.append(entity)
    users = Counter(part for _, own in entities for part in own)
    return entities + [(part.label, [part]) for part in parts if part.shared and users[part] < 2]


def holdable(mentions: Mentions, labels: int, chain: Ints) -> Bools:
    """The entities that tags can hold together. In a tangle, longer ones go first."""
    first, last = mentions.edges
    order = np.argsort(first, kind="stable")
    tangle = np.empty(len(mentions), np.int64)
    tangle[order] = np.cumsum(first[order] > np.append(-1, np.maximum.accumulate(last[order]))[:-1])
    order = np.lexsort((mentions.hashes(), first, -np.bincount(mentions.owner)))
    rank = np.empty(len(mentions), np.int64)
    rank[order] = occurrence(tangle[order])
    tagset, held = TagSet(labels, tangled=True), np.zeros(len(mentions), bool)
    for turn in range(min(rank.max(initial=0) + 1, LARGEST_TANGLE)):
        tried = held | (rank == turn)
        tested = mentions.where(tried)
        found = decode(encode(tested, tagset, len(chain)), tagset, chain)
        wrong = ~np.isin(tested.hashes(), found.hashes())
        wrong |= occurrence(np.unique(tested.hashes(), return_inverse=True)[1]) > 0
        held |= tried & ~np.isin(tangle, tangle[tried][wrong])
    return held
