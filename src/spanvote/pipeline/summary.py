"""What a merge read, chose and kept, in numbers."""

from collections import Counter
from dataclasses import dataclass
from itertools import compress

from spanvote.arrays import Bools
from spanvote.corpus import Corpus
from spanvote.evaluation.scores import SourceEstimate
from spanvote.methods import Consensus
from spanvote.methods.registry import format_config
from spanvote.methods.search import Search
from spanvote.methods.validation import Quality
from spanvote.pipeline.deciding import Decision
from spanvote.pipeline.job import Job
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
    sampled: how many documents the method was fitted on, if not all.
    propagated: how many of the kept entities no source marked.
    estimates: each source's quality as `consensus` sees it, the best first.
    min_score: the cut that was given, or that was chosen for a precision.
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
    sampled: int | None
    entities: Flow
    relations: Flow
    propagated: int
    mean_agreement: float | None
    estimates: tuple[SourceEstimate, ...]
    quality: Quality | None
    min_score: float | None
    search: SearchSummary | None


def count_input(job: Job, wanted: Bools) -> Counter[str]:
    """The counts of several shards add up, here and in `count_output`."""
    corpora, votes = job.inputs.panel.corpora, job.votes
    return Counter(
        documents_read=int(job.inputs.alignment.documents["held"].sum()),
        documents_wanted=int(wanted.sum()),
        entities_read=sum(len(corpus.entities) for corpus in corpora),
        relations_read=sum(len(corpus.relations) for corpus in corpora),
        entities_proposed=votes.entity_count,
        relations_proposed=len(votes.candidates.head),
    )


def count_output(merged: Corpus) -> Counter[str]:
    unmarked = merged.entities["sources"].list.len() == 0
    from_gold = merged.documents["gold"].gather(merged.entities["doc"])
    agreement = merged.documents["agreement"].drop_nulls().to_numpy()
    return Counter(
        documents_kept=len(merged),
        gold_documents=int(merged.documents["gold"].sum()),
        entities_kept=len(merged.entities),
        relations_kept=len(merged.relations),
        propagated=int((unmarked & ~from_gold).sum()),
        with_agreement=len(agreement),
        agreement=int((agreement * 10**SCORE_DECIMALS).round().sum()),
    )


def summarise(counts: Counter[str], decision: Decision, names: tuple[str, ...]) -> Summary:
    fitted, alignment = decision.fit, decision.job.inputs.alignment
    method, scored = fitted.method, counts["with_agreement"] * 10**SCORE_DECIMALS
    entities, relations = (
        Flow(*(counts[f"{kind}_{step}"] for step in ("read", "proposed", "kept")))
        for kind in ("entities", "relations")
    )
    return Summary(
        method=fitted.name,
        reason=fitted.reason,
        sources=names,
        empty_sources=tuple(compress(alignment.sources, alignment.empty)),
        documents_read=counts["documents_read"],
        documents_excluded=counts["documents_read"] - counts["documents_wanted"],
        documents_below_top=counts["documents_wanted"] - counts["documents_kept"],
        documents_kept=counts["documents_kept"],
        gold_documents=counts["gold_documents"],
        sampled=decision.sampled,
        entities=entities,
        relations=relations,
        propagated=counts["propagated"],
        mean_agreement=counts["agreement"] / scored if scored else None,
        estimates=method.estimates_ if isinstance(method, Consensus) else (),
        quality=fitted.quality,
        min_score=fitted.min_score or None,
        search=_describe_search(method) if isinstance(method, Search) else None,
    )


def _describe_search(search: Search) -> SearchSummary:
    assert search.best_ is not None
    config = format_config(search.best_)
    return SearchSummary(
        len(search.history_), search.configurations_, search.stopped_, search.fitness_, config
    )
