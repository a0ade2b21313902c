"""What a merged corpus is worth to a tagger on eHealth-KD.

Give a spaCy pipeline's name or folder to add a row with its features.
"""

import sys
import time

import numpy as np
import polars as pl
from data import EHEALTH, PUBLISHED_CORPUS, REFERENCE, TRAINING, VALIDATION, scenario
from targets import check, finish
from trial import against_first, read, shown, shown_gain

import spanvote
from spanvote.evaluation import Metric
from spanvote.text.texts import text_key

ONLY = (None, "entities", "relations")
tests = [read(scenario(number, VALIDATION)) for number in (1, 2, 3)]
tests = [test.take(np.flatnonzero(test.annotated)) for test in tests]


def without_tests(corpus):
    banned = pl.concat(test.documents for test in tests).select(text_key(pl.col("text")))["text"]
    is_test = corpus.documents.select(text_key(pl.col("text")).is_in(banned.implode()))["text"]
    return corpus.take(np.flatnonzero(~is_test))


gold = [without_tests(read(path)) for path in TRAINING]
# Like the paper's corpus, ours leaves out the gold that its merge was fitted on.
ours = spanvote.merge(
    EHEALTH.sources, gold=EHEALTH.fit, metric=EHEALTH.metric, exclude=[REFERENCE, *tests]
)
plans = {
    "Gold alone": (gold, None),
    "Gold and our merged corpus": ([*gold, without_tests(ours)], None),
    "Gold and the paper's corpus": ([*gold, without_tests(read(PUBLISHED_CORPUS))], None),
    **{f"Gold alone, with {pipeline}": (gold, pipeline) for pipeline in sys.argv[1:]},
}
results = []
for name, (corpora, pipeline) in plans.items():
    start = time.perf_counter()
    tagger = spanvote.train(corpora, metric=EHEALTH.metric, spacy=pipeline)
    seconds = time.perf_counter() - start
    print(f"{name}: {tagger.summary.documents:,} sentences, {seconds:.0f} s to train", flush=True)
    results.append(
        [
            spanvote.tag(tagger, test, keep_entities=only == "relations")
            for test, only in zip(tests, ONLY, strict=True)
        ]
    )

for number, (test, only, *tagged) in enumerate(zip(tests, ONLY, *results, strict=True), 1):
    print(f"\nScenario {number}")
    scores = against_first(tagged, test, Metric(EHEALTH.metric, only=only))
    for name, (f1, gain) in zip(plans, scores, strict=True):
        print(f"{name}: {shown(f1)}, {shown_gain(gain)}")
    if number == 1:
        check(scores[0][0].f1 >= 0.60, "scenario 1 on gold alone")
        check(scores[1][0].f1 >= 0.64, "scenario 1 with our merged corpus")
finish()
