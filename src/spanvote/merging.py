"""`merge`: many sources in, one corpus out."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from os import PathLike

import numpy as np

from spanvote.align import EmptyGold
from spanvote.arrays import Bools, Ints
from spanvote.assemble import assemble
from spanvote.config import format_config, resolve_method
from spanvote.corpus import Corpus, Origin
from spanvote.declarations import Groups, Scopes
from spanvote.decode import decode
from spanvote.errors import UsageError
from spanvote.exclusion import find_excluded
from spanvote.formats import StrPath
from spanvote.inputs import LabelMap, load
from spanvote.job import Job, prepare, remark_on_unlearnable_labels
from spanvote.methods import Method, Oracle
from spanvote.metrics import Metric
from spanvote.metrics.agreement import document_agreement
from spanvote.model import Model, load_model
from spanvote.panel import Input, Loader, Sources
from spanvote.progress import Progress, quiet
from spanvote.reuse import describe_sources, prepare_for_model
from spanvote.search import Search
from spanvote.validation import Quality, measure


@dataclass(frozen=True)
class Flow:
    """How many annotations of one kind were read, how many differed, and how many came out."""

    read: int
    candidates: int
    kept: int


@dataclass(frozen=True)
class SearchSummary:
    """How a search went, and its winner as the text of a `--config` file."""

    generations: int
    configurations: int
    stopped: str
    fitness: float
    config: str


@dataclass(frozen=True)
class Summary:
    """What a merge read and kept. `quality` is there when gold was given."""

    method: str
    sources: tuple[str, ...]
    empty_sources: tuple[str, ...]
    documents_read: int
    documents_excluded: int
    documents_below_top: int
    documents_kept: int
    gold_documents: int
    entities: Flow
    relations: Flow
    mean_agreement: float | None
    quality: Quality | None
    search: SearchSummary | None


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
    method: a name as for `--method`, or a `Vote`, `Classifier`, `Search` or `Oracle`.
    model: the `model` of an earlier result, or its file, in place of gold and a method.
    metric, macro, only: what is measured and what methods learn by; see `score`.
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
        if (
            gold is None
            and isinstance(method, Search | Oracle)
            and not getattr(method, "best_", None)
        ):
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

    quality = _fit_and_measure(method, job, progress)
    progress("Merging", 0, 2)
    verdict = method.predict(votes)
    voters = np.ones(len(votes.sources), bool) if verdict.voters is None else verdict.voters
    kind = "source that has no vote under this method"
    notices.count(kind, votes.active & ~voters, votes.sources.__getitem__, is_flaw=False)
    progress("Merging", 1, 2)
    agreement = document_agreement(votes, job.judge)
    kept = decode(votes, verdict)
    whole = assemble(alignment, votes, kept, verdict.score, voters, agreement, notices)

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
        fitted_on = describe_sources(job, voters, scopes)
        model = Model(name, winner, measured, fitted_on, dict(label_map or {}), files)
    merged.model = model
    merged.summary = _summarise(merged, name, job, wanted, quality)
    progress("Merging", 2, 2)
    return merged


def _fit_and_measure(method: Method, job: Job, progress: Progress) -> Quality | None:
    if job.judge is None:
        return None
    if method.learns:
        remark_on_unlearnable_labels(job)
    if isinstance(method, Search):
        method.progress = progress
    method.fit(job.votes, job.judge)
    # Only `compare` repeats a whole search in every fold.
    return measure(method, job.votes, job.judge, hold_out=not isinstance(method, Search | Oracle))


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


def _summarise(
    merged: Merged,
    method: str,
    job: Job,
    wanted: Bools,
    quality: Quality | None,
) -> Summary:
    inputs, votes = job.inputs, job.votes
    alignment, corpora = inputs.alignment, inputs.panel.corpora
    read = int(alignment.documents["held"].sum())
    return Summary(
        method=method,
        sources=inputs.panel.names,
        empty_sources=tuple(compress(alignment.sources, alignment.empty)),
        documents_read=read,
        documents_excluded=read - int(wanted.sum()),
        documents_below_top=int(wanted.sum()) - len(merged),
        documents_kept=len(merged),
        gold_documents=int(merged.documents["gold"].sum()),
        entities=Flow(
            sum(len(c.entities) for c in corpora), votes.entity_count, len(merged.entities)
        ),
        relations=Flow(
            sum(len(c.relations) for c in corpora),
            len(votes.candidates.head),
            len(merged.relations),
        ),
        mean_agreement=merged.mean_agreement,
        quality=quality,
        search=_describe_search(merged.method) if isinstance(merged.method, Search) else None,
    )


def _describe_search(search: Search) -> SearchSummary:
    assert search.best_ is not None
    config = format_config(search.best_)
    return SearchSummary(
        len(search.history_), search.configurations_, search.stopped_, search.fitness_, config
    )
