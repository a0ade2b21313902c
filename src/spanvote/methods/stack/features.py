"""What gold can teach about a candidate: whom to trust on what, and which wording is right."""

import numpy as np
from scipy import sparse

from spanvote.arrays import Bools, Floats, Ints
from spanvote.corpus.words import mix, name_prints
from spanvote.methods.consensus.opinion import Opinion
from spanvote.methods.stack.correction import Features, bounded_logit
from spanvote.methods.stack.usage import Usage
from spanvote.methods.traits import Traits, label_prints, wording

# How large each kind of weight is expected to be, in log odds.
_BIAS = 0.5
_LABEL = 0.4
_SLOPE = 0.35
_SOURCES = 0.8
_SOURCES_ON_LABEL = 0.6
_WORDING = 0.55
_USAGE = 0.4
_STANDING = 0.4

_NEGLIGIBLE = 0.01


def entity_features(
    opinion: Opinion, origin: dict[str, Bools], usage: Usage, sources: Ints
) -> Features:
    """origin: flags for the ways in which an entity was proposed.
    sources: the fit's number for each of the tally's.
    """
    contest = opinion.contest
    own = Traits.joined(
        _opinion_traits(opinion, opinion.probability),
        _measures(lift=2 * opinion.lift).scaled(_SLOPE),
        _measures(**origin),
        _measures(**usage.of_entities(contest)).scaled(_USAGE),
        _standing(opinion).scaled(_STANDING),
        wording(contest.votes).scaled(_WORDING),
    )
    return Features(own, *_answer_traits(opinion, sources))


def relation_features(
    opinion: Opinion, start: Floats, entities: Floats, usage: Usage | None, sources: Ints
) -> Features:
    """`start` and `entities` are the probabilities of the relations and of all entities."""
    head, tail = opinion.contest.ends
    odds = bounded_logit(entities)
    own = Traits.joined(
        _opinion_traits(opinion, start),
        _measures(head=odds[head], tail=odds[tail]).scaled(_SLOPE),
    )
    if usage is not None:
        own = Traits.joined(own, _measures(**usage.of_relations(opinion.contest)).scaled(_USAGE))
    return Features(own, *_answer_traits(opinion, sources))


def _measures(**values: Floats | Bools) -> Traits:
    rows = np.arange(len(next(iter(values.values()))))
    return Traits.joined(
        *(Traits.some(len(rows), name, rows, 0 * rows, value) for name, value in values.items())
    )


def _opinion_traits(opinion: Opinion, start: Floats) -> Traits:
    contest = opinion.contest
    size, label = len(contest), label_prints(contest.votes)[contest.rows]
    rivals = np.minimum(contest.rivals.total(opinion.probability), 1)
    return Traits.joined(
        _measures(bias=np.ones(size), share=2 * opinion.share - 1, rivals=rivals).scaled(_BIAS),
        _measures(start=bounded_logit(start)).scaled(_SLOPE),
        Traits.of(size, {"label": label}).scaled(_LABEL),
    )


def _standing(opinion: Opinion) -> Traits:
    """Whether an entity has votes, and how likely its longer, shorter and relabelled rivals are."""
    contest, rivals, length = opinion.contest, opinion.contest.rivals, opinion.contest.length
    assert length is not None
    size, label = len(contest), label_prints(contest.votes)
    unvoted = (contest.support == 0).astype(int)
    felt = opinion.probability[rivals.other] > _NEGLIGIBLE
    own, other = rivals.own[felt], rivals.other[felt]
    side = mix((rivals.distance[felt] > 0) * (1 + (length[other] > length[own])), unvoted[own])
    strength, rows = opinion.probability[other], np.arange(size)
    return Traits.joined(
        Traits.some(size, "rival", own, side, strength),
        Traits.some(size, "rival's label", own, mix(side, label[own], label[other]), strength),
        Traits.of(size, {"unvoted": mix(unvoted, label[:size])}),
        Traits.some(size, "lift if unvoted", rows, unvoted, opinion.lift / 2),
        Traits.some(
            size, "start if unvoted", rows, unvoted, bounded_logit(opinion.probability) / 3
        ),
    )


def _answer_traits(opinion: Opinion, sources: Ints) -> tuple[sparse.csr_array, Traits]:
    """Each source's answer, alone and with the labels."""
    contest = opinion.contest
    cells, labels = contest.answers.cells, name_prints(contest.votes.labels.names)
    answer = mix(sources[cells.source], cells.answer)
    on_label = mix(answer, labels[cells.label], labels[cells.given_label])
    traits = Traits.joined(
        Traits.of(len(answer), {"answer": answer}).scaled(_SOURCES),
        Traits.of(len(answer), {"answer on label": on_label}).scaled(_SOURCES_ON_LABEL),
    )
    # With these values, a panel can be moved as far as any other, whatever its size and copies.
    return contest.answers.by_cell(np.sqrt(opinion.weights.by_answer * opinion.anchor)), traits
