"""Krippendorff's alpha over tokens."""

import numpy as np
from scipy import sparse

from spanvote.arrays import Floats, Ints, expand, number_rows, row_numbers
from spanvote.votes import Votes


def count_coincidences(votes: Votes) -> Floats:
    """How often each label and then none was given, and last the disagreement. Batches add up.

    Each source gives each word a label or none.
    A word inside several of one source's entities has the label of the longest.
    """
    words, labels = votes.words, len(votes.labels.entities)
    word, source, label = _labelled_words(votes)
    counts = sparse.csr_array((np.ones(len(word)), (word, label)), (len(words), labels))
    raters = np.diff(votes.seen.indptr)[words.doc] - _not_asked(votes, counts, word, source)
    raters -= np.diff(votes.uncovered_words.indptr)
    unlabelled = raters - counts.sum(axis=1)
    paired = raters > 1
    totals = np.append(paired @ counts, unlabelled[paired].sum())
    differing = raters.astype(float) ** 2 - counts.power(2).sum(axis=1) - unlabelled**2
    return np.append(totals, (differing[paired] / (raters[paired] - 1)).sum())


def token_alpha(coincidences: Floats) -> float | None:
    """`None` if there is nothing to compare."""
    totals, observed = coincidences[:-1], coincidences[-1]
    expected = totals.sum() ** 2 - (totals**2).sum()
    return float(1 - (totals.sum() - 1) * observed / expected) if expected else None


def _labelled_words(votes: Votes) -> tuple[Ints, Ints, Ints]:
    ranges, places = votes.word_ranges, votes.entity_places
    part, word = expand(ranges.start, ranges.end)
    length = np.bincount(places.owner, places.end - places.start)
    entity = ranges.owner[part]
    order = np.lexsort((votes.label[entity], -length[entity]))
    voters = votes.matrix[entity[order]]
    row = order[row_numbers(voters)]
    first = number_rows(word[row], voters.indices)[1]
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
