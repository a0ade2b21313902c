"""What a merge read, chose and kept, in numbers."""

from dataclasses import dataclass
from itertools import compress

from spanvote.config import format_config
from spanvote.corpus import Corpus
from spanvote.deciding import Decision
from spanvote.methods import Consensus
from spanvote.methods.consensus import SourceEstimate
from spanvote.search import Search
from spanvote.validation import Quality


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
    entities: Flow
    relations: Flow
    propagated: int
    mean_agreement: float | None
    estimates: tuple[SourceEstimate, ...]
    quality: Quality | None
    min_score: float | None
    search: SearchSummary | None


def summarise(merged: Corpus, decision: Decision) -> Summary:
    job, method, wanted = decision.job, decision.method, decision.wanted
    inputs, votes = job.inputs, job.votes
    alignment, corpora = inputs.alignment, inputs.panel.corpora
    read = int(alignment.documents["held"].sum())
    unmarked = merged.entities["sources"].list.len() == 0
    from_gold = merged.documents["gold"].gather(merged.entities["doc"])
    return Summary(
        method=decision.name,
        reason=decision.reason,
        sources=inputs.panel.names,
        empty_sources=tuple(compress(alignment.sources, alignment.empty)),
        documents_read=read,
        documents_excluded=read - int(wanted.sum()),
        documents_below_top=int(wanted.sum()) - len(merged),
        documents_kept=len(merged),
        gold_documents=int(merged.documents["gold"].sum()),
        entities=Flow(
            sum(len(c.entities) for c in corpora), votes.entity_count, len(merged.entities)
        ),
        relations=Flow(
            sum(len(c.relations) for c in corpora),
            len(votes.candidates.head),
            len(merged.relations),
        ),
        propagated=int((unmarked & ~from_gold).sum()),
        mean_agreement=merged.mean_agreement,
        estimates=method.estimates_ if isinstance(method, Consensus) else (),
        quality=decision.quality,
        min_score=decision.min_score or None,
        search=_describe_search(method) if isinstance(method, Search) else None,
    )


def _describe_search(search: Search) -> SearchSummary:
    assert search.best_ is not None
    config = format_config(search.best_)
    return SearchSummary(
        len(search.history_), search.configurations_, search.stopped_, search.fitness_, config
    )
