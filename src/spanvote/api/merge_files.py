"""`merge_files`: a merge from files to a file, in shards if they are large."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from spanvote.align.scopes import Groups, Scopes
from spanvote.align.synonyms import remark_on_synonyms
from spanvote.api.merge import merge_in_memory
from spanvote.corpus import Corpus
from spanvote.errors import InputError, UsageError, check_count
from spanvote.evaluation import Metric
from spanvote.io import StrPath, check_output, render, write_with
from spanvote.io.base import Content, ReadOptions, Rendered, Target
from spanvote.io.chunks import splittable_bytes
from spanvote.io.gold import EmptyGold, load_gold
from spanvote.io.output import save
from spanvote.io.page import Report
from spanvote.io.replacing import check_place, refuse_overwriting
from spanvote.io.scratch import scratch_folder
from spanvote.io.sources import Input, Loader
from spanvote.methods import Method, Oracle
from spanvote.methods.privacy import MIN_DOCUMENTS
from spanvote.methods.registry import resolve_method
from spanvote.methods.validation import Cut
from spanvote.notices import Notice, Notices
from spanvote.pipeline import results
from spanvote.pipeline.census import Layout, input_places, lay_out
from spanvote.pipeline.deciding import Decision, conclude, remark_on_unanswered
from spanvote.pipeline.fitting import Request
from spanvote.pipeline.inputs import LabelMap
from spanvote.pipeline.job import judged
from spanvote.pipeline.model import Model
from spanvote.pipeline.reuse import remark_on_silent_sources
from spanvote.pipeline.runners import Runner, check_runner, needs_dask, start_runner
from spanvote.pipeline.shards import load_shard
from spanvote.pipeline.store import Store
from spanvote.pipeline.summary import Summary, count_output, summarise
from spanvote.progress import Progress, quiet
from spanvote.report import report_merge

IN_MEMORY_BYTES = 50 << 20

Paths = StrPath | Iterable[StrPath] | Mapping[str, StrPath]


@dataclass(frozen=True)
class Written:
    """What `merge_files` did. `losses` are what the output's format could not hold."""

    summary: Summary
    model: Model
    notices: tuple[Notice, ...]
    losses: tuple[Notice, ...]


@dataclass(frozen=True)
class _Outputs:
    target: Target
    format: str
    top: int | None
    model: Path | None
    report: Path | None

    def beside(self, model: Model, report: Report | None) -> dict[Path, Content]:
        files = dict(model.render(self.model).files) if self.model else {}
        return files | ({self.report: report.html} if self.report and report else {})


def merge_files(
    sources: Paths,
    output: StrPath,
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
    without: Sequence[str] = (),
    source_format: str | None = None,
    lines: bool = False,
    text: Corpus | None = None,
    encoding: str | None = None,
    names: Mapping[str, str] | None = None,
    format: str | None = None,
    scheme: str | None = None,
    force: bool = False,
    save_model: StrPath | None = None,
    report: StrPath | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = quiet,
) -> Written:
    """Read, merge and write, as the command does. The corpus need not fit in memory.

    without: patterns for the names of sources to drop.
    source_format, lines, text, encoding, names: as for `read`.
    format, lines, scheme, force: as for `write`.
    save_model, report: further files to write, together with the output or not at all.
    workers, cluster: merge in so many local processes, or on the Dask scheduler at this address.

    See `merge` for the other options.
    """
    check_count("top", top)
    check_runner(workers, cluster)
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
    ).checked()
    sources = sources if isinstance(sources, str | PathLike | Mapping) else list(sources)
    paths = [Path(path) for path, _ in input_places(sources)]
    if isinstance(gold, str | PathLike):
        request = replace(request, gold=load_gold(gold))
    inputs = [
        *paths,
        *request.files,
        *(request.gold.origin.files if isinstance(request.gold, Corpus) else ()),
    ]
    outputs = _Outputs(
        Target(Path(output), lines, scheme, force),
        check_output(output, format, scheme, inputs, force),
        top,
        Path(save_model) if save_model else None,
        Path(report) if report else None,
    )
    for path in filter(None, (outputs.model, outputs.report)):
        check_place(path, inputs, force)
    options = ReadOptions(source_format, lines, text, encoding, names)
    is_shared = needs_dask(workers, cluster)
    is_large = sum(splittable_bytes(path, options) for path in paths) > IN_MEMORY_BYTES
    if isinstance(resolve_method(method)[1], Oracle):
        if is_shared:
            raise UsageError("the oracle needs all gold at hand, so it runs in one process")
    elif is_shared or is_large:
        path = outputs.target.path
        try:
            with (
                scratch_folder(path.resolve().parent) as scratch,
                start_runner(workers, cluster, scratch, progress) as run,
            ):
                return _in_shards(
                    sources, without, options, request, outputs, Store(scratch), run, progress
                )
        except OSError as error:
            problem = error.strerror or error
            raise InputError(f"{path}: cannot write it, or shards beside it: {problem}.") from error
    panel = Loader(options, progress).panel(sources, without)
    merged = merge_in_memory(panel, request, top, outputs.report is not None, progress)
    progress("Writing", 0, 1)
    beside = outputs.beside(merged.model, merged.report)
    losses = write_with(merged, outputs.target, outputs.format, beside)
    return Written(merged.summary, merged.model, merged.notices, losses)


def _in_shards(
    sources: Paths,
    without: Sequence[str],
    options: ReadOptions,
    request: Request,
    outputs: _Outputs,
    store: Store,
    run: Runner,
    progress: Progress,
) -> Written:
    notices, target = Notices(), outputs.target
    layout = lay_out(sources, without, options, request, store, run, notices, progress)
    refuse_overwriting([target.path], layout.origin.files)
    decision = _fit_on_sample(layout, request, notices, progress)
    is_streamed = outputs.top is None and outputs.format in results.STREAMED
    orders = results.Orders(
        layout.census,
        decision.fit.winner,
        decision.fit.min_score,
        decision.fit.representatives,
        request.is_unguided,
        layout.known,
        target.path,
        outputs.format if is_streamed else None,
    )
    done = run("Merging shards", results.merge_shard, orders, layout.shards)
    progress("Writing", 0, 1)
    names, counts = [own.name for own in done], sum((own.counts for own in done), Counter[str]())
    notices.extend(notice for own in done for notice in own.notices)
    target.notices.extend(loss for own in done for loss in own.losses)
    if is_streamed:
        rendered = Rendered(
            {target.path: results.join_files(names, outputs.format, store)}, frozenset()
        )
    else:
        merged = results.gather(names, outputs.top, store, decision.origin)
        remark_on_unanswered(merged, notices)
        rendered, counts = render(merged, target, outputs.format), counts + count_output(merged)
    summary = summarise(counts, decision, layout.names)
    page = report_merge(decision, None, summary, progress) if outputs.report else None
    save(rendered, decision.origin.files, outputs.beside(decision.model, page), target.force)
    return Written(summary, decision.model, tuple(notices), tuple(target.notices))


def _fit_on_sample(
    layout: Layout, request: Request, notices: Notices, progress: Progress
) -> Decision:
    # The sample's documents are in the shards too, and their flaws are counted there.
    inputs, votes, wanted = load_shard(layout.census, layout.sample, Notices())
    job = judged(replace(inputs, notices=notices), votes, request.metric)
    remark_on_synonyms(inputs.alignment, notices)
    remark_on_silent_sources(layout.known, job)
    return conclude(
        job, votes, wanted, request, layout.origin, progress, layout.is_sampled, Notices()
    )
