"""`spanvote agree`."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from spanvote.cli import options as opt
from spanvote.cli import terminal, values
from spanvote.cli.mistakes import print_mistakes
from spanvote.cli.options import flag
from spanvote.cli.shared import ReadingOptions, VoterOptions
from spanvote.errors import some_of
from spanvote.wording import counted

if TYPE_CHECKING:
    from spanvote.evaluation.agreement import Agreement, SourceAgreement

_VIEWS = ["Exact", "Overlap", "Exact, any label", "Overlap, any label"]
_ALL_PAIRS_UP_TO, _ALL_SOURCES_UP_TO, _MOST_LINES = 15, 60, 30


def agree(
    *,
    sources: opt.Sources,
    pairs: Annotated[bool, flag("--pairs", "Print every pair and source, however many.")] = False,
    per_label: Annotated[
        bool, flag("--per-label", "Print every pair's F1 for each label.")
    ] = False,
    mistakes: opt.Mistakes = False,
    markdown: opt.Markdown = False,
    report: opt.Report = None,
    voters: VoterOptions,
    reading: ReadingOptions,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Measure how far the sources agree, with no gold."""
    import spanvote

    values.check_report(report, force)
    with terminal.progress_bars() as progress:
        result = spanvote.agree(
            sources,
            per_label=per_label,
            report=report is not None,
            progress=progress,
            **voters.keywords(),
            **reading.keywords(),
        )
        if report and result.report:
            result.report.save(report, force=force)
    terminal.print_read_notices(result.notices)
    if as_json:
        terminal.print_json(_as_json(result))
        return
    with terminal.markdown(markdown):
        written = [("Written", f"{report} (report)")] if report else []
        terminal.print_fields([*_describe(result), *written])
        _print_tables(result, pairs, mistakes)


def _print_tables(result: "Agreement", pairs: bool, mistakes: bool) -> None:
    _print_labels(result)
    _print_coefficients(result)
    _print_attributes(result)
    _print_sources(result, pairs)
    by_source = {own.source: own for own in result.mistakes}
    ranked = [by_source[own.source] for own in result.sources if own.source in by_source]
    print_mistakes(ranked, "the merge", mistakes)
    _print_pairs(result, pairs)
    if result.label_pairs is not None:
        print("\nF1 of each pair by label\n")
        rows = ([*row[:2], *row[3:5], *_shares(row[5:])] for row in result.label_pairs.iter_rows())
        terminal.print_table(["Source", "Other source", "Kind", "Label", *_VIEWS], rows, 4)


def _as_json(result: "Agreement") -> dict[str, Any]:
    frames = {"pairs": result.pairs, "label_pairs": result.label_pairs}
    frames["documents"] = result.documents.drop("text")
    rows = {name: None if frame is None else frame.to_dicts() for name, frame in frames.items()}
    return {name: rows.get(name, own) for name, own in vars(result).items() if name != "report"}


def _shares(values: Iterable[float | None]) -> list[str]:
    return ["-" if value is None else f"{value:.3f}" for value in values]


def _describe(result: "Agreement") -> Iterator[tuple[str, str]]:
    sources, documents = counted(len(result.sources), "source"), len(result.documents)
    shared = int((result.documents["sources"] > 1).sum())
    yield "Read", f"{sources}: {counted(documents, 'document')}, {shared:,} seen by two or more"
    yield "Repaired", terminal.flaw_total(result.notices)
    if result.alpha is not None:
        yield (
            "Alpha",
            f"{result.alpha:.3f} over tokens (Krippendorff's: 0 is chance, 1 is unanimous)",
        )
    if result.mean_agreement is not None:
        low, high = (result.documents["agreement"].quantile(share) for share in (0.1, 0.9))
        mean = f"{result.mean_agreement:.2f} in a document on average"
        yield "Agreement", f"{mean}, and {low:.2f} to {high:.2f} in four of five"
    kinds = {True: "identical", False: "with the same entities, or nearly"}
    lines = [
        f"{len(own.sources):,} {kinds[own.identical]}: {some_of(own.sources, 3)}"
        for own in result.copies
    ]
    for place, line in enumerate(_within(lines, _MOST_LINES) or ["none"]):
        yield "" if place else "Copies", line


def _within(lines: list[str], most: int) -> list[str]:
    more = [f"and {len(lines) - most:,} more, which --json lists"] if len(lines) > most else []
    return lines[:most] + more


def _print_labels(result: "Agreement") -> None:
    print("\nF1 between sources, all pairs together, on the documents that both saw\n")
    rows = []
    for whole in result.overall:
        labels = [own for own in result.labels if own.kind == whole.kind]
        for own in (whole, *sorted(labels, key=lambda own: -own.annotations)):
            name = f"  {own.label}" if own.label else f"All {own.kind}"
            rows.append([name, f"{own.annotations:,}", *_shares([*asdict(own).values()][3:])])
    terminal.print_table(["Label", "Marked", *_VIEWS], rows)


def _print_coefficients(result: "Agreement") -> None:
    names = {"alpha": "Krippendorff's alpha", "fleiss_kappa": "Fleiss' kappa"}
    rows = [
        [
            names[own.name],
            own.label or "all",
            f"{own.value:.3f}",
            f"{own.low:.3f} to {own.high:.3f}",
        ]
        for own in result.coefficients
    ]
    if rows:
        print("\nAgreement beyond chance, over tokens\n")
        terminal.print_table(["Coefficient", "Label", "Value", "95% interval"], rows, 2)


def _print_attributes(result: "Agreement") -> None:
    if not result.attributes:
        return
    print("\nAttributes of the annotations that sources share, and labels of documents\n")
    rows = (
        [own.name, own.kind, f"{own.compared:,}", f"{own.disputed:,}", f"{own.agreement:.3f}"]
        for own in result.attributes
    )
    terminal.print_table(["Attribute", "Of", "Compared", "Disputed", "Agreement"], rows, 2)


def _print_sources(result: "Agreement", everything: bool) -> None:
    def cells(row: "SourceAgreement") -> list[str]:
        own = row.estimate
        estimated = (own.precision, own.recall, own.f1, own.weight) if own else (None,) * 4
        shares = _shares([*estimated, row.f1, row.closest_f1])
        return [row.source, row.closest or "-", f"{row.documents:,}", *shares]

    print(
        "\nSources, best first. Precision, recall and F1 are estimated for entities, with no gold\n"
    )
    rows = list(map(cells, result.sources))
    header = [
        "Source",
        "Closest",
        "Documents",
        "Precision",
        "Recall",
        "F1",
        "Vote",
        "With all",
        "With closest",
    ]
    if len(rows) > _ALL_SOURCES_UP_TO and not everything:
        hidden = [f"({len(rows) - _MOST_LINES:,} more: --pairs)", *[""] * (len(header) - 1)]
        rows[_MOST_LINES // 2 : -_MOST_LINES // 2] = [hidden]
    terminal.print_table(header, rows, 2)


def _print_pairs(result: "Agreement", everything: bool) -> None:
    if len(result.pairs) > _ALL_PAIRS_UP_TO and not everything:
        print(f"\n--pairs prints all {len(result.pairs):,} pairs, and --report draws them.")
        return
    for whole in result.overall:
        kappa = {"kappa": "Cohen's kappa"} if whole.kind == "entities" else {}
        table = result.pairs.select("first", "second", "documents", f"^{whole.kind}_.*$", *kappa)
        table = table.drop_nulls(f"{whole.kind}_exact").sort(
            f"{whole.kind}_exact", descending=True, maintain_order=True
        )
        if len(table):
            print(f"\nF1 of each pair on {whole.kind}\n")
            rows = ([*row[:2], f"{row[2]:,}", *_shares(row[3:])] for row in table.iter_rows())
            terminal.print_table(
                ["Source", "Other source", "Documents", *_VIEWS, *kappa.values()], rows, 2
            )
