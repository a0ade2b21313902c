"""Finds sources that make the same mistakes, and lets them share one vote."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from spanvote.arrays import Floats, Ints, ratio, row_numbers, take_rows, values_at
from spanvote.methods.consensus.answers import Answer
from spanvote.methods.consensus.candidate_set import CandidateSet

# A high power leaves little of the correlation that hard examples cause between any two sources.
_POWER = 4
_NEGLIGIBLE = 0.01
_CELLS = 250_000
"""So many fit in a processor's cache."""


def declared_correlation(groups: Ints) -> sparse.csr_array:
    """Sources × sources: 1 within a group, and so for each source with itself."""
    members = sparse.csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))
    return (members @ members.T).tocsr()


def measure_correlation(candidates: CandidateSet, belief: Floats | None) -> sparse.csr_array:
    """Sources × sources, from 0 to 1: a power of the correlation of two sources' residuals.

    A residual is a vote or a silence, less what the `belief` in the candidate leads one to expect.
    """
    rows = np.flatnonzero(candidates.support)
    asked, voted, ballot = (
        candidates.asked,
        take_rows(candidates.matrix, rows),
        candidates.ballot[rows],
    )
    entries = np.ones(asked.nnz, np.float32), asked.indices // candidates.shape[1], asked.indptr
    asked = sparse.csr_array(entries, shape=(asked.shape[0], candidates.shape[0]))
    true = np.ones(len(rows)) if belief is None else belief[rows]
    cases = np.array([true, 1 - true], np.float32)
    by_ballot = [np.bincount(ballot, own, asked.shape[0]) for own in cases]
    chances = np.array(by_ballot, np.float32) @ asked
    rates = ratio(cases @ voted, chances).astype(np.float32)
    total: Any = 0
    squares: Any = 0
    if 10 * asked.nnz > np.prod(asked.shape):  # dense products are many times faster
        asked, step = asked.toarray(), max(_CELLS // asked.shape[1], 256)
        for part in (slice(first, first + step) for first in range(0, len(rows), step)):
            own = asked[ballot[part]]
            residual = voted[part].toarray() - own * (cases[:, part].T @ rates)
            total, squares = total + residual.T @ residual, squares + (residual**2).T @ own
    else:
        expected = (own := asked[ballot]).copy()
        expected.data *= (cases[:, row_numbers(own)] * rates[:, own.indices]).sum(axis=0)
        residual = voted - expected
        total, squares = residual.T @ residual, ((residual * residual).T @ own).tocsr()
    products = sparse.coo_array(total)
    one, other = products.coords
    # The added 1 keeps a few shared residuals from passing for a pattern.
    spread = (values_at(squares, one, other) + 1) * (values_at(squares, other, one) + 1)
    correlation = np.clip(products.data / np.sqrt(spread), 0, 1).astype(float) ** _POWER
    matters = correlation > _NEGLIGIBLE
    pairs = one[matters], other[matters]
    return sparse.csr_array((correlation[matters], pairs), shape=products.shape)


@dataclass(frozen=True)
class VoteWeights:
    """In a region, a source's vote is divided by its correlation with all that answered."""

    candidates: CandidateSet
    correlation: sparse.csr_array

    @cached_property
    def by_region(self) -> sparse.csr_array:
        seen = self.candidates.seen
        return (seen @ self.correlation).multiply(seen).power(-1).sorted_indices()

    @cached_property
    def by_source(self) -> Floats:
        return ratio(self.by_region.sum(axis=0), self.candidates.seen.sum(axis=0))

    @cached_property
    def by_answer(self) -> Floats:
        candidates, answers = self.candidates, self.candidates.answers
        region = candidates.region.repeat(np.diff(answers.bounds))
        return values_at(self.by_region, region, answers.source)

    @cached_property
    def effective_sources(self) -> Floats:
        """For each candidate, how many independent sources were asked about it."""
        return (self._asked @ np.ones(self._asked.shape[1]))[self.candidates.ballot]

    @cached_property
    def answered(self) -> sparse.csr_array:
        """Candidates × cells."""
        return self.candidates.answers.by_cell(self.by_answer)

    def in_favour(self, by_source: Floats | None = None) -> Floats:
        """For each candidate, the weight of its votes, each times its source's value."""
        cells = self.candidates.answers.cells
        values = 1.0 if by_source is None else by_source[cells.source]
        return self.answered @ ((cells.answer == Answer.EXACT) * values)

    def total(self, answered: Floats, silent: Floats) -> Floats:
        """For each candidate, a weighted sum over the sources.

        answered: the value of each cell of answers. silent: that of silence, by source and label.
        """
        candidates, cells = self.candidates, self.candidates.answers.cells
        # Most sources are silent on most candidates, so all count as silent, then a few change.
        change = answered - (silent * candidates.label_coverage)[cells.source, cells.label]
        return (self._asked @ silent.ravel())[candidates.ballot] + self.answered @ change

    @cached_property
    def _asked(self) -> sparse.csr_array:
        return self.candidates.on_ballots(self.by_region)
