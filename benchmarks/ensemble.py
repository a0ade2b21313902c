"""The relabelling ensemble against a single CRF on CEMP, training on each of its two folds."""

import time
from dataclasses import replace
from statistics import median

import numpy as np
from data import CEMP_FOLDS
from targets import check, finish
from threadpoolctl import threadpool_limits
from trial import against_first, read, shown, shown_gain

import spanvote
from spanvote.evaluation import Metric

ROUNDS = 5


def as_published(tagger):
    """The same members, as `--spread even --o-weight 1` gives them."""
    entities = replace(tagger.learned.entities, spread="even", o_weight=1.0)
    return replace(tagger, learned=replace(tagger.learned, entities=entities))


def tag_other_folds(taggers):
    start = time.process_time()
    parts = [spanvote.tag(*pair) for pair in zip(taggers, folds[::-1], strict=True)]
    return parts, time.process_time() - start


def calibration_error(tagged):
    """The mean distance between score and share of right entities, in ten bins."""
    true = {(doc.id, one.start, one.end, one.label) for doc in gold for one in doc.entities}
    found = [(doc.id, one) for doc in tagged for one in doc.entities]
    score = np.array([one.score for _, one in found])
    right = np.array([(name, one.start, one.end, one.label) in true for name, one in found])
    return np.abs(np.bincount((score * 10).astype(int), score - right)).sum() / len(score)


folds = [read(path) for path in CEMP_FOLDS]
gold = spanvote.Corpus(doc for fold in folds for doc in fold)
models, training = {}, {}
for name, ensemble in (("Single CRF", False), ("Ensemble", True)):
    start = time.perf_counter()
    models[name] = [spanvote.train(fold, ensemble=ensemble) for fold in folds]
    training[name] = (time.perf_counter() - start) / len(folds)
    chosen = [(own.summary.spread, own.summary.o_weight) for own in models[name]]
    print(f"{name}: {training[name]:.0f} s to train on a fold; chose {chosen}", flush=True)
models["As published"] = [as_published(tagger) for tagger in models["Ensemble"]]
tokens = sum(tagger.summary.tokens for tagger in models["Ensemble"])

with threadpool_limits(1):
    rounds = [{name: tag_other_folds(own) for name, own in models.items()} for _ in range(ROUNDS)]
results = [spanvote.Corpus([*first, *second]) for (first, second), _ in rounds[0].values()]
one_label = dict.fromkeys(gold.entities["label"].unique(), "chemical")
spans = against_first(results, gold, Metric(), one_label)
classes = against_first(results, gold, Metric())
for name, result, span, labelled in zip(models, results, spans, classes, strict=True):
    rate = tokens / median(own[name][1] for own in rounds)
    print(
        f"{name}: spans {shown(span[0])}, {shown_gain(span[1])}; "
        f"with classes {shown(labelled[0])}, {shown_gain(labelled[1])}; "
        f"{rate:,.0f} tokens a CPU second"
        + (f"; calibration error {calibration_error(result):.3f}" if name in training else "")
    )
ratio = median(own["Ensemble"][1] / own["Single CRF"][1] for own in rounds)
print(f"Tagging with the ensemble takes {ratio:.1f} × the single CRF's time (at most 4)")

check(spans[1][0].f1 >= 0.77, "the ensemble's F1 on spans")
check(classes[1][0].f1 >= 0.68, "the ensemble's F1 with classes")
check(min(spans[1][1].f1, classes[1][1].f1) > 0, "the ensemble's gain over the single CRF")
check(ratio <= 4, "the ensemble's tagging time")
finish()
