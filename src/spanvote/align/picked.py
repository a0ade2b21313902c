"""Tells the gold that was picked for being hard from the gold that is a fair sample."""

import numpy as np
import polars as pl

from spanvote.align.alignment import Alignment
from spanvote.arrays import Bools, find_rows, mask_of
from spanvote.corpus.properties import value_of
from spanvote.io import decisions


def is_picked(alignment: Alignment) -> Bools:
    """The documents whose gold says so, or covers just the spans that somebody marked."""
    size, coverage, spans = len(alignment.has_gold), alignment.gold_coverage, alignment.spans
    gold = alignment.copies.filter("answered", pl.col("source") == len(alignment.sources))
    unmarked = gold.filter(value_of("metadata", decisions.KEY).is_null())["doc"].to_numpy()
    picked = alignment.has_gold & ~mask_of(unmarked, size)
    if not len(coverage):
        return picked
    doc, ranges = coverage.doc[coverage.ranges.owner], coverage.ranges
    is_tight = find_rows((doc, ranges.start), (spans.doc, spans.start)) >= 0
    is_tight &= find_rows((doc, ranges.end), (spans.doc, spans.end)) >= 0
    is_mostly = 2 * np.bincount(doc, is_tight, size) > np.bincount(doc, minlength=size)
    return picked | is_mostly & ~alignment.is_gold
