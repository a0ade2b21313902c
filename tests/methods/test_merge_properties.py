"""What must hold for every method."""

from dataclasses import replace
from itertools import combinations
from unittest.mock import patch

from helpers import annotations, covered
from hypothesis import given
from hypothesis import strategies as st
from strategies import corpora, panels

from spanvote import Classifier, Corpus, Search, Vote, merge

METHODS = [
    "auto",
    "majority",
    "union",
    Vote(tally="non-binary", score="union"),
    Vote(score="average", strict=True, threshold=0.4),
]
FITTED = [
    Vote(weights="expert", threshold=0.5),
    Classifier(layout="one", weights="expert"),
    "svc",
    "stack",
    "oracle",
    Search(among="rules", generations=2),
]


def without_names(corpus):
    def clear(items):
        return [replace(item, sources=()) for item in items or ()]

    return {
        d.id: replace(d, entities=clear(d.entities), relations=clear(d.relations)) for d in corpus
    }


@given(panels(), st.sampled_from(METHODS), st.randoms())
def test_the_order_of_sources_and_documents_never_matters(sources, method, random):
    expected = merge(sources, method=method)
    names = random.sample(list(sources), len(sources))
    assert merge({name: sources[name] for name in names}, method=method) == expected
    shuffled = [random.sample(list(sources[name]), len(sources[name])) for name in names]
    assert without_names(merge(shuffled, method=method)) == without_names(expected)


@given(panels(least=3), st.sampled_from(FITTED), st.randoms())
def test_order_does_not_matter_to_a_fitted_method_or_its_quality(sources, method, random):
    gold = sources.pop("s0")
    options = {"method": method, "empty_gold": "keep", "top": 2}
    expected = merge(sources, gold=gold, **options)
    shuffled = {
        name: random.sample(list(corpus), len(corpus)) for name, corpus in reversed(sources.items())
    }
    merged = merge(shuffled, gold=list(gold)[::-1], **options)
    assert merged == expected
    assert merged.summary.quality == expected.summary.quality
    assert Corpus(merged) == merged  # which refuses a relation that lacks an end


@given(corpora(), st.integers(1, 4), st.sampled_from(["auto", "majority", "union"]))
def test_unanimous_sources_come_back_unchanged(corpus, copies, method):
    before = list(corpus)
    merged = merge([corpus] * copies, method=method)
    assert [(d.id, d.text, annotations(d)) for d in merged] == [
        (d.id, d.text, annotations(d)) for d in before
    ]
    assert list(corpus) == before


@given(panels(), st.sampled_from(METHODS[1:]))
def test_no_relation_lacks_an_end_and_nothing_is_invented(sources, method):
    for document in merge(sources, method=method):
        places = range(len(document.entities or ()))
        assert all(link.head in places and link.tail in places for link in document.relations)
        held = [
            annotations(d) for corpus in sources.values() for d in corpus if d.id == document.id
        ]
        assert annotations(document) <= set().union(*held)


@given(panels(least=3), st.booleans(), st.randoms())
def test_learning_from_a_few_odd_annotations_keeps_every_promise(sources, with_gold, random):
    options = {"gold": sources.pop("s0"), "empty_gold": "keep"} if with_gold else {}
    shuffled = {
        name: random.sample(list(corpus), len(corpus)) for name, corpus in reversed(sources.items())
    }
    with patch("spanvote.methods.consensus.learning._is_too_little", lambda _: False):
        merged, again = merge(sources, **options), merge(shuffled, **options)
    assert {d.id: d for d in merged} == {d.id: d for d in again}
    assert Corpus(merged) == merged
    for document in merged:
        assert all(
            0 <= item.score <= 1 for item in (*(document.entities or ()), *document.relations)
        )
        for first, second in combinations(() if document.gold else document.entities or (), 2):
            if covered(document, first) & covered(document, second):
                assert set(first.sources) & set(second.sources)


@given(panels())
def test_by_default_entities_overlap_only_where_a_source_has_both(sources):
    for document in merge(sources):
        for first, second in combinations(document.entities or (), 2):
            if covered(document, first) & covered(document, second):
                assert set(first.sources) & set(second.sources)


@given(panels())
def test_a_merged_corpus_is_canonical(sources):
    merged = merge(sources, method="union", gold=[sources["s0"][0]])
    assert Corpus(merged) == merged
