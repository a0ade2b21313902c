"""Each source's quality, as far as the other sources can tell."""

from dataclasses import dataclass

from spanvote.arrays import Floats, Ints, ratio
from spanvote.methods.consensus.opinion import Opinion


@dataclass(frozen=True)
class SourceEstimate:
    """A source against the consensus, on what it was asked about. No gold went into this.

    weight: its part of one vote, which is less than 1 if other sources make the same mistakes.
    precision, recall, f1: on entities.
    relation_f1: `None` if it abstains on relations.
    """

    source: str
    documents: int
    weight: float
    precision: float
    recall: float
    f1: float
    relation_f1: float | None


def estimate_sources(
    entities: Opinion, relations: Opinion, relation_probability: Floats, relations_given: Ints
) -> tuple[SourceEstimate, ...]:
    """The sources that answered anything, the best first."""
    contest = entities.contest
    precision, recall, f1 = _rates(entities, entities.probability, contest.matrix.sum(axis=0))
    relation_f1 = _rates(relations, relation_probability, relations_given)[2]
    weight = entities.weights.by_source
    columns = {"weight": weight, "precision": precision, "recall": recall, "f1": f1}
    documents = contest.votes.seen.sum(axis=0)
    estimates = [
        SourceEstimate(
            name,
            int(documents[place]),
            **{field: round(float(column[place]), 4) for field, column in columns.items()},
            relation_f1=round(float(relation_f1[place]), 4) if relations_given[place] else None,
        )
        for place, name in enumerate(contest.votes.sources)
        if documents[place]
    ]
    return tuple(sorted(estimates, key=lambda estimate: -estimate.f1))


def _rates(opinion: Opinion, probability: Floats, given: Ints) -> tuple[Floats, Floats, Floats]:
    hits = opinion.contest.voted_by(probability).sum(axis=1)
    true = opinion.contest.put_to(probability).sum(axis=1)
    return ratio(hits, given), ratio(hits, true), ratio(2 * hits, given + true)
