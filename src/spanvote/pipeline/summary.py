"""What a merge read, chose and kept, in numbers."""

from collections import Counter
from dataclasses import dataclass
from itertools import compress

from spanvote.align.picked import is_picked
from spanvote.evaluation.scores import SourceEstimate
from spanvote.methods.registry import format_config
from spanvote.methods.search import Search
from spanvote.methods.validation import Quality
from spanvote.pipeline.dataset import Batch, Dataset
from spanvote.pipeline.fit import Fit
from spanvote.pipeline.options import Options
from spanvote.votes import SCORE_DECIMALS


@dataclass(frozen=True)
class Flow:
    """How many annotations of one kind were read, how many differed, and how many came out."""

    read: int
    candidates: int
    kept: int


@dataclass(frozen=True)
class SearchSummary:
    """How a search went, and its winner as the text of a `--config` file."""

    generations: int
    configurations: int
    stopped: str
    fitness: float
    config: str


@dataclass(frozen=True)
class Summary:
    """What a merge read and kept. `quality` is there when gold was given.

    reason: why `auto` chose the method.
    decided_documents: how many have decisions, which teach the method but cannot measure it.
    sampled: how many documents the method was fitted on, if not all.
    propagated: how many of the kept entities no source marked.
    estimates: each source's quality as `consensus` sees it, the best first.
    gold_unmarked: the share of gold's entities that no source marked exactly.
    min_score: the threshold that was given, or that was chosen for a precision.
    """

    method: str
    reason: str | None
    sources: tuple[str, ...]
    empty_sources: tuple[str, ...]
    documents_read: int
    documents_excluded: int
    documents_below_top: int
    documents_kept: int
    gold_documents: int
    decided_documents: int
    sampled: int | None
    entities: Flow
    relations: Flow
    propagated: int
    mean_agreement: float | None
    estimates: tuple[SourceEstimate, ...]
    quality: Quality | None
    min_score: float | None
    encoder: str | None
    gold_unmarked: float | None
    search: SearchSummary | None


def summarise(counts: Counter[str], dataset: Dataset, fitted: Fit, options: Options) -> Summary:
    method, scored = fitted.selection.method, counts["with_agreement"] * 10**SCORE_DECIMALS
    entities, relations = (
        Flow(*(counts[f"{kind}_{step}"] for step in ("read", "proposed", "kept")))
        for kind in ("entities", "relations")
    )
    return Summary(
        method=fitted.selection.name,
        reason=fitted.selection.reason,
        sources=dataset.names,
        empty_sources=tuple(compress(dataset.schema.sources, dataset.schema.empty)),
        documents_read=counts["documents_read"],
        documents_excluded=counts["documents_read"] - counts["documents_wanted"],
        documents_below_top=counts["documents_wanted"] - counts["documents_kept"],
        documents_kept=counts["documents_kept"],
        gold_documents=counts["gold_documents"],
        decided_documents=int(is_picked(dataset.sample.alignment).sum()),
        sampled=int(dataset.sample.votes.answered.sum())
        if dataset.is_sampled and options.model is None
        else None,
        entities=entities,
        relations=relations,
        propagated=counts["propagated"],
        mean_agreement=counts["agreement"] / scored if scored else None,
        estimates=method.estimates_,
        quality=fitted.quality,
        min_score=fitted.model.min_score or None,
        encoder=encoder.name if (encoder := method.encoder_name) else None,
        gold_unmarked=_gold_unmarked(dataset.sample),
        search=_describe_search(method) if isinstance(method, Search) else None,
    )


def _gold_unmarked(sample: Batch) -> float | None:
    if sample.scorer is None or not len((true := sample.scorer.annotations).span):
        return None
    return float((sample.votes.find(true)[: len(true.span)] < 0).mean())


def _describe_search(search: Search) -> SearchSummary:
    assert search.best_ is not None
    config = format_config(search.best_)
    return SearchSummary(
        len(search.history_), search.configurations_, search.stopped_, search.fitness_, config
    )
