"""Applies a model to each batch. No document affects another here."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar, cast
from uuid import uuid4

import numpy as np
import polars as pl

from spanvote.arrays import Bools, Floats, Ints
from spanvote.corpus import Corpus, Origin
from spanvote.corpus.joining import join_batches
from spanvote.evaluation.document_agreement import document_agreement
from spanvote.io import render_part
from spanvote.io.base import Target
from spanvote.notices import Notice, Notices
from spanvote.pipeline.assemble import assemble
from spanvote.pipeline.dataset import Batch, Dataset
from spanvote.pipeline.fit import Fit
from spanvote.pipeline.model import FittedSource, Model
from spanvote.pipeline.options import Options
from spanvote.pipeline.places import Places
from spanvote.pipeline.store import Store
from spanvote.text.hashes import text_hashes
from spanvote.text.texts import text_key
from spanvote.votes import SCORE_DECIMALS, CandidateScores, Votes, decode
from spanvote.votes.decoding import expected_errors

R = TypeVar("R")
MERGED = Origin("the merged corpus", merged=True)
_ORDER_CHARACTERS = 100


@dataclass(frozen=True)
class Prediction:
    """kept: the candidates that go into the output. agreement: for each document."""

    scores: CandidateScores
    kept: Bools
    agreement: Floats


@dataclass(frozen=True)
class MergedBatch:
    """content: the wanted documents, or their name in the store.

    counts: for the summary. losses: what the output's format could not hold of them.
    documents: if asked for, a row for each to rank it by.
    """

    content: Corpus | str
    counts: Counter[str]
    documents: pl.DataFrame | None = None
    losses: tuple[Notice, ...] = ()


def predict(
    model: Model, known: Mapping[str, FittedSource], votes: Votes, scores: CandidateScores
) -> Prediction:
    """`known` is the model's `match` of the sources, and `scores` are its method's."""
    represents = np.array([known[name].represents for name in votes.sources]) & votes.active
    return Prediction(
        scores, decode(scores, model.min_score), document_agreement(votes, represents)
    )


def map_places(dataset: Dataset, fitted: Fit, task: Callable[[Places], R]) -> list[R]:
    """The task's result for the places of each batch."""
    ready = None if dataset.batches else fitted.scores
    return dataset.map("Ranking", partial(_on_places, fitted.full_model, ready, task))


def _on_places(
    model: Model, scores: CandidateScores | None, task: Callable[[Places], R], batch: Batch
) -> R:
    scores = scores or batch.score(model.method)
    return task(Places(batch, scores, decode(scores, model.min_score), batch.wanted))


def merge_batches(
    dataset: Dataset,
    fitted: Fit,
    options: Options,
    ranks: bool = False,
    output: tuple[Target, str] | None = None,
) -> list[MergedBatch]:
    """ranks: give `documents` too.

    output: a target and a format in which a dataset on disk stores its result, not as tables.
    """
    model = fitted.full_model
    known = model.match(dataset.schema.sources)
    given = options.loaded_model is not None, options.gold is not None
    ready = None if dataset.batches else fitted.scores
    task = partial(_merge_batch, model, known, ready, *given, ranks, output, dataset.store)
    return dataset.map("Merging", task)


def _merge_batch(
    model: Model,
    known: Mapping[str, FittedSource],
    scores: CandidateScores | None,
    is_reused: bool,
    has_gold: bool,
    ranks: bool,
    output: tuple[Target, str] | None,
    store: Store | None,
    batch: Batch,
) -> MergedBatch:
    votes, alignment, notices = batch.votes, batch.alignment, batch.notices
    if is_reused:
        relied_on = np.array([known[name].is_relied_on for name in votes.sources])
        lacking = votes.answered & (votes.seen @ relied_on.astype(np.int32) < relied_on.sum())
        notices.count("source-missing", lacking, alignment.describe)
    elif not has_gold and model.method.estimates_ and votes.active.sum() == 2:
        disputed = votes.support(votes.active) < votes.present(votes.active)
        notices.count("two-sources", disputed, lambda row: alignment.describe(votes.doc[row]))
    result = predict(model, known, votes, scores or batch.score(model.method))
    whole = assemble(alignment, result.scores, result.kept, result.agreement, notices)
    merged = whole.take(np.flatnonzero(batch.wanted)).with_origin(name=MERGED.name, merged=True)
    counts, name = count_input(batch), f"merged-{uuid4().hex}"
    if store and output:
        target = replace(output[0], notices=Notices())
        store.write(name, render_part(merged, target, output[1]))
        return MergedBatch(
            name, counts + count_output(merged, notices), losses=tuple(target.notices)
        )
    documents = _ranking(result, whole).filter(batch.wanted) if ranks else None
    if store:
        store.put_corpus(name, merged)
    return MergedBatch(name if store else merged, counts, documents)


def _ranking(result: Prediction, whole: Corpus) -> pl.DataFrame:
    """`order`, `hash` and `id` give an order that the order of the input cannot change."""
    return whole.documents.select(
        "agreement",
        "gold",
        "id",
        order=text_key(pl.col("text")).str.head(_ORDER_CHARACTERS),
        hash=text_hashes(whole.documents["text"]),
        errors=expected_errors(result.scores, result.kept),
    )


def rank_documents(parts: Sequence[MergedBatch]) -> pl.DataFrame:
    """The `documents` of all batches in that order, each with its `row` among them."""
    table = pl.concat(part.documents for part in parts if part.documents is not None)
    return table.with_row_index("row").sort("order", "hash", "id", "row", nulls_last=True)


def gather(dataset: Dataset, parts: Sequence[MergedBatch], rows: Ints | None = None) -> Corpus:
    """The merged documents as one corpus, or only these `rows` in their order."""
    corpora, start = [], 0
    for own in (part.content for part in parts):
        corpus = (
            own if isinstance(own, Corpus) else cast(Store, dataset.store).get_corpus(own, MERGED)
        )
        inside = (
            None if rows is None else np.sort(rows[(rows >= start) & (rows < start + len(corpus))])
        )
        corpora.append(corpus if inside is None else corpus.take(inside - start))
        start += len(corpus)
    whole = join_batches(corpora)
    whole = whole if rows is None else whole.take(np.sort(rows).searchsorted(rows))
    given = dataset.origin
    return whole.with_origin(
        files=given.files, setups=given.setups, document_labels=given.document_labels
    )


def count_input(batch: Batch) -> Counter[str]:
    """The counts of several batches add up, here and in `count_output`."""
    return Counter(
        documents_read=int(batch.alignment.documents["held"].sum()),
        documents_wanted=int(batch.wanted.sum()),
        entities_read=batch.read[0],
        relations_read=batch.read[1],
        entities_proposed=batch.votes.entity_count,
        relations_proposed=len(batch.votes.candidates.head),
    )


def count_output(merged: Corpus, notices: Notices) -> Counter[str]:
    notices.count("all-abstain", ~merged.documents["answered"], merged.describe)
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
