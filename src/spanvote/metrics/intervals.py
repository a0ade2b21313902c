"""Bootstrap intervals over documents."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from spanvote.arrays import Floats
from spanvote.metrics.counts import Counts
from spanvote.metrics.judge import Judge
from spanvote.metrics.metric import Outcome

RESAMPLES = 1000
_BATCH = 50


def resampled_f1(judge: Judge, results: Sequence[Counts], seed: int = 0) -> Floats:
    """Results × resamples. All results get the same resamples, so differences are paired.

    Equal texts are drawn together, since they are not independent.
    """
    docs = np.flatnonzero(judge.documents)
    keys, text = np.unique(judge.alignment.documents["key"].to_numpy()[docs], return_inverse=True)
    size = len(judge.documents)
    of_text = sparse.csr_array((np.ones(len(docs)), (text, docs)), shape=(len(keys), size))
    tables = [of_text @ counts.by_document(size) for counts in results]
    random = np.random.default_rng(seed)
    batches = []
    for _ in range(RESAMPLES // _BATCH):
        draws = random.multinomial(len(keys), np.full(len(keys), 1 / len(keys)), _BATCH)
        shape = (_BATCH, len(judge.alignment.labels), len(Outcome))
        batches.append([judge.metric.f1((draws @ table).reshape(shape)) for table in tables])
    return np.concatenate(batches, axis=1)


def interval(samples: Floats) -> tuple[float, float]:
    """The middle 95% of the samples."""
    low, high = np.quantile(samples, [0.025, 0.975])
    return float(low), float(high)
