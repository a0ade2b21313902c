"""`agree`: how far the sources agree, with no gold."""

from dataclasses import replace

from spanvote.align.scopes import Groups, Scopes
from spanvote.errors import InputError
from spanvote.evaluation import Metric
from spanvote.evaluation.agreement import Agreement, measure_agreement
from spanvote.evaluation.document_agreement import document_agreement, representatives
from spanvote.io.sources import Sources
from spanvote.methods import Consensus
from spanvote.pipeline.inputs import LabelMap, load
from spanvote.pipeline.job import prepare
from spanvote.pipeline.sampling import fitting_sample
from spanvote.progress import Progress, quiet
from spanvote.report import report_agreement


def agree(
    sources: Sources,
    *,
    per_label: bool = False,
    groups: Groups | None = None,
    scopes: Scopes | None = None,
    label_map: LabelMap | None = None,
    report: bool = False,
    progress: Progress = quiet,
) -> Agreement:
    """Measure the agreement between sources, and estimate each one's quality from it.

    per_label: also give `label_pairs`, each pair's F1 for each label.

    See `merge` for the other options.
    """
    job = prepare(load(sources, None, label_map, None, progress), Metric(), groups, scopes)
    if job.votes.active.sum() < 2:
        raise InputError("Agreement needs two or more sources with annotations.")
    progress("Fitting", 0, 1)
    consensus = Consensus(propagate=False).fit(fitting_sample(job))
    progress("Fitting", 1, 1)
    progress("Measuring", 0, 1)
    by_document = document_agreement(job.votes, representatives(job.votes, None))
    result = measure_agreement(job, by_document, consensus.estimates_, per_label)
    progress("Measuring", 1, 1)
    if not report:
        return result
    page = report_agreement(result, job, consensus.predict(job.votes), by_document, progress)
    return replace(result, report=page)
