"""How far each two sources agree, and whether close agreement means that they copy."""

import numpy as np
from scipy import sparse

from spanvote.arrays import (
    Floats,
    Ints,
    column_products,
    components,
    incidence,
    ratio,
    take_rows,
    values_at,
)
from spanvote.votes import Votes

_CLUSTER_LEVELS = (0.99, 0.95, 0.9, 0.8)
_COPY = 0.97
_CAREFUL, _CARELESS = 0.35, 0.7
"""A cluster's error rate, as a share of the other sources'."""


def pairwise_f1(matrix: sparse.csr_array, region: Ints, seen: sparse.csr_array) -> sparse.coo_array:
    """Sources × sources, on what both cover. A pair that never met has no entry.

    matrix: the votes for some candidates, each in a `region`. seen: regions × sources.
    """
    by_region = incidence(region, np.arange(len(region)), (seen.shape[0], len(region)))
    matrix = matrix.astype(np.float32)
    marked = column_products(by_region @ matrix, seen)
    chances = sparse.coo_array(marked + marked.T)
    one, other = (own[chances.row != chances.col] for own in chances.coords)
    shared = values_at(column_products(matrix, matrix), one, other)
    f1 = 2 * shared / (chances.data[chances.row != chances.col] + 1)
    return sparse.coo_array((f1, (one, other)), chances.shape)


def share_among_copies(votes: Votes) -> Floats:
    """For each source, 1 over the size of its group of near copies."""
    rows, regions = np.arange(votes.entity_count), votes.regions
    f1 = pairwise_f1(take_rows(votes.matrix, rows), regions.of_candidate[rows], regions.seen)
    is_copy = (f1.data >= _COPY) & (values_at(independence(f1), f1.row, f1.col) < 0.5)
    cluster = components(f1.row[is_copy], f1.col[is_copy], f1.shape[0])
    return 1 / np.bincount(cluster)[cluster]


def independence(f1: sparse.coo_array) -> sparse.csr_array:
    """For two sources that agree closely, from 0 to 1: how far being right explains that.

    Independent sources of quality p and q agree at about p × q. So the sources outside a cluster
    give its quality, as in the triplet method. One outsider alone cannot show it to be wrong.
    """
    (one, other), size = f1.coords, f1.shape[0]
    result: Floats = np.full(len(one), np.inf)
    for level in _CLUSTER_LEVELS:
        cluster = components(one[f1.data >= level], other[f1.data >= level], size)
        share, apart = 1 / np.bincount(cluster)[cluster], cluster[one] != cluster[other]
        weight = share[one] * share[other] * apart
        total, pairs = (np.bincount(cluster[one], own, size) for own in (weight * f1.data, weight))
        outside = pairs.sum() - 2 * pairs
        others = np.sqrt(ratio(total.sum() - 2 * total, outside).clip(1e-6, 0.999))
        errors = (1 - ratio(total, pairs) / others) / (1 - others) * (outside > 1e-9)
        careful = np.clip((_CARELESS - errors) / (_CARELESS - _CAREFUL), 0, 1)
        result = np.where(apart, result, np.minimum(result, careful[cluster[one]]))
    return sparse.csr_array((np.where(np.isinf(result), 0, result), (one, other)), f1.shape)
