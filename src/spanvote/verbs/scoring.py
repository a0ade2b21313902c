"""`score`: each source against gold."""

from dataclasses import dataclass

import numpy as np

from spanvote.align import EmptyGold
from spanvote.declarations import Scopes
from spanvote.jobs.inputs import LabelMap, load, make_judge, scoped
from spanvote.metrics import Metric
from spanvote.metrics.results import Result, Score
from spanvote.notices import Notice
from spanvote.panel import Input, Sources
from spanvote.progress import Progress, quiet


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
    inputs, in_scope = scoped(load(sources, gold, label_map, empty_gold, progress), scopes)
    alignment = inputs.alignment
    inputs.notices.count(
        "source with no annotations", alignment.empty, alignment.sources.__getitem__, is_flaw=False
    )
    judge = make_judge(inputs, measured, alignment.has_gold)
    totals = judge.source_totals(seen_only)
    if seen_only:
        totals *= in_scope[..., None]
    seen = judge.documents.astype(np.int64) @ alignment.seen
    number = {name: place for place, name in enumerate(alignment.sources)}
    scores = Scores()
    scores.notices, scores.gold_documents = tuple(inputs.notices), int(judge.documents.sum())
    for name in inputs.panel.names:
        result, documents = Result(totals[number[name]], judge), int(seen[number[name]])
        scores.append(
            SourceScore(
                name,
                result.precision,
                result.recall,
                result.f1,
                result.micro_f1,
                result.macro_f1,
                str(measured),
                documents,
                documents / max(scores.gold_documents, 1),
                result.entities,
                result.relations,
                result.labels,
            )
        )
    return scores
