"""The tally and the judge that `merge` and `compare` work with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spanvote.align.scopes import Groups, Scopes, number_groups
from spanvote.arrays import Bools, mask_of
from spanvote.errors import InputError, some_of
from spanvote.evaluation import GoldScorer, Metric
from spanvote.io.formats.unread import cause
from spanvote.methods import Consensus, Method
from spanvote.notices import Notices
from spanvote.pipeline.inputs import Inputs, make_scorer, scoped
from spanvote.votes import CandidateScores, Votes
from spanvote.votes.tally import tally

_OFTEN = 10


@dataclass(frozen=True)
class Job:
    """`scorer` scores the gold documents that some source holds, if there is gold."""

    inputs: Inputs
    votes: Votes
    scorer: GoldScorer | None


def prepare(inputs: Inputs, metric: Metric, groups: Groups | None, scopes: Scopes | None) -> Job:
    notices, names = inputs.notices, inputs.alignment.sources
    check_empty(names, inputs.alignment.empty, notices)
    inputs, in_scope = scoped(inputs, scopes)
    fitted = inputs.panel.fitted
    votes = tally(inputs.alignment, number_groups(names, groups), in_scope, fitted.with_relations)
    if fitted.working:
        votes = replace(votes, working=votes.active | np.isin(names, fitted.working))
    return judged(inputs, votes, metric)


def check_empty(names: Sequence[str], empty: Bools, notices: Notices) -> None:
    if empty.all():
        raise InputError(f"No source has any annotation: {some_of(names)}.{cause(notices)}")
    notices.count("empty-source-left-out", empty, names.__getitem__)


def judged(inputs: Inputs, votes: Votes, metric: Metric) -> Job:
    if inputs.gold is None:
        return Job(inputs, votes, None)
    alignment, notices = inputs.alignment, inputs.notices
    held = alignment.documents["held"].to_numpy()
    notices.count("gold-not-in-sources", ~held, alignment.describe)
    tested = alignment.has_gold & alignment.documents["tested"].to_numpy()
    if not tested.any():
        return Job(inputs, votes, None)
    scorer = make_scorer(inputs, metric, tested)
    if not scorer.documents.any():
        raise InputError(f"The metric {metric.name} needs gold with at least one annotation.")
    return Job(inputs, votes, scorer)


def remark_on_two_sources(job: Job, method: Method) -> None:
    votes = job.votes
    if isinstance(method, Consensus) and votes.active.sum() == 2:
        disputed = votes.support(votes.active) < votes.present(votes.active)
        job.inputs.notices.count(
            "two-sources", disputed, lambda row: job.inputs.alignment.describe(votes.doc[row])
        )


def remark_on_vanished_labels(job: Job, verdict: CandidateScores, kept: Bools) -> None:
    """Name the labels that were outvoted by sources which never use them."""
    votes = job.votes
    vanished = ~mask_of(verdict.votes.label[kept], len(votes.labels))
    if not vanished.any():
        return
    uses = np.bincount(votes.cells, minlength=votes.label_coverage.size).reshape(
        votes.label_coverage.T.shape
    )
    outvoted = ((uses == 0) & votes.label_coverage.T & votes.active).any(axis=1)
    job.inputs.notices.count(
        "label-outvoted",
        outvoted & vanished & (uses.max(axis=1) >= _OFTEN),
        votes.labels.names.__getitem__,
    )


def remark_on_unlearnable_labels(job: Job) -> None:
    gold, labels = job.inputs.alignment.gold, job.votes.labels
    known = mask_of(np.concatenate([gold.label, gold.relation_label]), len(labels))
    known |= labels.is_relation & (not len(gold.head))  # these are left to the merge
    job.inputs.notices.count("label-not-in-gold", ~known, labels.names.__getitem__)
