"""The column `covers`: the ranges of its text that a document's annotations speak for."""

import numpy as np
import polars as pl

from spanvote.arrays import Bools, lists_by_row
from spanvote.corpus.schema import FRAGMENTS
from spanvote.errors import InputError
from spanvote.notices import Place
from spanvote.text.fragments import Fragments
from spanvote.text.texts import Texts


def covered_ranges(covers: pl.Series) -> Fragments:
    """Each owned by its row. A null row has none."""
    table = covers.to_frame("own").with_row_index().explode("own").drop_nulls().unnest("own")
    return Fragments(*(own.to_numpy().astype(np.int64) for own in table))


def as_covers(ranges: Fragments, is_partial: Bools) -> pl.Series:
    items = pl.DataFrame({"start": ranges.start, "end": ranges.end}).cast(pl.Int32).to_struct()
    lists = lists_by_row(ranges.owner, items, len(is_partial)).cast(FRAGMENTS)
    filled = pl.when(pl.Series(is_partial)).then(lists.fill_null(pl.lit([], FRAGMENTS)))
    return pl.select(covers=filled).to_series()


def checked_covers(covers: pl.Series, texts: Texts, place: Place) -> Fragments:
    """The canonical ranges, as positions."""
    given = covered_ranges(covers)
    length = texts.lengths[given.owner]
    if (wrong := (given.start < 0) | (given.start > given.end) | (given.end > length)).any():
        row = int(np.argmax(wrong))
        raise InputError(
            f"{place(int(given.owner[row]))}: covers has {given.start[row]}-{given.end[row]}, "
            f"which is no range of the text's {length[row]:,} characters."
        )
    return given.shifted(texts.starts).canonical(texts)
