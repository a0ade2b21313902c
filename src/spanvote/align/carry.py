"""Moves spans from the text that a source holds to the text of the output."""

import numpy as np
import polars as pl

from spanvote.align.similarity import character_map
from spanvote.arrays import Ints, offsets
from spanvote.corpus.fragments import Fragments
from spanvote.corpus.text import Texts, text_key


def carry(entities: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """The spans of `entities` in the target texts, as `Fragments.to_spans` gives them.

    Each entity's `pair` is a row of `pairs`, which has `text`, `target` and `by_word`.
    A span whose characters the target lacks drops out.
    """
    texts, targets = Texts(pairs["text"]), Texts(pairs["target"])
    before, target_before = _key_positions(texts), _key_positions(targets)
    origin, target_origin = before[texts.starts], target_before[targets.starts]
    starts = np.arange(before[-1]) + np.repeat(
        target_origin - origin, np.diff(origin, append=before[-1])
    )
    ends = starts + 1
    edited = pairs.with_row_index().filter(text_key(pl.col("text")) != text_key(pl.col("target")))
    for row, *versions in edited.select("index", "text", "target", "by_word").iter_rows():
        for mapped, own in zip((starts, ends), character_map(*versions), strict=True):
            mapped[origin[row] : origin[row] + len(own)] = own + target_origin[row]

    pair = entities["pair"].to_numpy()
    spans = Fragments.of(entities).shifted(texts.starts[pair])
    start, end = starts[before[spans.start]], ends[before[spans.end] - 1]
    carried = Fragments(
        spans.owner, target_before.searchsorted(start, "right") - 1, target_before.searchsorted(end)
    )
    return carried.where(start < end).canonical(targets).shifted(-targets.starts[pair]).to_spans()


def _key_positions(texts: Texts) -> Ints:
    """How many characters of the texts' keys lie before each position."""
    widths = texts.visible.astype(np.int8)
    wide = np.flatnonzero(texts.codes > 127)
    characters = texts.slices(wide, wide + 1).to_frame("character")
    widths[wide] = characters.select(text_key(pl.col("character")).str.len_chars()).to_series()
    return offsets(widths)
