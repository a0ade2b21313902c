"""What an annotation carries is voted on, compared and scored."""

import json
from dataclasses import replace

import pytest
from batching import same_both_ways
from helpers import doc, jsonl, noticed
from hypothesis import given
from strategies import described_corpora

from spanvote import Document, Entity, Relation, agree, merge, read, score, write


def source(attributes, elsewhere=None, **more):
    """One entity and one relation with these attributes, and a second document with others."""

    def document(text, given):
        entities = [Entity(0, 2, "X", attributes=given), Entity(3, 6, "Y")]
        return Document(text, entities, [Relation(0, 1, "r", attributes=given)], **more)

    return [document("Bo ran", attributes), document("Al sat", elsewhere or {})]


NEGATED = {"negated": True}


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ([source(NEGATED), source({}), source({})], NEGATED),
        ([source(NEGATED), source({}, NEGATED), source({}, NEGATED)], {}),
        ([source(NEGATED), source(NEGATED), source({}, NEGATED)], NEGATED),
        ([source({"kb_id": "Q9"}), *[source({}, {"kb_id": "Q1"})] * 2], {"kb_id": "Q9"}),
        ([source({"icd": "J45"}), *[source({}, {"icd": "K21"})] * 2], {"icd": "J45"}),
        (
            [source({"time": own}) for own in ("now", "past", "past", "soon", "never")],
            {"time": "past"},
        ),
        ([source({"time": own}) for own in ("now", "past")], {"time": "now"}),
        ([source({"time": own}) for own in ("now", "past", "soon")], {}),
        (
            [source({"note": own}) for own in ("odd", "odd\nask", "fine")],
            {"note": "odd\nask\nfine"},
        ),
        (
            [
                source({"identifier": "A:1", "identifier_text": "a"}),
                *[source({"identifier": "A:2"})] * 2,
            ],
            {"identifier": "A:2"},
        ),
    ],
    ids=["abstain", "against", "most", "id", "like an id", "lead", "tie", "split", "notes", "text"],
)
def test_the_vote_on_an_attribute(sources, expected):
    merged = merge(sources, method="majority")[0]
    assert merged.entities[0].attributes == merged.relations[0].attributes == expected


@given(described_corpora())
def test_what_all_sources_give_survives(corpus):
    def carried(document):
        ends = [(own.start, own.end, own.fragments, own.label) for own in document.entities]
        items = [*zip(ends, document.entities, strict=True)]
        items += [((ends[own.head], ends[own.tail], own.label), own) for own in document.relations]
        return {key: own.attributes for key, own in items}

    if len(corpus.entities) and not noticed(corpus.notices, "repeated-entity"):
        assert carried(merge([corpus, corpus], method="union")[0]) == carried(corpus[0])


def test_who_abstains_is_known_in_every_shard(files):
    for name, own in zip("abc", (source(NEGATED), *[source({}, NEGATED)] * 2), strict=True):
        write(own, f"{name}.jsonl")
    merged, _ = same_both_ways(["a.jsonl", "b.jsonl", "c.jsonl"], weight=1)
    assert [own.entities[0].attributes for own in merged] == [{}, NEGATED]


def test_an_annotations_other_keys_are_attributes_however_they_are_spelled(files):
    entity = {"start": 0, "end": 2, "label": "X", "kb_id": "Café", "gap": None}
    row = {
        "text": "Bo",
        "entities": [entity],
        "relations": [{"head": 0, "tail": 0, "label": "r", "n": 1}],
    }
    files({"a.jsonl": jsonl(row), "b.jsonl": json.dumps(row, ensure_ascii=False)})
    merged = merge(["a.jsonl", "b.jsonl"])
    assert (
        merged[0].entities[0].attributes
        == read("a.jsonl")[0].entities[0].attributes
        == {"kb_id": "Café"}
    )
    assert (merged[0].relations[0].attributes, noticed(merged.notices, "attribute-outvoted")) == (
        {"n": 1},
        0,
    )


def test_agree_shows_disagreement(files, cli):
    values = {"kim": "now", "lee": "now", "max": "past"}
    sources = {
        name: source({"time": own, "note": name}, metadata={"topic": own, "run": name, "year": 1})
        for name, own in values.items()
    }
    result = agree(sources)
    assert [(own.kind, own.name, own.compared, own.disputed) for own in result.attributes] == [
        ("documents", "topic", 2, 2),
        ("entities", "time", 1, 1),
        ("relations", "time", 1, 1),
    ]
    assert result.attributes[1].agreement == pytest.approx(1 / 3)
    assert [own.sources for own in result.copies] == [("kim", "lee")]
    write([replace(own, source=name) for name, both in sources.items() for own in both], "a.jsonl")
    assert "time       entities          1         1      0.333" in cli("agree", "a.jsonl").out


def test_score_counts_attributes(files, cli):
    gold = source({"time": "now", "sure": True, "note": "x"})
    given = source({"time": "past", "sure": True, "own": 1}, {"sure": True})
    (plain,), (strict,) = (score([given], gold, attributes=own) for own in (False, True))
    counts = plain.attributes["entities"]
    assert (plain.f1, list(counts)) == (1, ["sure", "time"])
    assert (counts["sure"].correct, counts["sure"].spurious, counts["time"].incorrect) == (1, 1, 1)
    assert (strict.entities.f1, strict.entities.incorrect, strict.relations.f1) == (0.5, 2, 0)
    write(given, "a.jsonl")
    write(gold, "gold.jsonl")
    assert (
        "F1 with attributes" in cli("score", "a.jsonl", "--gold", "gold.jsonl", "--attributes").out
    )


def test_a_source_that_saw_no_gold_has_no_score(files, cli):
    write([doc("Bo", (0, 2, "X")), doc("Al", (0, 2, "X"))], "all.jsonl")
    write([doc("Al", (0, 2, "X"))], "other.jsonl")
    write([doc("Bo", (0, 2, "X"))], "gold.jsonl")
    out = cli("score", "other.jsonl", "all.jsonl", "--gold", "gold.jsonl", "--seen-only").out
    assert ["other", "-", "-", "-", "0.0%"] in [row.split() for row in out.splitlines()]
