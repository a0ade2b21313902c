"""`score`: each source against gold."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from spanvote.align.scopes import Scopes
from spanvote.evaluation import Metric
from spanvote.evaluation.attributes import attribute_outcomes, with_wrong_attributes
from spanvote.evaluation.metric import Outcome
from spanvote.evaluation.scores import Result, Score
from spanvote.io.gold import EmptyGold
from spanvote.io.sources import Input, Sources
from spanvote.notices import Notice
from spanvote.pipeline.inputs import LabelMap, load, make_scorer, scoped
from spanvote.progress import Progress, quiet


@dataclass(frozen=True)
class SourceScore:
    """One source's result. `precision`, `recall` and `f1` follow `metric`, `macro` and `only`.
    With `seen_only`, a source that saw no gold has `None` for them.

    documents: how many gold documents the source saw; `coverage` is their share.
    entities, relations: each kind alone, or `None` if it was not scored.
    labels: `labels["entities"]["PER"]` is one label's score.
    attributes: `attributes["entities"]["negated"]` is one attribute's, on the annotations that the
        source shares with gold.
    """

    source: str
    precision: float | None
    recall: float | None
    f1: float | None
    micro_f1: float | None
    macro_f1: float | None
    metric: str
    documents: int
    coverage: float
    entities: Score | None
    relations: Score | None
    labels: dict[str, dict[str, Score]]
    attributes: dict[str, dict[str, Score]]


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
    attributes: bool = False,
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
    attributes: an annotation is correct only if it has gold's attributes too.

    See `merge` for the other options.
    """
    measured = Metric(metric, macro, only)
    inputs, in_scope = scoped(load(sources, gold, label_map, empty_gold, progress), scopes)
    alignment = inputs.alignment
    inputs.notices.count("empty-source", alignment.empty, alignment.sources.__getitem__)
    scorer = make_scorer(inputs, measured, alignment.has_gold)
    totals = scorer.source_totals(seen_only)
    if seen_only:
        totals *= in_scope[..., None]
    outcomes = attribute_outcomes(scorer)
    if attributes:
        totals = with_wrong_attributes(totals, outcomes)
    by_attribute = _by_attribute(outcomes)
    seen = scorer.documents.astype(np.int64) @ alignment.seen
    number = {name: place for place, name in enumerate(alignment.sources)}
    scores = Scores()
    scores.notices, scores.gold_documents = tuple(inputs.notices), int(scorer.documents.sum())
    for name in inputs.panel.names:
        result, documents = Result(totals[number[name]], scorer), int(seen[number[name]])
        is_scored = documents > 0 or not seen_only
        figures = result.precision, result.recall, result.f1, result.micro_f1, result.macro_f1
        precision, recall, f1, micro, macro_f1 = figures if is_scored else (None,) * 5
        scores.append(
            SourceScore(
                name,
                precision,
                recall,
                f1,
                micro,
                macro_f1,
                str(measured) + " with attributes" * attributes,
                documents,
                documents / max(scores.gold_documents, 1),
                result.entities if is_scored else None,
                result.relations if is_scored else None,
                result.labels,
                by_attribute.get(number[name], {}),
            )
        )
    return scores


def _by_attribute(outcomes: pl.DataFrame) -> dict[int, dict[str, dict[str, Score]]]:
    result: dict[int, dict[str, dict[str, Score]]] = {}
    groups = outcomes.group_by("source", "kind", "name").agg("outcome").sort("kind", "name")
    for source, kind, name, own in groups.iter_rows():
        counts = np.bincount(own, minlength=len(Outcome))[None]
        result.setdefault(source, {}).setdefault(kind, {})[name] = Score.of(counts, Metric())
    return result
