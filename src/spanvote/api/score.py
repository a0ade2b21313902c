"""`score`: each source against gold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Unpack

import numpy as np
import polars as pl

from spanvote.align.labels import LabelMap
from spanvote.align.scopes import Scopes
from spanvote.arrays import Ints
from spanvote.corpus.display import table
from spanvote.errors import some_of
from spanvote.evaluation import GoldScorer, Metric
from spanvote.evaluation.attributes import attribute_outcomes, with_wrong_attributes
from spanvote.evaluation.metric import Outcome
from spanvote.evaluation.mistakes import Mistakes, count_mistakes, list_mistakes
from spanvote.evaluation.scores import Result, Score
from spanvote.io.gold import EmptyGold
from spanvote.io.sources import Input, Reading, Sources
from spanvote.notices import Notice
from spanvote.pipeline.dataset import Batch, open_dataset, remark_on_copied_gold
from spanvote.pipeline.options import Options
from spanvote.progress import Progress, quiet


@dataclass(frozen=True)
class SourceScore:
    """One source's result. `precision`, `recall` and `f1` follow `metric`, `macro` and `only`.
    With `seen_only`, a source that saw no gold has `None` for them.

    documents: how many gold documents the source saw; `coverage` is their share.
    seen_f1: its `f1` as with `seen_only`, which is the fair one for annotators who shared the work.
    entities, relations: each kind alone, or `None` if it was not scored.
    labels: `labels["entities"]["PER"]` is one label's score.
    attributes: `attributes["entities"]["negated"]` is one attribute's, on the annotations that the
        source shares with gold.
    mistakes: what it gets wrong about entities, by kind and with examples.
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
    seen_f1: float | None
    entities: Score | None
    relations: Score | None
    labels: dict[str, dict[str, Score]] = field(repr=False)
    attributes: dict[str, dict[str, Score]] = field(repr=False)
    mistakes: Mistakes | None = field(repr=False)


class Scores(list[SourceScore]):
    """One score for each source, in the order given, with the `notices` of reading them."""

    notices: tuple[Notice, ...] = ()
    gold_documents: int = 0

    def __repr__(self) -> str:
        return f"<Scores: {some_of(f'{own.source} {own.f1 or 0:.3f}' for own in self)}>"

    def _repr_html_(self) -> str:
        rows = ((own.source, own.precision, own.recall, own.f1, own.coverage) for own in self)
        caption = f"{self[0].metric} on {self.gold_documents:,} gold documents" if self else ""
        return table(["Source", "Precision", "Recall", "F1", "Coverage"], rows, caption)


def score(
    sources: Sources,
    gold: Input | Sequence[Input],
    *,
    metric: str = "strict",
    macro: bool = False,
    only: str | None = None,
    seen_only: bool = False,
    attributes: bool = False,
    scopes: Scopes | None = None,
    label_map: LabelMap | None = None,
    keep_labels: bool = False,
    empty_gold: EmptyGold | None = None,
    progress: Progress = quiet,
    **reading: Unpack[Reading],
) -> Scores:
    """Score each source against gold.

    metric: `"strict"`, `"overlap"`, `"ehealthkd"` or `"ehealthkd-2020"`.
    macro: average over labels.
    only: `"entities"` or `"relations"`.
    seen_only: score a source only on the documents that it saw and the labels in its scope.
        Otherwise, gold that it did not see counts as missed.
    attributes: an annotation is correct only if it has gold's attributes too.

    See `merge` for the other options.

    Returns: a list with each source's `precision`, `recall`, `f1` and `mistakes`, in the order
        given.
    Raises: `InputError` for a file or corpus that cannot be used, and `UsageError` for a wrong
        option.

    Example:
        for own in spanvote.score("examples/clinic/export.json", "examples/clinic/gold.jsonl"):
            print(own.source, own.f1)
    """
    options = Options.of(
        gold=gold,
        gold_is_reference=True,
        metric=metric,
        macro=macro,
        only=only,
        scopes=scopes,
        label_map=label_map,
        keep_labels=keep_labels,
        empty_gold=empty_gold,
        progress=progress,
        **reading,
    )
    measured = options.scoring
    with open_dataset(sources, options, "score") as dataset:
        schema, scorer = (
            dataset.schema,
            GoldScorer(dataset.sample.alignment, measured, dataset.sample.tested),
        )
        dataset.notices.count("empty-source", schema.empty, schema.sources.__getitem__)
        *counts, outcomes, mistakes = zip(
            *dataset.map("Scoring", partial(_count, measured, attributes)), strict=True
        )
    on_all, on_seen, seen, gold_documents = (np.sum(own, axis=0) for own in counts)
    totals = on_seen if seen_only else on_all
    by_attribute = _by_attribute(pl.concat(outcomes))
    by_source = list_mistakes(mistakes, schema.sources, schema.labels.names)
    number = {name: place for place, name in enumerate(schema.sources)}
    scores = Scores()
    scores.notices, scores.gold_documents = tuple(dataset.notices), int(gold_documents)
    for name in dataset.names:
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
                Result(on_seen[number[name]], scorer).f1 if documents else None,
                result.entities if is_scored else None,
                result.relations if is_scored else None,
                result.labels,
                by_attribute.get(number[name], {}),
                by_source.get(name),
            )
        )
    return scores


def _count(
    metric: Metric, attributes: bool, batch: Batch
) -> tuple[Ints, Ints, Ints, int, pl.DataFrame, pl.DataFrame]:
    """Each source's outcomes on all gold and on what it saw, and its gold documents. Then all gold
    documents, the attributes' outcomes, and the mistakes.
    """
    alignment = batch.alignment
    scorer = GoldScorer(alignment, metric, alignment.has_gold)
    remark_on_copied_gold(scorer, batch.notices)
    on_all, outcomes = scorer.source_totals(), attribute_outcomes(scorer)
    on_seen = scorer.source_totals(seen_only=True) * alignment.schema.in_scope[..., None]
    if attributes:
        on_all, on_seen = (with_wrong_attributes(own, outcomes) for own in (on_all, on_seen))
    seen = scorer.documents.astype(np.int64) @ alignment.seen
    by_attribute = outcomes.group_by("source", "kind", "name", "outcome").len()
    mistakes = count_mistakes(alignment, alignment.spans, alignment.gold, scorer.documents, True)
    return on_all, on_seen, seen, int(scorer.documents.sum()), by_attribute, mistakes


def _by_attribute(outcomes: pl.DataFrame) -> dict[int, dict[str, dict[str, Score]]]:
    result: dict[int, dict[str, dict[str, Score]]] = {}
    groups = outcomes.group_by("source", "kind", "name").agg("outcome", "len").sort("kind", "name")
    for source, kind, name, own, uses in groups.iter_rows():
        counts = np.bincount(own, uses, len(Outcome)).astype(np.int64)[None]
        result.setdefault(source, {}).setdefault(kind, {})[name] = Score.of(counts, Metric())
    return result
