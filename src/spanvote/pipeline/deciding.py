"""The work that `merge` and `review` share: fit a method, and apply it to every document."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from spanvote.align.exclusion import find_excluded
from spanvote.arrays import Bools, Floats, Ints
from spanvote.corpus import Corpus, Origin
from spanvote.evaluation.document_agreement import document_agreement
from spanvote.io.gold import load_gold, with_marked_truth
from spanvote.io.sources import Loader, Sources
from spanvote.methods import Consensus, Method
from spanvote.methods.privacy import without_rare_wording
from spanvote.notices import Notices
from spanvote.pipeline.assemble import assemble
from spanvote.pipeline.fitting import Fit, Request, fit
from spanvote.pipeline.inputs import load
from spanvote.pipeline.job import Job, prepare, remark_on_two_sources, remark_on_vanished_labels
from spanvote.pipeline.model import Model
from spanvote.pipeline.reuse import describe_sources, prepare_for_model
from spanvote.pipeline.sampling import fitting_sample
from spanvote.progress import Progress
from spanvote.votes import CandidateScores, Votes, decode

MERGED = Origin("the merged corpus", merged=True)


@dataclass(frozen=True)
class Ruling:
    """A method's result on a job. `whole` has every aligned document."""

    verdict: CandidateScores
    voters: Bools
    kept: Bools
    agreement: Floats
    whole: Corpus


@dataclass(frozen=True)
class Decision:
    """wanted: the documents that may go into the output. `sampled` is as in a summary.
    origin: that of the output.
    """

    job: Job
    fit: Fit
    model: Model
    ruling: Ruling
    wanted: Bools
    sampled: int | None
    origin: Origin

    def output(self, rows: Ints) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame, Origin]:
        """The tables and the origin of a corpus of these documents."""
        chosen, notices = self.ruling.whole.take(rows), self.job.inputs.notices
        remark_on_unanswered(chosen, notices)
        origin = replace(self.origin, notices=tuple(notices))
        return chosen.documents, chosen.entities, chosen.relations, origin


def decide(sources: Sources, request: Request, progress: Progress) -> Decision:
    request, declared = request.checked(), (request.groups, request.scopes)
    if model := request.loaded_model:
        job = prepare_for_model(model, sources, request.label_map, *declared, progress)
    else:
        gold, panel = load_gold(request.gold), Loader(progress=progress).panel(sources)
        gold, empty_gold = with_marked_truth(panel, gold, request.empty_gold)
        inputs = load(panel, gold, request.label_map, empty_gold, progress, is_vote=True)
        job = prepare(inputs, request.metric, *declared)
    alignment = job.inputs.alignment
    wanted = alignment.documents["held"].to_numpy().copy()
    for corpus in request.excluded:
        wanted &= ~find_excluded(alignment, corpus, job.inputs.notices)
    sample, origin = fitting_sample(job), job.inputs.origin
    return conclude(job, sample, wanted, request, origin, progress, sample is not job.votes)


def conclude(
    job: Job,
    sample: Votes,
    wanted: Bools,
    request: Request,
    origin: Origin,
    progress: Progress,
    is_sampled: bool,
    on_documents: Notices | None = None,
) -> Decision:
    """on_documents: takes the notices about single documents, in place of the job's own list."""
    fitted, notices = fit(job, sample, request, progress), job.inputs.notices
    progress("Merging", 0, 1)
    counted = replace(job, inputs=replace(job.inputs, notices=on_documents or notices))
    ruling = apply(
        counted, fitted.winner, fitted.min_score, fitted.representatives, request.is_unguided
    )
    votes = job.votes
    notices.count("source-without-vote", votes.active & ~ruling.voters, votes.sources.__getitem__)
    uncut = decode(ruling.verdict) if fitted.min_score else ruling.kept
    remark_on_vanished_labels(job, ruling.verdict, uncut)
    files, model = origin.files + request.files, request.loaded_model
    if model is None:
        needs_all = not isinstance(fitted.method, Consensus)
        known = describe_sources(sample, ruling.voters, request.scopes, needs_all)
        renames = dict(request.label_map or {})
        method = without_rare_wording(
            fitted.winner, sample, job.scorer, wanted, request.min_documents
        )
        model = Model(fitted.name, method, request.metric, known, renames, files)
    progress("Merging", 1, 1)
    model = replace(model, min_score=fitted.min_score)
    sampled = int(sample.answered.sum()) if is_sampled and request.model is None else None
    origin = replace(
        MERGED, files=files, setups=origin.setups, document_labels=origin.document_labels
    )
    return Decision(job, fitted, model, ruling, wanted, sampled, origin)


def apply(
    job: Job, method: Method, min_score: float, representatives: Bools, is_unguided: bool
) -> Ruling:
    """No document affects another here, so a job may be any part of a corpus."""
    votes, inputs = job.votes, job.inputs
    if is_unguided:
        remark_on_two_sources(job, method)
    verdict = method.predict(votes)
    voters = np.ones(len(votes.sources), bool) if verdict.voters is None else verdict.voters
    agreement, kept = document_agreement(votes, representatives), decode(verdict, min_score)
    whole = assemble(
        inputs.alignment, verdict.votes, kept, verdict.score, voters, agreement, inputs.notices
    )
    return Ruling(verdict, voters, kept, agreement, whole)


def remark_on_unanswered(output: Corpus, notices: Notices) -> None:
    notices.count("all-abstain", ~output.documents["answered"], output.describe)
