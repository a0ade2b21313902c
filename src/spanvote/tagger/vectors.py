"""Lets a network over an encoder's vectors have its say beside a model of word features."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import softmax

from spanvote.arrays import Floats, Ints
from spanvote.learn.encoder import Encoder
from spanvote.learn.network import Network, pair_vectors
from spanvote.tagger.pairs import Ends
from spanvote.text.tokens import Tokens

_LEAST = 1e-4


def with_vectors(tokens: Tokens, texts: pl.Series, encoder: Encoder | None) -> Tokens:
    if encoder is None:
        return tokens
    return replace(tokens, vectors=encoder.vectors(texts, tokens.doc, tokens.start, tokens.end))


def of_pairs(ends: Ends, head: Ints, tail: Ints) -> Floats:
    vectors = ends.tokens.vectors
    return pair_vectors(
        *((vectors[ends.first[own]] + vectors[ends.last[own]]) / 2 for own in (head, tail))
    )


def combined(probabilities: Floats, network: Network, vectors: Floats, share: float) -> Floats:
    """The geometric mean, with this `share` for the network."""
    scores = (1 - share) * np.log(probabilities + _LEAST) + share * network.scores(vectors)
    return softmax(scores, axis=1)
