"""How the merge without gold treats each word in the rest of the corpus."""

from dataclasses import dataclass

import numpy as np

from spanvote.arrays import Floats, Ints
from spanvote.corpus.words import Prints, mix
from spanvote.methods.consensus.text_prior import FOLDS, document_folds
from spanvote.methods.traits import Traits, edge_words, entity_words, label_prints
from spanvote.votes import Votes


@dataclass(frozen=True)
class Usage:
    """Keys × folds: how often a word occurs, and in which place of an entity and with which label.

    As with the text prior, a document never reads its own fold.
    """

    keys: Prints
    counts: Floats

    def __post_init__(self) -> None:
        if self.counts.shape != (len(self.keys), FOLDS):
            raise ValueError("the counts do not fit their keys")

    def measures(self, votes: Votes) -> dict[str, Floats]:
        """For each entity, the habits of its first and of its last word."""
        first, last = edge_words(votes)
        fold = document_folds(votes)[votes.doc[: len(first)]]
        other_folds = np.maximum(self.counts.sum(axis=1, dtype=float)[:, None] - self.counts, 0)

        def count(name: str, key: Prints) -> Floats:
            found = Traits.of(len(key), {name: key}).matrix(self.keys) @ other_folds
            return found[np.arange(len(key)), fold]

        result = {}
        for edge, word in (("first", first), ("last", last)):
            key = votes.words.word_prints[word]
            total, inside = count("word", key), count("inside", key)
            alike = count("label", mix(key, label_prints(votes)[: len(key)]))
            in_place = np.where(first == last, count("alone", key), count(edge, key))
            result[f"{edge} count"] = np.log1p(total) / 2
            result[f"{edge} inside"] = _log_odds(inside, total) / 2
            result[f"{edge} in place"] = _log_odds(in_place, total) / 2
            result[f"{edge} with this label"] = 2 * alike / (inside + 0.5)
            result[f"{edge} with another"] = 2 * (inside - alike) / (inside + 0.5)
        return result


def count_usage(votes: Votes, weight: Floats) -> Usage:
    """Each entity counts with its `weight`."""
    words, fold = votes.words, document_folds(votes)[votes.words.doc]
    (first, last), (entity, inner) = edge_words(votes), entity_words(votes)

    def counted(name: str, word: Ints, value: Floats, *more: Prints) -> Traits:
        word, more = word[value > 0], tuple(part[value > 0] for part in more)
        key = mix(words.word_prints[word], *more) if more else words.word_prints[word]
        return Traits.some(FOLDS, name, fold[word], key, value[value > 0])

    traits = Traits.joined(
        counted("word", np.arange(len(words)), np.ones(len(words))),
        counted("inside", inner, weight[entity]),
        counted("label", inner, weight[entity], label_prints(votes)[entity]),
        counted("alone", first, weight * (first == last)),
        counted("first", first, weight * (first != last)),
        counted("last", last, weight * (first != last)),
    )
    keys = traits.common_keys(least=1)
    return Usage(keys, traits.matrix(keys).T.toarray().astype(np.float32))


def _log_odds(hits: Floats, total: Floats) -> Floats:
    rate = np.clip((hits + 0.2) / (total + 1), 0.01, 0.99)
    return np.log(rate / (1 - rate))
