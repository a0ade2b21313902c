"""`spanvote compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from spanvote.cli import options as opt
from spanvote.cli import terminal, values
from spanvote.cli.options import flag, option
from spanvote.cli.shared import ReadingOptions, VoterOptions
from spanvote.wording import counted

if TYPE_CHECKING:
    from spanvote.evaluation.comparison import Comparison, Row


def compare(
    *,
    sources: opt.Sources,
    gold: opt.Gold,
    test: Annotated[
        str | None, option("--test", "GOLD", "Score on these instead of cross-validating.")
    ] = None,
    folds: Annotated[
        str | None,
        option("--folds", "K|loo", "How many folds (default: 5), or loo to leave one out."),
    ] = None,
    method: Annotated[
        list[str] | None, option("--method", "NAME", "Compare only these methods. Repeatable.")
    ] = None,
    config: Annotated[
        list[Path] | None,
        option("--config", "FILE.toml", "Add this rule or classifier. Repeatable."),
    ] = None,
    report: opt.Report = None,
    generations: opt.Generations = None,
    seconds: opt.Seconds = None,
    seed: opt.Seed = None,
    voters: VoterOptions,
    metric: opt.Metric = "strict",
    macro: opt.Macro = False,
    only: opt.Only = None,
    no_propagate: opt.NoPropagate = False,
    encoder: opt.Encoder = None,
    empty_gold: opt.EmptyGold = None,
    reading: ReadingOptions,
    force: opt.Force = False,
    as_json: opt.Json = False,
    markdown: Annotated[bool, flag("--markdown", "Print the table as Markdown.")] = False,
) -> None:
    """Score methods and the best sources, out of sample."""
    import spanvote
    from spanvote.api.compare import METHODS, name_methods
    from spanvote.methods.registry import with_search_options
    from spanvote.methods.validation import FOLDS

    values.check_report(report, force)
    values.at_most_one(json=as_json, markdown=markdown)
    values.at_most_one(test=test, folds=folds)
    methods = name_methods({name: name for name in map(str.lower, method or METHODS)})
    budget = {"generations": generations, "seconds": seconds, "seed": seed}
    if search := with_search_options(methods.get("search"), **budget):
        methods["search"] = search
    methods |= {str(path): spanvote.read_config(path) for path in config or ()}
    with terminal.progress_bars() as progress:
        comparison = spanvote.compare(
            sources,
            gold,
            test=test,
            methods=methods,
            folds=FOLDS
            if folds is None
            else cast(Any, int(folds) if folds.isdecimal() else folds.lower()),
            metric=metric,
            macro=macro,
            only=only,
            propagate=not no_propagate,
            encoder=encoder,
            empty_gold=cast(Any, empty_gold),
            report=report is not None,
            progress=progress,
            **voters.keywords(),
            **reading.keywords(),
        )
        if report and comparison.report:
            comparison.report.save(report, force=force)
    terminal.print_read_notices(comparison.notices)
    if as_json:
        terminal.print_json({key: own for key, own in vars(comparison).items() if key != "report"})
    else:
        _print(comparison, markdown)


def _print(comparison: "Comparison", markdown: bool) -> None:
    if comparison.folds:
        where = counted(comparison.documents, "gold document")
        where += f", cross-validated in {comparison.folds:,} folds"
    else:
        where = counted(comparison.documents, "test document")
        where += f", fitted on {comparison.fitting_documents:,} others"
    print(f"{comparison.metric} on {where}. Intervals are 95%.\n")
    header = [
        "Source or method",
        "Precision",
        "Recall",
        "F1",
        "Interval",
        "Against the best source",
        "Verdict",
    ]
    rows = [_cells(row, place == 0) for place, row in enumerate(comparison.rows)]
    (terminal.print_markdown if markdown else terminal.print_table)(header, rows)
    if any(row.kind == "bound" for row in comparison.rows):
        print(
            "\nThe oracle reads the answers. It bounds what picking among the candidates can reach."
        )


def _cells(row: "Row", is_best_source: bool) -> list[str]:
    name = f"source {row.name}" if row.kind == "source" else row.name
    scores = [f"{value:.3f}" for value in (row.precision, row.recall, row.f1)]
    cells = [name, *scores, f"{row.low:.3f} to {row.high:.3f}"]
    if is_best_source:
        return [*cells, "", "best source"]
    gain = f"{row.gain:+.3f} ({row.gain_low:+.3f} to {row.gain_high:+.3f})"
    return [*cells, gain, "bound" if row.kind == "bound" else row.verdict]
