"""Panels with gold to fit and choose on: fitting parts, their sub-panels, and generated ones."""

from dataclasses import dataclass
from random import Random

import numpy as np
from data import FAMILIES, SETS
from generated import Errors, annotate, as_documents, make_truth
from trial import sample_of

from spanvote import GoldScorer, Votes
from spanvote.arrays import mask_of

SUB_PANELS = 8
_SLOPPY = (0.5, 0.1, 0.2, 0.3), (0.15, 0.02, 0.02, 1), (0.4, 0.1, 0.2, 1)
"""The highest `Errors` of one who misses much, one who marks too much, and one who does both."""
_MOST_CHARACTERS = 200_000


@dataclass(frozen=True)
class Panel:
    """kind: `whole`, `part` or `generated`."""

    name: str
    family: str
    kind: str
    votes: Votes
    gold: GoldScorer


def sub_panel(votes, gold, size, random):
    """Some sources that have documents in common, and the gold of the documents that they saw."""
    seen = votes.seen[np.flatnonzero(gold.documents)].astype(int)
    shared = (seen.T @ seen).toarray() * (votes.matrix.sum(axis=0) > 0)
    first = random.choice(len(shared), p=shared.diagonal() / shared.trace())
    chances = np.where(np.arange(len(shared)) == first, 0, shared[first])
    size = min(size - 1, np.count_nonzero(chances))
    others = random.choice(len(shared), size, replace=False, p=chances / chances.sum())
    chosen = mask_of(np.append(others, first), len(shared))
    votes = votes.without(~chosen)
    shared_documents = votes.seen @ chosen.astype(int) > 1
    return votes.sample(shared_documents), gold.on(shared_documents)


def with_fewer_documents(votes, gold):
    """Those with gold, and enough others for an unsupervised fit."""
    order = np.lexsort((votes.rank, ~gold.documents))
    lengths = votes.texts.str.len_chars().to_numpy()[order].cumsum()
    return votes.sample(gold.documents | mask_of(order[lengths < _MOST_CHARACTERS], len(order)))


def real_panels(name):
    data, random = SETS[name], np.random.default_rng(list(SETS).index(name))
    sample = sample_of(data.sources, gold=data.fit, metric=data.metric)
    yield Panel(name, FAMILIES[name], "whole", sample.votes, sample.scorer)
    votes = with_fewer_documents(sample.votes, sample.scorer)
    for number in range(min(SUB_PANELS, votes.active.sum())):
        size = min((2, 3, 4, 5, 3, 7)[number % 6], votes.active.sum() - 1)
        yield Panel(name, FAMILIES[name], "part", *sub_panel(votes, sample.scorer, size, random))


def careful_sources(seed, documents=200):
    """The truth, and 3 to 10 annotators of F1 0.85 to 1. With an odd seed, one is sloppy."""
    random = Random(seed)
    intricate, apart = random.choice((0, 0, 0.3)), random.choice((6, 40))
    truth = make_truth(documents, seed, intricate, apart=apart, telling=random.choice((0, 0.7)))
    # Each kind of error costs F1 this much, and each panel has its own mix of them.
    costs, mix = np.array([0.55, 1, 1, 0.5]), np.array([random.random() ** 2 for _ in range(4)])
    worst = random.choice((0.02, 0.07, 0.14))
    losses = (
        random.choice((0, worst, random.uniform(0, worst)))
        for _ in range(random.randint(3, 10) if seed % 4 > 1 else random.randint(3, 4))
    )
    errors = [Errors(*(own * mix / (mix @ costs))) for own in losses]
    if seed % 2:
        errors[0] = Errors(*(most * random.random() for most in random.choice(_SLOPPY)))
    sources = [
        as_documents(annotate(truth, own, 100 * seed + n)) for n, own in enumerate(errors, 1)
    ]
    return as_documents(truth), sources


def noisy_sources(seed, documents=300):
    random = Random(seed)
    truth = make_truth(documents, seed, intricate=random.choice((0, 0.3)))
    errors = [
        Errors(*(random.uniform(0.02, most) for most in (0.5, 0.15, 0.2, 0.4)))
        for _ in range(random.randint(2, 7))
    ]
    sources = [
        as_documents(annotate(truth, own, 100 * seed + n)) for n, own in enumerate(errors, 1)
    ]
    return as_documents(truth), sources


def crowd_sources(seed, documents=800):
    """Workers of very different care. Each document goes to a few of them."""
    random = Random(seed)
    truth, size = make_truth(documents, seed, 0, apart=15), random.randint(8, 30)
    asked = [random.sample(range(size), random.randint(1, 3 + seed % 4)) for _ in truth]
    sources = []
    for worker in range(size):
        errors = Errors(*(most * random.random() for most in (0.7, 0.3, 0.2, 0.2)))
        own = as_documents(annotate(truth, errors, 100 * seed + worker + 1))
        sources.append([each for each, who in zip(own, asked, strict=True) if worker in who])
    return as_documents(truth), sources


GENERATED = {"careful": careful_sources, "noisy": noisy_sources, "workers": crowd_sources}


def panels(name):
    """Those of a data set, or of a kind in `GENERATED`."""
    if name in SETS:
        yield from real_panels(name)
        return
    for seed in range(72 if name == "careful" else 8):
        truth, sources = GENERATED[name](seed)
        sample = sample_of(sources, gold=truth)
        yield Panel(name, name, "generated", sample.votes, sample.scorer)
