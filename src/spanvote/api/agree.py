"""`agree`: how far the sources agree, with no gold."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from spanvote.align.labels import LabelMap
from spanvote.align.scopes import Groups, Scopes
from spanvote.arrays import Bools
from spanvote.errors import InputError
from spanvote.evaluation.agreement import Agreement, count_agreement, measure_agreement
from spanvote.evaluation.document_agreement import document_agreement, representatives
from spanvote.io.sources import Reading, Sources
from spanvote.methods import Consensus
from spanvote.pipeline.dataset import Batch, open_dataset
from spanvote.pipeline.options import Options
from spanvote.progress import Progress, quiet
from spanvote.report import report_agreement


def agree(
    sources: Sources,
    *,
    per_label: bool = False,
    groups: Groups | None = None,
    scopes: Scopes | None = None,
    label_map: LabelMap | None = None,
    keep_labels: bool = False,
    report: bool = False,
    progress: Progress = quiet,
    **reading: Unpack[Reading],
) -> Agreement:
    """Measure the agreement between sources, and estimate each one's quality from it.

    per_label: also give `label_pairs`, each pair's F1 for each label.

    See `merge` for the other options.

    Returns: the `alpha`, further `coefficients`, and F1 by `labels`, `sources` and `pairs`.
    Raises: `InputError` with fewer than two sources, and otherwise as `merge` does.

    Example:
        agreement = spanvote.agree("examples/clinic/export.json")
        print(agreement.alpha, agreement.pairs["kappa"].to_list())
    """
    options = Options.of(
        groups=groups,
        scopes=scopes,
        label_map=label_map,
        keep_labels=keep_labels,
        progress=progress,
        **reading,
    )
    with open_dataset(sources, options, "agree") as dataset:
        votes = dataset.sample.votes
        if votes.active.sum() < 2:
            raise InputError("Agreement needs two or more sources with annotations.")
        progress("Fitting", 0, 1)
        consensus = Consensus(propagate=False).fit(votes)
        progress("Fitting", 1, 1)
        counted = representatives(votes, None)
        labels = dataset.origin.document_labels
        counts = dataset.map("Measuring", partial(_count, consensus, counted, labels, per_label))
    result = measure_agreement(
        counts, dataset.schema, labels, consensus.estimates_, dataset.notices
    )
    if not report:
        return result
    page = report_agreement(
        result, dataset, consensus.predict(votes), document_agreement(votes, counted), progress
    )
    return replace(result, report=page)


def _count(
    merge: Consensus, counted: Bools, labels: frozenset[str], per_label: bool, batch: Batch
) -> dict[Any, Any]:
    by_document = document_agreement(batch.votes, counted)
    return count_agreement(
        batch.alignment, batch.votes, merge.predict(batch.votes), by_document, labels, per_label
    )
