"""`Model.predict` gives one document what `merge` gives it in any corpus."""

import warnings
from dataclasses import replace
from functools import cache
from itertools import pairwise

import pytest
from generated import Errors, annotate, as_documents, make_truth
from helpers import EXAMPLE, STORED, doc, mentions
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import panels

from spanvote import Document, Entity, InputError, UsageError, Vote, load_model, merge, read
from spanvote.pipeline.document import DocumentPredictor

PLAN = make_truth(60)
CROWD = {f"s{seed}": as_documents(annotate(PLAN, Errors(), seed)) for seed in range(4)}
CROWD["flat"] = [replace(own, relations=()) for own in CROWD.pop("s3")]
CROWD["some"] = [
    own if n % 3 else Document(own.text, None, id=own.id) for n, own in enumerate(CROWD["s1"])
]
TEXT = "Ada joined Acme."
ADA, ACME = (0, 3, "PER"), (11, 15, "ORG")
MAJORITY = merge({name: [doc(TEXT, ADA, ACME)] for name in "abc"}, method="majority").model


@cache
def fitted(method):
    gold = None if method in ("majority", "consensus") else as_documents(PLAN)[:20]
    model = merge(CROWD, gold=gold, method=method, groups={"pair": ["s1", "some"]}).model
    return model, list(merge(CROWD, model=model))


@pytest.mark.parametrize("method", ["majority", "consensus", "stack", "logistic"])
def test_each_document_alone_needs_no_alignment(method, monkeypatch):
    model, whole = fitted(method)
    monkeypatch.delattr(DocumentPredictor, "_as_dataset")
    for row, expected in enumerate(whole):
        found = model.predict(expected.text, {name: own[row] for name, own in CROWD.items()})
        assert found == expected
        assert mentions(found) == mentions(expected)


@pytest.mark.parametrize("method", ["consensus", "stack"])
@settings(max_examples=6)
@given(st.permutations(range(60)), st.sets(st.integers(1, 59), max_size=4))
def test_any_split_into_batches_gives_what_the_whole_gives(method, order, edges):
    model, whole = fitted(method)
    for first, last in pairwise([0, *sorted(edges), 60]):
        batch = {name: [own[row] for row in order[first:last]] for name, own in CROWD.items()}
        assert list(merge(batch, model=model)) == [whole[row] for row in order[first:last]]


@pytest.mark.parametrize("method", ["auto", Vote(count="all")])
@given(panels(), panels(least=4), st.booleans())
def test_any_document_gets_what_a_merge_gives_it(method, fitting, sources, has_options):
    options = {"label_map": {"loc": "PER", "has": None}} if has_options else {}
    model = merge(fitting, method=method, **options).model
    given = {name: next(iter(sources[name])) for name in fitting}
    expected = merge({name: [own] for name, own in given.items()}, model=model)[0]
    with warnings.catch_warnings(action="ignore"):
        assert model.predict(expected.text, given) == expected


@pytest.mark.parametrize("name", ["rule-v1", "logistic-v1", "consensus-v1", "stack-v1"])
def test_a_stored_model_on_the_example_with_its_tokenised_source(name):
    model = load_model(STORED / f"{name}.json")
    sources = {path.stem: list(read(path)) for path in (EXAMPLE / "sources").iterdir()}
    for expected in read(STORED / f"{name}.jsonl"):
        key = "".join(expected.text.split())
        given = {
            source: next((own for own in documents if "".join(own.text.split()) == key), None)
            for source, documents in sources.items()
        }
        assert model.predict(expected.text, given) == expected


@pytest.mark.parametrize(
    "answer",
    [
        [ADA],
        [list(ADA)],
        [Entity(*ADA)],
        [{"start": 0, "end": 4, "label": "per", "score": 0.2}],
        doc(TEXT, ADA),
        doc("Ada joined Acme .", ADA),
        'Here you are: {"entities": [{"text": "Ada", "type": "PER"}]}',
    ],
)
def test_each_way_to_give_annotations(answer):
    merged = MAJORITY.predict(TEXT, {"a": answer, "b": [ADA], "c": [ACME]})
    assert merged.entities == (Entity(*ADA, score=0.666667, sources=("a", "b")),)


def test_none_abstains_and_an_empty_list_votes_no():
    assert mentions(MAJORITY.predict(TEXT, {"a": [ADA], "b": None, "c": None})) == [("Ada", "PER")]
    assert MAJORITY.predict(TEXT, {"a": [ADA], "b": [], "c": []}).entities == ()
    assert MAJORITY.predict(TEXT, dict.fromkeys("abc")).entities is None
    assert MAJORITY.predict("", {name: [] for name in "abc"}).entities == ()


def test_attributes_are_merged():
    answer = [Entity(*ADA, attributes={"sure": True})]
    merged = MAJORITY.predict(TEXT, dict.fromkeys("abc", answer))
    assert merged.entities[0].attributes == {"sure": True}


@pytest.mark.parametrize(
    ("given", "warning"),
    [
        ({"c": "I cannot help with that."}, "failed or unreadable answer"),
        ({"c": '[["Ada", "PER"], ["Bo", "PER"]]'}, "mention that is not in the text"),
        ({"d": [ACME]}, "source that the model does not know"),
    ],
)
def test_what_is_left_out_gives_a_warning(given, warning):
    with pytest.warns(UserWarning, match=warning):
        merged = MAJORITY.predict(TEXT, {name: [ADA] for name in "abc"} | given)
    assert merged.entities[0].score == 1


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([(0, 99, "PER")], "^c: .*runs past the end"),
        ([(0, 3, " ")], "^c: .*the label is empty"),
        ([(0, 3)], "^c: give a Document"),
        (["Ada"], "^c: give a Document"),
        (5, "^c: give a Document"),
        ([(0, "x", "PER")], "^c: "),
        (doc("Something else entirely.", ADA), "^c: its Document has another text"),
    ],
)
def test_bad_annotations_name_their_source(answer, message):
    with pytest.raises(InputError, match=message):
        MAJORITY.predict(TEXT, {"a": [ADA], "b": [ADA], "c": answer})


def test_a_missing_source_or_a_wrong_argument_is_an_error():
    with pytest.raises(InputError, match="needs the source 'c'"):
        MAJORITY.predict(TEXT, {"a": [ADA], "b": [ADA]})
    with pytest.raises(UsageError, match="a dict"):
        MAJORITY.predict(TEXT, [[ADA]])


@pytest.mark.parametrize("text", ["", " \n", "w1", "w1 " * 700])
@pytest.mark.parametrize("answer", [None, []])
def test_a_model_with_a_tagger_takes_any_text_without_marks(text, answer):
    model = fitted("stack")[0]
    assert model.method.parameters_.tagger is not None
    expected = merge({name: [Document(text, answer)] for name in CROWD}, model=model)[0]
    assert model.predict(text, dict.fromkeys(CROWD, answer)) == expected
    assert (expected.entities is None) == (answer is None)
