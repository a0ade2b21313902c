"""The work that `merge` and `review` share: fit a method, and apply it to every document."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from spanvote.align import EmptyGold
from spanvote.arrays import Bools, Floats, Ints
from spanvote.assemble import assemble
from spanvote.auto import Auto
from spanvote.config import resolve_method, without_propagation
from spanvote.corpus import Corpus, Origin
from spanvote.cutting import Cut, lowest_cut
from spanvote.declarations import Groups, Scopes
from spanvote.decode import Verdict, decode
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
from spanvote.progress import Progress
from spanvote.reuse import describe_sources, prepare_for_model
from spanvote.search import Search
from spanvote.validation import Evidence, Quality


@dataclass(frozen=True)
class Request:
    """The options of `merge` that shape its annotations."""

    gold: Input | None
    method: str | Method
    model: Model | StrPath | None
    metric: Metric
    propagate: bool
    cut: Cut
    exclude: Iterable[Input]
    groups: Groups | None
    scopes: Scopes | None
    label_map: LabelMap | None
    empty_gold: EmptyGold | None


@dataclass(frozen=True)
class Decision:
    """whole: every aligned document, merged. `wanted` marks those that may go into the output."""

    job: Job
    name: str
    reason: str | None
    method: Method
    model: Model
    evidence: Evidence | None
    quality: Quality | None
    min_score: float
    verdict: Verdict
    kept: Bools
    agreement: Floats
    whole: Corpus
    wanted: Bools
    files: tuple[Path, ...]

    def output(self, rows: Ints) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame, Origin]:
        """The tables and the origin of a corpus of these documents."""
        chosen, notices = self.whole.take(rows), self.job.inputs.notices
        kind = "document on which every source abstains, kept without annotations"
        notices.count(kind, ~chosen.documents["answered"], chosen.describe, is_flaw=False)
        origin = Origin("the merged corpus", files=self.files, notices=tuple(notices), merged=True)
        return chosen.documents, chosen.entities, chosen.relations, origin


def decide(sources: Sources, request: Request, progress: Progress) -> Decision:
    model, cut, exclude = request.model, request.cut, request.exclude
    if model is not None and (request.gold is not None or request.method != "auto"):
        raise UsageError("a model is fitted already, so give neither gold nor a method with it")
    if cut.precision is not None and request.gold is None:
        raise UsageError("--precision needs --gold. Without it, give --min-score.")
    exclude = [exclude] if isinstance(exclude, Corpus | str | PathLike) else exclude
    excluded_corpora = [Loader().corpus(given) for given in exclude]
    if model is None:
        name, method = resolve_method(request.method)
        job = _prepare(sources, request, name, method, progress)
    else:
        model = model if isinstance(model, Model) else load_model(model)
        name, method = model.name, model.method
        job = prepare_for_model(
            model, sources, request.label_map, request.groups, request.scopes, progress
        )
    votes, alignment, notices = job.votes, job.inputs.alignment, job.inputs.notices

    method = method if request.propagate else without_propagation(method)
    evidence, reason = None, None
    if model is None:
        evidence = _fit(method, job, progress)
        if isinstance(method, Auto):
            name, reason, method = method.name_, method.reason_, method.best_
        remark_on_two_sources(job, method)
    min_score = (model.min_score if model else 0.0) if cut.min_score is None else cut.min_score
    if evidence and cut.precision is not None:
        min_score = lowest_cut(cut.precision, evidence.unseen)

    progress("Merging", 0, 2)
    verdict = method.predict(votes)
    voters = np.ones(len(votes.sources), bool) if verdict.voters is None else verdict.voters
    kind = "source that has no vote under this method"
    notices.count(kind, votes.active & ~voters, votes.sources.__getitem__, is_flaw=False)
    progress("Merging", 1, 2)
    agreement, kept = document_agreement(votes, job.judge), decode(verdict, min_score)
    remark_on_vanished_labels(job, verdict, decode(verdict) if min_score else kept)
    whole = assemble(alignment, verdict.votes, kept, verdict.score, voters, agreement, notices)
    wanted = alignment.documents["held"].to_numpy().copy()
    for corpus in excluded_corpora:
        wanted &= ~find_excluded(alignment, corpus, notices)

    files = job.inputs.files + (model.files if model else ())
    files += tuple(file for corpus in excluded_corpora for file in corpus.origin.files)
    if model is None:
        winner = method.best_ if isinstance(method, Search) and method.best_ else method
        fitted_on = describe_sources(job, voters, request.scopes, not isinstance(method, Consensus))
        model = Model(name, winner, request.metric, fitted_on, dict(request.label_map or {}), files)
    progress("Merging", 2, 2)
    return Decision(
        job=job,
        name=name,
        reason=reason,
        method=method,
        model=replace(model, min_score=min_score),
        evidence=evidence,
        quality=evidence.quality(min_score) if evidence else None,
        min_score=min_score,
        verdict=verdict,
        kept=kept,
        agreement=agreement,
        whole=whole,
        wanted=wanted,
        files=files,
    )


def _prepare(
    sources: Sources, request: Request, name: str, method: Method, progress: Progress
) -> Job:
    if request.gold is None and _needs_gold(method):
        raise UsageError(f"the method {name} needs --gold")
    if request.cut.precision is not None and isinstance(method, Search | Oracle):
        raise UsageError(f"--precision needs a method that is cross-validated, and {name} is not")
    inputs = load(sources, request.gold, request.label_map, request.empty_gold, progress)
    return prepare(inputs, request.metric, request.groups, request.scopes)


def _needs_gold(method: Method) -> bool:
    """Whether it can be seen, before any source is read, that the method cannot do without."""
    if isinstance(method, Search):
        return method.best_ is None
    return method.lessons_ is None if isinstance(method, Stack) else isinstance(method, Oracle)


def _fit(method: Method, job: Job, progress: Progress) -> Evidence | None:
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
        (method.best_, method.held_out_) if isinstance(method, Auto) else (method, [])
    )
    if chosen.learns:
        remark_on_unlearnable_labels(job)
    # Only `compare` repeats a whole search in every fold.
    return Evidence.of(chosen, votes, judge, not isinstance(chosen, Search | Oracle), held_out)
