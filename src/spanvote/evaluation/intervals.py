"""Bootstrap intervals over documents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spanvote.arrays import Floats
from spanvote.evaluation.gold_scorer import GoldScorer
from spanvote.evaluation.metric import Counts, Outcome

RESAMPLES = 1000
_BATCH = 50


@dataclass(frozen=True)
class Estimate:
    """F1 with its 95% bootstrap interval."""

    f1: float
    low: float
    high: float


def estimate(scorer: GoldScorer, results: Sequence[Counts]) -> list[tuple[Estimate, Estimate]]:
    """Each result's F1, and its gain over the first result."""
    scores = [float(scorer.metric.f1(counts.total())) for counts in results]
    samples = _resampled_f1(scorer, results)
    return [
        (_with_interval(f1, own), _with_interval(f1 - scores[0], own - samples[0]))
        for f1, own in zip(scores, samples, strict=True)
    ]


def _resampled_f1(scorer: GoldScorer, results: Sequence[Counts], seed: int = 0) -> Floats:
    """Results × resamples. All results get the same resamples, so differences are paired.

    Equal texts are drawn together, since they are not independent.
    """
    docs, text, texts = scorer.texts()
    size = len(scorer.documents)
    of_text = sparse.csr_array((np.ones(len(docs)), (text, docs)), shape=(texts, size))
    tables = [of_text @ counts.by_document(size) for counts in results]
    random = np.random.default_rng(seed)
    batches = []
    for _ in range(RESAMPLES // _BATCH):
        draws = random.multinomial(texts, np.full(texts, 1 / texts), _BATCH)
        shape = (_BATCH, len(scorer.alignment.labels), len(Outcome))
        batches.append([scorer.metric.f1((draws @ table).reshape(shape)) for table in tables])
    return np.concatenate(batches, axis=1)


def _with_interval(f1: float, samples: Floats) -> Estimate:
    low, high = np.quantile(samples, [0.025, 0.975])
    return Estimate(f1, float(low), float(high))
