"""What gold can teach about a candidate: whom to trust on what, and which wording is right."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spanvote.arrays import Bools, Floats, Ints
from spanvote.learn.features import SparseFeatures, label_hashes, wording
from spanvote.methods.consensus.posterior import Posterior
from spanvote.methods.stack.correction import Features, bounded_logit
from spanvote.methods.stack.usage import Usage
from spanvote.text.hashes import mix
from spanvote.text.words import name_hashes


@dataclass(frozen=True)
class Scales:
    """How large each kind of weight is expected to be, in log odds. A model holds its own.

    usage, standing: only older models have these features.
    surest: a probability counts as no nearer to 0 or 1 than this.
    negligible: a rival that is less likely does not count.
    """

    bias: float = 0.5
    label: float = 0.4
    slope: float = 0.35
    sources: float = 1.5
    sources_on_label: float = 0.6
    wording: float = 0.55
    usage: float = 0.0
    standing: float = 0.0
    tagger: float = 0.6
    confidence: float = 1.0
    surest: float = 0.995
    negligible: float = 0.01


def entity_features(
    posterior: Posterior,
    origin: dict[str, Bools],
    usage: Usage | None,
    sources: Ints,
    scales: Scales,
) -> Features:
    """origin: flags for the ways in which an entity was proposed.
    sources: the fit's number for each of the tally's.
    """
    candidates = posterior.candidates
    own = SparseFeatures.joined(
        _posterior_features(posterior, posterior.probability, scales),
        _measures(lift=2 * posterior.lift).scaled(scales.slope),
        _measures(**origin),
        *([_measures(**usage.of_entities(candidates)).scaled(scales.usage)] if usage else []),
        *([_standing(posterior, scales).scaled(scales.standing)] if scales.standing else []),
        wording(candidates.votes, candidates.constants.longest, candidates.constants.suffix).scaled(
            scales.wording
        ),
    )
    return Features(
        own,
        *_answer_features(posterior, sources, scales),
        bounded_logit(posterior.probability, scales.surest),
    )


def tagger_features(
    posterior: Posterior, own: Floats, any_label: Floats, known: Bools
) -> SparseFeatures:
    """From the tagger's probability of each entity, and of its span with any label."""
    unvoted, odds = posterior.candidates.support == 0, bounded_logit(own, 0.999) / 3 * known
    return _measures(
        **{
            "tagger": (2 * own - 1) * known,
            "tagger's odds": odds,
            "tagger's odds if unvoted": odds * unvoted,
            "tagger on the span": (2 * any_label - 1) * known,
        }
    )


def relation_features(
    posterior: Posterior,
    start: Floats,
    entities: Floats,
    usage: Usage | None,
    sources: Ints,
    scales: Scales,
) -> Features:
    """`start` and `entities` are the probabilities of the relations and of all entities."""
    head, tail = posterior.candidates.ends
    odds = bounded_logit(entities, scales.surest)
    own = SparseFeatures.joined(
        _posterior_features(posterior, start, scales),
        _measures(head=odds[head], tail=odds[tail]).scaled(scales.slope),
    )
    if usage is not None:
        own = SparseFeatures.joined(
            own, _measures(**usage.of_relations(posterior.candidates)).scaled(scales.usage)
        )
    return Features(
        own, *_answer_features(posterior, sources, scales), bounded_logit(start, scales.surest)
    )


def _measures(**values: Floats | Bools) -> SparseFeatures:
    table = np.array([*values.values()], np.float32)
    size = table.shape[1]
    return SparseFeatures.of(size, dict.fromkeys(values, np.zeros(size, np.uint64)), table)


def _posterior_features(posterior: Posterior, start: Floats, scales: Scales) -> SparseFeatures:
    candidates = posterior.candidates
    size, label = len(candidates), label_hashes(candidates.votes)[candidates.rows]
    rivals = np.minimum(candidates.rivals.total(posterior.probability), 1)
    return SparseFeatures.joined(
        _measures(bias=np.ones(size), share=2 * posterior.share - 1, rivals=rivals).scaled(
            scales.bias
        ),
        _measures(start=bounded_logit(start, scales.surest)).scaled(scales.slope),
        SparseFeatures.of(size, {"label": label}).scaled(scales.label),
    )


def _standing(posterior: Posterior, scales: Scales) -> SparseFeatures:
    """Whether an entity has votes, and how likely its longer, shorter and relabelled rivals are."""
    candidates, rivals, length = (
        posterior.candidates,
        posterior.candidates.rivals,
        posterior.candidates.length,
    )
    assert length is not None
    size, label = len(candidates), label_hashes(candidates.votes)
    unvoted = (candidates.support == 0).astype(int)
    felt = posterior.probability[rivals.other] > scales.negligible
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
            size,
            "start if unvoted",
            rows,
            unvoted,
            bounded_logit(posterior.probability, scales.surest) / 3,
        ),
    )


def _answer_features(
    posterior: Posterior, sources: Ints, scales: Scales
) -> tuple[sparse.csr_array, SparseFeatures]:
    """Each source's answer, alone and with the labels."""
    candidates = posterior.candidates
    cells, labels = candidates.answers.cells, name_hashes(candidates.votes.labels.names)
    answer = mix(sources[cells.source], cells.answer)
    on_label = mix(answer, labels[cells.label], labels[cells.given_label])
    features = SparseFeatures.joined(
        SparseFeatures.of(len(answer), {"answer": answer}).scaled(scales.sources),
        SparseFeatures.of(len(answer), {"answer on label": on_label}).scaled(
            scales.sources_on_label
        ),
    )
    # With these values, gold moves any set of sources as far, whatever its size and copies.
    return candidates.answers.by_cell(
        np.sqrt(posterior.weights.by_answer * posterior.share_weight)
    ), features
