"""Describes candidates by hashes, such as that of "the next word is *said*"."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from spanvote.arrays import Bools, Floats, Ints, expand, find_keys, run_starts
from spanvote.text.hashes import Hashes, mix, scramble
from spanvote.text.words import name_hashes
from spanvote.votes import Votes


@dataclass(frozen=True)
class SparseFeatures:
    """One row for each feature of each of `size` candidates."""

    owner: Ints
    key: Hashes
    value: Floats
    size: int

    @staticmethod
    def of(size: int, columns: Mapping[str, Ints | Hashes], values: Any = 1.0) -> "SparseFeatures":
        """Every candidate has one for each name. `values` are names × candidates."""
        keys = named_hashes(columns)
        value = np.full(keys.shape, values, np.float32)
        return SparseFeatures(
            np.tile(np.arange(size, dtype=np.int32), len(keys)), keys.ravel(), value.ravel(), size
        )

    @staticmethod
    def some(
        size: int, name: str, owner: Ints, key: Ints | Hashes, value: Floats | Bools | float = 1.0
    ) -> "SparseFeatures":
        values = np.full(len(owner), value, np.float32)
        return SparseFeatures(owner.astype(np.int32), mix(name_hashes((name,)), key), values, size)

    @staticmethod
    def joined(*parts: "SparseFeatures") -> "SparseFeatures":
        columns = zip(*((part.owner, part.key, part.value) for part in parts), strict=True)
        owner, key, value = map(np.concatenate, columns)
        return SparseFeatures(owner, key, value, parts[0].size)

    def scaled(self, factor: float) -> "SparseFeatures":
        return SparseFeatures(self.owner, self.key, self.value * np.float32(factor), self.size)

    def crossed(self, other: Hashes) -> "SparseFeatures":
        """Each feature alone, and together with its candidate's `other`."""
        return SparseFeatures.joined(
            self,
            SparseFeatures(self.owner, mix(self.key, other[self.owner]), self.value, self.size),
        )

    def common_keys(self, least: int) -> Hashes:
        """The keys that occur this often, in order."""
        keys, counts = np.unique(self.key, return_counts=True)
        return keys[counts >= least]

    def columns(self, keys: Hashes) -> Ints:
        """The place of each row's key among these sorted ones, or -1."""
        return find_keys(self.key, keys)

    def matrix(self, keys: Hashes) -> sparse.csr_array:
        """Candidates × `keys`. Other features are left out."""
        column = self.columns(keys)
        known = column >= 0
        entries = (
            self.value[known].astype(float),
            (self.owner[known], column[known].astype(np.int32, copy=False)),
        )
        return sparse.csr_array(entries, shape=(self.size, len(keys)))

    def total(self, keys: Hashes, weights: Floats) -> Floats:
        """`matrix(keys) @ weights`, without building that matrix."""
        if not len(keys):
            return np.zeros(self.size)
        column = self.columns(keys)
        products = weights[column].astype(float)
        products *= self.value * (column >= 0)
        return np.bincount(self.owner, products, self.size).astype(float)

    def present(self, keys: Hashes) -> sparse.csr_array:
        """Like `matrix`, with 1 for a feature however often a candidate has it."""
        matrix = self.matrix(keys)
        matrix.data[:] = 1
        return matrix


def named_hashes(columns: Mapping[str, Ints | Hashes]) -> Hashes:
    """Names × rows: a hash of each value together with its column's name."""
    keys = np.array([*columns.values()], np.uint64)
    keys += mix(name_hashes(tuple(columns)))[:, None]
    return scramble(keys)


def label_hashes(votes: Votes) -> Hashes:
    """For each candidate, a hash of its label."""
    return name_hashes(votes.labels.names)[votes.label]


def string_hashes(votes: Votes) -> Hashes:
    """For each entity, a hash of its text, whatever its case."""
    places = votes.entity_places
    starts = np.flatnonzero(run_starts(places.owner))
    return np.add.reduceat(votes.words.hashes(places.start, places.end), starts)


def edge_words(votes: Votes) -> tuple[Ints, Ints]:
    """Each entity's first and last word."""
    ranges = votes.word_ranges
    opens = run_starts(ranges.owner)
    return ranges.start[opens], ranges.end[np.roll(opens, -1)] - 1


def entity_words(votes: Votes) -> tuple[Ints, Ints]:
    """Every word of every entity, as (entity, word)."""
    ranges = votes.word_ranges
    part, word = expand(ranges.start, ranges.end)
    return ranges.owner[part], word


def wording(votes: Votes, longest: int, suffix: int) -> SparseFeatures:
    """The text of each entity and of its neighbours, alone and with its label.

    longest: from so many words on, lengths count alike. suffix: the characters of an ending.
    """
    words, ranges, size = votes.words, votes.word_ranges, votes.entity_count
    first, last = edge_words(votes)
    entity, word = entity_words(votes)
    length = np.bincount(entity)

    def beside(values: Ints | Hashes, edge: Ints, step: int) -> Hashes:
        inside = np.append(words.doc, -1)[edge + step] == words.doc[edge]
        return values.astype(np.uint64)[(edge + step) * inside] * inside

    shapes, end = words.shapes, words.end[last]
    columns: dict[str, Ints | Hashes] = {
        "string": string_hashes(votes),
        "length": mix(np.minimum(length, longest), np.bincount(ranges.owner) > 1),
        "shape": mix(shapes[first], shapes[last], length > 1),
        "suffix": words.hashes(np.maximum(end - suffix, words.start[last]), end),
        "word before": beside(words.word_hashes, first, -1),
        "word after": beside(words.word_hashes, last, 1),
        "shape before": mix(beside(shapes, first, -1), shapes[first]),
        "shape after": mix(beside(shapes, last, 1), shapes[last]),
    }
    inner = SparseFeatures.some(size, "word", entity, words.word_hashes[word])
    return SparseFeatures.joined(SparseFeatures.of(size, columns), inner).crossed(
        label_hashes(votes)
    )
