"""Describes candidates by fingerprints, such as that of "the next word is *said*"."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spanvote.arrays import Bools, Floats, Ints, expand, run_starts
from spanvote.corpus.words import Prints, mix, name_prints
from spanvote.votes import Votes

_LONG = 6
_SUFFIX = 3


@dataclass(frozen=True)
class Traits:
    """One row for each trait of each of `size` candidates."""

    owner: Ints
    key: Prints
    value: Floats
    size: int

    @staticmethod
    def of(size: int, columns: Mapping[str, Ints | Prints]) -> "Traits":
        """Traits of which every candidate has one for each name."""
        parts = [Traits.some(size, name, np.arange(size), key) for name, key in columns.items()]
        return Traits.joined(*parts)

    @staticmethod
    def some(
        size: int, name: str, owner: Ints, key: Ints | Prints, value: Floats | Bools | float = 1.0
    ) -> "Traits":
        values = np.broadcast_to(np.asarray(value, np.float32), len(owner))
        return Traits(owner.astype(np.int32), mix(name_prints((name,)), key), values, size)

    @staticmethod
    def joined(*parts: "Traits") -> "Traits":
        columns = zip(*((part.owner, part.key, part.value) for part in parts), strict=True)
        owner, key, value = map(np.concatenate, columns)
        return Traits(owner, key, value, parts[0].size)

    def scaled(self, factor: float) -> "Traits":
        return Traits(self.owner, self.key, self.value * np.float32(factor), self.size)

    def crossed(self, other: Prints) -> "Traits":
        """Each trait alone, and together with its candidate's `other`."""
        return Traits.joined(
            self, Traits(self.owner, mix(self.key, other[self.owner]), self.value, self.size)
        )

    def common_keys(self, least: int) -> Prints:
        """The keys that occur this often, in order."""
        keys, counts = np.unique(self.key, return_counts=True)
        return keys[counts >= least]

    def columns(self, keys: Prints) -> Ints:
        """The place of each row's key among these sorted ones, or -1."""
        column = keys.searchsorted(self.key)
        return np.where(np.append(keys, np.uint64(0))[column] == self.key, column, -1)

    def matrix(self, keys: Prints) -> sparse.csr_array:
        """Candidates × `keys`. Other traits are left out."""
        column = self.columns(keys)
        known = column >= 0
        entries = self.value[known].astype(float), (self.owner[known], column[known])
        return sparse.csr_array(entries, shape=(self.size, len(keys)))

    def present(self, keys: Prints) -> sparse.csr_array:
        """Like `matrix`, with 1 for a trait however often a candidate has it."""
        matrix = self.matrix(keys)
        matrix.data[:] = 1
        return matrix


def label_prints(votes: Votes) -> Prints:
    """For each candidate, a fingerprint of its label."""
    return name_prints(votes.labels.names)[votes.label]


def string_prints(votes: Votes) -> Prints:
    """For each entity, a fingerprint of its text, whatever its case."""
    places = votes.entity_places
    starts = np.flatnonzero(run_starts(places.owner))
    return np.add.reduceat(votes.words.prints(places.start, places.end), starts)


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


def wording(votes: Votes) -> Traits:
    """The text of each entity and of its neighbours, alone and with its label."""
    words, ranges, size = votes.words, votes.word_ranges, votes.entity_count
    first, last = edge_words(votes)
    entity, word = entity_words(votes)
    length = np.bincount(entity)

    def beside(values: Ints | Prints, edge: Ints, step: int) -> Prints:
        inside = np.append(words.doc, -1)[edge + step] == words.doc[edge]
        return values.astype(np.uint64)[(edge + step) * inside] * inside

    shapes, end = words.shapes, words.end[last]
    columns: dict[str, Ints | Prints] = {
        "string": string_prints(votes),
        "length": mix(np.minimum(length, _LONG), np.bincount(ranges.owner) > 1),
        "shape": mix(shapes[first], shapes[last], length > 1),
        "suffix": words.prints(np.maximum(end - _SUFFIX, words.start[last]), end),
        "word before": beside(words.word_prints, first, -1),
        "word after": beside(words.word_prints, last, 1),
        "shape before": mix(beside(shapes, first, -1), shapes[first]),
        "shape after": mix(beside(shapes, last, 1), shapes[last]),
    }
    inner = Traits.some(size, "word", entity, words.word_prints[word])
    return Traits.joined(Traits.of(size, columns), inner).crossed(label_prints(votes))
