"""F1 between every two sources, on what both were asked about."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from spanvote.arrays import Floats, Ints, column_products, row_numbers, values_at
from spanvote.votes import Votes

VIEWS = ("exact", "overlap", "exact_any_label", "overlap_any_label")
"""What it takes for an annotation to be matched by another source's."""


@dataclass(frozen=True)
class Matches:
    """An annotation is matched by a source that has one like it, by one of the `VIEWS`.

    F1 between two sources is the share of both's annotations that the other one matches.
    """

    votes: Votes

    def by_view(self) -> Iterator[tuple[str, sparse.csr_array]]:
        """For each view, candidates × sources: 1 where the source matches the candidate."""
        votes, own = self.votes, self.votes.candidates
        yield VIEWS[0], self.voted
        rows = np.arange(votes.entity_count)
        first, second = votes.spans.overlaps(own.span, own.span)
        same_span, same_label = (
            column[first] == column[second] for column in (own.span, own.label)
        )
        for view, counts in zip(VIEWS[1:], (same_label, same_span, first >= 0), strict=True):
            entities = _table(first[counts], second[counts], len(rows), len(rows))
            one, other = _with_matching_ends(entities, own.head, own.tail)
            if view == "overlap":
                alike = own.relation_label[one] == own.relation_label[other]
                one, other = one[alike], other[alike]
            relations = _table(one, other, len(own.head), len(own.head))
            matched = sparse.block_diag([entities, relations], "csr") @ self.voted
            matched.data = votes.label_coverage[matched.indices, votes.label[row_numbers(matched)]]
            if len(votes.coverage):
                matched = matched.multiply(votes.regions.seen[votes.regions.of_candidate]).tocsr()
            matched.eliminate_zeros()
            yield view, matched.astype(np.float32)

    @cached_property
    def voted(self) -> sparse.csr_array:
        return self.votes.matrix.astype(np.float32)

    def hits(self, matched: sparse.csr_array, rows: Ints) -> sparse.csr_array:
        """Sources × sources: how many of these candidates the two hold and match, both ways."""
        return _both_ways(self.voted[rows], matched[rows])

    def chances(self, rows: Ints) -> sparse.csr_array:
        """Sources × sources: how many of these candidates one holds and the other was asked."""
        ballots = self.votes.ballots
        used, ballot = np.unique(ballots.of_candidate[rows], return_inverse=True)
        held = _table(ballot, np.arange(len(rows)), len(used), len(rows)) @ self.voted[rows]
        return _both_ways(held, ballots.asked[used].astype(np.float32))

    def pooled(self, matched: sparse.csr_array) -> tuple[Floats, Floats]:
        """For each label, the hits and the chances of all pairs together."""
        votes = self.votes
        support = np.diff(votes.matrix.indptr).astype(float)
        asked = np.diff(votes.ballots.asked.indptr)[votes.ballots.of_candidate]
        hits, chances = (
            np.bincount(votes.label, support * (others - 1), len(votes.labels)).astype(float)
            for others in (np.diff(matched.indptr), asked)
        )
        return hits, chances


def _with_matching_ends(entities: sparse.csr_array, head: Ints, tail: Ints) -> tuple[Ints, Ints]:
    """The pairs of relations whose heads match, and whose tails do."""
    size, rows = entities.shape[0], np.arange(len(head))
    # One entity may have thousands of relations, so each starts from its less busy end.
    busy_head, busy_tail = (
        (entities @ np.bincount(end, minlength=size))[end] for end in (head, tail)
    )
    pairs = []
    for near, far, starts in (
        (head, tail, busy_head <= busy_tail),
        (tail, head, busy_head > busy_tail),
    ):
        ends = _table(rows[starts], near[starts], len(rows), size)
        one, other = (ends @ entities @ _table(near, rows, size, len(rows))).nonzero()
        pairs.append(np.array([one, other])[:, values_at(entities, far[one], far[other]) > 0])
    one, other = np.hstack(pairs)
    return one, other


def _table(rows: Ints, columns: Ints, height: int, width: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (height, width))


def _both_ways(left: sparse.csr_array, right: sparse.csr_array) -> sparse.csr_array:
    product = column_products(left, right)
    return sparse.csr_array(product + product.T)
