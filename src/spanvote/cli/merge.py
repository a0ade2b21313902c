"""`spanvote merge`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from spanvote.cli import options as opt
from spanvote.cli import terminal
from spanvote.cli.options import flag, option
from spanvote.cli.terminal import counted
from spanvote.errors import UsageError

if TYPE_CHECKING:
    from spanvote.merging import Flow, Merged
    from spanvote.validation import Estimate, Quality


def merge(
    sources: opt.Sources,
    output: opt.Output,
    gold: Annotated[
        str | None,
        option(
            "--gold", "GOLD", "True annotations of some documents, to fit and measure the merge."
        ),
    ] = None,
    method: Annotated[
        str | None,
        option("--method", "NAME", "auto (default: a majority vote), majority or union."),
    ] = None,
    config: Annotated[
        Path | None, option("--config", "FILE.toml", "A voting rule, in place of --method.")
    ] = None,
    top: Annotated[
        int | None,
        option("--top", "N", "Keep the N documents of highest agreement, in that order."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        option(
            "--exclude", "CORPUS", "Keep this corpus's documents out of the output. Repeatable."
        ),
    ] = None,
    group: Annotated[
        list[str] | None,
        option("--group", "NAME=GLOB", "Declare sources that belong together. Repeatable."),
    ] = None,
    group_by_folder: Annotated[
        bool, flag("--group-by-folder", "Group sources by the first part of their names.")
    ] = False,
    scope: opt.Scope = None,
    without: opt.Without = None,
    rename: opt.Map = None,
    metric: opt.Metric = "strict",
    macro: opt.Macro = False,
    only: opt.Only = None,
    empty_gold: opt.EmptyGold = None,
    source_format: opt.From = None,
    output_format: opt.To = None,
    scheme: opt.Scheme = None,
    lines: opt.Lines = False,
    text: opt.Text = None,
    as_json: opt.Json = False,
) -> None:
    """Merge several annotations of the same texts into one corpus."""
    import spanvote
    from spanvote.formats import check_output
    from spanvote.methods import resolve_method

    if method is not None and config is not None:
        raise UsageError("give --method or --config, not both")
    if group and group_by_folder:
        raise UsageError("give --group or --group-by-folder, not both")
    format = check_output(output, output_format, scheme, [config] if config else [])
    chosen = spanvote.read_config(config) if config else (method or "auto").lower()
    resolve_method(chosen)
    with terminal.progress_bars() as progress:
        loader = opt.loader(source_format, lines, text, progress)
        any_format = opt.loader(None, lines, text, progress)
        merged = spanvote.merge(
            gold=None if gold is None else any_format.corpus(gold),
            exclude=[any_format.corpus(corpus) for corpus in exclude or ()],
            groups="folder" if group_by_folder else opt.pairs("--group", "NAME=GLOB", group),
            scopes=opt.scopes(scope),
            label_map=opt.label_map(rename),
            sources=loader.panel(sources, without or ()),
            method=chosen,
            metric=metric,
            macro=macro,
            only=only,
            top=top,
            empty_gold=cast(Any, empty_gold),
            progress=progress,
        )
        progress("Writing", 0, 1)
        losses = spanvote.write(merged, output, format=format, lines=lines, scheme=scheme)

    terminal.print_read_notices(merged.notices)
    terminal.print_losses(losses)
    if as_json:
        written = {"output": str(output), "format": format}
        terminal.print_json(
            {**asdict(merged.summary), **written, "notices": merged.notices, "losses": losses}
        )
        return
    fields = [*_describe(merged, f"the rule in {config}" if config else merged.summary.method)]
    fields.append(("Written", f"{output} ({format})"))
    if losses:
        fields.append(("Lost", terminal.flaw_total(losses, "item")))
    terminal.print_fields(fields)


def _describe(merged: "Merged", method: str) -> Iterator[tuple[str, str]]:
    summary = merged.summary
    sources = counted(len(summary.sources), "source")
    read = terminal.contents(summary.documents_read, summary.entities.read, summary.relations.read)
    yield (
        "Read",
        terminal.with_remarks(sources, {"empty": len(summary.empty_sources)}) + f": {read}",
    )
    yield "Repaired", terminal.flaw_total(merged.notices)
    yield "Method", method
    remarks = {
        "with their gold": summary.gold_documents,
        "excluded": summary.documents_excluded,
        "below --top": summary.documents_below_top,
    }
    yield "Kept", terminal.with_remarks(counted(summary.documents_kept, "document"), remarks)
    yield "", _flow(summary.entities, "entity", "entities")
    if summary.relations.kept or summary.relations.candidates:
        yield "", _flow(summary.relations, "relation", "relations")
    if summary.mean_agreement is not None:
        yield (
            "Agreement",
            f"{summary.mean_agreement:.2f} on average (1 means that all sources mark the same)",
        )
    if summary.quality:
        yield from _describe_quality(summary.quality)
    else:
        yield "Quality", "not measured (give --gold to measure it)"


def _flow(flow: "Flow", singular: str, plural: str) -> str:
    kept = counted(flow.kept, singular, plural)
    return f"{kept} (the sources proposed {flow.candidates:,} different ones)"


def _describe_quality(quality: "Quality") -> Iterator[tuple[str, str]]:
    yield (
        "Quality",
        f"{quality.metric} on {counted(quality.documents, 'gold document')}, with 95% intervals",
    )
    if quality.merged:
        how = f", cross-validated in {quality.folds} folds" if quality.folds else ""
        yield "", f"{_estimate(quality.merged)}  this merge{how}"
    yield "", f"{_estimate(quality.best)}  the best source, {quality.best_source}"
    if quality.gain is None:
        yield "", "There is too little gold to cross-validate the merge."
    elif quality.gain.low > 0:
        yield "", f"The merge beats the best source by {quality.gain.f1:.3f}."
    elif quality.gain.high < 0:
        yield "", f"The merge is worse than the best source alone, by {-quality.gain.f1:.3f}."
    else:
        yield "", f"The difference, {quality.gain.f1:+.3f}, is within chance."
    if (flattered := quality.on_fitting_data) is not None:
        yield "", f"On the fitting data, which flatters it, the merge scores {flattered:.3f}."


def _estimate(estimate: "Estimate") -> str:
    return f"{estimate.f1:.3f} ({estimate.low:.3f} to {estimate.high:.3f})"
