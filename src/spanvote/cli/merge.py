"""`spanvote merge`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, cast

from spanvote.cli import options as opt
from spanvote.cli import terminal, values
from spanvote.cli.options import option
from spanvote.cli.shared import ReadingOptions, VoterOptions, WritingOptions
from spanvote.cli.summary import describe, print_winner
from spanvote.errors import UsageError


def merge(
    *,
    sources: opt.Sources,
    output: opt.Output,
    gold: opt.OptionalGold = None,
    model: opt.Model = None,
    encoder: opt.Encoder = None,
    method: Annotated[
        str | None,
        option(
            "--method",
            "NAME",
            "auto (default: consensus, or stack if there is gold), consensus, stack, majority, "
            "union, search, logistic, svc, forest or oracle.",
        ),
    ] = None,
    config: Annotated[
        Path | None, option("--config", "FILE.toml", "A rule or classifier, in place of --method.")
    ] = None,
    save_model: Annotated[
        Path | None, option("--save-model", "FILE", "Save the fitted method, for --model.")
    ] = None,
    min_documents: Annotated[
        int,
        option("--min-documents", "N", "Save only wording that occurs in N or more articles."),
    ] = 5,
    among: Annotated[
        str | None, option("--among", "KIND", "Hold a search to rules or to classifiers.")
    ] = None,
    generations: opt.Generations = None,
    seconds: opt.Seconds = None,
    seed: opt.Seed = None,
    top: Annotated[
        int | None,
        option("--top", "N", "Keep the N documents of highest agreement, in that order."),
    ] = None,
    exclude: opt.Exclude = None,
    min_score: Annotated[
        float | None, option("--min-score", "P", "Leave out the annotations that score less.")
    ] = None,
    precision: Annotated[
        float | None,
        option("--precision", "P", "Choose the least score on gold, to reach this precision."),
    ] = None,
    report: opt.Report = None,
    workers: Annotated[
        int | None, option("--workers", "N", "Merge in N local processes. Needs the dask extra.")
    ] = None,
    cluster: Annotated[
        str | None,
        option("--cluster", "ADDRESS", "Merge on this Dask scheduler, which shares your files."),
    ] = None,
    voters: VoterOptions,
    metric: opt.Metric = "strict",
    macro: opt.Macro = False,
    only: opt.Only = None,
    no_propagate: opt.NoPropagate = False,
    empty_gold: opt.EmptyGold = None,
    writing: WritingOptions,
    reading: ReadingOptions,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Merge several annotations of the same texts into one corpus."""
    import spanvote
    from spanvote.io import output_format as choose_format
    from spanvote.io.replacing import refuse_overwriting
    from spanvote.methods.registry import choose_method

    values.at_most_one(method=method, config=config, model=model)
    values.at_most_one(gold=gold, model=model)
    settings = [path for path in (config, model) if path]
    format = choose_format(output, writing.output_format, writing.scheme)
    refuse_overwriting([output], settings)
    budget = {"among": among, "generations": generations, "seconds": seconds, "seed": seed}
    chosen = choose_method((method or "auto").lower(), config, **budget)
    if save_model:
        _check_model_path(save_model, output, settings)
    values.check_report(report, force)
    if report and save_model and report.resolve() == save_model.resolve():
        raise UsageError("--report and --save-model must be different files")
    with terminal.progress_bars() as progress:
        merged = spanvote.merge_files(
            sources,
            output,
            gold=gold or None,
            exclude=exclude or (),
            force=force,
            min_documents=min_documents,
            format=format,
            scheme=writing.scheme,
            tokenizer=writing.tokenizer,
            sentences=writing.sentences,
            save_model=save_model,
            workers=workers,
            cluster=cluster,
            method=chosen,
            model=model,
            encoder=encoder,
            metric=metric,
            macro=macro,
            only=only,
            propagate=not no_propagate,
            min_score=min_score,
            precision=precision,
            top=top,
            report=report,
            empty_gold=cast(Any, empty_gold),
            progress=progress,
            **voters.keywords(),
            **reading.keywords(),
        )

    losses = merged.losses
    terminal.print_read_notices(merged.notices)
    terminal.print_losses(losses)
    if as_json:
        written = {"output": str(output), "format": format, "model": save_model and str(save_model)}
        written["report"] = report and str(report)
        terminal.print_json(
            {**asdict(merged.summary), **written, "notices": merged.notices, "losses": losses}
        )
        return
    origin = f"the model {model}" if model else f"as in {config}" if config else ""
    fields = [
        *describe(
            merged, ", ".join(filter(None, (merged.summary.method, origin))), precision is not None
        )
    ]
    fields += terminal.written(output, format)
    if save_model:
        fields.append(("", f"{save_model} (model)"))
    if report:
        fields.append(("", f"{report} (report)"))
    if losses:
        fields.append(("Lost", terminal.loss_total((), losses)))
    terminal.print_fields(fields)
    if merged.summary.search:
        print_winner(merged.summary.search.config, metric, macro, only)


def _check_model_path(path: Path, output: Path, inputs: list[Path]) -> None:
    from spanvote.io.replacing import refuse_overwriting

    refuse_overwriting([path], inputs)
    if path.resolve().is_relative_to(output.resolve()):
        raise UsageError("--save-model must lie outside the output")
