"""`merge`: many sources in, one corpus out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress
from os import PathLike

import numpy as np

from spanvote.align import EmptyGold
from spanvote.arrays import Bools, Ints, mask_of
from spanvote.assemble import assemble
from spanvote.corpus import Corpus, Origin
from spanvote.declarations import Groups, Scopes, apply_scopes, number_groups
from spanvote.decode import decode
from spanvote.errors import InputError, UsageError, some_of
from spanvote.exclusion import find_excluded
from spanvote.inputs import Inputs, LabelMap, load, make_judge
from spanvote.methods import Method, resolve_method
from spanvote.metrics import Judge, Metric
from spanvote.metrics.agreement import document_agreement
from spanvote.panel import Input, Loader, Sources
from spanvote.progress import Progress, quiet
from spanvote.validation import Quality, measure
from spanvote.votes import Votes, tally


@dataclass(frozen=True)
class Flow:
    """How many annotations of one kind were read, how many differed, and how many came out."""

    read: int
    candidates: int
    kept: int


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


class Merged(Corpus):
    """A merged corpus, with the `summary` of the merge and the fitted `method`."""

    summary: Summary
    method: Method


def merge(
    sources: Sources,
    *,
    gold: Input | None = None,
    method: str | Method = "auto",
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
    method: `"auto"`, `"majority"`, `"union"` or a method such as `Vote(...)`. The `method` of an
        earlier result is already fitted, and can be used without gold.
    metric, macro, only: what is measured and what methods learn by; see `score`.
    top: keep the documents with the highest agreement, in that order.
    exclude: corpora whose documents stay out of the result.
    groups, scopes: which sources belong together, and what each was asked to mark.
    label_map: renames or drops labels in the sources and in gold.
    empty_gold: whether gold documents with nothing marked count (`"keep"`) or not (`"skip"`).
    """
    name, method = resolve_method(method)
    measured = Metric(metric, macro, only)
    if top is not None and top < 1:
        raise UsageError(f"top must be a whole number from 1 up; got {top!r}")
    exclude = [exclude] if isinstance(exclude, Corpus | str | PathLike) else exclude
    excluded_corpora = [Loader().corpus(given) for given in exclude]
    inputs = load(sources, gold, label_map, empty_gold, progress)
    _check_sources(inputs)
    notices = inputs.notices

    progress("Merging", 0, 3)
    alignment, in_scope = apply_scopes(inputs.alignment, scopes, notices)
    inputs = replace(inputs, alignment=alignment)
    votes = tally(alignment, number_groups(alignment.sources, groups), in_scope)
    held = alignment.documents["held"].to_numpy()
    progress("Merging", 1, 3)
    judge = quality = None
    if gold is not None:
        notices.count(
            "gold document that no source holds, left out", ~held, alignment.describe, is_flaw=False
        )
        judge = make_judge(inputs, measured, alignment.has_gold & held)
        quality = _fit_and_measure(method, votes, judge, inputs)
    verdict = method.predict(votes)
    for source in verdict.ignored:
        notices.remark("source that has no vote under this method", source)
    progress("Merging", 2, 3)
    agreement = document_agreement(votes, judge)
    whole = assemble(alignment, votes, decode(votes, verdict), verdict.score, agreement, notices)

    wanted = held.copy()
    for corpus in excluded_corpora:
        wanted &= ~find_excluded(alignment, corpus, notices)
    chosen = whole.take(_ranked(whole, wanted, alignment.documents["key"].to_numpy(), top))
    kind = "document on which every source abstains, kept without annotations"
    notices.count(kind, ~chosen.documents["answered"], chosen.describe, is_flaw=False)
    files = inputs.files + tuple(
        file for corpus in excluded_corpora for file in corpus.origin.files
    )
    origin = Origin("the merged corpus", files=files, notices=tuple(notices), merged=True)
    merged = Merged.from_tables(chosen.documents, chosen.entities, chosen.relations, origin)
    merged.method = method
    merged.summary = _summarise(merged, name, inputs, votes, wanted, quality)
    progress("Merging", 3, 3)
    return merged


def _check_sources(inputs: Inputs) -> None:
    alignment = inputs.alignment
    if alignment.empty.all():
        raise InputError(f"No source has any annotation: {some_of(alignment.sources)}.")
    kind = "source with no annotations, left out"
    inputs.notices.count(kind, alignment.empty, alignment.sources.__getitem__, is_flaw=False)


def _fit_and_measure(method: Method, votes: Votes, judge: Judge, inputs: Inputs) -> Quality:
    if not judge.documents.any():
        raise InputError(f"The metric {judge.metric.name} needs gold with at least one annotation.")
    if method.learns:
        gold = judge.alignment.gold
        known = mask_of(np.concatenate([gold.label, gold.relation_label]), len(votes.labels))
        kind = "label that gold lacks, so that no source can score on it"
        inputs.notices.count(kind, ~known, votes.labels.names.__getitem__, is_flaw=False)
    return measure(method.fit(votes, judge), votes, judge)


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
    merged: Corpus,
    method: str,
    inputs: Inputs,
    votes: Votes,
    wanted: Bools,
    quality: Quality | None,
) -> Summary:
    alignment, corpora = inputs.alignment, inputs.panel.corpora
    read = int(alignment.documents["held"].sum())
    agreement = merged.documents["agreement"].drop_nulls().to_numpy()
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
        mean_agreement=float(agreement.mean()) if len(agreement) else None,
        quality=quality,
    )
