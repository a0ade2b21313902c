"""Merges each shard, and puts the results together as the output."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from spanvote.arrays import Bools, offsets
from spanvote.corpus import Corpus, Origin
from spanvote.corpus.joining import concatenate
from spanvote.io import render
from spanvote.io.base import Target
from spanvote.methods import Method
from spanvote.notices import Notice, Notices
from spanvote.pipeline.deciding import MERGED, apply, remark_on_unanswered
from spanvote.pipeline.job import Job
from spanvote.pipeline.model import FittedSource
from spanvote.pipeline.ranking import best_first
from spanvote.pipeline.reuse import remark_on_lacking_sources
from spanvote.pipeline.shards import Census, Shard, load_shard
from spanvote.pipeline.store import Store
from spanvote.pipeline.summary import count_input, count_output

STREAMED = ("jsonl", "parquet")


@dataclass(frozen=True)
class Orders:
    """What to do with each shard. Without a `format`, its result is stored as tables."""

    census: Census
    method: Method
    min_score: float
    representatives: Bools
    is_unguided: bool
    known: dict[str, FittedSource]
    output: Path
    format: str | None


@dataclass(frozen=True)
class Done:
    name: str
    counts: Counter[str]
    notices: tuple[Notice, ...]
    losses: tuple[Notice, ...] = ()


def merge_shard(orders: Orders, shard: Shard) -> Done:
    notices, name, store = Notices(), f"merged{shard.number}", orders.census.store
    inputs, votes, wanted = load_shard(orders.census, shard, notices)
    job = Job(inputs, votes, None)
    remark_on_lacking_sources(orders.known, job)
    ruling = apply(job, orders.method, orders.min_score, orders.representatives, orders.is_unguided)
    merged, counts = ruling.whole.take(np.flatnonzero(wanted)), count_input(job, wanted)
    if orders.format is None:
        store.put_corpus(name, merged)
        return Done(name, counts, tuple(notices))
    merged.origin, target = MERGED, Target(orders.output, False, None)
    remark_on_unanswered(merged, notices)
    content = render(merged, target, orders.format).files[orders.output]
    assert not isinstance(content, Path)
    store.write(name, content.encode() if isinstance(content, str) else content)
    return Done(name, counts + count_output(merged), tuple(notices), tuple(target.notices))


def join_files(names: Sequence[str], format: str, store: Store) -> Path:
    """Gzipped files may be put end to end like plain ones."""
    joined, paths = store.path("output"), [store.path(name) for name in names]
    with joined.open("wb") as file:
        if format == "parquet":
            store.scan(names).sink_parquet(file)
        else:
            for path in paths:
                with path.open("rb") as part:
                    shutil.copyfileobj(part, file)
                path.unlink()
    return joined


def gather(names: Sequence[str], top: int | None, store: Store, origin: Origin) -> Corpus:
    """The stored results as one corpus in memory, or only its `top` documents."""
    if top is None:
        whole = concatenate([store.get_corpus(name, MERGED) for name in names])
    else:
        tables = [f"{name}.documents" for name in names]
        best = best_first(store.scan(tables), top)
        starts = offsets(
            np.array([store.scan([own]).select(pl.len()).collect().item() for own in tables])
        )
        rows = np.sort(best)
        by_shard = np.split(rows, rows.searchsorted(starts[1:-1]))
        parts = zip(names, by_shard, starts, strict=False)
        whole = concatenate(
            [store.get_corpus(name, MERGED).take(own - start) for name, own, start in parts]
        )
        whole = whole.take(rows.searchsorted(best))
    whole.origin = origin
    return whole
