"""Each source's quality, as far as the other sources can tell."""

import numpy as np

from spanvote.arrays import Bools, Floats, Ints, ratio
from spanvote.evaluation.scores import SourceEstimate
from spanvote.methods.consensus.posterior import Posterior

_DECIMALS = 4
_LIKELY = 0.5
_CHANCE = 0.12
_ENOUGH_MARKS = 30


def estimate_sources(entities: Posterior) -> dict[int, SourceEstimate]:
    """For the number of each source that answered anything."""
    candidates = entities.candidates
    precision, recall, f1 = _rates(entities, entities.mixture, candidates.matrix.sum(axis=0))
    columns = np.stack([entities.weights.by_source, precision, recall, f1], axis=1).round(_DECIMALS)
    documents = candidates.votes.seen.sum(axis=0).tolist()
    return {
        place: SourceEstimate(name, documents[place], *columns[place].tolist())
        for place, name in enumerate(candidates.votes.sources)
        if documents[place] and not candidates.votes.stop_lists[place]
    }


def estimate_relations(relations: Posterior, probability: Floats, given: Ints) -> dict[int, float]:
    """The F1 of each source that has `given` any relation."""
    f1 = _rates(relations, probability, given)[2].round(_DECIMALS)
    return {place: float(f1[place]) for place in np.flatnonzero(given).tolist()}


def find_noise(entities: Posterior) -> Bools:
    """The sources whose entities meet the others' no more often than random spans would."""
    candidates, given = entities.candidates, entities.candidates.matrix.sum(axis=0)
    # A source that alone knows a label may well be right about it.
    is_shared = candidates.by_label((entities.mixture >= _LIKELY).astype(float)) > 0
    probability = np.where(is_shared[candidates.label], entities.mixture, 1)
    precision, recall, _ = _rates(entities, probability, given)
    noise = (np.maximum(precision, recall) < _CHANCE) & (given >= _ENOUGH_MARKS)
    return noise & (noise.sum() < candidates.votes.active.sum())


def _rates(posterior: Posterior, probability: Floats, given: Ints) -> tuple[Floats, Floats, Floats]:
    hits = posterior.candidates.voted_by(probability).sum(axis=1)
    true = posterior.candidates.put_to(probability).sum(axis=1)
    return ratio(hits, given), ratio(hits, true), ratio(2 * hits, given + true)
