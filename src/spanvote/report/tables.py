"""The report's tables of sources and labels, and its heat map."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.colors import to_hex
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from spanvote.align import Marks, Spans
from spanvote.arrays import Bools, Floats
from spanvote.evaluation.mistakes import Mistakes, count_mistakes, list_mistakes
from spanvote.evaluation.scores import Result
from spanvote.report.assets import short
from spanvote.report.findings import Findings
from spanvote.votes import decode
from spanvote.wording import MISTAKES

MOST_ROWS = 300
MOST_MAPPED = 60
_FEWEST_SHARED = 40


@dataclass(frozen=True)
class Column:
    """kind: `name`, `text`, `count`, or `share` for a number from 0 to 1."""

    title: str
    kind: str
    values: list[object]


@dataclass(frozen=True)
class Table:
    """`hidden` rows are left out."""

    columns: list[Column]
    hidden: int

    @staticmethod
    def of(*columns: Column) -> "Table":
        filled = [own for own in columns if any(value not in (None, "") for value in own.values)]
        cut = [Column(own.title, own.kind, own.values[:MOST_ROWS]) for own in filled]
        return Table(cut, max(len(columns[0].values) - MOST_ROWS, 0))


def source_table(findings: Findings) -> Table:
    batch, agreement = findings.batch, findings.agreement
    on_gold: dict[str, float] = {}
    if (scorer := batch.scorer) is not None:
        totals = scorer.source_totals(seen_only=True)
        scores = zip(batch.votes.sources, scorer.metric.f1(totals).tolist(), totals, strict=True)
        on_gold = {name: f1 for name, f1, own in scores if own.any()}
    rows = sorted(agreement.sources, key=lambda row: -on_gold.get(row.source, -1))
    notes: dict[str, str] = {}
    for group in reversed(agreement.copies):
        lead, *others = (row.source for row in rows if row.source in group.sources)
        kind = "Copy of" if group.identical else "Entities as in"
        notes |= dict.fromkeys(others, f"{kind} {short(lead)}")
    for row in rows:
        if row.estimate and not row.estimate.weight:
            notes[row.source] = "Left out: no better than chance"
    return Table.of(
        Column("Source", "name", [short(row.source) for row in rows]),
        Column("F1 on gold", "share", [on_gold.get(row.source) for row in rows]),
        Column("Estimated entity F1", "share", [row.estimate and row.estimate.f1 for row in rows]),
        Column("F1 with others", "share", [row.f1 for row in rows]),
        Column("Vote", "share", [row.estimate and row.estimate.weight for row in rows]),
        Column("Documents", "count", [row.documents for row in rows]),
        Column("Entities", "count", [row.entities for row in rows]),
        Column("Relations", "count", [row.relations or None for row in rows]),
        Column("Note", "text", [notes.get(row.source, "") for row in rows]),
    )


def label_table(findings: Findings) -> Table:
    batch = findings.batch
    rows = sorted(findings.agreement.labels, key=lambda own: (own.kind, -own.annotations))
    measured = {}
    if batch.scorer is not None and findings.outcomes is not None:
        measured = Result(findings.outcomes.total(), batch.scorer).labels
    scores = [measured.get(row.kind, {}).get(str(row.label)) for row in rows]
    kept = {}
    if findings.output is not None:
        kept = {(row.kind, str(row.label)): 0 for row in rows}
        for kind in ("entities", "relations"):
            counts = getattr(findings.output, kind)["label"].cast(pl.String).value_counts()
            kept |= {(kind, name): count for name, count in counts.iter_rows()}
    alpha = {("entities", own.label): own.value for own in findings.agreement.coefficients}
    has_relations = any(row.kind == "relations" for row in rows)
    kinds = {"entities": "entity" * has_relations, "relations": "relation"}
    return Table.of(
        Column("Label", "name", [short(str(row.label)) for row in rows]),
        Column("Kind", "text", [kinds[row.kind] for row in rows]),
        Column("F1 on gold", "share", [own and own.f1 for own in scores]),
        Column("Precision", "share", [own and own.precision for own in scores]),
        Column("Recall", "share", [own and own.recall for own in scores]),
        Column("F1 between sources", "share", [row.exact for row in rows]),
        Column("With overlaps", "share", [row.overlap for row in rows]),
        Column("Alpha", "share", [alpha.get((row.kind, row.label)) for row in rows]),
        Column("Marked", "count", [row.annotations for row in rows]),
        Column("Kept", "count", [kept.get((row.kind, str(row.label))) for row in rows]),
    )


def mistake_table(findings: Findings) -> tuple[Table, list[Mistakes]]:
    """Against gold if there is any, and else against the merge. With the sources to quote."""
    alignment, scorer = findings.batch.alignment, findings.batch.scorer
    rows = list(findings.agreement.mistakes)

    def listed(spans: Spans, reference: Marks, documents: Bools) -> list[Mistakes]:
        counts = count_mistakes(alignment, spans, reference, documents, scorer is not None)
        return [*list_mistakes([counts], alignment.sources, alignment.labels.names).values()]

    # Examples quote text, so they come only from the documents that the page may show.
    if scorer is not None:
        rows = listed(alignment.spans, alignment.gold, scorer.documents)
        quoted = listed(alignment.spans, alignment.gold, scorer.documents & findings.shown)
    else:
        scores = findings.scores
        assert scores is not None
        kept = scores.votes.candidates.where(decode(scores))
        quoted = listed(scores.votes.spans, kept, findings.shown)
    rows.sort(key=lambda own: -own.precision * own.recall)
    confused = [
        ", ".join(f"{short(each.given)} for {short(each.expected)}" for each in own.confusions[:1])
        for own in rows
    ]
    table = Table.of(
        Column("Source", "name", [short(own.source) for own in rows]),
        Column("Precision", "share", [own.precision for own in rows]),
        Column("Recall", "share", [own.recall for own in rows]),
        *(
            Column(name, "count", [getattr(own, kind) for own in rows])
            for kind, name in MISTAKES.items()
        ),
        Column("Most confused", "text", [*confused]),
    )
    busiest = sorted(quoted, key=lambda own: -own.correct)[:MOST_MAPPED]
    return table, sorted((own for own in busiest if own.examples), key=lambda own: own.source)


@dataclass(frozen=True)
class HeatMap:
    """cells: for each two of `names`, their F1 and its colour, or `None` if they hardly met."""

    names: list[str]
    cells: list[list[tuple[float, str] | None]]
    hidden: int
    scale: list[str]


def heat_map(findings: Findings) -> HeatMap | None:
    agreement = findings.agreement
    largest = sorted(agreement.sources, key=lambda row: (-row.documents, row.source))[:MOST_MAPPED]
    place = {row.source: number for number, row in enumerate(largest)}
    if len(place) < 2:
        return None
    pairs = agreement.pairs.drop_nulls("entities_exact")
    enough = min(_FEWEST_SHARED, int(pairs["entities"].to_numpy().max(initial=0)) // 2)
    pairs = pairs.filter(
        pairs["first"].is_in(place), pairs["second"].is_in(place), pairs["entities"] >= enough
    )
    f1 = np.where(np.eye(len(place)), 1, np.nan)
    for first, second, value in pairs.select("first", "second", "entities_exact").iter_rows():
        f1[place[first], place[second]] = f1[place[second], place[first]] = value
    order = _by_family(f1)
    cells = [
        [None if np.isnan(own) else (own, _colour(own)) for own in row]
        for row in f1[np.ix_(order, order)].tolist()
    ]
    names = [short(largest[own].source) for own in order]
    return HeatMap(
        names, cells, len(agreement.sources) - len(place), [_colour(own / 10) for own in range(11)]
    )


def _by_family(f1: Floats) -> list[int]:
    """An order in which sources that agree stand together."""
    distance = squareform(1 - np.where(np.isnan(f1), np.nanmedian(f1), f1), checks=False)
    tree = hierarchy.linkage(distance.clip(0), "average", optimal_ordering=True)
    return hierarchy.leaves_list(tree).tolist()


def _colour(share: float) -> str:
    return to_hex(colormaps["YlGnBu"](share))
