import dataclasses

import numpy as np
import pytest
from helpers import annotations, doc, links, mentions, noticed, spans
from hypothesis import given
from hypothesis import strategies as st
from strategies import documents, texts

from spanvote import Corpus, Document, Entity, InputError, Relation
from spanvote.arrays import number_rows, occurrence


def test_documents_come_back_as_they_went_in():
    given = [
        Document(
            "hip and arm pain",
            [
                Entity(0, 16, "S", fragments=[(0, 3), (12, 16)], attributes={"side": ["left"]}),
                Entity(8, 16, "S", score=0.5, sources=["a", "b"]),
            ],
            [Relation(1, 0, "with", score=1.0)],
            id=7,
            agreement=0.25,
            gold=True,
            metadata={"year": 2020, "tags": {"a": None}},
        ),
        Document("nobody looked", None, id="7"),
        Document(""),
    ]
    corpus = Corpus(given)
    assert list(corpus) == given
    assert corpus[-1] == given[-1]
    assert mentions(corpus[0]) == [("hip pain", "S"), ("arm pain", "S")]
    assert not corpus.notices


def test_objects_are_frozen_and_hashable():
    document = doc("Bo", (0, 2, "PER"))
    assert len({document, doc("Bo", (0, 2, "PER"))}) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        document.text = "Al"


@pytest.mark.parametrize(
    ("fragments", "expected", "notice"),
    [
        ([(3, 9)], (4, 8, ()), "span-trimmed"),
        ([(4, 8), (9, 12)], (4, 12, ()), None),
        ([(4, 8), (9, 9)], (4, 8, ()), "empty-fragment"),
        ([(9, 12), (0, 3)], (0, 12, ((0, 3), (9, 12))), "fragment-order"),
        ([(0, 8), (5, 6)], (0, 8, ()), "fragment-order"),
    ],
)
def test_spans_become_canonical(fragments, expected, notice):
    starts, ends = zip(*fragments, strict=True)
    given = Entity(min(starts), max(ends), "X", fragments=fragments)
    corpus = Corpus([doc("See Oslo now", given)])
    entity = corpus[0].entities[0]
    assert (entity.start, entity.end, entity.fragments) == expected
    assert noticed(corpus.notices, notice) == 1 if notice else not corpus.notices


def test_fragments_win_over_other_edges():
    corpus = Corpus([doc("See Oslo now", Entity(0, 12, "X", fragments=[(4, 8)]))])
    assert spans(corpus[0]) == [(4, 8, "X")]
    assert noticed(corpus.notices, "fragment-edges") == 1


def test_blank_entity_is_skipped_with_its_relations():
    entities = (2, 3, "X"), (0, 2, "PER"), (3, 6, "ACT")
    corpus = Corpus(
        [doc("Bo ran", *entities, relations=[(0, 1, "r"), (1, 2, "did"), (1, 2, "did")])]
    )
    assert links(corpus[0]) == [("Bo", "did", "ran")]
    for kind in ("blank-entity", "relation-of-skipped-entity", "repeated-relation"):
        assert noticed(corpus.notices, kind) == 1


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (doc("Bo", (0, 3, "PER")), "document 1, entity 0: the span 0-3 runs past the end"),
        (doc("Bo", (2, 1, "PER")), "ends before it starts"),
        (doc("Bo", (-1, 1, "PER")), "starts before the text"),
        (doc("Bo", (0, 2, " ")), "the label is empty"),
        (doc("Bo", (0, 2, None)), "label is None"),
        (doc("Bo", (0, 2, "PER"), relations=[(0, 1, "r")]), "relation 0: tail is 1"),
        (doc("Bo", (None, 2, "PER")), "documented types"),
        (doc("Bo", ("0", 2, "PER")), "documented types"),
        (Document(None), "documented types"),
        ({"text": "Bo"}, "documented types"),
    ],
)
def test_wrong_documents_are_refused(document, message):
    with pytest.raises(InputError, match=message):
        Corpus([doc("fine"), document])


def test_relabel_renames_and_drops():
    entities = (0, 2, "Person"), (3, 7, "ACT"), (8, 11, "ORG")
    corpus = Corpus([doc("Bo owns Zed", *entities, relations=[(0, 2, "owns"), (0, 1, "does")])])
    changed = corpus.relabel({"PERSON": "PER", "ACT": "", "owns": "has"})
    assert spans(changed[0]) == [(0, 2, "PER"), (8, 11, "ORG")]
    assert links(changed[0]) == [("Bo", "has", "Zed")]
    assert noticed(changed.notices, "relation-of-dropped-label") == 1


@given(texts().flatmap(documents))
def test_canonical_spans_cover_the_same_characters(document):
    corpus = Corpus([document])
    assert annotations(corpus[0]) == annotations(document)
    assert Corpus(corpus) == corpus


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2, 2**31, 2**40])] * 3)))
def test_rows_are_numbered_in_sorted_order_however_large(rows):
    columns = np.array(rows, np.int64).reshape(-1, 3).T
    distinct = sorted(set(rows))
    numbers, first = number_rows(*columns)
    assert numbers.tolist() == [distinct.index(row) for row in rows]
    assert first.tolist() == [rows.index(row) for row in distinct]
    assert occurrence(*columns).tolist() == [rows[:n].count(row) for n, row in enumerate(rows)]


def test_a_slice_is_a_corpus():
    documents = [doc(f"Bo {n}", (0, 2, "PER")) for n in range(3)]
    corpus = Corpus(documents)
    for part in (slice(2), slice(None, None, -1), slice(5, 9)):
        assert corpus[part] == Corpus(documents[part])


def test_take_also_orders_tables_that_were_put_together_by_folds():
    corpus = Corpus(doc(f"Bo {n}", (0, 2, f"L{n}")) for n in range(4))
    entities = corpus.entities[[1, 3, 0, 2]]
    unordered = Corpus.from_tables(corpus.documents, entities, corpus.relations, corpus.origin)
    assert unordered.take(np.arange(4)) == corpus
