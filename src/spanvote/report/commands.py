"""Each command's findings, with the plain words that head its report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from spanvote.arrays import Floats
from spanvote.corpus import Corpus
from spanvote.evaluation.agreement import Agreement, count_agreement, measure_agreement
from spanvote.evaluation.comparison import Comparison
from spanvote.evaluation.document_agreement import document_agreement, representatives
from spanvote.evaluation.gold_scorer import ScoredFold
from spanvote.evaluation.scores import SourceEstimate
from spanvote.io.page import Report
from spanvote.methods import Consensus
from spanvote.methods.validation import Quality
from spanvote.pipeline.dataset import Batch, Dataset
from spanvote.pipeline.fit import Fit
from spanvote.pipeline.predict import predict
from spanvote.pipeline.summary import Summary
from spanvote.progress import Progress
from spanvote.report.findings import Figure, Findings
from spanvote.votes import CandidateScores
from spanvote.wording import against_best_source, counted

_NO_GOLD = (
    "There was no gold to measure with, so the quality of {} is not known. The estimates below "
    "come from the sources' agreement alone, and miss the mistakes that all of them share."
)
_NO_WHOLE_SOURCE = (
    "The sources saw different parts of the gold, so no one of them is a fair match for the merge. "
    "The table of sources scores each on what it saw."
)


def report_merge(
    dataset: Dataset, fitted: Fit, output: Corpus | None, summary: Summary, progress: Progress
) -> Report:
    """`output` is `None` if it is not in memory."""
    batch, validation, quality, model = (
        dataset.sample,
        fitted.validation,
        fitted.quality,
        fitted.full_model,
    )
    by_document = predict(
        model, model.match(batch.votes.sources), batch.votes, fitted.scores
    ).agreement
    agreement = _agreement_in_sample(dataset, fitted.scores, by_document, summary.estimates)
    kept = [counted(summary.entities.kept, "entity", "entities")]
    kept += [counted(summary.relations.kept, "relation")] if summary.relations.read else []
    with_gold = f", {summary.gold_documents:,} of them with their gold" * bool(
        summary.gold_documents
    )
    reason = f", because {summary.reason}" if summary.reason else ""
    cut = f" Scores under {model.min_score:g} were left out." * bool(model.min_score)
    read = _what_was_read(summary) if dataset.is_sampled else _what_went_in(agreement, batch)
    sentences = [
        f"{read} Out came {' and '.join(kept)} in "
        f"{counted(summary.documents_kept, 'document')}{with_gold}.",
        f"The method was {summary.method}{reason}.{cut}",
        _measured(quality, batch) if quality else _NO_GOLD.format("this merge"),
    ]
    if dataset.is_sampled:
        sample = counted(len(agreement.documents), "document")
        sentences.append(f"Agreement, and all that follows, is for a sample of {sample}.")
    figures = (
        _quality_figures(quality, batch)
        if quality
        else [Figure("?", "F1 of this merge", "no gold")]
    )
    findings = Findings(
        "Merge",
        [*figures, *_agreement_figures(agreement)],
        sentences,
        batch,
        agreement,
        by_document,
        fitted.scores,
        batch.wanted,
        dataset.origin.files,
        agreement.notices,
        scored_folds=(validation.unseen or [validation.direct]) if validation else (),
        are_fair=validation is None or bool(validation.unseen),
        min_score=model.min_score,
        output=output,
        history=fitted.selection.method.history_,
    )
    return _render(findings, progress)


def report_comparison(
    comparison: Comparison,
    dataset: Dataset,
    scored_folds: Mapping[str, Sequence[ScoredFold]],
    history: Sequence[float],
    files: tuple[Path, ...],
    progress: Progress,
) -> Report:
    batch = dataset.sample
    assert batch.scorer is not None
    by_document = document_agreement(batch.votes, representatives(batch.votes, batch.scorer))
    consensus = Consensus().fit(batch.votes)
    scores = consensus.predict(batch.votes)
    agreement = _agreement_in_sample(dataset, scores, by_document, consensus.estimates_)
    source, methods = comparison.rows[0], [row for row in comparison.rows if row.kind == "method"]
    best = max(methods, key=lambda row: row.f1, default=None)
    how = (
        f"cross-validated in {comparison.folds:,} folds"
        if comparison.folds
        else f"after fitting on {comparison.fitting_documents:,} others"
    )
    scored = counted(comparison.documents, "gold document")
    sentences = [
        _what_went_in(agreement, batch),
        f"Each method was scored by {comparison.metric} on {scored}, {how}.",
    ]
    figures = [_best_source(source.name, source.f1, batch)]
    if best:
        figures.insert(0, Figure(f"{best.f1:.3f}", "F1 of the best method", best.name))
        sentences.append(
            f"The highest score is that of {best.name}, which the plots and documents below show. "
            + (
                against_best_source(best.gain, best.gain_low, best.gain_high)
                if _saw_all_gold(source.name, batch)
                else _NO_WHOLE_SOURCE
            )
            + " The best of several methods looks a little better than it is." * (len(methods) > 1)
        )
    findings = Findings(
        "Comparison",
        [*figures, *_agreement_figures(agreement)],
        sentences,
        batch,
        agreement,
        by_document,
        None,
        batch.scorer.documents,
        files,
        comparison.notices,
        scored_folds=scored_folds[best.name] if best else (),
        history=history,
        rows=comparison.rows,
    )
    return _render(findings, progress)


def report_agreement(
    agreement: Agreement,
    dataset: Dataset,
    scores: CandidateScores,
    by_document: Floats,
    progress: Progress,
) -> Report:
    batch = dataset.sample
    figures = [
        Figure(f"{own.exact:.2f}", f"F1 between sources on {own.kind}", "exact matches")
        for own in agreement.overall
        if own.exact is not None
    ]
    sentences = [
        _what_went_in(agreement, batch),
        "Nothing was merged. The scores and the kept annotations below are what the method "
        "consensus would give.",
        _NO_GOLD.format("the sources"),
    ]
    held = batch.alignment.documents["held"].to_numpy()
    findings = Findings(
        "Agreement",
        [*figures, *_agreement_figures(agreement)],
        sentences,
        batch,
        agreement,
        by_document,
        scores,
        held,
        dataset.origin.files,
        agreement.notices,
    )
    return _render(findings, progress)


def _agreement_in_sample(
    dataset: Dataset,
    scores: CandidateScores,
    by_document: Floats,
    estimates: tuple[SourceEstimate, ...],
) -> Agreement:
    sample, labels = dataset.sample, dataset.origin.document_labels
    counts = count_agreement(sample.alignment, sample.votes, scores, by_document, labels)
    return measure_agreement([counts], dataset.schema, labels, estimates, dataset.notices)


def _render(findings: Findings, progress: Progress) -> Report:
    from spanvote.report.rendering import render  # Matplotlib is slow to import

    progress("Drawing", 0, 1)
    html = render(findings)
    progress("Drawing", 1, 1)
    return Report(html, findings.files)


def _what_went_in(agreement: Agreement, batch: Batch) -> str:
    nouns = {"entities": "entity", "relations": "relation"}
    marks = [counted(own.annotations, nouns[own.kind], own.kind) for own in agreement.overall]
    sources, held = counted(len(agreement.sources), "source"), " and ".join(marks) or "nothing"
    if empty := len(batch.votes.sources) - len(agreement.sources):
        sources += f" (and {empty:,} that had nothing)"
    return f"In went {sources}, with {held} in {counted(len(agreement.documents), 'document')}."


def _what_was_read(summary: Summary) -> str:
    marks = counted(summary.entities.read + summary.relations.read, "annotation")
    sources, documents = len(summary.sources), counted(summary.documents_read, "document")
    return f"In went {counted(sources, 'source')}, with {marks} in {documents}."


def _measured(quality: Quality, batch: Batch) -> str:
    assert batch.scorer is not None
    where = f"{quality.metric} on {counted(quality.documents, 'gold document')}"
    if quality.merged is None or quality.gain is None:
        return (
            f"The merge was not cross-validated. Its {where}, which it was fitted on, is "
            f"{quality.on_fitting_data:.3f}. That is optimistic, and so are the plots below."
        )
    how = f", cross-validated in {quality.folds} folds" if quality.folds else ""
    gain = against_best_source(quality.gain.f1, quality.gain.low, quality.gain.high)
    if not _saw_all_gold(quality.best_source, batch):
        gain = _NO_WHOLE_SOURCE
    return f"The scores above are {where}{how}. {gain}"


def _saw_all_gold(source: str, batch: Batch) -> bool:
    assert batch.scorer is not None
    return batch.scorer.share_seen(batch.votes.sources.index(source)) == 1


def _best_source(source: str, f1: float, batch: Batch) -> Figure:
    """If that one did not see everything: the first in the table of sources, on what it saw."""
    gold = batch.scorer
    assert gold is not None
    if not _saw_all_gold(source, batch):
        scores = gold.metric.f1(gold.source_totals(seen_only=True))
        source, f1 = batch.votes.sources[scores.argmax()], scores.max()
        source += f", on the {gold.share_seen(int(scores.argmax())):.0%} of the gold that it saw"
    return Figure(f"{f1:.3f}", "F1 of the best source", source)


def _quality_figures(quality: Quality, batch: Batch) -> list[Figure]:
    best = _best_source(quality.best_source, quality.best.f1, batch)
    if (merged := quality.merged) is None:
        return [Figure("?", "F1 of this merge", "not cross-validated"), best]
    interval = f"95% interval: {merged.low:.3f} to {merged.high:.3f}"
    return [Figure(f"{merged.f1:.3f}", "F1 of this merge", interval), best]


def _agreement_figures(agreement: Agreement) -> list[Figure]:
    figures = [
        (agreement.mean_agreement, "Agreement in a document", "on average; 1 is unanimous"),
        (agreement.alpha, "Krippendorff's alpha", "over tokens; 0 is chance"),
    ]
    return [Figure(f"{value:.2f}", *words) for value, *words in figures if value is not None]
