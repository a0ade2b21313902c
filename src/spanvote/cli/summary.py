"""The closing summary of a merge, in words."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from spanvote.cli import terminal
from spanvote.wording import against_best_source, contents, counted

if TYPE_CHECKING:
    from spanvote.api.merge_files import Written
    from spanvote.evaluation.intervals import Estimate
    from spanvote.evaluation.scores import SourceEstimate
    from spanvote.methods.validation import Quality
    from spanvote.pipeline.summary import Flow

_BEST_SHOWN, _WORST_SHOWN = 5, 2
_MUCH_UNMARKED = 0.15
_FAIR_COVERAGE = 0.9
_SHARED = 0.8
_STOPPED = {
    "generations": "the whole budget",
    "patience": "until there was no more gain",
    "seconds": "until the time was up",
    "interrupt": "until it was interrupted",
}
_NOT_VALIDATED = {
    "search": "To see how the search does on new text, run spanvote compare.",
    "oracle": "The oracle reads the answers, and without gold keeps only what every source marked.",
}


def print_winner(config: str, metric: str, macro: bool, only: str | None) -> None:
    options = f"--metric {metric}{' --macro' * macro}{f' --only {only}' if only else ''}"
    print(f"\n# The winner, as a file for --config. Use it with the same gold and {options}.")
    print(*map(terminal.printable, config.splitlines()), sep="\n")


def describe(merged: "Written", method: str, for_precision: bool) -> Iterator[tuple[str, str]]:
    summary = merged.summary
    sources = counted(len(summary.sources), "source")
    read = contents(summary.documents_read, summary.entities.read, summary.relations.read)
    yield (
        "Read",
        terminal.with_remarks(sources, {"empty": len(summary.empty_sources)}) + f": {read}",
    )
    yield "Repaired", terminal.flaw_total(merged.notices)
    yield "Method", f"{method}, because {summary.reason}" if summary.reason else method
    if summary.sampled:
        yield "", f"fitted on a sample of {counted(summary.sampled, 'document')}"
    if search := summary.search:
        tried = counted(search.configurations, "configuration")
        generations = counted(search.generations, "generation")
        yield "", f"{tried} in {generations}, {_STOPPED[search.stopped]}"
    remarks = {
        "with their gold": summary.gold_documents,
        "excluded": summary.documents_excluded,
        "below --top": summary.documents_below_top,
    }
    yield "Kept", terminal.with_remarks(counted(summary.documents_kept, "document"), remarks)
    is_part = summary.documents_kept < summary.documents_read
    yield "", _flow(summary.entities, "entity", "entities", is_part)
    if summary.propagated:
        repeats = "of them from no source, but like entities elsewhere"
        yield "", f"{summary.propagated:,} {repeats} (see --no-propagate)"
    if summary.relations.kept or summary.relations.candidates:
        yield "", _flow(summary.relations, "relation", "relations", is_part)
    if summary.mean_agreement is not None:
        yield (
            "Agreement",
            f"{summary.mean_agreement:.2f} on average (1 means that all sources mark the same)",
        )
    if summary.min_score:
        yield "Cut", f"scores under {summary.min_score:g} are left out"
    if (quality := summary.quality) and quality.merged and (summary.min_score or for_precision):
        reached = f"precision {quality.precision:.3f} and recall {quality.recall:.3f} on gold"
        if not summary.min_score:
            yield "Cut", "none was needed"
        yield "", reached + "; new text may fall a little short" * for_precision
    if summary.encoder:
        yield "Encoder", summary.encoder
    if summary.decided_documents:
        decided = counted(summary.decided_documents, "document")
        yield "Decisions", f"kept in {decided}, and left out of any score, since they are hard ones"
    if summary.quality:
        yield from _describe_quality(summary.quality, summary.method)
        if not summary.encoder and (unmarked := summary.gold_unmarked or 0) >= _MUCH_UNMARKED:
            yield (
                "",
                f"{unmarked:.0%} of gold's entities are in no source. --encoder may find those.",
            )
    else:
        lacking = "gold has no fair sample" if summary.decided_documents else "no --gold was given"
        yield "Quality", f"not measured, since {lacking}"
        yield from _describe_sources(summary.estimates)


def _describe_sources(estimates: Sequence["SourceEstimate"]) -> Iterator[tuple[str, str]]:
    if len(estimates) < 2:
        return
    yield "Sources", "F1 on entities, estimated from their agreement alone"
    lines = [f"{each.f1:.2f}  {each.source}{_weight(each.weight)}" for each in estimates]
    if len(lines) > _BEST_SHOWN + _WORST_SHOWN + 1:
        hidden = len(lines) - _BEST_SHOWN - _WORST_SHOWN
        lines[_BEST_SHOWN:-_WORST_SHOWN] = [f"      and {hidden:,} more, which --json lists"]
    yield from (("", line) for line in lines)


def _weight(weight: float) -> str:
    if not weight:
        return " (left out: it agrees with the others no more than by chance)"
    return f" ({weight:.2f} of a vote, since others are much like it)" if weight < _SHARED else ""


def _flow(flow: "Flow", singular: str, plural: str, is_part: bool) -> str:
    kept = counted(flow.kept, singular, plural)
    where = ", in all documents" * is_part
    return f"{kept} (the sources proposed {flow.candidates:,} different ones{where})"


def _describe_quality(quality: "Quality", method: str) -> Iterator[tuple[str, str]]:
    yield (
        "Quality",
        f"{quality.metric} on {counted(quality.documents, 'gold document')}, with 95% intervals",
    )
    if quality.merged:
        how = f", cross-validated in {quality.folds} folds" if quality.folds else ""
        yield "", f"{with_interval(quality.merged)}  this merge{how}"
    yield "", f"{with_interval(quality.best)}  the best source, {quality.best_source}"
    if (as_fitted := quality.on_fitting_data) is not None:
        yield "", f"On the fitting data, which is optimistic, the merge scores {as_fitted:.3f}."
    if quality.gain is None:
        yield "", _NOT_VALIDATED.get(method, "There is too little gold to cross-validate that.")
    elif quality.best_coverage < _FAIR_COVERAGE:
        seen = f"saw only {quality.best_coverage:.0%} of the gold"
        yield "", f"That source {seen}, and the rest counts as missed. See score --seen-only."
    else:
        yield "", against_best_source(quality.gain.f1, quality.gain.low, quality.gain.high)
    if quality.merged and quality.merged.f1 == 1 > quality.best.f1:
        yield (
            "",
            "It equals gold everywhere. If that came from a merge, check that it was corrected.",
        )


def with_interval(estimate: "Estimate") -> str:
    return f"{estimate.f1:.3f} ({estimate.low:.3f} to {estimate.high:.3f})"
