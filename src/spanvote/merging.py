"""`merge`: many sources in, one corpus out."""

from collections.abc import Iterable

import numpy as np

from spanvote.align import EmptyGold
from spanvote.arrays import Bools, Ints
from spanvote.corpus import Corpus
from spanvote.cutting import Cut
from spanvote.deciding import Request, decide
from spanvote.declarations import Groups, Scopes
from spanvote.errors import UsageError
from spanvote.formats import StrPath
from spanvote.inputs import LabelMap
from spanvote.methods import Method
from spanvote.metrics import Metric
from spanvote.model import Model
from spanvote.page import Report
from spanvote.panel import Input, Sources
from spanvote.progress import Progress, quiet
from spanvote.report import report_merge
from spanvote.summary import Summary, summarise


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
    report: also make a `report`, a web page with `save(path)`.
    """
    if top is not None and top < 1:
        raise UsageError(f"top must be a whole number from 1 up; got {top!r}")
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
    )
    decision = decide(sources, request, progress)
    keys = decision.job.inputs.alignment.documents["key"].to_numpy()
    rows = _ranked(decision.whole, decision.wanted, keys, top)
    merged = Merged.from_tables(*decision.output(rows))
    merged.method, merged.model = decision.method, decision.model
    merged.summary = summarise(merged, decision)
    merged.report = report_merge(decision, merged, merged.summary, progress) if report else None
    return merged


def _ranked(corpus: Corpus, wanted: Bools, keys: Ints, top: int | None) -> Ints:
    rows = np.flatnonzero(wanted)
    if top is None:
        return rows
    # Ties go by text and id, not by place, so that the order of the input cannot matter.
    table = corpus.documents.with_row_index().with_columns(key=keys)[rows]
    table = table.sort(
        "agreement", "key", "id", "index", descending=[True, False, False, False], nulls_last=True
    )
    return table["index"].head(top).to_numpy()
