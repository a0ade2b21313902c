"""Refuses a document with too many sources or overlaps, whose pairs make the work."""

import numpy as np

from spanvote import limits
from spanvote.align.marks import Marks, Spans
from spanvote.arrays import Ints, first_rows
from spanvote.corpus.bounds import check_each
from spanvote.notices import Place


def check_sources_of_documents(counts: Ints, place: Place) -> None:
    check_each(counts, limits.SOURCES_OF_DOCUMENT, "sources", place, limits.DROP_SOURCES)


def check_overlaps(spans: Spans, marks: Marks, place: Place) -> None:
    """Equal entities of several sources count once, and each fragment counts."""
    parts = np.maximum(spans.part_counts, 1)
    uses = np.bincount(marks.span, minlength=len(parts))
    is_crowded = np.bincount(spans.doc, parts * uses) ** 2 > 2 * limits.OVERLAPS
    if not is_crowded.any():
        return
    rows = np.flatnonzero(is_crowded[spans.doc][marks.span])
    distinct = marks.span[rows][first_rows(marks.span[rows], marks.label[rows])]
    ranges = spans.apart(distinct)
    ranges = ranges.where(np.argsort(ranges.start, kind="stable"))
    later = ranges.start.searchsorted(ranges.end) - np.arange(len(ranges.start)) - 1
    pairs = np.bincount(spans.doc[distinct][ranges.owner], later).astype(np.int64)
    check_each(pairs, limits.OVERLAPS, "pairs of entities that overlap", place)
