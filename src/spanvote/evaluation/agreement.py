"""How far the sources agree with each other, in all the ways that `agree` and the report show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from spanvote.align import Alignment, DatasetSchema
from spanvote.arrays import Bools, Floats, Ints, components, values_at
from spanvote.corpus.display import table
from spanvote.evaluation.alpha import Coefficient, coefficients, cohen_kappa, count_coincidences
from spanvote.evaluation.attributes import (
    AttributeAgreement,
    attribute_agreement,
    attribute_signatures,
    count_attribute_pairs,
)
from spanvote.evaluation.metric import KINDS
from spanvote.evaluation.mistakes import Mistakes, count_mistakes, list_mistakes
from spanvote.evaluation.pairwise import VIEWS, Matches
from spanvote.evaluation.scores import SourceEstimate
from spanvote.io.page import Report
from spanvote.notices import Notice
from spanvote.votes import CandidateScores, Votes, decode
from spanvote.wording import counted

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

    coefficients: alpha, Fleiss' kappa, and alpha for each label, with intervals.
    mistakes: each source's, against the merge.
    pairs: `first`, `second`, their shared `documents`, how many `entities` both marked there,
        Cohen's `kappa`, exact `f1` over all annotations, and a column
        for each kind and view, such as `entities_overlap`.
    label_pairs: if asked for, the same views for each pair and `label`.
    documents: each one's `id`, `text`, the number of `sources` that answered, and its `agreement`.
    """

    alpha: float | None
    coefficients: tuple[Coefficient, ...]
    mean_agreement: float | None
    overall: tuple[PooledF1, ...]
    labels: tuple[PooledF1, ...]
    attributes: tuple[AttributeAgreement, ...]
    sources: tuple[SourceAgreement, ...]
    copies: tuple[Copies, ...]
    mistakes: tuple[Mistakes, ...]
    pairs: pl.DataFrame = field(repr=False)
    label_pairs: pl.DataFrame | None = field(repr=False)
    documents: pl.DataFrame = field(repr=False)
    notices: tuple[Notice, ...]
    report: Report | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        alpha = "" if self.alpha is None else f", alpha {self.alpha:.3f}"
        return (
            f"<Agreement: {counted(len(self.sources), 'source')}, "
            f"{counted(len(self.documents), 'document')}{alpha}>"
        )

    def _repr_html_(self) -> str:
        labels = (
            (own.label or f"All {own.kind}", own.exact, own.overlap)
            for own in self.overall + self.labels
        )
        sources = ((own.source, own.documents, own.f1, own.closest) for own in self.sources)
        return table(["Label", "F1", "With overlaps"], labels, repr(self).strip("<>")) + table(
            ["Source", "Documents", "F1 with the others", "Closest"], sources
        )


def count_agreement(
    alignment: Alignment,
    votes: Votes,
    merged: CandidateScores,
    by_document: Floats,
    document_labels: frozenset[str],
    per_label: bool = False,
) -> dict[Any, Any]:
    """Arrays and matrices that add up over batches, and tables that go end to end."""
    kept = merged.votes.candidates.where(decode(merged))
    matches, seen, split = Matches(votes), votes.seen.astype(np.int32), votes.entity_count
    parts: dict[str | int, Ints] = dict(
        zip(KINDS, np.split(np.arange(len(votes)), [split]), strict=True)
    )
    parts |= {own: np.flatnonzero(votes.label == own) for own in votes.used_labels if per_label}
    counts: dict[Any, Any] = {
        (key, "chances"): matches.chances(rows) for key, rows in parts.items()
    }
    for view, matched in matches.by_view():
        counts[view] = np.array(matches.pooled(matched))
        counts |= {(key, view): matches.hits(matched, rows) for key, rows in parts.items()}
    documents = alignment.documents.select("id", "text").with_columns(
        sources=np.diff(votes.seen.indptr), agreement=pl.Series(by_document).fill_nan(None)
    )
    given = votes.seen, votes.matrix[:split], votes.matrix[split:]
    return (
        counts
        | count_coincidences(votes)
        | {
            "mistakes": count_mistakes(
                alignment, merged.votes.spans, kept, np.diff(votes.seen.indptr) > 1, False
            ),
            "shared": sparse.triu(seen.T @ seen, 1).tocsr(),
            "given": np.array([table.sum(axis=0) for table in given]),
            "marked": np.bincount(votes.label, np.diff(votes.matrix.indptr), len(votes.labels)),
            "signatures": attribute_signatures(alignment, document_labels),
            "attributes": count_attribute_pairs(alignment),
            "documents": documents.filter(alignment.documents["held"]),
        }
    )


def measure_agreement(
    batches: Sequence[dict[Any, Any]],
    schema: DatasetSchema,
    document_labels: frozenset[str],
    estimates: tuple[SourceEstimate, ...],
    notices: Iterable[Notice],
) -> Agreement:
    """From what `count_agreement` gave for each batch."""
    counts, labels = dict[Any, Any](), schema.labels
    for key in {key for batch in batches for key in batch}:
        own = [batch[key] for batch in batches if key in batch]
        counts[key] = pl.concat(own) if isinstance(own[0], pl.DataFrame) else sum(own[1:], own[0])
    shared = counts["shared"].sorted_indices().tocoo()
    (first, second), names = shared.coords, pl.Series(schema.sources, dtype=pl.String)
    pairs = pl.DataFrame(
        {"first": names.gather(first), "second": names.gather(second), "documents": shared.data}
    )

    def total(view: str, *keys: str | int) -> Floats:
        return np.sum([values_at(counts[key, view], first, second) for key in keys], axis=0)

    def f1(view: str, *keys: str | int) -> pl.Series:
        return _shares(total(view, *keys), total("chances", *keys))

    def pooled(some: Ints, name: str | None) -> PooledF1:
        totals = (counts[view][:, some].sum(axis=1).tolist() for view in VIEWS)
        shares = (hits / chances if chances else None for hits, chances in totals)
        return PooledF1(kind[some[0]], name, int(counts["marked"][some].sum()), *shares)

    used, kind = (
        np.flatnonzero(counts["marked"]),
        [KINDS[own] for own in labels.is_relation.tolist()],
    )
    by_label = [
        pairs.with_columns(
            kind=pl.lit(kind[own]),
            label=pl.lit(labels.names[own]),
            **{view: f1(view, own) for view in VIEWS},
        ).drop_nulls("exact")
        for own in used.tolist()
        if (own, "chances") in counts
    ]
    known = counts["documents"]["agreement"].drop_nulls().to_numpy()
    hits, chances = total("exact", *KINDS), total("chances", *KINDS)
    of_entities = total("exact", "entities"), total("chances", "entities")
    by_kind = np.split(used, [used.searchsorted(len(labels.entities))])
    by_chance = coefficients(counts, labels.entities)
    return Agreement(
        alpha=next((own.value for own in by_chance), None),
        coefficients=by_chance,
        mean_agreement=float(known.mean()) if len(known) else None,
        overall=tuple(pooled(some, None) for some in by_kind if len(some)),
        labels=tuple(pooled(np.array([own]), labels.names[own]) for own in used),
        attributes=tuple(attribute_agreement(counts["attributes"], document_labels)),
        sources=_sources(schema, counts["given"], first, second, hits, chances, estimates),
        copies=_copies(schema.sources, counts, shared, of_entities, hits == chances),
        mistakes=tuple(list_mistakes([counts["mistakes"]], schema.sources, labels.names).values()),
        pairs=pairs.with_columns(
            entities=total("chances", "entities").astype(np.int64),
            kappa=pl.Series(cohen_kappa(counts, first, second), dtype=pl.Float64).fill_nan(None),
            f1=f1("exact", *KINDS),
            **{f"{own}_{view}": f1(view, own) for own in KINDS for view in VIEWS},
        ),
        label_pairs=pl.concat(by_label) if by_label else None,
        documents=counts["documents"],
        notices=tuple(notices),
    )


def _shares(hits: Floats, chances: Floats) -> pl.Series:
    return (pl.Series(hits, dtype=pl.Float64) / pl.Series(chances, dtype=pl.Float64)).fill_nan(None)


def _sources(
    schema: DatasetSchema,
    given: Ints,
    first: Ints,
    second: Ints,
    hits: Floats,
    chances: Floats,
    estimates: tuple[SourceEstimate, ...],
) -> tuple[SourceAgreement, ...]:
    """`given` has the documents, the entities and the relations of each source."""
    size = len(schema.sources)
    own, other = np.append(first, second), np.append(second, first)
    hits, chances = np.tile(hits, 2), np.tile(chances, 2)
    overall = _shares(*(np.bincount(own, part, size).astype(float) for part in (hits, chances)))
    # Two sources that met on a few annotations may agree by luck, so those rank last.
    table = pl.DataFrame({"own": own, "other": other, "f1": _shares(hits, chances)})
    table = table.with_columns(enough=chances >= _ENOUGH_TO_TELL).drop_nulls()
    table = table.sort("enough", "f1", "other", descending=[True, True, False])
    best = table.unique("own", keep="first").select("own", "other", "f1").iter_rows()
    closest = {place: (schema.sources[partner], f1) for place, partner, f1 in best}
    estimate = {each.source: each for each in estimates}
    rows = []
    for place in np.flatnonzero(schema.active).tolist():
        name, (documents, entities, relations) = schema.sources[place], given[:, place].tolist()
        partner, f1 = closest.get(place, (None, None))
        facts = documents, entities, relations, overall[place], partner, f1, estimate.get(name)
        rows.append(SourceAgreement(name, *facts))
    return tuple(sorted(rows, key=lambda row: -(row.estimate.f1 if row.estimate else row.f1 or 0)))


def _copies(
    names: Sequence[str],
    counts: dict[Any, Any],
    shared: sparse.coo_array,
    entities: tuple[Floats, Floats],
    never_differ: Bools,
) -> tuple[Copies, ...]:
    """`shared` has each pair's documents. The other arguments are in its order."""
    (first, second), (hits, chances) = shared.coords, entities
    documents, own, links = counts["given"]
    marks = own + links
    saw_the_same = (documents[first] == shared.data) & (documents[second] == shared.data)
    identical = never_differ & saw_the_same & (marks[first] == marks[second]) & (chances > 0)
    described = counts["signatures"]
    identical &= described[first] == described[second]
    # Two workers who met on a few easy documents are no copies, so most of one's work must count.
    enough = np.maximum(_ENOUGH_TO_TELL, np.minimum(own[first], own[second]))
    near = identical | (hits >= NEAR_COPY * chances) & (chances >= enough)
    groups: dict[tuple[str, ...], bool] = {}
    for linked in (near, identical):
        family = components(first[linked], second[linked], len(names))
        for own in np.flatnonzero(np.bincount(family) > 1):
            members = np.flatnonzero(family == own)
            groups[tuple(names[place] for place in members.tolist())] = linked is identical
    ranked = sorted(groups, key=lambda group: (not groups[group], -len(group), group))
    return tuple(Copies(group, groups[group]) for group in ranked)
