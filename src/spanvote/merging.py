"""`merge`: many sources in, one corpus out."""

from collections.abc import Iterable
from os import PathLike

import numpy as np

from spanvote.align import EmptyGold
from spanvote.arrays import Bools, Ints
from spanvote.assemble import assemble
from spanvote.auto import Auto
from spanvote.config import resolve_method, without_propagation
from spanvote.corpus import Corpus, Origin
from spanvote.declarations import Groups, Scopes
from spanvote.decode import decode
from spanvote.errors import UsageError
from spanvote.exclusion import find_excluded
from spanvote.formats import StrPath
from spanvote.inputs import LabelMap, load
from spanvote.job import (
    Job,
    prepare,
    remark_on_two_sources,
    remark_on_unlearnable_labels,
    remark_on_vanished_labels,
)
from spanvote.methods import Consensus, Method, Oracle, Stack
from spanvote.metrics import Metric
from spanvote.metrics.agreement import document_agreement
from spanvote.model import Model, load_model
from spanvote.panel import Input, Loader, Sources
from spanvote.progress import Progress, quiet
from spanvote.reuse import describe_sources, prepare_for_model
from spanvote.search import Search
from spanvote.summary import Summary, summarise
from spanvote.validation import Quality, measure


class Merged(Corpus):
    """A merged corpus, with the merge's `summary`, its fitted `method`, and a `model` to save."""

    summary: Summary
    method: Method
    model: Model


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
    top: int | None = None,
    exclude: Iterable[Input] = (),
    groups: Groups | None = None,
    scopes: Scopes | None = None,
    label_map: LabelMap | None = None,
    empty_gold: EmptyGold | None = None,
    progress: Progress = quiet,
) -> Merged:
    """Merge several annotations of the same texts.

    sources: paths or corpora, as a list or by name.
    gold: true annotations for some documents. They fit and measure the method, and are kept.
    method: a name as for `--method`, or an object such as a `Consensus`, `Stack` or `Vote`.
    model: the `model` of an earlier result, or its file, in place of gold and a method.
    metric, macro, only: what is measured and what methods learn by; see `score`.
    propagate: whether `consensus` and `stack` may add entities that no source marked.
    top: keep the documents with the highest agreement, in that order.
    exclude: corpora whose documents stay out of the result.
    groups, scopes: which sources belong together, and what each was asked to mark.
    label_map: renames or drops labels in the sources and in gold.
    empty_gold: whether gold documents with nothing marked count (`"keep"`) or not (`"skip"`).
    """
    if model is not None and (gold is not None or method != "auto"):
        raise UsageError("a model is fitted already, so give neither gold nor a method with it")
    if top is not None and top < 1:
        raise UsageError(f"top must be a whole number from 1 up; got {top!r}")
    exclude = [exclude] if isinstance(exclude, Corpus | str | PathLike) else exclude
    excluded_corpora = [Loader().corpus(given) for given in exclude]
    if model is None:
        name, method = resolve_method(method)
        if gold is None and _needs_gold(method):
            raise UsageError(f"the method {name} needs --gold")
        measured = Metric(metric, macro, only)
        job = prepare(
            load(sources, gold, label_map, empty_gold, progress), measured, groups, scopes
        )
    else:
        model = model if isinstance(model, Model) else load_model(model)
        name, method = model.name, model.method
        job = prepare_for_model(model, sources, label_map, groups, scopes, progress)
    votes, alignment, notices = job.votes, job.inputs.alignment, job.inputs.notices

    method = method if propagate else without_propagation(method)
    quality, reason = None, None
    if model is None:
        quality = _fit_and_measure(method, job, progress)
        if isinstance(method, Auto):
            name, reason, method = method.name_, method.reason_, method.best_
        remark_on_two_sources(job, method)
    progress("Merging", 0, 2)
    verdict = method.predict(votes)
    voters = np.ones(len(votes.sources), bool) if verdict.voters is None else verdict.voters
    kind = "source that has no vote under this method"
    notices.count(kind, votes.active & ~voters, votes.sources.__getitem__, is_flaw=False)
    progress("Merging", 1, 2)
    agreement = document_agreement(votes, job.judge)
    kept = decode(verdict)
    remark_on_vanished_labels(job, verdict, kept)
    whole = assemble(alignment, verdict.votes, kept, verdict.score, voters, agreement, notices)

    wanted = alignment.documents["held"].to_numpy().copy()
    for corpus in excluded_corpora:
        wanted &= ~find_excluded(alignment, corpus, notices)
    chosen = whole.take(_ranked(whole, wanted, alignment.documents["key"].to_numpy(), top))
    kind = "document on which every source abstains, kept without annotations"
    notices.count(kind, ~chosen.documents["answered"], chosen.describe, is_flaw=False)
    files = job.inputs.files + (model.files if model else ())
    files += tuple(file for corpus in excluded_corpora for file in corpus.origin.files)
    origin = Origin("the merged corpus", files=files, notices=tuple(notices), merged=True)
    merged = Merged.from_tables(chosen.documents, chosen.entities, chosen.relations, origin)
    merged.method = method
    if model is None:
        winner = method.best_ if isinstance(method, Search) and method.best_ else method
        fitted_on = describe_sources(job, voters, scopes, not isinstance(method, Consensus))
        model = Model(name, winner, measured, fitted_on, dict(label_map or {}), files)
    merged.model = model
    merged.summary = summarise(merged, method, name, reason, job, wanted, quality)
    progress("Merging", 2, 2)
    return merged


def _needs_gold(method: Method) -> bool:
    """Whether it can be seen, before any source is read, that the method cannot do without."""
    if isinstance(method, Search):
        return method.best_ is None
    return method.lessons_ is None if isinstance(method, Stack) else isinstance(method, Oracle)


def _fit_and_measure(method: Method, job: Job, progress: Progress) -> Quality | None:
    votes, judge = job.votes, job.judge
    if isinstance(method, Search):
        method.progress = progress
    progress("Fitting", 0, 1)
    if judge is not None:
        method.fit(votes, judge)
    elif isinstance(method, Auto | Consensus) and not isinstance(method, Stack):
        method.fit(votes)
    progress("Fitting", 1, 1)
    if judge is None:
        return None
    chosen, held_out = (
        (method.best_, method.held_out_) if isinstance(method, Auto) else (method, None)
    )
    if chosen.learns:
        remark_on_unlearnable_labels(job)
    # Only `compare` repeats a whole search in every fold.
    return measure(chosen, votes, judge, not isinstance(chosen, Search | Oracle), held_out)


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
