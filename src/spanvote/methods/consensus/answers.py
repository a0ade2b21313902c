"""What each source said about each candidate."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy import sparse

from spanvote.arrays import Floats, Ints, first_rows, number_rows, offsets, row_numbers, values_at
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

    given: the candidate that the source voted for; the nearest, if there are several.
    bounds: where each candidate's rows start.
    """

    candidate: Ints
    source: Ints
    given: Ints
    distance: Ints
    cell: Ints
    cells: Cells
    bounds: Ints

    def by_cell(self, values: Floats) -> sparse.csr_array:
        """Candidates × cells, with a value for each row."""
        shape = len(self.bounds) - 1, len(self.cells.source)
        return sparse.csr_array((values, self.cell, self.bounds), shape=shape)

    def total(self, values: Floats) -> Floats:
        """For each candidate, the sum of its rows' values."""
        return self.by_cell(values) @ np.ones(len(self.cells.source))

    def totals(self, weight: Floats, column: Ints, table: Floats) -> Floats:
        """For each candidate, the weighted sum of what its rows' `column` looks up in a table."""
        shape = len(self.bounds) - 1, len(table)
        return sparse.csr_array((weight, column, self.bounds), shape=shape) @ table


def find_answers(
    matrix: sparse.csr_array, label: Ints, rivals: Rivals, asked: sparse.csr_array | None
) -> Answers:
    """asked: candidates × sources, where some sources cover only a part of a document."""
    itself = np.arange(len(label), dtype=np.int32)
    own = np.concatenate([itself, rivals.own], dtype=np.int32)
    given = np.concatenate([itself, rivals.other], dtype=np.int32)
    distance = np.concatenate([0 * itself, rivals.distance], dtype=np.int32)
    voters = matrix[given]
    pair = row_numbers(voters)
    nearest = first_rows(own[pair], voters.indices)
    if asked is not None:
        nearest = nearest[values_at(asked, own[pair[nearest]], voters.indices[nearest]) > 0]
    pair, source = pair[nearest], voters.indices[nearest]

    answer = (label[own] != label[given]) * Answer.RELABELLED + (distance > 0) * Answer.SHIFTED
    kind, first_pair = number_rows(label[own], answer, label[given])
    cell, first = number_rows(source, kind[pair])
    sample = first_pair[kind[pair[first]]]
    cells = Cells(source[first], label[own[sample]], answer[sample], label[given[sample]])
    candidate = own[pair]
    bounds = offsets(np.bincount(candidate, minlength=len(label))).astype(cell.dtype)
    return Answers(candidate, source, given[pair], distance[pair], cell, cells, bounds)
