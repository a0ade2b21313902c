"""Each source's quality, as far as the other sources can tell."""

from dataclasses import dataclass

import numpy as np

from spanvote.arrays import Bools, Floats, Ints, ratio
from spanvote.methods.consensus.opinion import Opinion

_DECIMALS = 4
_LIKELY = 0.5
_CHANCE = 0.12
_ENOUGH_MARKS = 30


@dataclass(frozen=True)
class SourceEstimate:
    """A source against the consensus, on what it was asked about. No gold went into this.

    weight: its part of one vote, which is less than 1 if other sources make the same mistakes.
        It is 0 for a source that was left out as noise.
    precision, recall, f1: on entities.
    relation_f1: `None` if it abstains on relations.
    """

    source: str
    documents: int
    weight: float
    precision: float
    recall: float
    f1: float
    relation_f1: float | None = None


def estimate_sources(entities: Opinion) -> dict[int, SourceEstimate]:
    """For the number of each source that answered anything."""
    contest = entities.contest
    precision, recall, f1 = _rates(entities, entities.probability, contest.matrix.sum(axis=0))
    columns = np.stack([entities.weights.by_source, precision, recall, f1], axis=1).round(_DECIMALS)
    documents = contest.votes.seen.sum(axis=0).tolist()
    return {
        place: SourceEstimate(name, documents[place], *columns[place].tolist())
        for place, name in enumerate(contest.votes.sources)
        if documents[place]
    }


def estimate_relations(relations: Opinion, probability: Floats, given: Ints) -> dict[int, float]:
    """The F1 of each source that has `given` any relation."""
    f1 = _rates(relations, probability, given)[2].round(_DECIMALS)
    return {place: float(f1[place]) for place in np.flatnonzero(given).tolist()}


def find_noise(entities: Opinion) -> Bools:
    """The sources whose entities meet the others' no more often than random spans would."""
    contest, given = entities.contest, entities.contest.matrix.sum(axis=0)
    # A source that alone knows a label may well be right about it.
    is_shared = contest.by_label((entities.probability >= _LIKELY).astype(float)) > 0
    probability = np.where(is_shared[contest.label], entities.probability, 1)
    precision, recall, _ = _rates(entities, probability, given)
    noise = (np.maximum(precision, recall) < _CHANCE) & (given >= _ENOUGH_MARKS)
    return noise & (noise.sum() < contest.votes.active.sum())


def _rates(opinion: Opinion, probability: Floats, given: Ints) -> tuple[Floats, Floats, Floats]:
    hits = opinion.contest.voted_by(probability).sum(axis=1)
    true = opinion.contest.put_to(probability).sum(axis=1)
    return ratio(hits, given), ratio(hits, true), ratio(2 * hits, given + true)
