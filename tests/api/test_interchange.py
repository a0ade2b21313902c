from contextlib import nullcontext
from dataclasses import replace

import polars as pl
import pytest
from helpers import STORED, doc, mentions, said
from hypothesis import given, settings
from strategies import corpora

from spanvote import (
    Corpus,
    Document,
    Entity,
    InputError,
    Relation,
    from_frame,
    from_spacy,
    merge,
    read,
    to_frame,
    to_spacy,
)


@pytest.fixture(scope="module", params=[False, True], ids=["polars", "pandas"])
def pandas(request):
    if request.param:
        pytest.importorskip("pandas", reason="needs the pandas extra")
    return request.param


@pytest.fixture
def spacy():
    return pytest.importorskip("spacy", reason="needs the spacy extra")


@settings(max_examples=20)
@given(corpora())
def test_frames_keep_a_corpus(pandas, corpus):
    assert from_frame(to_frame(corpus, rows="documents", pandas=pandas)) == corpus
    unlinked = Corpus(replace(document, relations=()) for document in corpus)
    counted = pytest.warns(UserWarning, match=f"^{len(corpus.relations)} × relation")
    with counted if len(corpus.relations) else nullcontext():
        assert list(from_frame(to_frame(corpus, pandas=pandas))) == list(unlinked)


def test_frames_keep_scores_sources_numbers_and_abstaining(pandas):
    merged = merge([[doc("Bo ran", (0, 2, "PER"), id=7), Document("Unread", None)]] * 2)
    assert from_frame(to_frame(merged, rows="documents", pandas=pandas)) == merged
    assert from_frame(to_frame(merged, pandas=pandas))[0].entities == merged[0].entities


def test_a_frame_of_entities_may_hold_several_sources():
    rows = {"text": "Bo ran", "source": ["kim", "lee"], "start": [0, None], "end": [2, None]}
    frame = pl.DataFrame(rows | {"label": ["PER", None], "tone": "warm"})
    corpus = from_frame(frame)
    assert said(corpus) == {"kim": [[("Bo", "PER")]], "lee": [[]]}
    assert corpus[0].entities[0].attributes == {"tone": "warm"}
    with pytest.raises(InputError, match=r"the frame, row 0.*past the end"):
        from_frame(frame.with_columns(pl.col("end") + 9))


def test_a_frame_may_have_the_columns_of_any_json_format():
    tokens = pl.DataFrame({"tokens": [["Bo", "ran"]], "ner_tags": [[1, 0]]})
    assert mentions(from_frame(tokens, tag_names=["O", "B-PER"])[0]) == [("Bo", "PER")]
    replies = pl.DataFrame({"text": ["Bo ran"], "response": ['{"PER": ["Bo"]}']})
    assert mentions(from_frame(replies)[0]) == [("Bo", "PER")]


def test_docs_keep_overlaps_and_relations_and_warn_of_gaps(spacy):
    bank = doc("Bank of Chad", (0, 12, "ORG"), (8, 12, "LOC"), relations=[(0, 1, "in")], id=3)
    with pytest.warns(UserWarning, match="1 × overlapping entity.*cannot be in ents"):
        (converted,) = to_spacy([bank], spacy.blank("en"))
    assert ([span.text for span in converted.ents], converted.lang_) == (["Bank of Chad"], "en")
    assert from_spacy([converted]) == Corpus([bank])
    with pytest.warns(UserWarning, match="1 × entity with gaps"):
        to_spacy([doc("a b c", Entity(0, 5, "X", fragments=[(0, 1), (4, 5)]))])


def test_span_groups_are_sources_and_an_untouched_doc_abstains(spacy):
    marked, untouched = spacy.blank("en").pipe(["Bo met Al", "Unread"])
    marked.ents = [marked.char_span(0, 2, "PER")]
    marked.spans["rules"] = [marked.char_span(7, 9, "PER")]
    expected = {"ents": [[("Bo", "PER")], None], "rules": [[("Al", "PER")]]}
    assert said(from_spacy([marked, untouched])) == expected


def test_a_damaged_docbin_is_named(spacy, files):
    files({"a.spacy": b"nonsense"})
    with pytest.raises(InputError, match=r"a\.spacy: this is no spaCy DocBin"):
        read("a.spacy")


@pytest.mark.parametrize("rows", ["entities", "documents"])
def test_ids_that_are_numbers_stay_numbers_in_a_frame(rows):
    frame = to_frame([doc("Bo", (0, 2, "PER"), id=7)], rows=rows)
    assert frame["id"].to_list() == [7]
    assert from_frame(frame)[0].id == 7


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
def test_a_corpus_in_version_1_opens_whole(ending):
    hip = Entity(0, 16, "Symptom", fragments=[(0, 3), (12, 16)], attributes={"negated": True})
    arm = Entity(8, 16, "Symptom", score=0.5, sources=("kim",))
    link = Relation(0, 1, "with", score=0.25, sources=("kim",))
    assert read(STORED / f"corpus-v1.{ending}") == Corpus(
        [
            Document(
                "hip and arm pain", [hip, arm], [link], id=1, agreement=0.5, metadata={"ward": 3}
            ),
            Document("Nobody read this.", None, id="b"),
        ]
    )


def test_columns_of_one_name_are_refused():
    pandas = pytest.importorskip("pandas", reason="needs the pandas extra")
    frame = pandas.DataFrame(
        [["Bo", 0, 2, "A", "B"]], columns=["text", "start", "end", *["label"] * 2]
    )
    with pytest.raises(InputError, match="several columns are named label"):
        from_frame(frame)


def test_an_id_of_digits_keeps_its_type_in_a_frame_of_documents():
    corpus = Corpus([doc("Bo", id="12"), doc("Al", id=13)])
    assert [own.id for own in from_frame(to_frame(corpus, rows="documents"))] == ["12", 13]
