"""Folds and intervals keep an article's sentences together, and never claim certainty."""

from dataclasses import replace

import pytest
from helpers import doc

from spanvote import Method, Vote, merge

RIGHT, WRONG = (0, 2, "X"), (3, 4, "X")
TEXTS = [f"ab c {n}" for n in range(100)]
ARTICLES = {
    "key": lambda n: {"metadata": {"document": n // 10}},
    "id": lambda n: {"id": f"news{n // 10}-{n % 10}"},
}


def corpus(fields, is_right=lambda n: True):
    return [doc(text, RIGHT if is_right(n) else WRONG, **fields(n)) for n, text in enumerate(TEXTS)]


@pytest.mark.parametrize("fields", ARTICLES.values(), ids=ARTICLES)
def test_folds_keep_articles_together(fields):
    seen = []

    class Spy(Method):
        learns_from_gold = True

        def fit(self, votes, gold=None):
            seen.append(gold.documents.reshape(10, 10))
            return self

        def predict(self, votes):
            return Vote().predict(votes)

    merge([corpus(fields)], gold=corpus(fields), method=Spy())
    assert len(seen) == 6
    assert all((fold == fold[:, :1]).all() for fold in seen)


@pytest.mark.parametrize("fields", ARTICLES.values(), ids=ARTICLES)
def test_errors_that_come_by_the_article_widen_the_interval(fields):
    def width(fields):
        source = corpus(fields, lambda n: n >= 30)
        own = merge([source], gold=corpus(fields), method="majority").summary.quality.merged
        return own.high - own.low

    assert width(fields) > 2.5 * width(lambda n: {})


def test_ids_with_few_beginnings_name_no_articles():
    def quality(name):
        source = [
            replace(own, id=name(n))
            for n, own in enumerate(corpus(lambda n: {}, lambda n: n >= 30))
        ]
        return merge([source], gold=corpus(lambda n: {}), method="majority").summary.quality

    assert quality(lambda n: f"{'train' if n < 50 else 'test'}-{n}") == quality(lambda n: n)


@pytest.mark.parametrize(("size", "low"), [(1, 0.342), (20, 0.912), (100, 0.981)])
def test_perfect_results_on_small_gold_leave_doubt(size, low):
    """Wilson's lower bound for n hits in n is n / (n + 3.84)."""
    gold = corpus(lambda n: {})
    own = merge([[*gold]], gold=gold[:size], method="majority").summary.quality.merged
    assert (own.f1, own.low, own.high) == pytest.approx((1, low, 1), abs=0.001)
