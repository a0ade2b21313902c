"""The block `usage` of older models: how their merge treated the same words elsewhere."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanvote.arrays import Floats, Ints
from spanvote.learn.features import (
    SparseFeatures,
    edge_words,
    label_hashes,
    string_hashes,
)
from spanvote.methods.consensus.candidate_set import CandidateSet
from spanvote.methods.consensus.text_prior import document_folds
from spanvote.text.hashes import Hashes, mix


@dataclass(frozen=True)
class Usage:
    """Counts of keys × folds. As with the text prior, a document never reads its own fold.

    words_between: the longest wording between a relation's ends that is counted.
    far: from so many words on, distances count alike.
    """

    keys: Hashes
    counts: Floats
    words_between: int
    far: int

    def of_entities(self, candidates: CandidateSet) -> dict[str, Floats]:
        """For each entity, the usage of its first and of its last word."""
        votes, fold = (
            candidates.votes,
            document_folds(candidates.votes, self.counts.shape[1])[candidates.doc],
        )
        (first, last), label = edge_words(votes), label_hashes(votes)[candidates.rows]
        result: dict[str, Floats] = {}
        for edge, word in (("first", first), ("last", last)):
            key = votes.words.word_hashes[word]
            total, inside, alone, at_edge = (
                self._count(name, key, fold) for name in ("word", "inside", "alone", edge)
            )
            alike = self._count("label", mix(key, label), fold)
            result[f"{edge} count"] = np.log1p(total) / 2
            result[f"{edge} inside"] = _log_odds(inside, total) / 2
            result[f"{edge} place"] = _log_odds(np.where(first == last, alone, at_edge), total) / 2
            result[f"{edge} with this label"] = 2 * alike / (inside + 0.5)
            result[f"{edge} with another"] = 2 * (inside - alike) / (inside + 0.5)
        return result

    def of_relations(self, candidates: CandidateSet) -> dict[str, Floats]:
        """For each relation and setting: how often it is right there, and its label's share."""
        fold = document_folds(candidates.votes, self.counts.shape[1])[candidates.doc]
        label = label_hashes(candidates.votes)[candidates.rows]
        result: dict[str, Floats] = {}
        for name, key in _settings(candidates, self.words_between, self.far).items():
            right = self._count(f"{name}, right", mix(key, label), fold)
            proposed = self._count(f"{name}, proposed", mix(key, label), fold)
            result[f"{name} rate"] = _log_odds(right, proposed) / 2
            result[f"{name} share"] = 1.5 * right / (self._count(name, key, fold) + 1)
        return result

    def _count(self, name: str, key: Hashes, fold: Ints) -> Floats:
        return self._elsewhere[SparseFeatures.of(len(key), {name: key}).columns(self.keys), fold]

    @cached_property
    def _elsewhere(self) -> Floats:
        """With a last row of zeros, for unknown keys."""
        counts = np.pad(self.counts.astype(float), ((0, 1), (0, 0)))
        return np.maximum(counts.sum(axis=1, keepdims=True) - counts, 0)


def _settings(relations: CandidateSet, words_between: int, far: int) -> dict[str, Hashes]:
    """Ways in which two relations can be alike."""
    votes, (head, tail) = relations.votes, relations.ends
    words, strings, labels = votes.words, string_hashes(votes), label_hashes(votes)
    first, last = edge_words(votes)
    left, right = np.minimum(last[head], last[tail]), np.maximum(first[head], first[tail])
    gap, start = np.maximum(right - left - 1, 0), words.end[left]
    between = words.hashes(start, np.maximum(words.start[right], start))
    ends = mix(first[head] < first[tail], labels[head], labels[tail])
    return {
        "head": strings[head],
        "tail": strings[tail],
        "between": mix(ends, between * (gap <= words_between), gap > words_between),
        "distance": mix(ends, np.minimum(gap, far)),
    }


def _log_odds(hits: Floats, total: Floats) -> Floats:
    rate = np.clip((hits + 0.2) / (total + 1), 0.01, 0.99)
    return np.log(rate / (1 - rate))
