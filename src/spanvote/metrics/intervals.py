"""Bootstrap intervals over documents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spanvote.arrays import Floats
from spanvote.metrics.counts import Counts
from spanvote.metrics.judge import Judge
from spanvote.metrics.metric import Outcome

RESAMPLES = 1000
_BATCH = 50


@dataclass(frozen=True)
class Estimate:
    """F1 with its 95% bootstrap interval."""

    f1: float
    low: float
    high: float


def estimate(judge: Judge, results: Sequence[Counts]) -> list[tuple[Estimate, Estimate]]:
    """Each result's F1, and its gain over the first result."""
    scores = [float(judge.metric.f1(counts.total())) for counts in results]
    samples = _resampled_f1(judge, results)
    return [
        (_with_interval(f1, own), _with_interval(f1 - scores[0], own - samples[0]))
        for f1, own in zip(scores, samples, strict=True)
    ]


def _resampled_f1(judge: Judge, results: Sequence[Counts], seed: int = 0) -> Floats:
    """Results × resamples. All results get the same resamples, so differences are paired.

    Equal texts are drawn together, since they are not independent.
    """
    docs, text, texts = judge.texts()
    size = len(judge.documents)
    of_text = sparse.csr_array((np.ones(len(docs)), (text, docs)), shape=(texts, size))
    tables = [of_text @ counts.by_document(size) for counts in results]
    random = np.random.default_rng(seed)
    batches = []
    for _ in range(RESAMPLES // _BATCH):
        draws = random.multinomial(texts, np.full(texts, 1 / texts), _BATCH)
        shape = (_BATCH, len(judge.alignment.labels), len(Outcome))
        batches.append([judge.metric.f1((draws @ table).reshape(shape)) for table in tables])
    return np.concatenate(batches, axis=1)


def _with_interval(f1: float, samples: Floats) -> Estimate:
    low, high = np.quantile(samples, [0.025, 0.975])
    return Estimate(f1, float(low), float(high))
