"""Which documents a method is fitted on: all that have gold, and as many others as fit in memory.

A text's fingerprint decides, so the sample is random, and the same for any order or sharding.
"""

import numpy as np
import polars as pl

from spanvote.arrays import Bools
from spanvote.pipeline.job import Job
from spanvote.text.hashes import text_hashes
from spanvote.votes import Votes

SAMPLE_WEIGHT = 3_000_000
_COPIES_PER_TEXT = 16
_LEAST_LENGTH = 20


def weigh(copies: pl.DataFrame) -> pl.DataFrame:
    """Each `doc`'s `print` and `weight`, in order, from its copies' `print` and `length`.

    The weight is about its characters, or more if it has many sources, as the memory it takes is.
    """
    length = pl.col("length").cast(pl.Int64).clip(_LEAST_LENGTH)
    weight = pl.max_horizontal(length.max(), length.sum() // _COPIES_PER_TEXT)
    return copies.group_by("doc").agg(pl.col("print").min(), weight=weight).sort("doc")


def choose_sample(documents: pl.DataFrame, has_gold: Bools) -> Bools:
    """`documents` are as `weigh` gives them."""
    hashes = documents["print"].to_numpy()
    order = np.argsort(hashes)
    before = np.cumsum(np.append(0, (documents["weight"].to_numpy() * ~has_gold)[order]))[:-1]
    return has_gold | (hashes <= hashes[order][before < SAMPLE_WEIGHT].max(initial=0))


def fitting_sample(job: Job) -> Votes:
    alignment = job.inputs.alignment
    texts = alignment.copies["text"]
    copies = alignment.copies.select("doc", length=texts.str.len_chars(), print=text_hashes(texts))
    return job.votes.sample(choose_sample(weigh(copies), alignment.has_gold))
