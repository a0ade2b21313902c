"""Agreement beyond chance over tokens: Krippendorff's alpha, and Fleiss' and Cohen's kappa.

Each source gives each word a label or none. A word inside several of one source's entities has the
label of the longest.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from spanvote.arrays import (
    Floats,
    Ints,
    expand,
    first_rows,
    incidence,
    number_rows,
    row_numbers,
    values_at,
)
from spanvote.votes import Votes

_BUCKETS, _RESAMPLES = 997, 1000


@dataclass(frozen=True)
class Coefficient:
    """With its 95% bootstrap interval over documents. `label` is for one against all others."""

    name: str
    label: str | None
    value: float
    low: float
    high: float


def count_coincidences(votes: Votes) -> dict[Any, Any]:
    """Batches add up. Documents go into buckets by their text, so that those can be resampled."""
    words, labels = votes.words, len(votes.labels.entities)
    word, source, label = _labelled_words(votes)
    counts = sparse.csr_array((np.ones(len(word)), (word, label)), (len(words), labels))
    raters = np.diff(votes.seen.indptr)[words.doc] - _not_asked(votes, counts, word, source)
    raters -= np.diff(votes.uncovered_words.indptr)
    unlabelled, paired = raters - counts.sum(axis=1), np.flatnonzero(raters > 1)
    bucket = (words.text_hashes % _BUCKETS).astype(int)[words.doc[paired]]
    by_bucket = incidence(bucket, paired, (_BUCKETS, len(words))).astype(float)
    others = np.maximum(raters - 1, 1)
    differing = (raters.astype(float) ** 2 - counts.power(2).sum(axis=1) - unlabelled**2) / others
    apart, rows = counts.copy(), row_numbers(counts)
    apart.data = 2 * counts.data * (raters[rows] - counts.data) / others[rows]
    columns = unlabelled, differing, differing / np.maximum(raters, 1), np.ones(len(words))
    return {
        "labelled": (by_bucket @ counts).toarray(),
        "labelled apart": (by_bucket @ apart).toarray(),
        "words": np.column_stack([by_bucket @ own for own in columns]),
    } | _count_pairs(votes, word, source, label)


def coefficients(counts: dict[Any, Any], labels: tuple[str, ...]) -> tuple[Coefficient, ...]:
    """Alpha, Fleiss' kappa, and alpha for each label, as far as there is anything to compare."""
    if not len(used := np.flatnonzero(counts["words"][:, -1])):
        return ()
    draws = np.random.default_rng(0).multinomial(len(used), [1 / len(used)] * len(used), _RESAMPLES)
    draws = np.vstack([np.ones(len(used)), draws])
    given, apart, rest = (
        draws @ counts[key][used] for key in ("labelled", "labelled apart", "words")
    )
    unlabelled, differing, per_rater, words = np.split(rest, 4, axis=1)
    total = given.sum(axis=1, keepdims=True) + unlabelled
    expected = total**2 - (given**2).sum(axis=1, keepdims=True) - unlabelled**2
    with np.errstate(divide="ignore", invalid="ignore"):
        values = 1 - np.hstack(
            [
                (total - 1) * differing / expected,
                per_rater / words * total**2 / expected,
                (total - 1) * apart / (2 * given * (total - given)),
            ]
        )
    names = [("alpha", None), ("fleiss_kappa", None), *(("alpha", own) for own in labels)]
    return tuple(
        Coefficient(
            *name, float(own[0]), *np.quantile(own[np.isfinite(own)], [0.025, 0.975]).tolist()
        )
        for name, own in zip(names, values.T, strict=True)
        if np.isfinite(own[0])
    )


def cohen_kappa(counts: dict[Any, Any], first: Ints, second: Ints) -> Floats:
    """For these pairs of sources, on the words that both saw. NaN if chance explains all."""

    def both_ways(key: Any) -> Floats:
        return np.array(
            [values_at(counts[key], *own) for own in ((first, second), (second, first))]
        )

    size, same, both = (
        both_ways(key)[0] for key in ("shared words", "same label", "both labelled")
    )
    chance, labelled = np.zeros(len(first)), np.zeros((2, len(first)))
    for key in sorted(key for key in counts if key[1:] == ("words",)):
        own = both_ways(key)
        chance, labelled = chance + own.prod(axis=0), labelled + own
    with np.errstate(divide="ignore", invalid="ignore"):
        chance = (chance + (size - labelled).prod(axis=0)) / size**2
        return ((same + size - labelled.sum(axis=0) + both) / size - chance) / (1 - chance)


def _count_pairs(votes: Votes, word: Ints, source: Ints, label: Ints) -> dict[Any, Any]:
    """Sources × sources."""
    words, seen = votes.words, votes.seen.astype(float)
    unseen, shape = votes.uncovered_words.astype(float), (len(words), len(votes.sources))

    def seen_by(word: Ints, source: Ints) -> Any:
        """How many of one source's words another one saw."""
        by_document = sparse.csr_array(
            (np.ones(len(word)), (source, words.doc[word])), seen.T.shape
        )
        result = by_document @ seen
        return (
            result - incidence(word, source, shape).T.astype(float) @ unseen
            if unseen.nnz
            else result
        )

    def shared(number: Ints) -> Any:
        table = incidence(number, source, (number.max(initial=0) + 1, shape[1])).astype(float)
        return (table.T @ table).tocsr()

    size = seen.T @ seen.multiply(np.diff(words.first)[:, None])
    if unseen.nnz:
        lacking = seen_by(*unseen.nonzero())
        size = size - lacking - lacking.T - unseen.T @ unseen
    counts: dict[Any, Any] = {
        (own, "words"): seen_by(word[label == own], source[label == own]).tocsr()
        for own in np.unique(label).tolist()
    }
    return counts | {
        "shared words": size.tocsr(),
        "same label": shared(number_rows(word, label)[0]),
        "both labelled": shared(number_rows(word)[0]),
    }


def _labelled_words(votes: Votes) -> tuple[Ints, Ints, Ints]:
    ranges, places = votes.word_ranges, votes.entity_places
    part, word = expand(ranges.start, ranges.end)
    length = np.bincount(places.owner, places.end - places.start)
    entity = ranges.owner[part]
    order = np.lexsort((votes.label[entity], -length[entity]))
    voters = votes.matrix[entity[order]]
    row = order[row_numbers(voters)]
    first = first_rows(word[row], voters.indices)
    return word[row[first]], voters.indices[first], votes.label[entity[row[first]]]


def _not_asked(votes: Votes, counts: sparse.csr_array, word: Ints, source: Ints) -> Ints:
    """For each word, the sources that left it alone and were not asked for a label that it got."""
    label_coverage = votes.label_coverage[:, : counts.shape[1]]
    if label_coverage.all():
        return np.zeros(counts.shape[0], int)
    marked = np.unique(word)
    unasked = (counts[marked] @ sparse.csr_array(~label_coverage.T)).multiply(
        votes.seen[votes.words.doc[marked]] > votes.uncovered_words[marked]
    )
    own = sparse.csr_array(
        (np.ones(len(word), bool), (marked.searchsorted(word), source)), unasked.shape
    )
    silent = (unasked > 0) > own
    return np.bincount(marked, silent.sum(axis=1), counts.shape[0]).astype(int)
