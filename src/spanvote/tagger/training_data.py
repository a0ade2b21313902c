"""Puts the corpora to train on together as one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from spanvote.align.labels import number_labels, spell_labels
from spanvote.arrays import Bools, Ints
from spanvote.corpus import Corpus
from spanvote.corpus.joining import concatenate
from spanvote.corpus.passages import covered_passages
from spanvote.corpus.properties import follows_text
from spanvote.errors import InputError, some_of
from spanvote.evaluation.articles import number_corpus_articles
from spanvote.io.gold import EmptyGold, as_gold, is_annotated
from spanvote.io.sources import marked_true
from spanvote.notices import Notices
from spanvote.text.hashes import text_keys


@dataclass(frozen=True)
class TrainingData:
    """The documents in an order that depends on their text alone. The arrays have a row for each.

    text: a number that equal texts share. article: one that an article's sentences share too.
    silver: whether its annotations come from a merge or a model.
    related: whether its corpus has relations. If not, its pairs of entities say nothing.
    """

    corpus: Corpus
    text: Ints
    article: Ints
    silver: Bools
    related: Bools


def checked_part(corpus: Corpus, is_test: bool) -> Corpus:
    """A file of nothing but a model's predictions is silver, and will do for training."""
    models = corpus.origin.predictions
    is_crowd = len(corpus.sources) > 1 and not models and not follows_text(corpus.documents)
    if not is_test and (
        (models and models >= set(corpus.sources)) or (is_crowd and not marked_true(corpus))
    ):
        return corpus
    gold = as_gold(corpus)
    return gold.with_documents(gold.documents.with_columns(source=pl.lit(None, pl.String)))


def annotated_part(corpus: Corpus, empty_gold: EmptyGold | None, notices: Notices) -> Corpus:
    """The documents that somebody has annotated, by the rules for gold."""
    name = corpus.origin.name
    if len(corpus.sources) > 1:
        raise InputError(
            f"{name} holds several annotators: {some_of(corpus.sources)}. Merge them first, or "
            f"pick one, as in {name}#{corpus.sources[0]}."
        )
    covered = is_annotated(corpus, empty_gold)
    if not covered.any():
        raise InputError(f"{name} has no annotated document.")
    notices.count("unanswered-left-out", ~covered, lambda row: f"{name}, {corpus.describe(row)}")
    return covered_passages(corpus.take(np.flatnonzero(covered)), notices)


def gather(corpora: Sequence[Corpus], notices: Notices) -> TrainingData:
    whole = _joined(corpora, notices)
    if not len(whole.entities):
        raise InputError(f"{whole.origin.name}: there is no entity to learn from.")
    text = text_keys(whole.documents["text"]).to_numpy().astype(np.int64)
    silver = np.concatenate([corpus.is_silver for corpus in corpora])
    related = np.concatenate([np.full(len(own), len(own.relations) > 0) for own in corpora])
    outranked = silver & np.isin(text, text[~silver])
    notices.count("silver-with-gold", outranked, whole.describe)
    rows = np.flatnonzero(~outranked)
    rows = rows[np.lexsort((whole.documents["id"].rank().fill_null(0).gather(rows), text[rows]))]
    corpus = whole.take(rows)
    article = number_corpus_articles(corpus.documents, text[rows])
    return TrainingData(corpus, text[rows], article, silver[rows], related[rows])


def _joined(corpora: Sequence[Corpus], notices: Notices) -> Corpus:
    whole, tables = concatenate(corpora), []
    for table in (whole.entities, whole.relations):
        names = spell_labels(table["label"].value_counts(name="uses"), (), notices)
        numbers = number_labels(table["label"], names)
        label = pl.Series(names, dtype=pl.Categorical).gather(numbers)
        tables.append(table.with_columns(label=label))
    return Corpus.from_tables(whole.documents, tables[0], tables[1], whole.origin)
