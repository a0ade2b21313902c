"""Records what a fit assumed about its sources, and checks new sources against that."""

from dataclasses import replace
from glob import escape

import numpy as np

from spanvote.align import Labels
from spanvote.align.scopes import Groups, Scopes, scopes_by_source
from spanvote.arrays import Bools, mask_of
from spanvote.io.gold import with_marked_truth
from spanvote.io.sources import FitFacts, Loader, Sources, SourceSet
from spanvote.methods.base import end_alike, find_sources
from spanvote.notices import Notices
from spanvote.pipeline.inputs import LabelMap, load
from spanvote.pipeline.job import Job, prepare
from spanvote.pipeline.model import FittedSource, Model
from spanvote.progress import Progress
from spanvote.votes import Votes

# A source that answered this share of the documents is one that the fit could rely on.
_NEARLY_ALL = 0.9
# Where the others have so many annotations, a source with none has probably failed.
_MANY = 20


def describe_sources(
    votes: Votes, voters: Bools, scopes: Scopes | None, needs_all: bool
) -> dict[str, FittedSource]:
    """Without `needs_all`, a source that saw only part of the documents may be missing later."""
    coverage = votes.seen.sum(axis=0) / max(votes.answered.sum(), 1)
    scope = scopes_by_source(votes.sources, scopes)
    needed = voters & (needs_all | (coverage >= _NEARLY_ALL))
    columns = needed.tolist(), coverage.tolist(), _has_relations(votes).tolist()
    return {
        name: FittedSource(is_voter, round(share, 4), links, scope.get(name))
        for name, is_voter, share, links in zip(votes.sources, *columns, strict=True)
    }


def _has_relations(votes: Votes) -> Bools:
    return votes.label_coverage[:, votes.labels.is_relation].sum(axis=1) > 0


def prepare_for_model(
    model: Model,
    sources: Sources,
    label_map: LabelMap | None,
    groups: Groups | None,
    scopes: Scopes | None,
    progress: Progress,
) -> Job:
    """The job on the sources that the model knows, with the label map and scopes of its fit."""
    unknown = Notices()
    panel, known = match_sources(model, Loader(progress=progress).panel(sources), unknown)
    renames = model.label_map | dict(label_map or {})
    gold, empty_gold = with_marked_truth(panel, None, None)
    inputs = load(panel, gold, renames, empty_gold, progress, is_vote=True)
    inputs.notices.extend(unknown)
    scopes = scopes or stored_scopes(known, inputs.alignment.labels)
    job = prepare(inputs, model.metric, groups, scopes)
    remark_on_silent_sources(known, job)
    remark_on_lacking_sources(known, job)
    return job


def stored_scopes(known: dict[str, FittedSource], labels: Labels) -> Scopes:
    """New text may hold none of a scope's labels, and that is no mistake in the scope."""
    present = {label.lower() for label in labels.names}
    return {
        escape(name): [label for label in source.scope if label.lower() in present]
        for name, source in known.items()
        if source.scope is not None
    }


def match_sources(
    model: Model, panel: SourceSet, notices: Notices
) -> tuple[SourceSet, dict[str, FittedSource]]:
    """The sources that the model knows, and what it knows of each under its present name."""
    needed = [name for name, source in model.sources.items() if source.votes]
    places = find_sources(needed, panel.names, not_these=model.sources.keys() - set(needed))
    known = {
        panel.names[place]: model.sources[name] for name, place in zip(needed, places, strict=True)
    }
    unused = {name for name, source in model.sources.items() if not source.votes}
    unknown = set()
    for name in panel.names:
        if name in known:
            continue
        alike = [name] if name in unused else [other for other in unused if end_alike(name, other)]
        if len(alike) == 1:
            known[name] = model.sources[alike[0]]
        else:
            unknown.add(name)
            notices.add("unknown-source", name)
    labels = model.labels
    fitted = FitFacts(
        tuple(name for name, own in known.items() if own.coverage > 0),
        tuple(name for name, own in known.items() if own.has_relations),
        labels.entities,
        labels.relations,
    )
    return replace(panel.without(unknown), fitted=fitted), known


def remark_on_silent_sources(known: dict[str, FittedSource], job: Job) -> None:
    alignment, marks = job.inputs.alignment, job.inputs.alignment.marks
    needed = {name: own for name, own in known.items() if own.votes and own.coverage >= _NEARLY_ALL}
    for kind, source, relied_on in (
        ("annotations", marks.source, list(needed)),
        ("relations", marks.source[marks.head], [n for n in needed if needed[n].has_relations]),
    ):
        is_silent = ~mask_of(source, len(alignment.sources)) & (alignment.seen.sum(axis=0) > 0)
        job.inputs.notices.count(
            "source-silent",
            is_silent & np.isin(alignment.sources, relied_on) & (len(source) >= _MANY),
            alignment.sources.__getitem__,
            what=kind,
        )


def remark_on_lacking_sources(known: dict[str, FittedSource], job: Job) -> None:
    alignment = job.inputs.alignment
    relied_on = [
        name for name, then in known.items() if then.votes and then.coverage >= _NEARLY_ALL
    ]
    complete = np.isin(alignment.sources, relied_on)
    lacking = job.votes.answered & (alignment.seen @ complete.astype(np.int32) < complete.sum())
    job.inputs.notices.count("source-missing", lacking, alignment.describe)
