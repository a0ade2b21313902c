"""How much the sources agree on each document."""

import numpy as np

from spanvote.arrays import Bools, Floats, incidence, mask_of, ratio, run_starts
from spanvote.evaluation.gold_scorer import GoldScorer
from spanvote.votes import Votes


def document_agreement(votes: Votes, sources: Bools) -> Floats:
    """The votes cast for a document's candidates, as a share of those that could have been cast.

    Only these sources count. The result is NaN where no candidate was put to two of them.
    """
    support, present = votes.support(sources), votes.present(sources)
    counted = (support > 0) & (present > 1)
    cast, possible = (
        np.bincount(votes.doc, column * counted, votes.seen.shape[0])
        for column in (support, present)
    )
    return np.where(possible > 0, ratio(cast, possible), np.nan)


def best_of_groups(votes: Votes, quality: Floats, among: Bools) -> Bools:
    """The best source of each group. Ties go to the first name."""
    sources = np.flatnonzero(among)
    ranked = sources[np.lexsort((-quality[sources], votes.groups[sources]))]
    return mask_of(ranked[run_starts(votes.groups[ranked])], len(among))


def representatives(votes: Votes, scorer: GoldScorer | None) -> Bools:
    """The sources that count in agreement: one of each group."""
    if not votes.has_groups:
        return votes.active
    quality = scorer.source_f1() if scorer else _agreement_with_other_groups(votes)
    return best_of_groups(votes, quality, votes.active)


def _agreement_with_other_groups(votes: Votes) -> Floats:
    """Each source's F1 with each other group's sources, on what both cover."""
    matrix = votes.matrix.astype(np.float64)
    regions = votes.regions
    inside = incidence(regions.of_candidate, np.arange(len(votes)), (len(regions.doc), len(votes)))
    marked = ((inside @ matrix).T @ regions.seen).tocsr()
    shared = (matrix.T @ matrix).tocoo()
    own, other = shared.coords
    f1 = 2 * shared.data / (marked + marked.T)[own, other] if shared.nnz else shared.data
    group = votes.groups[other]
    weight = (votes.groups[own] != group) / np.bincount(votes.groups[votes.active])[group]
    return np.bincount(own, f1 * weight, len(votes.sources)).astype(float).round(12)
