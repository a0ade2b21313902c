"""Tells a source whose run failed from one that finds nothing, by what it found in the fit."""

from collections.abc import Mapping

import numpy as np

from spanvote.align import Alignment
from spanvote.arrays import Floats, Ints, incidence, mask_of
from spanvote.errors import InputError
from spanvote.notices import Notices
from spanvote.pipeline.model import NEARLY_ALL, FittedSource

_MANY = 20
"""Where the others have so many annotations, a source with none is worth a notice."""
_SUREST, _IMPLAUSIBLE = 0.9, 1e-9
"""So it takes nine documents or more to refuse a source, and far more for a sparse one."""
_NEGLIGIBLE = 0.1
"""This share of the voters changes too little to stop a merge for."""
_KINDS = {
    "annotations": 'give its documents "entities": null',
    "relations": "give it a --scope without them",
}


def _marks(alignment: Alignment) -> list[tuple[Ints, Ints]]:
    """The document and source of each entity, and of each relation."""
    marks = alignment.marks
    doc = alignment.spans.doc[marks.span]
    return [(doc, marks.source), (doc[marks.head], marks.source[marks.head])]


def _chances(alignment: Alignment, doc: Ints) -> Ints:
    """For each source, how many of these documents it answered."""
    return mask_of(doc, len(alignment.documents)).astype(np.int64) @ alignment.seen


def hit_rates(alignment: Alignment) -> Floats:
    """Sources × kinds: how often each marked something where any source did. It errs low."""
    rates = [
        incidence(doc, source, alignment.seen.shape).sum(axis=0) / (_chances(alignment, doc) + 2)
        for doc, source in _marks(alignment)
    ]
    return np.column_stack(rates).clip(0, 1).round(4)


def check_silent_sources(
    known: Mapping[str, FittedSource], alignment: Alignment, notices: Notices
) -> None:
    """Letting one abstain would make a document's result depend on its batch, so refuse it."""
    names, fitted = alignment.sources, [known[name] for name in alignment.sources]
    has_relations = alignment.schema.label_coverage @ alignment.labels.is_relation
    # The members of a crowd vote, though none of them is needed.
    votes = np.array([own.is_needed or own.coverage < NEARLY_ALL for own in fitted])
    votes &= alignment.seen.sum(axis=0) > 0
    # An answer with `covers` is meant as it stands.
    is_meant = mask_of(alignment.coverage.source, len(names))
    rates = np.array([own.hit_rates for own in fitted]).T.clip(0, _SUREST)
    for (kind, advice), (doc, source), rate, asked in zip(
        _KINDS.items(), _marks(alignment), rates, (votes, votes & has_relations), strict=True
    ):
        is_silent, chances = asked & ~mask_of(source, len(names)), _chances(alignment, doc)
        has_failed = is_silent & ~is_meant & ((1 - rate) ** chances < _IMPLAUSIBLE)
        # Where most sources give no relation, the task has changed.
        is_other_task = kind == "relations" and 2 * len(np.unique(source)) < has_relations.sum()
        if has_failed.sum() > _NEGLIGIBLE * asked.sum() and not is_other_task:
            own = has_failed.argmax()
            raise InputError(
                f"{names[own]} has no {kind} in {chances[own]:,} documents where others do, unlike "
                f"in the model's fit. If its run failed, repeat it or {advice}. If it found none, "
                'give its records "covers".'
            )
        is_noticed = is_silent & [own.is_relied_on for own in fitted] & (len(source) >= _MANY)
        notices.count("source-silent", is_noticed, names.__getitem__, what=kind)
