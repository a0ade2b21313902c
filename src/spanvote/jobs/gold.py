"""Which of a file's documents are gold, and how several files of gold become one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from spanvote.align import EmptyGold
from spanvote.align.coverage import check_gold
from spanvote.align.keys import text_keys
from spanvote.arrays import Bools
from spanvote.corpus import Corpus
from spanvote.corpus.joining import concatenate
from spanvote.errors import InputError
from spanvote.notices import Notices


def as_gold(corpus: Corpus) -> Corpus:
    """The corpus without the predictions that an annotation tool keeps beside people's answers."""
    models, name = corpus.origin.predictions, corpus.origin.name
    if not models:
        return corpus
    if models >= set(corpus.sources):
        raise InputError(
            f"{name} has only predictions, and no task that somebody submitted. To take them for "
            f"gold all the same, give {name}#{min(models)}."
        )
    return corpus.take(np.flatnonzero(~corpus.documents["source"].is_in(models)))


def is_annotated(corpus: Corpus, empty_gold: EmptyGold | None) -> Bools:
    skips_empty = empty_gold == "skip" or (corpus.origin.layout == "lines" and empty_gold is None)
    return corpus.annotated if skips_empty else corpus.documents["answered"].to_numpy()


def join_gold(corpora: Sequence[Corpus], empty_gold: EmptyGold | None) -> Corpus:
    """Where several hold a document, the last one counts."""
    if len(corpora) == 1:
        return corpora[0]
    parts = list(map(as_gold, corpora))
    for part in parts:
        check_gold(part, empty_gold)
    parts = [part.take(np.flatnonzero(is_annotated(part, empty_gold))) for part in parts]
    whole = concatenate(parts)
    table = whole.documents.with_columns(
        key=text_keys(whole.documents["text"]),
        file=np.repeat(np.arange(len(parts)), list(map(len, parts))),
    )
    # A tool may give a document a new id, so ids count only where one file repeats a text.
    is_repeated = (pl.len().over("key", "file") > 1).any().over("key")
    same = "key", pl.when(is_repeated).then("id")
    is_earlier = pl.col("file") < pl.col("file").max().over(*same)
    replaced = table.select(is_earlier).to_series().to_numpy()
    notices = Notices(whole.notices)
    notices.count(
        "gold document that a later file holds too, replaced", replaced, whole.describe, False
    )
    whole = whole.with_documents(whole.documents.with_columns(source=pl.lit(None, pl.String)))
    whole.origin = replace(whole.origin, notices=tuple(notices))
    return whole.take(np.flatnonzero(~replaced))
