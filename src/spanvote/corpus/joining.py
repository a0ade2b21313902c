"""Puts corpora end to end."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from spanvote.arrays import offsets
from spanvote.corpus.corpus import Corpus, Origin
from spanvote.errors import some_of


def concatenate(corpora: Sequence[Corpus]) -> Corpus:
    first_doc = offsets(np.array([len(corpus) for corpus in corpora])).tolist()
    first_entity = offsets(np.array([len(corpus.entities) for corpus in corpora])).tolist()
    entities, relations = [], []
    for corpus, doc, entity in zip(corpora, first_doc, first_entity, strict=False):
        entities.append(corpus.entities.with_columns(pl.col("doc") + doc))
        shifted = pl.col("doc") + doc, pl.col("head", "tail") + entity
        relations.append(corpus.relations.with_columns(*shifted))
    origins = [corpus.origin for corpus in corpora]
    origin = Origin(
        some_of(own.name for own in origins),
        layout="tokens" if all(own.layout == "tokens" for own in origins) else "documents",
        files=tuple(file for own in origins for file in own.files),
        notices=tuple(notice for own in origins for notice in own.notices),
    )
    documents = pl.concat(corpus.documents for corpus in corpora)
    return Corpus.from_tables(documents, pl.concat(entities), pl.concat(relations), origin)
