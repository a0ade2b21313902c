"""Term lists as taggers."""

import json

import pytest
from helpers import jsonl, mentions, noticed

from spanvote import InputError, read, tag

TEXT = "New  York, York and Yorkshire: new york."
FOUND = [("New  York", "LOC"), ("York", "LOC")]
LISTS = {
    "a.csv": "Places;\r\n;\r\nLabel;Term\r\nLOC;New York\r\nLOC;York \r\n",
    "b.csv": "New York,LOC\nYork,LOC",
    "a.tsv": "name\ttype\nNew York\tLOC\nYork\tLOC",
    "LOC.txt": "\ufeffNew York\n\nYork\n",
    "a.json": json.dumps({"LOC": ["New York", "York"]}),
    "b.json": json.dumps({"New York": "LOC", "York": "LOC"}),
    "a.jsonl": jsonl(
        {"label": "LOC", "pattern": [{"ORTH": "New"}, {"TEXT": "York"}]},
        {"label": "LOC", "pattern": "York"},
    ),
}


@pytest.mark.parametrize("name", LISTS)
def test_the_longest_whole_words_are_marked(files, name):
    files({name: LISTS[name]})
    assert mentions(tag(name, [TEXT])[0]) == FOUND


def test_case_counts_unless_it_is_turned_off(files, cli):
    files({"a.csv": "term,label,id\nNew York,LOC,Q60", "t.txt": TEXT})
    assert cli("tag", "a.csv", "t.txt", "--ignore-case", "-o", "out.jsonl").status == 0
    entities = read("out.jsonl")[0].entities
    assert [(own.text, own.attributes["identifier"]) for own in entities] == [
        ("New  York", "Q60"),
        ("new york", "Q60"),
    ]


def test_patterns_of_words_are_read_and_others_counted(files):
    patterns = [{"LOWER": "at"}, {"LOWER": "&"}, {"LOWER": "t"}], [{"IS_DIGIT": True}]
    files({"a.jsonl": jsonl(*({"label": "ORG", "pattern": own} for own in patterns))})
    tagged = tag("a.jsonl", ["AT&T has 5"])
    assert (mentions(tagged[0]), noticed(tagged.notices, "pattern-not-read")) == (
        [("AT&T", "ORG")],
        1,
    )


def test_terms_from_python_in_any_script():
    tagged = tag({"LOC": ["北京", "Zürich"]}, ["我住在北京市", "In Zu\u0308rich"])
    assert [own.end for document in tagged for own in document.entities] == [5, 10]


def test_a_corpus_is_no_list_of_terms(files):
    files({"a.jsonl": jsonl({"id": 1, "entities": []})})
    with pytest.raises(InputError, match=r"a\.jsonl:1: found no term"):
        tag("a.jsonl", [TEXT])
