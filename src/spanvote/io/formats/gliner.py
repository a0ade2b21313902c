"""GLiNER's training file: tokens, and entities by their first and last token."""

import msgspec
import numpy as np
import polars as pl

from spanvote.corpus import Corpus
from spanvote.io.base import Format, Rendered, Target
from spanvote.io.formats import losses, records
from spanvote.io.formats.tags import tokens_and_entities


def render(corpus: Corpus, target: Target) -> Rendered:
    corpus = losses.without_unanswered_or_empty(corpus, target.notices)
    texts, tokens, entities = tokens_and_entities(corpus, target, nests=True)
    words = texts.slices(tokens.start, tokens.end).to_list()
    bounds, doc = tokens.owner.searchsorted(np.arange(len(corpus) + 1)), entities["doc"].to_numpy()
    first = tokens.start.searchsorted(entities["start"].to_numpy()) - bounds[doc]
    last = tokens.end.searchsorted(entities["end"].to_numpy()) - bounds[doc]
    spans = [*zip(first.tolist(), last.tolist(), entities["label"].cast(pl.String), strict=True)]
    own = doc.searchsorted(np.arange(len(corpus) + 1))
    rows = (
        losses.given(id=document.id)
        | {
            "tokenized_text": words[bounds[row] : bounds[row + 1]],
            "ner": spans[own[row] : own[row + 1]],
        }
        for row, document in enumerate(corpus)
    )
    lines = ",\n".join(msgspec.json.encode(row).decode() for row in rows)
    return Rendered({target.path: f"[\n{lines}\n]\n"}, frozenset({"id"}))


FORMAT = Format("gliner-training", (), lambda _: False, records.FORMAT.read, render)
