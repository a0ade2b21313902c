"""Puts corpora end to end."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from spanvote.arrays import offsets
from spanvote.corpus.corpus import Corpus, Origin
from spanvote.errors import some_of
from spanvote.notices import Notices


def joined_origin(origins: Sequence[Origin]) -> Origin:
    """What a corpus takes over from those that it is made of."""
    return Origin(
        some_of(own.name for own in origins),
        files=tuple(file for own in origins for file in own.files),
        notices=tuple(notice for own in origins for notice in own.notices),
        predictions=frozenset().union(*(own.predictions for own in origins)),
        document_labels=frozenset().union(*(own.document_labels for own in origins)),
        setups=tuple(setup for own in origins for setup in own.setups),
    )


def concatenate(corpora: Sequence[Corpus]) -> Corpus:
    first_doc = offsets(np.array([len(corpus) for corpus in corpora])).tolist()
    first_entity = offsets(np.array([len(corpus.entities) for corpus in corpora])).tolist()
    entities, relations = [], []
    for corpus, doc, entity in zip(corpora, first_doc, first_entity, strict=False):
        entities.append(corpus.entities.with_columns(pl.col("doc") + doc))
        shifted = pl.col("doc") + doc, pl.col("head", "tail") + entity
        relations.append(corpus.relations.with_columns(*shifted))
    origins = [corpus.origin for corpus in corpora]
    origin = replace(
        joined_origin(origins),
        layout="tokens" if all(own.layout == "tokens" for own in origins) else "documents",
    )
    documents = pl.concat(corpus.documents for corpus in corpora)
    return Corpus.from_tables(documents, pl.concat(entities), pl.concat(relations), origin)


def origin_of_batches(origins: Sequence[Origin]) -> Origin:
    """That of the input which they are the parts of."""
    whole = joined_origin(origins)
    files, notices = tuple(dict.fromkeys(whole.files)), tuple(Notices(whole.notices))
    return replace(origins[0], files=files, notices=notices)


def join_batches(batches: Sequence[Corpus]) -> Corpus:
    if len(batches) == 1:
        return batches[0]
    whole = concatenate(batches)
    whole.origin = origin_of_batches([batch.origin for batch in batches])
    return whole
