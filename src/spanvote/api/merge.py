"""`merge`: many sources in, one corpus out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Unpack

import polars as pl

from spanvote.align.labels import LabelMap
from spanvote.align.scopes import Groups, Scopes
from spanvote.corpus import Corpus
from spanvote.io import StrPath
from spanvote.io.gold import EmptyGold
from spanvote.io.page import Report
from spanvote.io.sources import Input, Reading, Sources
from spanvote.methods import Method
from spanvote.methods.registry import choose_method
from spanvote.pipeline.dataset import Dataset, open_dataset
from spanvote.pipeline.fit import Fit, fit
from spanvote.pipeline.model import Model
from spanvote.pipeline.options import MIN_DOCUMENTS, Options
from spanvote.pipeline.predict import (
    count_output,
    gather,
    map_places,
    merge_batches,
    rank_documents,
)
from spanvote.pipeline.rejected import rejected_table
from spanvote.pipeline.summary import Summary, summarise
from spanvote.progress import Progress, quiet
from spanvote.report import report_merge


class Merged(Corpus):
    """A merged corpus, with the merge's `summary`, its fitted `method`, and a `model` to save.

    report, rejected: these are there if `merge` was asked for them.

    Example:
        merged = spanvote.merge("examples/clinic/export.json", rejected=True)
        print(merged.rejected["mention", "label", "score"].head(3).rows())
    """

    summary: Summary
    method: Method
    model: Model
    report: Report | None
    rejected: pl.DataFrame | None = None


def merge(
    sources: Sources,
    *,
    gold: Input | Sequence[Input] | None = None,
    method: str | Method = "auto",
    model: Model | StrPath | None = None,
    encoder: StrPath | None = None,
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
    keep_labels: bool = False,
    empty_gold: EmptyGold | None = None,
    min_documents: int = MIN_DOCUMENTS,
    report: bool = False,
    rejected: bool = False,
    config: StrPath | None = None,
    among: str | None = None,
    generations: int | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = quiet,
    **reading: Unpack[Reading],
) -> Merged:
    """Merge several annotations of the same texts.

    sources: paths, corpora, frames or lists of dicts, as a list or by name.
    gold: true annotations for some documents, or a list of such inputs. They fit and measure the
        method, and are kept.
    method: a name as for `--method`, or an object such as a `Consensus`, `Stack` or `Vote`.
    model: the `model` of an earlier result, or its file, in place of gold and a method.
    encoder: a Hugging Face model's name or folder. With gold, it finds what all sources missed.
    metric, macro, only: what is measured and what methods learn by; see `score`.
    propagate: whether `consensus` and `stack` may add entities that no source marked.
    min_score: leave out the annotations that score less.
    precision: choose `min_score` by cross-validation on gold, to reach this precision.
    top: keep the documents with the highest agreement, in that order.
    exclude: corpora whose documents stay out of the result.
    groups, scopes: which sources belong together, and what each was asked to mark.
    label_map: renames or drops labels in the sources and in gold. `"SOURCE:OLD"` is one source's.
    keep_labels: take labels as they are, with nothing concluded about how they relate.
    empty_gold: whether gold documents with nothing marked count (`"keep"`) or not (`"skip"`).
    min_documents: the `model` holds only wording that occurs in this many articles.
    report: also make a `report`, a web page with `save(path)`.
    rejected: also make `rejected`, a Polars frame of the candidates that were left out.
    config: a TOML file with a rule or a classifier, in place of `method`.
    among, generations, seconds, seed: the settings of the method `"search"`.
    workers, cluster: for paths, merge in so many local processes, or on this Dask scheduler.
    reading: `without`, `source_format`, `lines`, `text`, `encoding`, `names` and `fields`.
    progress: called with a step's name, how much of it is done, and its total.

    Returns: a `Merged` corpus.
    Raises: `InputError` for a file or corpus that cannot be used, and `UsageError` for a wrong
        option.

    Example:
        merged = spanvote.merge("examples/clinic/export.json")
        print(merged.summary.method, merged[0].entities)
    """
    options = Options.of(
        gold=gold,
        method=choose_method(
            method, config, among=among, generations=generations, seconds=seconds, seed=seed
        ),
        workers=workers,
        cluster=cluster,
        model=model,
        encoder=encoder,
        metric=metric,
        macro=macro,
        only=only,
        propagate=propagate,
        min_score=min_score,
        precision=precision,
        top=top,
        exclude=exclude,
        groups=groups,
        scopes=scopes,
        label_map=label_map,
        keep_labels=keep_labels,
        empty_gold=empty_gold,
        min_documents=min_documents,
        progress=progress,
        **reading,
    )
    with open_dataset(sources, options) as dataset:
        merged = merge_dataset(dataset, fitted := fit(dataset, options), options, report)
        if rejected:
            merged.rejected = pl.concat(map_places(dataset, fitted, rejected_table))
        return merged


def merge_dataset(dataset: Dataset, fitted: Fit, options: Options, report: bool) -> Merged:
    parts = merge_batches(dataset, fitted, options, ranks=options.top is not None)
    rows = None
    if options.top is not None:
        ranked = rank_documents(parts).sort(
            "agreement", descending=True, nulls_last=True, maintain_order=True
        )
        rows = ranked["row"].head(options.top).to_numpy()
    whole = gather(dataset, parts, rows)
    counts = sum((part.counts for part in parts), count_output(whole, dataset.notices))
    origin = replace(whole.origin, notices=tuple(dataset.notices))
    merged = Merged.from_tables(whole.documents, whole.entities, whole.relations, origin)
    merged.method, merged.model = fitted.selection.method, fitted.model
    merged.summary = summary = summarise(counts, dataset, fitted, options)
    merged.report = (
        report_merge(dataset, fitted, merged, summary, options.progress) if report else None
    )
    return merged
