"""What each source gets wrong about entities, against gold or against a merge."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from spanvote.align import Alignment, Marks, Spans
from spanvote.arrays import Bools, Ints, detached, find_rows, run_starts, take_rows
from spanvote.text.hashes import mix, text_hashes

KINDS = ("correct", "wrong_label", "too_long", "too_short", "shifted", "false_marks", "missed")
_FALSE, _MISSED = KINDS.index("false_marks"), KINDS.index("missed")
_EXAMPLES, _CONFUSIONS, _LONGEST = 3, 5, 80
_GROUP = "source", "kind", "given", "expected"


@dataclass(frozen=True)
class Example:
    """`given` and `expected` are the source's words and the reference's, with their labels."""

    kind: str
    document: str
    given: str | None
    expected: str | None


@dataclass(frozen=True)
class Confusion:
    given: str
    expected: str
    count: int


@dataclass(frozen=True)
class Mistakes:
    """One source's entities, on the text and labels that it was asked about.

    too_long, too_short, shifted: it overlaps an entity that it did not mark exactly.
    false_marks: it overlaps none of those. missed: it marked nothing on an entity.
    """

    source: str
    precision: float
    recall: float
    correct: int
    wrong_label: int
    too_long: int
    too_short: int
    shifted: int
    false_marks: int
    missed: int
    confusions: tuple[Confusion, ...]
    examples: tuple[Example, ...]


def count_mistakes(
    alignment: Alignment, spans: Spans, reference: Marks, documents: Bools, is_gold: bool
) -> pl.DataFrame:
    """Counts and examples, which go end to end for several batches."""

    def entities(marks: Marks) -> Marks:
        kept = documents[spans.doc[marks.span]]
        kept &= alignment.gold_covers(spans, marks)[: len(kept)] if is_gold else True
        return marks.select(kept, np.zeros(len(marks.head), bool)).distinct()

    marks, true = entities(alignment.marks), entities(reference)
    asked = take_rows(alignment.seen, spans.doc[true.span])
    if len(alignment.coverage):
        asked = asked > alignment.coverage.abstentions(spans, true, alignment.seen)
    row, source = asked.nonzero()
    exact = find_rows((marks.span, marks.label), (true.span, true.label))
    is_open = find_rows((source, row + 1), (marks.source, exact + 1)) < 0
    is_open &= alignment.schema.label_coverage[source, true.label[row]]
    row, source, wrong = row[is_open], source[is_open], np.flatnonzero(exact < 0)
    kind, partner = np.where(exact < 0, _FALSE, 0), exact.copy()
    own, other = _nearest(spans, marks.select(wrong), true, (source, row))
    kind[wrong[own]] = _kind(spans, marks.span[wrong[own]], true.span[other])
    partner[wrong[own]] = other
    is_missed = find_rows((source, row), (marks.source[wrong[own]], other)) < 0
    given = np.append(np.arange(len(kind)), np.full(is_missed.sum(), -1))
    expected = np.append(partner, row[is_missed])
    table = pl.DataFrame(
        {
            "source": np.append(marks.source, source[is_missed]).astype(np.int32),
            "kind": np.append(kind, np.full(is_missed.sum(), _MISSED)),
            "given": np.append(marks.label, -1)[given].astype(np.int32),
            "expected": np.append(true.label, -1)[expected].astype(np.int32),
            "own": np.append(marks.span, -1)[given],
            "other": np.append(true.span, -1)[expected],
        }
    )
    # Each example is the first by its text's hash, so that no batch or order can change it.
    span = np.where(table["own"].to_numpy() >= 0, table["own"], table["other"])
    hashes = np.asarray(text_hashes(alignment.documents["text"]))[spans.doc[span]]
    table = table.with_columns(order=mix(hashes, spans.start[span], spans.end[span]))
    first = pl.col("own", "other", "order").get(pl.col("order").arg_min())
    table = table.group_by(_GROUP).agg(first, pl.len())
    asked_about = np.bincount(np.append(source, marks.source[exact >= 0]), None, asked.shape[1])
    table = table.with_columns(total=asked_about[table["source"].to_numpy()])
    doc = spans.doc[np.maximum(table["own"].to_numpy(), table["other"].to_numpy())]
    texts, ids = (alignment.documents[name].gather(doc) for name in ("text", "id"))
    table = table.with_columns(
        _words(spans, texts, table["own"]),
        _words(spans, texts, table["other"]),
        document=pl.coalesce(ids, texts.str.head(_LONGEST // 2)),
        total=pl.col("total") * pl.col("source").is_first_distinct(),
    )
    return detached(table)


def _nearest(
    spans: Spans, wrong: Marks, true: Marks, open_pairs: tuple[Ints, Ints]
) -> tuple[Ints, Ints]:
    """Each wrong entity with the likeliest of the true ones that its source lacks."""
    own, other = spans.overlaps(wrong.span, true.span)
    is_open = find_rows((wrong.source[own], other), open_pairs) >= 0
    own, other = own[is_open], other[is_open]
    edges = np.array([spans.start, spans.end])
    distance = np.abs(edges[:, wrong.span[own]] - edges[:, true.span[other]]).sum(axis=0)
    order = np.lexsort((wrong.label[own] != true.label[other], distance, own))
    order = order[run_starts(own[order])]
    return own[order], other[order]


def _kind(spans: Spans, given: Ints, expected: Ints) -> Ints:
    before, after = (
        spans.start[expected] - spans.start[given],
        spans.end[given] - spans.end[expected],
    )
    is_longer, is_shorter = (before > 0) | (after > 0), (before < 0) | (after < 0)
    cases = [given == expected, is_longer & ~is_shorter, is_shorter & ~is_longer]
    return np.select(cases, [1, 2, 3], KINDS.index("shifted"))


def _words(spans: Spans, texts: pl.Series, span: pl.Series) -> pl.Expr:
    parts = spans.ranges(span.to_numpy().clip(0))
    sizes = pl.Series(np.minimum(parts.end - parts.start, _LONGEST))
    pieces = pl.select(
        owner=pl.Series(parts.owner),
        words=pl.lit(texts.gather(parts.owner)).str.slice(pl.Series(parts.start), sizes),
    )
    words = pieces.group_by("owner", maintain_order=True).agg(pl.col("words").str.join(" … "))
    return pl.when(span >= 0).then(words["words"].str.head(_LONGEST)).alias(span.name)


def list_mistakes(
    batches: Sequence[pl.DataFrame], sources: Sequence[str], labels: Sequence[str]
) -> dict[str, Mistakes]:
    """By source. The examples are of the commonest labels."""
    table = pl.concat(batches).sort("order", "document")
    table = table.group_by(_GROUP).agg(
        pl.col("len", "total").sum(), pl.col("own", "other", "document").first()
    )
    table = table.sort("source", "kind", -pl.col("len").cast(pl.Int64), "given", "expected")
    result = {}
    for (source,), own in table.group_by("source", maintain_order=True):
        counts = np.bincount(own["kind"], own["len"], len(KINDS)).astype(int).tolist()
        confused = own.filter(pl.col("kind") == 1)["given", "expected", "len"].head(_CONFUSIONS)
        shown = own.filter(pl.col("kind") > 0, pl.int_range(pl.len()).over("kind") < _EXAMPLES)
        examples = (
            Example(
                KINDS[row["kind"]],
                row["document"],
                row["own"] and f"{row['own']} ({labels[row['given']]})",
                row["other"] and f"{row['other']} ({labels[row['expected']]})",
            )
            for row in shown.iter_rows(named=True)
        )
        result[sources[source]] = Mistakes(
            sources[source],
            counts[0] / max(sum(counts[:_MISSED]), 1),
            counts[0] / max(int(own["total"].sum()), 1),
            **dict(zip(KINDS, counts, strict=True)),
            confusions=tuple(
                Confusion(labels[a], labels[b], n) for a, b, n in confused.iter_rows()
            ),
            examples=tuple(examples),
        )
    return result
