"""What each source said about each candidate."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy import sparse

from spanvote.arrays import (
    Floats,
    Ints,
    first_rows,
    mask_of,
    number_rows,
    offsets,
    row_numbers,
    values_at,
)
from spanvote.methods.consensus.rivals import Rivals


class Answer(IntEnum):
    EXACT = 0
    RELABELLED = 1
    SHIFTED = 2
    """An overlapping span with the same label, or a relation in the other direction."""
    BOTH = 3
    SILENT = 4


@dataclass(frozen=True)
class Cells:
    """The distinct combinations of a source, a candidate's label, and its answer and label."""

    source: Ints
    label: Ints
    answer: Ints
    given_label: Ints


@dataclass(frozen=True)
class Answers:
    """One row for each candidate and each source that voted for it or for a rival.

    Rows are grouped in pairs of candidates: `own`, and the one that the sources have `given` for
    it, which is the nearest if they gave several. Each candidate's first pair is with itself.
    bounds, pair_bounds: where each candidate's rows start, and each pair's.
    """

    source: Ints
    cell: Ints
    cells: Cells
    bounds: Ints
    own: Ints
    given: Ints
    distance: Ints
    pair_bounds: Ints

    def by_cell(self, values: Floats) -> sparse.csr_array:
        """Candidates × cells, with a value for each row."""
        return self._matrix(values, self.bounds)

    def by_pair(self, values: Floats) -> Floats:
        """For each pair, the sum of its rows' values."""
        return self._matrix(values, self.pair_bounds) @ np.ones(len(self.cells.source))

    def _matrix(self, values: Floats, bounds: Ints) -> sparse.csr_array:
        return sparse.csr_array(
            (values, self.cell, bounds), (len(bounds) - 1, len(self.cells.source))
        )


def find_answers(
    matrix: sparse.csr_array, label: Ints, rivals: Rivals, asked: sparse.csr_array | None
) -> Answers:
    """asked: candidates × sources, where some sources cover only a part of a document."""
    itself = np.arange(len(label), dtype=np.int32)
    order = np.argsort(np.append(itself, rivals.own), kind="stable")
    own, given, distance = (
        np.append(*parts)[order]
        for parts in ((itself, rivals.own), (itself, rivals.other), (0 * itself, rivals.distance))
    )
    voters = sparse.vstack([matrix, _nearest_votes(matrix, rivals)], "csr")[order]
    if asked is not None:
        voters.data = values_at(asked, own[row_numbers(voters)], voters.indices) > 0
        voters.eliminate_zeros()

    answer = (label[own] != label[given]) * Answer.RELABELLED + (distance > 0) * Answer.SHIFTED
    kind = number_rows(label[own], answer, label[given])[0]
    cell, first = number_rows(voters.indices, kind.repeat(np.diff(voters.indptr)))
    pair = voters.indptr.searchsorted(first, "right") - 1
    cells = Cells(voters.indices[first], label[own[pair]], answer[pair], label[given[pair]])
    bounds = voters.indptr[offsets(np.bincount(own, minlength=len(label)))]
    return Answers(voters.indices, cell, cells, bounds, own, given, distance, voters.indptr)


def _nearest_votes(matrix: sparse.csr_array, rivals: Rivals) -> sparse.csr_array:
    """Pairs × sources: who voted for `other`, and neither for `own` nor for a nearer rival."""
    voters = matrix[rivals.other] > matrix[rivals.own]
    own = rivals.own.astype(np.int32).repeat(np.diff(voters.indptr))
    voters.data = mask_of(first_rows(own, voters.indices), voters.nnz)
    voters.eliminate_zeros()
    return voters
