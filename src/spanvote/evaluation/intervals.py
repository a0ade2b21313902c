"""Bootstrap intervals over articles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from spanvote.arrays import Floats
from spanvote.evaluation.gold_scorer import GoldScorer
from spanvote.evaluation.metric import Counts, Outcome

RESAMPLES = 1000
_BATCH = 50
_Z = 1.96


@dataclass(frozen=True)
class Estimate:
    """F1 with its 95% interval."""

    f1: float
    low: float
    high: float


def estimate(scorer: GoldScorer, results: Sequence[Counts]) -> list[tuple[Estimate, Estimate]]:
    """Each result's F1, and its gain over the first result."""
    scores = [float(scorer.metric.f1(counts.total())) for counts in results]
    samples, articles = _resampled_f1(scorer, results)
    # A bootstrap of few articles is too narrow by about this factor.
    free = max(articles - 1, 1)
    widening = float(stdtrit(free, 0.975)) / _Z * np.sqrt(articles / free)
    estimates = []
    for place, (f1, own, counts) in enumerate(zip(scores, samples, results, strict=True)):
        size, gain = max(int(counts.total().sum()), 1), f1 - scores[0]
        (low, high), (least, most) = _widened(f1, own, widening), _wilson(f1, size)
        gain_low, gain_high = _widened(gain, own - samples[0], widening)
        margin = (place > 0) / (size + 1)  # one annotation could always go the other way
        estimates.append(
            (
                Estimate(f1, max(min(low, least), 0.0), min(max(high, most), 1.0)),
                Estimate(
                    gain,
                    max(min(gain_low, gain - margin), -1.0),
                    min(max(gain_high, gain + margin), 1.0),
                ),
            )
        )
    return estimates


def _resampled_f1(
    scorer: GoldScorer, results: Sequence[Counts], seed: int = 0
) -> tuple[Floats, int]:
    """Results × resamples of whole articles, and the number of those.

    All results get the same resamples, so differences are paired.
    """
    docs, article, articles = scorer.articles()
    size = len(scorer.documents)
    of_article = sparse.csr_array((np.ones(len(docs)), (article, docs)), shape=(articles, size))
    tables = [of_article @ counts.by_document(size) for counts in results]
    random = np.random.default_rng(seed)
    batches = []
    for _ in range(RESAMPLES // _BATCH):
        draws = random.multinomial(articles, np.full(articles, 1 / articles), _BATCH)
        shape = (_BATCH, len(scorer.alignment.labels), len(Outcome))
        batches.append([scorer.metric.f1((draws @ table).reshape(shape)) for table in tables])
    return np.concatenate(batches, axis=1), articles


def _widened(value: float, samples: Floats, factor: float) -> tuple[float, float]:
    low, high = value + factor * (np.quantile(samples, [0.025, 0.975]) - value)
    return float(low), float(high)


def _wilson(f1: float, size: int) -> tuple[float, float]:
    """Wilson's interval for the share of hits among so many hits and errors, as F1.

    Unlike a bootstrap, it has a width where every document is perfect.
    """
    hits, prior = f1 / (2 - f1), _Z**2 / size
    reach = np.sqrt(prior * hits * (1 - hits) + prior**2 / 4)
    low, high = ((hits + prior / 2 + side * reach) / (1 + prior) for side in (-1, 1))
    return float(2 * low / (1 + low)), float(2 * high / (1 + high))
