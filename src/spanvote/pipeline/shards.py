"""Moves the spooled documents into their shards, and turns a shard back into a job."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from spanvote.align import Labels
from spanvote.align.alignment import place
from spanvote.align.scopes import within_scopes
from spanvote.arrays import Bools, Ints
from spanvote.corpus import Corpus, Origin
from spanvote.corpus.properties import as_metadata
from spanvote.corpus.schema import DOCUMENTS, conform
from spanvote.io.sources import SourceSet
from spanvote.notices import Notices
from spanvote.pipeline.inputs import Inputs
from spanvote.pipeline.store import TABLES, Store
from spanvote.text.texts import text_key
from spanvote.votes import Votes
from spanvote.votes.tally import tally

_MOST_BUCKETS = 256
"""Past this many shards, neighbours share their files, or shuffled sources would make millions."""


@dataclass(frozen=True)
class Census:
    """What every shard must know of the whole job, so that it cannot matter where it was cut."""

    store: Store
    shards: int
    sources: tuple[str, ...]
    labels: Labels
    groups: Ints
    empty: Bools
    working: Bools
    in_scope: Bools
    label_coverage: Bools
    gold: Origin | None
    attribute_speakers: pl.DataFrame
    with_provenance: frozenset[str]
    """The spools whose `source` passes through as metadata."""

    def bucket(self, shard: int) -> int:
        """The sample, which is numbered after the last shard, has the last one to itself."""
        return shard * min(self.shards, _MOST_BUCKETS) // self.shards


@dataclass(frozen=True)
class Shard:
    """`pieces` name its tables in the store, in the order of the spools."""

    number: int
    pieces: tuple[str, ...]


def partition(census: Census, spool: str) -> list[int]:
    """Write a spool's rows to their buckets, and say which those are."""
    store = census.store
    plan, corpus = store.get([f"{spool}.plan"]), store.get_corpus(spool, Origin())
    if spool in census.with_provenance:
        corpus.documents = as_metadata(corpus.documents)
    sampled = plan.filter("in_sample").with_columns(shard=pl.lit(census.shards, pl.Int32))
    plan = pl.concat([plan, sampled]).drop("in_sample")
    numbers = np.array([census.bucket(shard) for shard in range(census.shards + 1)])
    buckets = plan.with_columns(bucket=numbers[plan["shard"].to_numpy()]).partition_by(
        "bucket", as_dict=True, include_key=False
    )
    for (bucket,), rows in buckets.items():
        own = corpus.take(rows["own"].to_numpy())
        entity_doc, relation_doc = (
            table["doc"].to_numpy() for table in (own.entities, own.relations)
        )
        owner = rows.select("place", "shard")
        tables = (
            own.documents.drop("source").hstack(rows.drop("own")),
            own.entities.hstack(owner[entity_doc]),
            # A row of the entities means nothing among other spools', but one in a document does.
            own.relations_by_document().hstack(owner[relation_doc]),
        )
        for name, table in zip(TABLES, tables, strict=True):
            # A merge ignores the sources' own scores.
            unused = () if name == "documents" else ("doc", "score", "sources")
            store.put(f"bucket{bucket}-{spool}.{name}", table.drop(unused))
    return [int(bucket) for (bucket,) in buckets]


def list_shards(census: Census, spools: Sequence[str], buckets: Sequence[list[int]]) -> list[Shard]:
    pieces: dict[int, list[str]] = {}
    for spool, own in zip(spools, buckets, strict=True):
        for bucket in own:
            pieces.setdefault(bucket, []).append(f"bucket{bucket}-{spool}")
    return [Shard(own, tuple(pieces[census.bucket(own)])) for own in range(census.shards + 1)]


def load_shard(census: Census, shard: Shard, notices: Notices) -> tuple[Inputs, Votes, Bools]:
    """Its inputs and tally, and which of its documents may go into the output."""
    copies, entities, relations = (
        census.store.get([f"{piece}.{table}" for piece in shard.pieces]).filter(shard=shard.number)
        for table in TABLES
    )
    corpus = _as_corpus(copies, entities, relations)
    is_gold = copies["source"].to_numpy() == len(census.sources)
    corpora = [corpus.take(np.flatnonzero(~is_gold)) if is_gold.any() else corpus]
    gold = None
    if census.gold is not None:
        gold = corpus.take(np.flatnonzero(is_gold))
        gold.origin = census.gold
        corpora.append(gold)
    copies = copies.with_row_index("copy").with_columns(
        doc=pl.col("doc").rank("dense").cast(pl.Int32) - 1,
        file=is_gold.astype(np.int32),
        is_gold=is_gold,
        counts=True,
        annotated=corpus.annotated,
    )
    if shard.number == census.shards:
        copies = _with_keys_in_order(copies)
    alignment = place(
        corpora, copies, census.sources, census.empty, gold is not None, notices, census.labels
    )
    alignment = replace(alignment, attribute_coverage=census.attribute_speakers)
    alignment = within_scopes(alignment, census.in_scope, notices)
    votes = tally(alignment, census.groups, census.in_scope)
    wanted = copies.unique("doc").sort("doc")["wanted"].to_numpy()
    inputs = Inputs(SourceSet((corpora[0],), census.sources), gold, alignment, notices)
    return (
        inputs,
        replace(votes, label_coverage=census.label_coverage, working=census.working),
        wanted,
    )


def _as_corpus(copies: pl.DataFrame, entities: pl.DataFrame, relations: pl.DataFrame) -> Corpus:
    places = copies["place"].to_numpy()
    entity_doc, relation_doc = (places.searchsorted(own["place"]) for own in (entities, relations))
    ends = pl.col("head", "tail") + pl.Series(entity_doc.searchsorted(relation_doc))
    return Corpus.from_tables(
        conform(copies.drop("source"), DOCUMENTS),
        conform(entities.with_columns(doc=entity_doc), TABLES["entities"]),
        conform(relations.with_columns(ends, doc=relation_doc), TABLES["relations"]),
        Origin("the sources"),
    )


def _with_keys_in_order(copies: pl.DataFrame) -> pl.DataFrame:
    """Folds and sums follow the keys' order, which in a merge in memory is that of the texts."""
    usual = pl.col("text").sort_by(pl.col("own_key") != pl.col("key")).first()
    keys = (
        copies.group_by("key").agg(usual).select("key", rank=text_key(pl.col("text")).rank("dense"))
    )
    return copies.with_columns(pl.col("key").replace_strict(keys["key"], keys["rank"]))
