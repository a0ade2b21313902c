"""Adds candidates that no source gave in just that form to a tally."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from spanvote.align import Marks, Spans
from spanvote.arrays import Ints, find_rows, number_rows
from spanvote.votes.tally import Votes

_PLACE = ("doc", "start", "end")


def with_entities(votes: Votes, spans: pl.DataFrame, label: Ints) -> Votes:
    """Add entities without gaps or voters, unless they are candidates already.

    The spans that the tally had keep their numbers, so that a judge can still score it.
    """
    table, own = votes.spans.table, votes.candidates
    whole = np.flatnonzero(table["fragments"].is_null().to_numpy())
    first = number_rows(*(spans[name].to_numpy() for name in _PLACE))
    distinct = spans[first[1]]
    number = find_rows(
        tuple(distinct[name].to_numpy() for name in _PLACE),
        tuple(table[name].to_numpy()[whole] for name in _PLACE),
    )
    is_new = number < 0
    number[~is_new] = whole[number[~is_new]]
    number[is_new] = len(table) + np.arange(is_new.sum())
    table = pl.concat([table, distinct.filter(is_new).cast(pl.Int32)], how="diagonal")

    span = np.concatenate([own.span, number[first[0]]])
    label = np.concatenate([own.label, label])
    gapped = table["fragments"].is_not_null().to_numpy()[span]
    edges = (table[name].to_numpy()[span] for name in _PLACE)
    entity, rows = number_rows(*edges, gapped, span, label)
    head, tail = entity[own.head], entity[own.tail]
    candidates = Marks(
        np.zeros(len(rows), np.int32), span[rows], label[rows], head, tail, own.relation_label
    )
    moved = np.concatenate([entity[: len(own.span)], len(rows) + np.arange(len(head))])
    matrix = _gathered(votes.matrix, np.arange(len(votes)), moved, len(rows) + len(head))
    return replace(votes, spans=Spans(table), candidates=candidates, matrix=matrix)


def with_moved_relations(votes: Votes, stand_in: Ints) -> Votes:
    """Let each vote for a relation also count between the stand-ins of its ends.

    stand_in: for each entity another one, itself, or -1.
    """
    own, entities = votes.candidates, votes.entity_count
    head, tail = stand_in[own.head], stand_in[own.tail]
    moving = np.flatnonzero((head >= 0) & (tail >= 0) & (head != tail))
    origin = np.concatenate([np.arange(len(head)), moving])
    head, tail = np.concatenate([own.head, head[moving]]), np.concatenate([own.tail, tail[moving]])
    label = own.relation_label[origin]
    relation, rows = number_rows(head, tail, label)
    candidates = replace(own, head=head[rows], tail=tail[rows], relation_label=label[rows])
    old, new = (np.append(np.arange(entities), entities + part) for part in (origin, relation))
    matrix = _gathered(votes.matrix, old, new, entities + len(rows))
    return replace(votes, candidates=candidates, matrix=matrix)


def _gathered(matrix: sparse.csr_array, old: Ints, new: Ints, size: int) -> sparse.csr_array:
    """A matrix in which each `new` row has the votes of its `old` rows."""
    moves = sparse.csr_array((np.ones(len(old), bool), (new, old)), shape=(size, matrix.shape[0]))
    return (moves @ matrix).sorted_indices()
