"""Measures a method on gold without flattering it."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from spanvote.arrays import Bools, mask_of
from spanvote.decode import decode
from spanvote.methods import Method, Oracle
from spanvote.metrics import Counts, Judge
from spanvote.metrics.intervals import Estimate, estimate
from spanvote.votes import Votes

FOLDS = 5


@dataclass(frozen=True)
class Quality:
    """How a method does on the documents that have gold, before their gold replaces its result.

    merged: cross-validated over `folds` folds if the method learns from gold; `folds` is 0 if it
        does not. `None` if it learns and was not cross-validated: it is the search or the oracle,
        or there is too little gold to hold any out.
    on_fitting_data: F1 of a method that learns, on the documents that it learned from.
    gain: `merged` minus `best`, with a paired interval.
    """

    metric: str
    documents: int
    folds: int
    merged: Estimate | None
    on_fitting_data: float | None
    best_source: str
    best: Estimate
    gain: Estimate | None


def make_folds(judge: Judge, count: int = FOLDS, seed: int = 0) -> list[Bools]:
    """Split the judge's documents, keeping equal texts together. Their order does not matter."""
    docs, text, texts = judge.texts()
    count = min(count, texts)
    fold = np.random.default_rng(seed).permutation(texts)[text] % count
    return [mask_of(docs[fold == number], len(judge.documents)) for number in range(count)]


def outcomes(method: Method, votes: Votes, judge: Judge) -> Counts:
    """The outcomes of a ready method on the judge's documents."""
    votes = votes.on(judge.documents)
    method = method.shown(judge) if isinstance(method, Oracle) else method
    verdict = method.predict(votes)
    return judge.counter(verdict.votes)(decode(verdict))


def cross_validate(method: Method, votes: Votes, judge: Judge, folds: list[Bools]) -> Counts:
    """Each document's outcomes under a copy of the method that was fitted on the other folds."""
    return Counts.joined(
        [
            outcomes(deepcopy(method).fit(votes, judge.on(~fold)), votes, judge.on(fold))
            for fold in folds
        ]
    )


def measure(
    fitted: Method, votes: Votes, judge: Judge, hold_out: bool, held_out: Counts | None = None
) -> Quality:
    """Without `hold_out`, a method that learns gets only its score on the fitting data.

    held_out: its cross-validated outcomes, if they are at hand.
    """
    direct = outcomes(fitted, votes, judge)
    folds = make_folds(judge) if fitted.learns and hold_out else []
    folds = folds if len(folds) > 1 else []
    best = int(np.argmax(judge.source_f1()))
    results = [judge.source_counts(best)]
    if folds or not fitted.learns:
        results.append(
            (held_out or cross_validate(fitted, votes, judge, folds)) if folds else direct
        )
    (best_f1, _), *others = estimate(judge, results)
    merged, gain = others[0] if others else (None, None)
    return Quality(
        str(judge.metric),
        int(judge.documents.sum()),
        len(folds),
        merged,
        float(judge.metric.f1(direct.total())) if fitted.learns else None,
        votes.sources[best],
        best_f1,
        gain,
    )
