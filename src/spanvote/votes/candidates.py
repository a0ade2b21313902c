"""Adds candidates that no source gave in just that form to a tally."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from spanvote.align import Marks, Spans
from spanvote.arrays import Ints, incidence, number_rows, offsets
from spanvote.votes.tally import Votes


def with_entities(votes: Votes, places: tuple[Ints, Ints, Ints], label: Ints) -> Votes:
    """Add entities without gaps or voters, unless they are candidates already.

    places: the document, start and end of each. The spans that the tally had keep their numbers,
    so that gold can still score it.
    """
    if not len(label):
        return votes
    spans, own = votes.spans, votes.candidates
    size, is_gapped = len(spans.doc), spans.part_counts > 0
    columns = (*places, np.zeros(len(label), bool))
    both = list(
        map(
            np.concatenate,
            zip((spans.doc, spans.start, spans.end, is_gapped), columns, strict=True),
        )
    )
    place, first = number_rows(*both)
    added = first[first >= size]
    first[first >= size] = size + np.arange(len(added))
    span, label = np.append(own.span, first[place[size:]]), np.append(own.label, label)
    rows = np.append(np.arange(size), added)
    doc, start, end = (column[rows] for column in both[:3])
    spans = Spans(doc.astype(np.int32), start, end, spans.parts)
    entity, rows = number_rows(place[rows][span], span, label)
    head, tail = entity[own.head], entity[own.tail]
    candidates = Marks(
        np.zeros(len(rows), np.int32), span[rows], label[rows], head, tail, own.relation_label
    )
    moved = np.concatenate([entity[: len(own.span)], len(rows) + np.arange(len(head))])
    matrix = _gathered(votes.matrix, np.arange(len(votes)), moved, len(rows) + len(head))
    return votes.with_candidates(candidates, matrix, spans=spans)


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
    return votes.with_candidates(candidates, matrix)


def _gathered(matrix: sparse.csr_array, old: Ints, new: Ints, size: int) -> sparse.csr_array:
    """A matrix in which each `new` row has the votes of its `old` rows."""
    if len(old) == matrix.shape[0] and (np.diff(new) > 0).all():  # rows are only added
        bounds = offsets(np.bincount(new, np.diff(matrix.indptr), size)).astype(matrix.indptr.dtype)
        return sparse.csr_array((matrix.data, matrix.indices, bounds), (size, matrix.shape[1]))
    result = incidence(new, old, (size, matrix.shape[0])) @ matrix
    result.sort_indices()
    return result
