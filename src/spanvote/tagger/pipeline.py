"""Adds a spaCy pipeline's view of each token."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from spanvote.arrays import run_starts
from spanvote.errors import InputError, import_extra
from spanvote.text.spacy_pipeline import load_pipeline
from spanvote.text.tokens import Tokens

# The relation model takes the first column for the dependency label.
_ATTRIBUTES = ["DEP", "POS", "TAG", "MORPH", "LEMMA", "ENT_TYPE"]


@dataclass(frozen=True)
class PipelineName:
    name: str
    version: str


class Pipeline:
    def __init__(self, name_or_folder: str) -> None:
        self._nlp = load_pipeline(name_or_folder)
        meta = self._nlp.meta
        self.identity = PipelineName(f"{meta['lang']}_{meta['name']}", meta["version"])

    @staticmethod
    def installed(name: str) -> "Pipeline":
        """Load a name that a file gave. spaCy would import any package or folder of that name."""
        if name not in import_extra("spacy", "spacy").util.get_installed_models():
            raise InputError(
                f"the tagger needs the spaCy pipeline {name}. Install it, or give its folder "
                "with --spacy."
            )
        return Pipeline(name)

    def parse(self, tokens: Tokens) -> Tokens:
        """Give each token what the pipeline says of its own token at that place."""
        columns = np.zeros((len(tokens), len(_ATTRIBUTES)), np.uint64)
        governor = np.zeros(len(tokens), np.int32)
        # Each chain is spelled anew, with single spaces, so that no line end can change the parse.
        strings = tokens.words.gather(tokens.word)
        spaced = (tokens.start > np.roll(tokens.end, 1)) & ~run_starts(tokens.chain)
        table = pl.DataFrame({"chain": tokens.chain, "word": strings, "spaced": spaced})
        piece = pl.when("spaced").then(" " + pl.col("word")).otherwise("word")
        size = piece.str.len_chars()
        chains = table.group_by("chain", maintain_order=True).agg(
            text=piece.str.join(""), start=size.cum_sum() - pl.col("word").str.len_chars()
        )
        texts = chains["text"].str.head(self._nlp.max_length)
        first = 0
        for parsed, start in zip(self._nlp.pipe(texts), chains["start"], strict=True):
            values, starts = parsed.to_array([*_ATTRIBUTES, "IDX", "HEAD"]), start.to_numpy()
            theirs, head = values[:, -2:].astype(np.int64).T
            own = theirs.searchsorted(starts, "right") - 1
            above = starts.searchsorted(theirs[own + head[own]], "right") - 1
            rows = slice(first, first := first + len(starts))
            columns[rows], governor[rows] = values[own, :-2], above - np.arange(len(starts))
        return replace(tokens, parse=columns, governor=governor)
