"""`score`: each source against gold."""

from dataclasses import dataclass, replace

import numpy as np

from spanvote.align import EmptyGold, Labels
from spanvote.arrays import Ints
from spanvote.declarations import Scopes, apply_scopes
from spanvote.inputs import LabelMap, load, make_judge
from spanvote.metrics import Metric
from spanvote.notices import Notice
from spanvote.panel import Input, Sources
from spanvote.progress import Progress, quiet


@dataclass(frozen=True)
class Score:
    """Precision, recall and F1, and the outcomes that they come from."""

    precision: float
    recall: float
    f1: float
    correct: int
    incorrect: int
    partial: int
    spurious: int
    missing: int


@dataclass(frozen=True)
class SourceScore:
    """One source's result. `precision`, `recall` and `f1` follow `metric`, `macro` and `only`.

    documents: how many gold documents the source saw; `coverage` is their share.
    entities, relations: each kind alone, or `None` if it was not scored.
    labels: `labels["entities"]["PER"]` is one label's score.
    """

    source: str
    precision: float
    recall: float
    f1: float
    micro_f1: float
    macro_f1: float
    metric: str
    documents: int
    coverage: float
    entities: Score | None
    relations: Score | None
    labels: dict[str, dict[str, Score]]


class Scores(list[SourceScore]):
    """One score for each source, in the order given, with the `notices` of reading them."""

    notices: tuple[Notice, ...] = ()
    gold_documents: int = 0


def score(
    sources: Sources,
    gold: Input,
    *,
    metric: str = "strict",
    macro: bool = False,
    only: str | None = None,
    seen_only: bool = False,
    scopes: Scopes | None = None,
    label_map: LabelMap | None = None,
    empty_gold: EmptyGold | None = None,
    progress: Progress = quiet,
) -> Scores:
    """Score each source against gold.

    metric: `"strict"`, `"overlap"`, `"ehealthkd"` or `"ehealthkd-2020"`.
    macro: average over labels.
    only: `"entities"` or `"relations"`.
    seen_only: score a source only on the documents that it saw and the labels in its scope.
        Otherwise, gold that it did not see counts as missed.

    See `merge` for the other options.
    """
    measured = Metric(metric, macro, only)
    inputs = load(sources, gold, label_map, empty_gold, progress)
    alignment, in_scope = apply_scopes(inputs.alignment, scopes, inputs.notices)
    inputs = replace(inputs, alignment=alignment)
    inputs.notices.count(
        "source with no annotations", alignment.empty, alignment.sources.__getitem__, is_flaw=False
    )
    judge = make_judge(inputs, measured, alignment.has_gold)
    totals = judge.source_totals(seen_only)
    if seen_only:
        totals *= in_scope[..., None]
    seen = judge.documents.astype(np.int64) @ alignment.seen
    kinds = {
        kind: columns
        for kind, columns in _columns(alignment.labels).items()
        if judge.counted[columns].any()
    }
    number = {name: place for place, name in enumerate(alignment.sources)}
    scores = Scores()
    scores.notices, scores.gold_documents = tuple(inputs.notices), int(judge.documents.sum())
    for name in inputs.panel.names:
        counts, documents = totals[number[name]], int(seen[number[name]])
        overall = _score(counts, measured)
        by_kind = {kind: _score(counts[columns], measured) for kind, columns in kinds.items()}
        labels = {
            kind: {
                alignment.labels.names[label]: _score(counts[[label]], measured)
                for label in columns
                if counts[label].any()
            }
            for kind, columns in kinds.items()
        }
        scores.append(
            SourceScore(
                name,
                overall.precision,
                overall.recall,
                overall.f1,
                float(replace(measured, macro=False).f1(counts)),
                float(replace(measured, macro=True).f1(counts)),
                str(measured),
                documents,
                documents / max(scores.gold_documents, 1),
                by_kind.get("entities"),
                by_kind.get("relations"),
                labels,
            )
        )
    return scores


def _columns(labels: Labels) -> dict[str, Ints]:
    return {
        "entities": np.flatnonzero(~labels.is_relation),
        "relations": np.flatnonzero(labels.is_relation),
    }


def _score(counts: Ints, metric: Metric) -> Score:
    precision, recall, f1 = map(float, metric.overall(counts))
    return Score(precision, recall, f1, *counts.sum(axis=0).tolist())
