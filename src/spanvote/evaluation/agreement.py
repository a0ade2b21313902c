"""How far the sources agree with each other, in all the ways that `agree` and the report show."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy import sparse

from spanvote.arrays import Bools, Floats, Ints, components, values_at
from spanvote.evaluation.alpha import token_alpha
from spanvote.evaluation.attributes import (
    AttributeAgreement,
    attribute_agreement,
    attribute_signatures,
)
from spanvote.evaluation.pairwise import VIEWS, Matches
from spanvote.evaluation.scores import SourceEstimate
from spanvote.io.page import Report
from spanvote.notices import Notice
from spanvote.pipeline.job import Job

NEAR_COPY = 0.95
_ENOUGH_TO_TELL = 50


@dataclass(frozen=True)
class PooledF1:
    """F1 over all pairs of sources together, for one `label`, or for all of a `kind`."""

    kind: str
    label: str | None
    annotations: int
    exact: float | None
    overlap: float | None
    exact_any_label: float | None
    overlap_any_label: float | None


@dataclass(frozen=True)
class SourceAgreement:
    """f1: exact F1 with all other sources together. `closest` has the highest, `closest_f1`.

    estimate: its quality as `consensus` sees it.
    """

    source: str
    documents: int
    entities: int
    relations: int
    f1: float | None
    closest: str | None
    closest_f1: float | None
    estimate: SourceEstimate | None


@dataclass(frozen=True)
class Copies:
    """Sources that are `identical`, or else whose entities are linked by an F1 of 0.95 or more."""

    sources: tuple[str, ...]
    identical: bool


@dataclass(frozen=True)
class Agreement:
    """The result of `agree`. `pairs` and `documents` are Polars frames.

    pairs: `first`, `second`, their shared `documents`, exact `f1` over all annotations, and a
        column for each kind and view, such as `entities_overlap`.
    label_pairs: if asked for, the same views for each pair and `label`.
    documents: each one's `id`, `text`, the number of `sources` that answered, and its `agreement`.
    """

    alpha: float | None
    mean_agreement: float | None
    overall: tuple[PooledF1, ...]
    labels: tuple[PooledF1, ...]
    attributes: tuple[AttributeAgreement, ...]
    sources: tuple[SourceAgreement, ...]
    copies: tuple[Copies, ...]
    pairs: pl.DataFrame = field(repr=False)
    label_pairs: pl.DataFrame | None = field(repr=False)
    documents: pl.DataFrame = field(repr=False)
    notices: tuple[Notice, ...]
    report: Report | None = field(default=None, repr=False)


def measure_agreement(
    job: Job, by_document: Floats, estimates: tuple[SourceEstimate, ...], per_label: bool = False
) -> Agreement:
    votes, matches = job.votes, Matches(job.votes)
    seen = votes.seen.astype(np.int32)
    shared = sparse.triu(seen.T @ seen, 1).tocsr().sorted_indices().tocoo()
    first, second = shared.coords
    names = pl.Series(votes.sources, dtype=pl.String)
    pairs = pl.DataFrame(
        {"first": names.gather(first), "second": names.gather(second), "documents": shared.data}
    )
    kinds = dict(
        zip(
            ("entities", "relations"),
            np.split(np.arange(len(votes)), [votes.entity_count]),
            strict=True,
        )
    )
    labels = {own: np.flatnonzero(votes.label == own) for own in votes.used_labels if per_label}
    parts: dict[str | int, Ints] = dict([*kinds.items(), *labels.items()])
    chances = {key: values_at(matches.chances(rows), first, second) for key, rows in parts.items()}
    hits, pooled = {}, {}
    for view, matched in matches.by_view():
        pooled[view] = matches.pooled(matched)
        for key, rows in parts.items():
            hits[key, view] = values_at(matches.hits(matched, rows), first, second)

    def f1(key: str | int, view: str) -> pl.Series:
        return _shares(hits[key, view], chances[key])

    all_hits = hits["entities", "exact"] + hits["relations", "exact"]
    all_chances = chances["entities"] + chances["relations"]
    by_label = [
        pairs.with_columns(
            kind=pl.lit(_kind(job, own)),
            label=pl.lit(votes.labels.names[own]),
            **{view: f1(own, view) for view in VIEWS},
        ).drop_nulls("exact")
        for own in labels
    ]
    documents = job.inputs.alignment.documents.select("id", "text").with_columns(
        sources=np.diff(votes.seen.indptr), agreement=pl.Series(by_document).fill_nan(None)
    )
    documents = documents.filter(job.inputs.alignment.documents["held"])
    known = documents["agreement"].drop_nulls().to_numpy()
    marked = np.bincount(votes.label, np.diff(votes.matrix.indptr)).astype(np.int64)
    return Agreement(
        alpha=token_alpha(votes),
        mean_agreement=float(known.mean()) if len(known) else None,
        overall=tuple(
            _pooled(job, marked, pooled, np.unique(votes.label[rows]), None)
            for rows in kinds.values()
            if len(rows)
        ),
        labels=tuple(
            _pooled(job, marked, pooled, np.array([own]), votes.labels.names[own])
            for own in votes.used_labels
        ),
        attributes=tuple(
            attribute_agreement(job.inputs.alignment, job.inputs.origin.document_labels)
        ),
        sources=_sources(job, first, second, all_hits, all_chances, estimates),
        copies=_copies(
            job, shared, (hits["entities", "exact"], chances["entities"]), all_hits == all_chances
        ),
        pairs=pairs.with_columns(
            f1=_shares(all_hits, all_chances),
            **{f"{kind}_{view}": f1(kind, view) for kind in kinds for view in VIEWS},
        ),
        label_pairs=pl.concat(by_label) if by_label else None,
        documents=documents,
        notices=tuple(job.inputs.notices),
    )


def _shares(hits: Floats, chances: Floats) -> pl.Series:
    return (pl.Series(hits, dtype=pl.Float64) / pl.Series(chances, dtype=pl.Float64)).fill_nan(None)


def _kind(job: Job, label: int) -> str:
    return "relations" if job.votes.labels.is_relation[label] else "entities"


def _pooled(
    job: Job, marked: Ints, pooled: dict[str, tuple[Floats, Floats]], labels: Ints, name: str | None
) -> PooledF1:
    """`marked` and `pooled` have their counts by label."""
    totals = ([float(part[labels].sum()) for part in pooled[view]] for view in VIEWS)
    shares = (hits / chances if chances else None for hits, chances in totals)
    return PooledF1(_kind(job, labels[0]), name, int(marked[labels].sum()), *shares)


def _sources(
    job: Job,
    first: Ints,
    second: Ints,
    hits: Floats,
    chances: Floats,
    estimates: tuple[SourceEstimate, ...],
) -> tuple[SourceAgreement, ...]:
    votes, size = job.votes, len(job.votes.sources)
    own, other = np.append(first, second), np.append(second, first)
    hits, chances = np.tile(hits, 2), np.tile(chances, 2)
    overall = _shares(*(np.bincount(own, part, size).astype(float) for part in (hits, chances)))
    # Two sources that met on a few annotations may agree by luck, so those rank last.
    table = pl.DataFrame({"own": own, "other": other, "f1": _shares(hits, chances)})
    table = table.with_columns(enough=chances >= _ENOUGH_TO_TELL).drop_nulls()
    table = table.sort("enough", "f1", "other", descending=[True, True, False])
    best = table.unique("own", keep="first").select("own", "other", "f1").iter_rows()
    closest = {place: (votes.sources[partner], f1) for place, partner, f1 in best}
    estimate = {each.source: each for each in estimates}
    columns = votes.seen, votes.matrix[: votes.entity_count], votes.matrix[votes.entity_count :]
    counts = np.array([column.sum(axis=0) for column in columns]).T.tolist()
    rows = []
    for place in np.flatnonzero(votes.active).tolist():
        name, (documents, entities, relations) = votes.sources[place], counts[place]
        partner, f1 = closest.get(place, (None, None))
        facts = documents, entities, relations, overall[place], partner, f1, estimate.get(name)
        rows.append(SourceAgreement(name, *facts))
    return tuple(sorted(rows, key=lambda row: -(row.estimate.f1 if row.estimate else row.f1 or 0)))


def _copies(
    job: Job, shared: sparse.coo_array, entities: tuple[Floats, Floats], never_differ: Bools
) -> tuple[Copies, ...]:
    """`shared` has each pair's documents. The other arguments are in its order."""
    votes, (first, second), (hits, chances) = job.votes, shared.coords, entities
    documents, marks = votes.seen.sum(axis=0), votes.matrix.sum(axis=0)
    saw_the_same = (documents[first] == shared.data) & (documents[second] == shared.data)
    identical = never_differ & saw_the_same & (marks[first] == marks[second]) & (chances > 0)
    described = attribute_signatures(job.inputs.alignment, job.inputs.origin.document_labels)
    identical &= described[first] == described[second]
    # Two workers who met on a few easy documents are no copies, so most of one's work must count.
    own = votes.matrix[: votes.entity_count].sum(axis=0)
    enough = np.maximum(_ENOUGH_TO_TELL, np.minimum(own[first], own[second]))
    near = identical | (hits >= NEAR_COPY * chances) & (chances >= enough)
    groups: dict[tuple[str, ...], bool] = {}
    for linked in (near, identical):
        family = components(first[linked], second[linked], len(votes.sources))
        for own in np.flatnonzero(np.bincount(family) > 1):
            members = np.flatnonzero(family == own)
            groups[tuple(votes.sources[place] for place in members)] = linked is identical
    ranked = sorted(groups, key=lambda names: (not groups[names], -len(names), names))
    return tuple(Copies(names, groups[names]) for names in ranked)
