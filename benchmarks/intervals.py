"""How often the reported 95% interval holds the F1 on held-out documents of the fitting part."""

import multiprocessing
import os

import numpy as np
from data import SETS
from targets import check, finish
from training_panels import with_fewer_documents
from trial import sample_of

from spanvote.arrays import mask_of
from spanvote.methods.auto import Auto
from spanvote.methods.validation import Validation, outcomes

DRAWS, LEAST_SHARE = 20, 0.9
# A data set, what is drawn, and how many.
TRIALS = [
    ("conll-crowd", "articles", 25),
    ("conll-crowd", "articles", 8),
    ("conll-crowd", "documents", 50),
    ("redewiedergabe-human", "articles", 8),
    ("measeval-llm", "articles", 8),
    ("ade-llm-rel", "documents", 20),
    ("conll03-systems", "documents", 5),
    ("laptop-weak", "documents", 60),
    ("restaurants-weak", "documents", 40),
    ("wikigold-rules", "documents", 30),
]


def count_hits(name, unit, size):
    sample = sample_of(SETS[name].sources, gold=SETS[name].fit)
    gold, random, method, hits = sample.scorer, np.random.default_rng(0), None, 0
    votes, (docs, article, _) = with_fewer_documents(sample.votes, gold), gold.articles()
    group = article if unit == "articles" else np.arange(len(docs))
    for _ in range(DRAWS):
        chosen = np.isin(group, random.choice(group.max() + 1, size, replace=False))
        drawn = mask_of(docs[chosen], len(gold.documents))
        method = (method.refit if method else Auto().fit)(votes, gold.on(drawn))
        own = method.selection_
        reported = Validation.of(own.method, votes, gold.on(drawn), own.held_out).quality(0).merged
        f1 = gold.metric.f1(outcomes(own.method.predictor, votes, gold.on(~drawn)).total())
        hits += reported.low <= f1 <= reported.high
    return hits


def main():
    os.environ.update(OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")
    with multiprocessing.get_context("spawn").Pool() as pool:
        hits = dict(zip(TRIALS, pool.starmap(count_hits, TRIALS, 1), strict=True))
    for (name, unit, size), own in hits.items():
        print(f"{name}, {size} {unit}: {own} of {DRAWS}")
    for unit in ("articles", "documents"):
        share = np.mean([own for trial, own in hits.items() if trial[1] == unit]) / DRAWS
        print(f"By {unit}: {share:.0%} (at least {LEAST_SHARE:.0%})")
        check(share >= LEAST_SHARE, f"the intervals by {unit}")
    finish()


if __name__ == "__main__":
    main()
