"""Fits methods on a data set's fitting part, and scores them on its test part.

This is what `spanvote compare --test` does, but the sources are aligned once for many fits.
"""

from functools import cache

import numpy as np

import spanvote
from spanvote.arrays import mask_of
from spanvote.evaluation import GoldScorer
from spanvote.evaluation.intervals import estimate
from spanvote.io.sources import Loader
from spanvote.methods.auto import Auto
from spanvote.methods.validation import outcomes
from spanvote.pipeline.dataset import open_dataset
from spanvote.pipeline.options import Options

read = cache(spanvote.read)


@cache
def corpora(*paths):
    """Each source by its name."""
    panel = Loader().source_set(paths)
    if len(panel.corpora) == len(panel.names):
        return dict(zip(panel.names, panel.corpora, strict=True))
    return {name: Loader().corpus(f"{paths[0]}#{name}") for name in panel.names}


def sample_of(sources, use="compare", **options):
    with open_dataset(sources, Options(**options), use) as dataset:
        return dataset.sample


class Trial:
    def __init__(self, data, sources=None):
        panel = Loader().source_set(sources or data.sources)
        self.fitting, self.test = (
            sample_of(panel, gold=read(gold), metric=data.metric) for gold in (data.fit, data.test)
        )

    def without_gold(self):
        return Auto().fit(self.fitting.votes)

    def with_gold(self, documents=None):
        scorer = self.fitting.scorer
        return Auto().fit(self.fitting.votes, scorer if documents is None else scorer.on(documents))

    def draw(self, size, random):
        """So many of the documents that have gold to fit on."""
        documents = self.fitting.scorer.documents
        return mask_of(random.choice(np.flatnonzero(documents), size, False), len(documents))

    def score(self, method, documents=None):
        """Test F1 with its interval."""
        scorer = self.test.scorer if documents is None else self.test.scorer.on(documents)
        return estimate(scorer, [outcomes(method, self.test.votes, scorer)])[0][0]


def against_first(results, gold, metric, label_map=None):
    """For each corpus, its F1 and its gain over the first, with paired intervals."""
    named = {f"{number:02}": corpus for number, corpus in enumerate(results)}
    alignment = sample_of(named, "test", gold=gold, label_map=label_map).alignment
    scorer = GoldScorer(alignment, metric, alignment.has_gold)
    return estimate(scorer, [scorer.source_counts(number) for number in range(len(named))])


def shown_gain(gain):
    return f"{gain.f1:+.3f} ({gain.low:+.3f} to {gain.high:+.3f})"


def shown(f1):
    return f"{f1.f1:.3f} ({f1.low:.3f} to {f1.high:.3f})"


def shown_mean(values, sign=""):
    """The mean, with a 95% bootstrap interval over the values."""
    means = np.random.default_rng(0).choice(values, (1000, len(values))).mean(axis=1)
    low, high = np.quantile(means, [0.025, 0.975])
    return f"{np.mean(values):{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"
