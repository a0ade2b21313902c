"""`merge`: many sources in, one corpus out."""

from collections.abc import Iterable

import numpy as np

from spanvote.align.scopes import Groups, Scopes
from spanvote.arrays import Ints
from spanvote.corpus import Corpus
from spanvote.errors import check_count
from spanvote.evaluation import Metric
from spanvote.io import StrPath
from spanvote.io.gold import EmptyGold
from spanvote.io.page import Report
from spanvote.io.sources import Input, Sources
from spanvote.methods import Method
from spanvote.methods.privacy import MIN_DOCUMENTS
from spanvote.methods.validation import Cut
from spanvote.pipeline.deciding import decide
from spanvote.pipeline.fitting import Request
from spanvote.pipeline.inputs import LabelMap
from spanvote.pipeline.model import Model
from spanvote.pipeline.ranking import best_first
from spanvote.pipeline.summary import Summary, count_input, count_output, summarise
from spanvote.progress import Progress, quiet
from spanvote.report import report_merge


class Merged(Corpus):
    """A merged corpus, with the merge's `summary`, its fitted `method`, and a `model` to save."""

    summary: Summary
    method: Method
    model: Model
    report: Report | None


def merge(
    sources: Sources,
    *,
    gold: Input | None = None,
    method: str | Method = "auto",
    model: Model | StrPath | None = None,
    metric: str = "strict",
    macro: bool = False,
    only: str | None = None,
    propagate: bool = True,
    min_score: float | None = None,
    precision: float | None = None,
    top: int | None = None,
    exclude: Iterable[Input] = (),
    groups: Groups | None = None,
    scopes: Scopes | None = None,
    label_map: LabelMap | None = None,
    empty_gold: EmptyGold | None = None,
    min_documents: int = MIN_DOCUMENTS,
    report: bool = False,
    progress: Progress = quiet,
) -> Merged:
    """Merge several annotations of the same texts.

    sources: paths or corpora, as a list or by name.
    gold: true annotations for some documents. They fit and measure the method, and are kept.
    method: a name as for `--method`, or an object such as a `Consensus`, `Stack` or `Vote`.
    model: the `model` of an earlier result, or its file, in place of gold and a method.
    metric, macro, only: what is measured and what methods learn by; see `score`.
    propagate: whether `consensus` and `stack` may add entities that no source marked.
    min_score: leave out the annotations that score less.
    precision: choose `min_score` by cross-validation on gold, to reach this precision.
    top: keep the documents with the highest agreement, in that order.
    exclude: corpora whose documents stay out of the result.
    groups, scopes: which sources belong together, and what each was asked to mark.
    label_map: renames or drops labels in the sources and in gold.
    empty_gold: whether gold documents with nothing marked count (`"keep"`) or not (`"skip"`).
    min_documents: the `model` holds only wording that occurs in this many documents.
    report: also make a `report`, a web page with `save(path)`.
    """
    check_count("top", top)
    measured, cut = Metric(metric, macro, only), Cut(min_score, precision)
    request = Request(
        gold,
        method,
        model,
        measured,
        propagate,
        cut,
        exclude,
        groups,
        scopes,
        label_map,
        empty_gold,
        min_documents,
    )
    return merge_in_memory(sources, request, top, report, progress)


def merge_in_memory(
    sources: Sources, request: Request, top: int | None, report: bool, progress: Progress
) -> Merged:
    decision = decide(sources, request, progress)
    rows: Ints = np.flatnonzero(decision.wanted)
    if top is not None:
        rows = rows[best_first(decision.ruling.whole.documents[rows].lazy(), top)]
    merged = Merged.from_tables(*decision.output(rows))
    merged.method, merged.model = decision.fit.method, decision.model
    counts = count_input(decision.job, decision.wanted) + count_output(merged)
    merged.summary = summarise(counts, decision, decision.job.inputs.panel.names)
    merged.report = report_merge(decision, merged, merged.summary, progress) if report else None
    return merged
