"""Each command's findings, with the plain words that head its report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from spanvote.arrays import Floats
from spanvote.corpus import Corpus
from spanvote.evaluation.agreement import Agreement, measure_agreement
from spanvote.evaluation.comparison import Comparison
from spanvote.evaluation.document_agreement import document_agreement, representatives
from spanvote.io.page import Report
from spanvote.methods import Consensus
from spanvote.methods.search import Search
from spanvote.methods.validation import Quality, ScoredFold
from spanvote.pipeline.deciding import Decision
from spanvote.pipeline.job import Job
from spanvote.pipeline.summary import Summary
from spanvote.progress import Progress
from spanvote.report.findings import Figure, Findings
from spanvote.votes import CandidateScores
from spanvote.wording import against_best_source, counted

_NO_GOLD = (
    "There was no gold to measure with, so the quality of {} is not known. The estimates below "
    "come from the sources' agreement alone, and miss the mistakes that all of them share."
)


def report_merge(
    decision: Decision, output: Corpus | None, summary: Summary, progress: Progress
) -> Report:
    """Without `output`, the decision is only that on the sample of a merge in shards."""
    job, validation, quality = decision.job, decision.fit.validation, decision.fit.quality
    concord = measure_agreement(job, decision.ruling.agreement, summary.estimates)
    kept = [counted(summary.entities.kept, "entity", "entities")]
    kept += [counted(summary.relations.kept, "relation")] if summary.relations.read else []
    with_gold = f", {summary.gold_documents:,} of them with their gold" * bool(
        summary.gold_documents
    )
    reason = f", because {summary.reason}" if summary.reason else ""
    cut = f" Scores under {decision.fit.min_score:g} were left out." * bool(decision.fit.min_score)
    read = _what_was_read(summary) if output is None else _what_went_in(concord, job)
    sentences = [
        f"{read} Out came {' and '.join(kept)} in "
        f"{counted(summary.documents_kept, 'document')}{with_gold}.",
        f"The method was {summary.method}{reason}.{cut}",
        _measured(quality, job) if quality else _NO_GOLD.format("this merge"),
    ]
    if output is None and len(concord.documents) < summary.documents_read:
        sample = counted(len(concord.documents), "document")
        sentences.append(f"Agreement, and all that follows, is for a sample of {sample}.")
    figures = (
        _quality_figures(quality, job) if quality else [Figure("?", "F1 of this merge", "no gold")]
    )
    findings = Findings(
        "Merge",
        [*figures, *_agreement_figures(concord)],
        sentences,
        job,
        concord,
        decision.ruling.agreement,
        decision.ruling.verdict,
        decision.wanted,
        decision.origin.files,
        concord.notices,
        scored_folds=(validation.unseen or [validation.direct]) if validation else (),
        are_fair=validation is None or bool(validation.unseen),
        min_score=decision.fit.min_score,
        output=output,
        history=decision.fit.method.history_ if isinstance(decision.fit.method, Search) else (),
    )
    return _render(findings, progress)


def report_comparison(
    comparison: Comparison,
    job: Job,
    scored_folds: Mapping[str, Sequence[ScoredFold]],
    history: Sequence[float],
    files: tuple[Path, ...],
    progress: Progress,
) -> Report:
    assert job.scorer is not None
    agreement = document_agreement(job.votes, representatives(job.votes, job.scorer))
    concord = measure_agreement(job, agreement, Consensus().fit(job.votes).estimates_)
    source, methods = comparison.rows[0], [row for row in comparison.rows if row.kind == "method"]
    best = max(methods, key=lambda row: row.f1, default=None)
    how = (
        f"cross-validated in {comparison.folds:,} folds"
        if comparison.folds
        else f"after fitting on {comparison.fitting_documents:,} others"
    )
    scored = counted(comparison.documents, "gold document")
    sentences = [
        _what_went_in(concord, job),
        f"Each method was scored by {comparison.metric} on {scored}, {how}.",
    ]
    figures = [
        Figure(f"{source.f1:.3f}", "F1 of the best source", _with_coverage(source.name, job))
    ]
    if best:
        figures.insert(0, Figure(f"{best.f1:.3f}", "F1 of the best method", best.name))
        sentences.append(
            f"The highest score is that of {best.name}, which the plots and documents below show. "
            + against_best_source(best.gain, best.gain_low, best.gain_high)
            + " The best of several methods looks a little better than it is." * (len(methods) > 1)
        )
    findings = Findings(
        "Comparison",
        [*figures, *_agreement_figures(concord)],
        sentences,
        job,
        concord,
        agreement,
        None,
        job.scorer.documents,
        files,
        comparison.notices,
        scored_folds=scored_folds[best.name] if best else (),
        history=history,
        rows=comparison.rows,
    )
    return _render(findings, progress)


def report_agreement(
    concord: Agreement, job: Job, verdict: CandidateScores, agreement: Floats, progress: Progress
) -> Report:
    figures = [
        Figure(f"{own.exact:.2f}", f"F1 between sources on {own.kind}", "exact matches")
        for own in concord.overall
        if own.exact is not None
    ]
    sentences = [
        _what_went_in(concord, job),
        "Nothing was merged. The scores and the kept annotations below are what the method "
        "consensus would give.",
        _NO_GOLD.format("the sources"),
    ]
    held = job.inputs.alignment.documents["held"].to_numpy()
    findings = Findings(
        "Agreement",
        [*figures, *_agreement_figures(concord)],
        sentences,
        job,
        concord,
        agreement,
        verdict,
        held,
        job.inputs.files,
        concord.notices,
    )
    return _render(findings, progress)


def _render(findings: Findings, progress: Progress) -> Report:
    from spanvote.report.rendering import render  # Matplotlib is slow to import

    progress("Drawing", 0, 1)
    html = render(findings)
    progress("Drawing", 1, 1)
    return Report(html, findings.files)


def _what_went_in(concord: Agreement, job: Job) -> str:
    nouns = {"entities": "entity", "relations": "relation"}
    marks = [counted(own.annotations, nouns[own.kind], own.kind) for own in concord.overall]
    sources, held = counted(len(concord.sources), "source"), " and ".join(marks) or "nothing"
    if empty := len(job.votes.sources) - len(concord.sources):
        sources += f" (and {empty:,} that had nothing)"
    return f"In went {sources}, with {held} in {counted(len(concord.documents), 'document')}."


def _what_was_read(summary: Summary) -> str:
    marks = counted(summary.entities.read + summary.relations.read, "annotation")
    sources, documents = len(summary.sources), counted(summary.documents_read, "document")
    return f"In went {counted(sources, 'source')}, with {marks} in {documents}."


def _measured(quality: Quality, job: Job) -> str:
    assert job.scorer is not None
    where = f"{quality.metric} on {counted(quality.documents, 'gold document')}"
    if quality.merged is None or quality.gain is None:
        return (
            f"The merge was not cross-validated. Its {where}, which it was fitted on, is "
            f"{quality.on_fitting_data:.3f}. That flatters it, and so do the plots below."
        )
    how = f", cross-validated in {quality.folds} folds" if quality.folds else ""
    gain = against_best_source(quality.gain.f1, quality.gain.low, quality.gain.high)
    return f"The scores above are {where}{how}. {gain}"


def _with_coverage(source: str, job: Job) -> str:
    """What a source did not see counts as missed, which a reader must know."""
    assert job.scorer is not None
    seen = job.votes.seen[:, [job.votes.sources.index(source)]].toarray().ravel()
    share = seen[job.scorer.documents].mean()
    return source if share == 1 else f"{source}, which saw only {share:.0%} of the gold"


def _quality_figures(quality: Quality, job: Job) -> list[Figure]:
    best = Figure(
        f"{quality.best.f1:.3f}", "F1 of the best source", _with_coverage(quality.best_source, job)
    )
    if (merged := quality.merged) is None:
        return [Figure("?", "F1 of this merge", "not cross-validated"), best]
    interval = f"95% interval: {merged.low:.3f} to {merged.high:.3f}"
    return [Figure(f"{merged.f1:.3f}", "F1 of this merge", interval), best]


def _agreement_figures(concord: Agreement) -> list[Figure]:
    figures = [
        (concord.mean_agreement, "Agreement in a document", "on average; 1 is unanimous"),
        (concord.alpha, "Krippendorff's alpha", "over tokens; 0 is chance"),
    ]
    return [Figure(f"{value:.2f}", *words) for value, *words in figures if value is not None]
