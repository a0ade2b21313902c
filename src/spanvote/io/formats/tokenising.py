"""The tokens of the formats that store tokens. They depend on the text alone."""

import numpy as np
import polars as pl

from spanvote.arrays import Bools
from spanvote.corpus import Corpus
from spanvote.text.fragments import Fragments
from spanvote.text.spacy_pipeline import load_pipeline
from spanvote.text.texts import Texts
from spanvote.text.words import Words

_ATTACHED, _APART = r"\w\w\w[.,;:!?](?:\s|$)", r"\s[.,;:!?](?:\s|$)"


def cut_tokens(corpus: Corpus, texts: Texts, tokenizer: str | None) -> Fragments:
    """As positions in `texts`, each owned by its document.

    tokenizer: `words`, `spaces` or a spaCy pipeline. By default, tokenised text keeps its tokens.
    """
    series = corpus.documents["text"]
    tokenizer = tokenizer or usual_tokenizer(corpus)
    if tokenizer == "words":
        words, positions = Words(series), texts.visible_positions
        return Fragments(words.doc, positions[words.start], positions[words.end - 1] + 1)
    tokens = Fragments(np.arange(len(corpus)), texts.starts, texts.starts + texts.lengths)
    if tokenizer != "spaces":
        parsed = load_pipeline(tokenizer).tokenizer.pipe(series)
        edges = [own.to_array(["IDX", "LENGTH"]).reshape(-1, 2).astype(np.int64) for own in parsed]
        doc = np.repeat(np.arange(len(edges)), [*map(len, edges)])
        start, length = np.concatenate([np.zeros((0, 2), np.int64), *edges]).T
        tokens = Fragments(doc, texts.starts[doc] + start, texts.starts[doc] + start + length)
    return tokens.cut_at(~texts.visible)


def usual_tokenizer(corpus: Corpus) -> str:
    attached, apart = (
        corpus.documents["text"].str.count_matches(own).sum() for own in (_ATTACHED, _APART)
    )
    return "spaces" if corpus.origin.layout == "tokens" or apart > attached else "words"


def fit_tokens(entities: pl.DataFrame, tokens: Fragments) -> Bools:
    """Which of these, with positions, start and end where tokens do."""
    return np.isin(entities["start"], tokens.start) & np.isin(entities["end"], tokens.end)
