"""Disputed places go out as records or as a sheet, and come back as gold."""

import csv
import json
from pathlib import Path

import pytest
from helpers import doc, links, mentions
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import corpora

from spanvote import Document, InputError, merge, read, review, write

TEXT = "Bo Ek met Al at Acme"
AL = (10, 12, "PER")
MARKS = {
    "kim": [(0, 5, "PER"), AL, (16, 20, "ORG")],
    "lee": [(0, 5, "PER"), AL, (16, 20, "ORG")],
    "max": [(0, 2, "PER"), AL],
}
NAMES = [f"{name}.jsonl" for name in MARKS]


@pytest.fixture
def sources(files):
    for name, marks in MARKS.items():
        write([doc(TEXT, *marks, id=7)], f"{name}.jsonl")
    return NAMES


def fill_in(path, choices):
    with open(path, encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    for row in rows:
        row[0] = next((own for words, own in choices.items() if f"[[{words}]]" in row[1]), "")
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["My decisions"], header, *rows])
    return rows


def test_places_are_records_that_cover_only_the_dispute(sources, cli):
    assert (
        "2 of 2 disputed places" in cli("review", *sources, "--places", "all", "-o", "p.jsonl").out
    )
    lines = list(map(json.loads, Path("p.jsonl").read_text().splitlines()))
    assert sorted(own["covers"] for own in lines) == [[[0, 5]], [[16, 20]]]
    assert not any("relations" in own for own in lines)
    assert "#checked" in cli("merge", *sources, "--gold", "p.jsonl", "-o", "o.jsonl").err
    run = cli("merge", *sources, "--gold", "p.jsonl#checked", "-o", "o.jsonl")
    assert "not measured, since gold has no fair sample" in run.out
    assert read("o.jsonl")[0].metadata == {}


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({"Bo Ek": "2", "Acme": "0"}, [("Bo", "PER"), ("Al", "PER")]),
        ({"Bo Ek": "1.0", "Acme": " None "}, [("Bo Ek", "PER"), ("Al", "PER")]),
        ({"Acme": "LOC: at acme"}, [("Bo Ek", "PER"), ("Al", "PER"), ("at Acme", "LOC")]),
    ],
)
def test_a_sheet_is_filled_in_and_given_back(sources, cli, choices, expected):
    cli("review", *sources, "--places", "5", "-o", "p.csv")
    rows = fill_in("p.csv", choices)
    assert ["PER: Bo Ek  (kim, lee)", "PER: Bo  (max)"] in [row[2:4] for row in rows]
    assert mentions(merge(sources, gold="p.csv")[0]) == expected
    assert cli("review", *sources, "--places", "5", "-o", "p.csv").status == 1


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({}, "no row has a choice"),
        ({"Acme": "7"}, "no choice here"),
        ({"Acme": "X: Al"}, "not at this"),
    ],
)
def test_a_bad_choice_is_named(sources, choices, message):
    write(review(sources, places="all"), "p.csv")
    fill_in("p.csv", choices)
    with pytest.raises(InputError, match=rf"p\.csv:\d: .*{message}"):
        read("p.csv")


def test_label_studio_gets_each_version(sources, cli):
    cli("review", *sources, "--places", "1", "-o", "t.json", "--to", "label-studio")
    (task,) = json.loads(Path("t.json").read_text())
    sizes = [(own["model_version"], len(own["result"])) for own in task["predictions"]]
    assert sizes == [("merge", 3), ("kim", 3), ("lee", 3), ("max", 2)]


def test_a_format_without_ranges_is_refused(sources, cli):
    assert "cannot hold places" in cli("review", *sources, "--places", "1", "-o", "p.conll").err


def test_a_relation_is_decided_once_its_ends_are_settled(files):
    def source(label, end=5):
        return [doc(TEXT, (0, end, "PER"), AL, relations=[(0, 1, label)])]

    sources = {"kim": source("met"), "lee": source("met"), "max": source("saw", 2)}
    (first,) = review(sources, places="all")
    assert (first.covers, first.relations) == (((0, 5),), ())
    write([first], "one.jsonl")
    line = json.loads(Path("one.jsonl").read_text())
    files({"one.jsonl": json.dumps({key: own for key, own in line.items() if key != "relations"})})
    write(review(sources, places="all", gold="one.jsonl"), "p.csv")
    fill_in("p.csv", {"Al": "2"})
    assert links(merge(sources, gold=["one.jsonl", "p.csv"])[0]) == [("Bo Ek", "saw", "Al")]


def test_hard_decisions_teach_but_do_not_measure():
    def source(label):
        return [doc(f"Bo{n} met Al{n}", (0, 2 + len(str(n)), label), id=n) for n in range(60)]

    sources, truth = {"a": source("X"), "b": source("X"), "c": source("Y")}, source("Y")
    decided = [
        Document(own.text, own.entities, id=own.id, covers=[(0, own.entities[0].end)])
        for own in truth[:30]
    ]
    merged = merge(sources, gold=decided, keep_labels=True)
    assert merged.summary.quality is None
    assert {own.entities[0].label for own in merged} == {"Y"}
    assert merge(sources, gold=decided + truth[48:]).summary.quality.documents == 12


@given(corpora(), st.randoms())
def test_taking_the_merges_choice_everywhere_keeps_its_entities(corpus, random):
    def some(own):
        return doc(own.text, *(each for each in own.entities if random.random() < 0.7), id=own.id)

    sources = {name: list(map(some, corpus)) for name in "abc"}
    assume(all(any(own.entities for own in each) for each in sources.values()))
    try:
        places = review(sources, places="all")
    except InputError as error:
        assert "No disputed place" in str(error)
        return
    before, after = merge(sources), merge(sources, gold=list(places), method="consensus")
    assert [sorted(mentions(own)) for own in after] == [sorted(mentions(own)) for own in before]


def test_a_place_where_the_merge_keeps_nothing_says_so():
    usual, odd = doc(TEXT, AL), doc(TEXT, AL, (16, 20, "PER"))
    (place,) = review({"a": [usual], "b": [usual], "c": [odd]}, places=5)
    assert (place.covers, place.entities) == (((16, 20),), ())
