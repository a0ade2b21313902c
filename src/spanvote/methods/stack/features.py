"""What gold can teach about a candidate: whom to trust on what, and which wording is right."""

import numpy as np
from scipy import sparse

from spanvote.arrays import Bools, Floats, Ints
from spanvote.learn.features import SparseFeatures, label_hashes, wording
from spanvote.methods.consensus.posterior import Posterior
from spanvote.methods.stack.correction import Features, bounded_logit
from spanvote.methods.stack.usage import Usage
from spanvote.text.hashes import mix
from spanvote.text.words import name_hashes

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
    posterior: Posterior, origin: dict[str, Bools], usage: Usage, sources: Ints
) -> Features:
    """origin: flags for the ways in which an entity was proposed.
    sources: the fit's number for each of the tally's.
    """
    candidates = posterior.candidates
    own = SparseFeatures.joined(
        _posterior_features(posterior, posterior.probability),
        _measures(lift=2 * posterior.lift).scaled(_SLOPE),
        _measures(**origin),
        _measures(**usage.of_entities(candidates)).scaled(_USAGE),
        _standing(posterior).scaled(_STANDING),
        wording(candidates.votes).scaled(_WORDING),
    )
    return Features(own, *_answer_features(posterior, sources))


def relation_features(
    posterior: Posterior, start: Floats, entities: Floats, usage: Usage | None, sources: Ints
) -> Features:
    """`start` and `entities` are the probabilities of the relations and of all entities."""
    head, tail = posterior.candidates.ends
    odds = bounded_logit(entities)
    own = SparseFeatures.joined(
        _posterior_features(posterior, start),
        _measures(head=odds[head], tail=odds[tail]).scaled(_SLOPE),
    )
    if usage is not None:
        own = SparseFeatures.joined(
            own, _measures(**usage.of_relations(posterior.candidates)).scaled(_USAGE)
        )
    return Features(own, *_answer_features(posterior, sources))


def _measures(**values: Floats | Bools) -> SparseFeatures:
    rows = np.arange(len(next(iter(values.values()))))
    return SparseFeatures.joined(
        *(
            SparseFeatures.some(len(rows), name, rows, 0 * rows, value)
            for name, value in values.items()
        )
    )


def _posterior_features(posterior: Posterior, start: Floats) -> SparseFeatures:
    candidates = posterior.candidates
    size, label = len(candidates), label_hashes(candidates.votes)[candidates.rows]
    rivals = np.minimum(candidates.rivals.total(posterior.probability), 1)
    return SparseFeatures.joined(
        _measures(bias=np.ones(size), share=2 * posterior.share - 1, rivals=rivals).scaled(_BIAS),
        _measures(start=bounded_logit(start)).scaled(_SLOPE),
        SparseFeatures.of(size, {"label": label}).scaled(_LABEL),
    )


def _standing(posterior: Posterior) -> SparseFeatures:
    """Whether an entity has votes, and how likely its longer, shorter and relabelled rivals are."""
    candidates, rivals, length = (
        posterior.candidates,
        posterior.candidates.rivals,
        posterior.candidates.length,
    )
    assert length is not None
    size, label = len(candidates), label_hashes(candidates.votes)
    unvoted = (candidates.support == 0).astype(int)
    felt = posterior.probability[rivals.other] > _NEGLIGIBLE
    own, other = rivals.own[felt], rivals.other[felt]
    side = mix((rivals.distance[felt] > 0) * (1 + (length[other] > length[own])), unvoted[own])
    strength, rows = posterior.probability[other], np.arange(size)
    return SparseFeatures.joined(
        SparseFeatures.some(size, "rival", own, side, strength),
        SparseFeatures.some(
            size, "rival's label", own, mix(side, label[own], label[other]), strength
        ),
        SparseFeatures.of(size, {"unvoted": mix(unvoted, label[:size])}),
        SparseFeatures.some(size, "lift if unvoted", rows, unvoted, posterior.lift / 2),
        SparseFeatures.some(
            size, "start if unvoted", rows, unvoted, bounded_logit(posterior.probability) / 3
        ),
    )


def _answer_features(
    posterior: Posterior, sources: Ints
) -> tuple[sparse.csr_array, SparseFeatures]:
    """Each source's answer, alone and with the labels."""
    candidates = posterior.candidates
    cells, labels = candidates.answers.cells, name_hashes(candidates.votes.labels.names)
    answer = mix(sources[cells.source], cells.answer)
    on_label = mix(answer, labels[cells.label], labels[cells.given_label])
    features = SparseFeatures.joined(
        SparseFeatures.of(len(answer), {"answer": answer}).scaled(_SOURCES),
        SparseFeatures.of(len(answer), {"answer on label": on_label}).scaled(_SOURCES_ON_LABEL),
    )
    # With these values, a panel can be moved as far as any other, whatever its size and copies.
    return candidates.answers.by_cell(
        np.sqrt(posterior.weights.by_answer * posterior.anchor)
    ), features
