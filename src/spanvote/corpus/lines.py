"""Cuts documents into one document a line."""

import numpy as np
import polars as pl

from spanvote.arrays import Ints, run_starts
from spanvote.text.fragments import Fragments
from spanvote.text.texts import Texts


def find_lines(texts: Texts) -> Fragments:
    """The lines that are not blank, each owned by its text."""
    starts, ends, _ = texts.lines
    return Fragments(texts.text_at(starts), starts, ends)


def line_documents(documents: pl.DataFrame, texts: Texts, lines: Fragments) -> pl.DataFrame:
    """One row for each line. The lines of a text `doc` with several get the ids `doc-1`, ..."""
    first = run_starts(lines.owner)
    alone = pl.Series(first & np.roll(first, -1))
    ordinal = pl.Series(np.arange(len(first)) - lines.owner.searchsorted(lines.owner) + 1)
    return documents[lines.owner].with_columns(
        text=texts.lines[2],
        id=pl.when(alone).then("id").otherwise(pl.col("id") + "-" + ordinal.cast(pl.String)),
        id_is_number=pl.col("id_is_number") & alone,
        agreement=pl.when(alone).then("agreement"),
    )


def clip_to_lines(spans: Fragments, lines: Fragments) -> tuple[Fragments, Ints]:
    """Cut each canonical span off at the end of the line it starts in, and say which were cut."""
    first = run_starts(spans.owner)
    line = lines.start.searchsorted(spans.start[first], "right") - 1
    limit = lines.end[line][np.cumsum(first) - 1]
    clipped = Fragments(spans.owner, np.minimum(spans.start, limit), np.minimum(spans.end, limit))
    return clipped, spans.owner[spans.end > limit]
