"""`merge_files`: a merge from files to a file, of any size."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spanvote.api.merge import merge_dataset
from spanvote.io import STREAMED, StrPath, check_output, join_rendered, write_with
from spanvote.io.base import Content, Target
from spanvote.io.output import save
from spanvote.io.page import Report
from spanvote.io.replacing import check_place, refuse_overwriting
from spanvote.io.sources import input_places, reiterable
from spanvote.methods.registry import choose_method
from spanvote.notices import Notice
from spanvote.pipeline.dataset import open_dataset
from spanvote.pipeline.fit import fit
from spanvote.pipeline.model import Model
from spanvote.pipeline.options import Options
from spanvote.pipeline.predict import merge_batches
from spanvote.pipeline.summary import Summary, summarise
from spanvote.report import report_merge

Paths = StrPath | Iterable[StrPath] | Mapping[str, StrPath]


@dataclass(frozen=True)
class Written:
    """What `merge_files` did. `losses` are what the output's format could not hold."""

    summary: Summary
    model: Model
    notices: tuple[Notice, ...]
    losses: tuple[Notice, ...]


def merge_files(
    sources: Paths,
    output: StrPath,
    *,
    format: str | None = None,
    scheme: str | None = None,
    tokenizer: str | None = None,
    sentences: bool = False,
    force: bool = False,
    save_model: StrPath | None = None,
    report: StrPath | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    **more: Any,
) -> Written:
    """Read, merge and write, as the command does. The corpus need not fit in memory.

    sources, output: paths.
    format, scheme, tokenizer, sentences, force: as for `write`. `lines` applies to the output too.
    save_model, report: further files to write, together with the output or not at all.
    workers, cluster: merge in so many local processes, or on the Dask scheduler at this address.
    more: the options of `merge`.

    Returns: the `summary`, the `model`, the `notices` of reading and the `losses` of writing.
    Raises: `InputError` for a file or corpus that cannot be used, and `UsageError` for a wrong
        option.

    Example:
        written = spanvote.merge_files("examples/clinic/export.json", "silver.parquet")
        print(written.summary.documents_kept)
    """
    search = {name: more.pop(name, None) for name in ("among", "generations", "seconds", "seed")}
    more["method"] = choose_method(more.get("method", "auto"), more.pop("config", None), **search)
    options, given = Options.of(workers=workers, cluster=cluster, **more), reiterable(sources)
    inputs = [*(Path(path) for path, _ in input_places(given)), *options.files]
    format = check_output(output, format, scheme, inputs, force)
    for path in filter(None, (save_model, report)):
        check_place(Path(path), inputs, force)
    target = Target(Path(output), options.loader.options.lines, scheme, force, tokenizer, sentences)

    def beside(model: Model, page: Report | None) -> dict[Path, Content]:
        files = dict(model.render(Path(save_model)).files) if save_model else {}
        return files | ({Path(report): page.html} if report and page else {})

    with open_dataset(given, options, scratch=target.path.resolve().parent) as dataset:
        refuse_overwriting([target.path], dataset.origin.files)
        fitted, store = fit(dataset, options), dataset.store
        if store is None or options.top is not None or format not in STREAMED:
            merged = merge_dataset(dataset, fitted, options, bool(report))
            options.progress("Writing", 0, 1)
            losses = write_with(merged, target, format, beside(merged.model, merged.report))
            return Written(merged.summary, merged.model, merged.notices, losses)
        parts = merge_batches(dataset, fitted, options, output=(target, format))
        options.progress("Writing", 0, 1)
        target.notices.extend(loss for part in parts for loss in part.losses)
        rendered = join_rendered([store.path(str(part.content)) for part in parts], target, format)
        summary = summarise(
            sum((part.counts for part in parts), Counter[str]()), dataset, fitted, options
        )
        page = report_merge(dataset, fitted, None, summary, options.progress) if report else None
        save(rendered, dataset.origin.files, beside(fitted.model, page), force)
        return Written(summary, fitted.model, tuple(dataset.notices), tuple(target.notices))
