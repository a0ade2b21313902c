import numpy as np
import pytest
from helpers import doc

from spanvote import Method, Vote, merge, score
from spanvote.votes import CandidateScores

TEXTS = [f"w{n} x" for n in range(10)]
GOLD = [doc(text, (0, 2, "X")) for text in TEXTS]
RIGHT, WRONG = (0, 2, "X"), (3, 4, "X")


def test_a_rule_that_only_fits_its_gold_is_found_out():
    # Each source is right on one document, so the best of the other folds is wrong on this one.
    sources = [
        [doc(text, RIGHT if n == own else WRONG) for n, text in enumerate(TEXTS)]
        for own in range(10)
    ]
    quality = merge(sources, gold=GOLD, method=Vote(best=1)).summary.quality
    assert (quality.folds, quality.merged.f1) == (5, 0)
    assert quality.on_fitting_data == pytest.approx(0.1)


def test_folds_keep_equal_texts_together():
    seen = []

    class Spy(Method):
        learns_from_gold = True

        def fit(self, votes, gold):
            seen.append(gold.documents)
            return self

        def predict(self, votes):
            return CandidateScores(votes, np.ones(len(votes)), np.ones(len(votes), bool))

    merge([GOLD + GOLD], gold=GOLD + GOLD, method=Spy())
    whole, *folds = seen
    assert whole.all()
    assert all((fold[:10] == fold[10:]).all() for fold in folds)
    assert (sum(~fold for fold in folds) == 1).all()


def test_a_rule_that_learns_nothing_is_scored_directly_beside_the_best_source():
    sources = {
        name: [doc(text, WRONG if n % 5 in slips else RIGHT) for n, text in enumerate(TEXTS)]
        for name, slips in {"a": (0, 1), "b": (2,), "c": (0, 3)}.items()
    }
    del sources["b"][-1]
    quality = merge(sources, gold=GOLD, method="majority").summary.quality
    assert (quality.folds, quality.on_fitting_data, quality.best_source) == (0, None, "b")
    assert quality.merged.f1 == score(merge(sources, method="majority"), GOLD)[0].f1 == 0.8
    assert quality.best.f1 == score(sources, GOLD)[1].f1
    assert quality.gain.f1 == pytest.approx(0.8 - quality.best.f1)
    # 8 of 10 documents are right, and the binomial's 95% range for that is 5 to 10.
    assert (quality.merged.low, quality.merged.high) == pytest.approx((0.5, 1), abs=0.1)


def test_one_gold_document_cannot_be_cross_validated():
    quality = merge([GOLD], gold=GOLD[:1], method=Vote(best=1)).summary.quality
    assert (quality.merged, quality.gain, quality.on_fitting_data) == (None, None, 1)
