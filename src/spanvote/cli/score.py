"""`spanvote score`."""

from dataclasses import astuple
from typing import TYPE_CHECKING, Annotated, Any, cast

from spanvote.cli import options as opt
from spanvote.cli import terminal
from spanvote.cli.mistakes import print_mistakes
from spanvote.cli.options import flag
from spanvote.cli.shared import ReadingOptions, SourceOptions
from spanvote.wording import counted

if TYPE_CHECKING:
    from spanvote.api.score import SourceScore
    from spanvote.evaluation.scores import Score

_SOURCES_BY_LABEL = 5


def score(
    *,
    sources: opt.Sources,
    gold: opt.Gold,
    metric: opt.Metric = "strict",
    macro: opt.Macro = False,
    only: opt.Only = None,
    seen_only: Annotated[
        bool, flag("--seen-only", "Score each source only on what it saw.")
    ] = False,
    attributes: Annotated[
        bool, flag("--attributes", "Count an annotation as correct only with gold's attributes.")
    ] = False,
    per_label: Annotated[
        bool, flag("--per-label", "Print every source's counts for every label.")
    ] = False,
    mistakes: opt.Mistakes = False,
    markdown: opt.Markdown = False,
    chosen: SourceOptions,
    empty_gold: opt.EmptyGold = None,
    reading: ReadingOptions,
    as_json: opt.Json = False,
) -> None:
    """Score each source against gold, overall and per label."""
    import spanvote

    with terminal.progress_bars() as progress:
        scores = spanvote.score(
            sources,
            gold,
            metric=metric,
            macro=macro,
            only=only,
            seen_only=seen_only,
            attributes=attributes,
            empty_gold=cast(Any, empty_gold),
            progress=progress,
            **chosen.keywords(),
            **reading.keywords(),
        )
    terminal.print_read_notices(scores.notices)
    if as_json:
        terminal.print_json(scores)
        return
    ranked = sorted(
        scores, key=lambda result: (result.f1 is None, -(result.f1 or 0), result.source)
    )
    narrowed = ", each source on those that it saw" if seen_only else ""
    documents = counted(scores.gold_documents, "gold document")
    print(f"{ranked[0].metric} on {documents}{narrowed}\n")
    with terminal.markdown(markdown):
        _print_overall(ranked)
        if per_label or len(ranked) == 1:
            for result in ranked:
                _print_labels(result)
        else:
            _print_label_f1(ranked)
        _print_attributes(ranked)
        known = [own.mistakes for own in ranked if own.mistakes and only != "relations"]
        print_mistakes(known, "gold", mistakes)


def _print_overall(ranked: list["SourceScore"]) -> None:
    def row(result: "SourceScore") -> list[str]:
        parts = [own and own.f1 for own in (result.entities, result.relations)] if kinds else []
        values = [result.precision, result.recall, result.f1, *parts]
        cells = ("-" if value is None else f"{value:.3f}" for value in values)
        fair = "-" if result.seen_f1 is None else f"{result.seen_f1:.3f}"
        return [result.source, *cells, f"{result.coverage:.1%}", *[fair] * len(seen)]

    kinds = ["Entity F1", "Relation F1"] if ranked[0].entities and ranked[0].relations else []
    seen = ["F1 on seen"] * any(own.seen_f1 != own.f1 for own in ranked)
    terminal.print_table(
        ["Source", "Precision", "Recall", "F1", *kinds, "Coverage", *seen], map(row, ranked)
    )


def _print_attributes(ranked: list["SourceScore"]) -> None:
    rows = [
        [result.source, kind, name, *_cells(score)[:5], *_cells(score)[6:]]
        for result in ranked
        for kind, scores in result.attributes.items()
        for name, score in scores.items()
    ]
    if rows:
        print("\nAttributes, on the annotations that a source shares with gold\n")
        outcomes = ["Correct", "Incorrect", "Spurious", "Missing"]
        header = ["Source", "Of", "Attribute", "Precision", "Recall", "F1", *outcomes]
        terminal.print_table(header, rows, 3)


def _cells(score: "Score") -> list[str]:
    return [f"{own:.3f}" if isinstance(own, float) else f"{own:,}" for own in astuple(score)]


def _by_label(result: "SourceScore") -> dict[tuple[str, str], "Score"]:
    singular = {"entities": "entity", "relations": "relation"}
    return {
        (singular[kind], label): score
        for kind, labels in result.labels.items()
        for label, score in labels.items()
    }


def _print_labels(result: "SourceScore") -> None:
    print(f"\n{terminal.printable(result.source)} by label\n")
    outcomes = ["Correct", "Incorrect", "Partial", "Spurious", "Missing"]
    rows = ([*label, *_cells(score)] for label, score in _by_label(result).items())
    terminal.print_table(["Kind", "Label", "Precision", "Recall", "F1", *outcomes], rows, 2)


def _print_label_f1(ranked: list["SourceScore"]) -> None:
    shown = ranked[:_SOURCES_BY_LABEL]
    more = f" for the best {len(shown)} sources (--per-label prints all)" if shown != ranked else ""
    print(f"\nF1 by label{more}\n")
    columns = [_by_label(result) for result in shown]
    rows = (
        [*label, *(f"{column[label].f1:.3f}" if label in column else "-" for column in columns)]
        for label in sorted(set().union(*columns))
    )
    terminal.print_table(["Kind", "Label", *(result.source for result in shown)], rows, 2)
