import json
from pathlib import Path

import pytest
from helpers import doc, jsonl, links, mentions, noticed, said
from lxml import etree
from samples import answer, region, task, tasks

from spanvote import InputError, merge, read, score, train, write

TEXT = "Ada joined Acme."
ADA, ACME = region(0, 3, "PER", "Ada", "a"), region(11, 15, "ORG", "Acme", "b")


def one(files, *result):
    files({"a.json": tasks(task(TEXT, answer(1, *result)))})
    return read("a.json")


def test_each_annotator_and_model_is_a_source(files):
    first = task(
        TEXT,
        answer({"id": 3, "email": "kim@example.org"}, ADA),
        answer(4),
        answer(5, ACME, was_cancelled=True),
        predictions=[{"model_version": "m1", "result": [ACME]}, {"model_version": "undefined"}],
    )
    files({"a.json": tasks(first, task("Unopened", drafts=[{"result": [ADA]}]))})
    assert said(read("a.json")) == {
        "kim@example.org": [[("Ada", "PER")], None],
        "4": [[]],
        "m1": [[("Acme", "ORG")]],
        "model": [[]],
    }


def test_of_two_answers_by_one_annotator_the_latest_counts(files):
    late, early = answer(1, ADA, updated_at="2024-02-01"), answer(1, ACME, updated_at="2024-01-01")
    files({"a.json": tasks(task(TEXT, late, early))})
    assert said(read("a.json")) == {"1": [[("Ada", "PER")]]}


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ({"direction": "right", "labels": ["at"]}, [("Ada", "at", "Acme")]),
        ({"direction": "left", "labels": ["at"]}, [("Acme", "at", "Ada")]),
        ({"direction": "bi"}, [("Ada", "RELATION", "Acme"), ("Acme", "RELATION", "Ada")]),
        ({"to_id": "gone"}, []),
    ],
)
def test_relations(files, link, expected):
    corpus = one(files, ADA, ACME, {"type": "relation", "from_id": "a", "to_id": "b"} | link)
    assert links(corpus[0]) == expected


def test_several_labels_choices_on_a_span_and_other_results(files):
    choice = {"type": "choices", "from_name": "tone", "to_name": "text"}
    choice["value"] = {"start": 0, "end": 3, "choices": ["warm"]}
    corpus = one(files, region(0, 3, ["PER", "STAFF"], id="a"), choice | {"id": "a"}, choice)
    assert mentions(corpus[0]) == [("Ada", "PER"), ("Ada", "STAFF")]
    assert corpus[0].entities[0].attributes == {"tone": "warm"}
    assert noticed(corpus.notices, "result-not-a-span") == 1


def test_the_text_is_found_under_any_key(files):
    data = {"title": "A much longer title than the text is", "body": "Ada\njoined", "id": "x"}
    marked = answer(1, region(0, 10, "X", "Ada\\njoined"), ADA)
    files({"a.json": tasks({"id": 9, "data": data, "completions": [marked]})})
    corpus = read("a.json")
    assert (corpus[0].text, corpus[0].id, corpus.notices) == ("Ada\njoined", "x", ())
    assert list(corpus[0].metadata) == ["title"]


def test_an_address_is_never_taken_for_the_text(files):
    files({"a.json": tasks(task("/data/upload/1/a.txt", answer(1, ADA)))})
    with pytest.raises(InputError, match=r"a\.json:2: the text is missing"):
        read("a.json")
    files({"a.txt": TEXT})
    assert mentions(read("a.json", text=read("a.txt"))[0]) == [("Ada", "PER")]


def test_the_minimal_export(files):
    row = {"text": TEXT, "id": 1, "lead_time": 2.5}
    marked = row | {"ner": [ADA["value"]], "annotator": 1, "annotation_id": 5}
    files({"a.json": json.dumps([marked, row | {"annotator": 2, "annotation_id": 6}])})
    assert said(read("a.json")) == {"1": [[("Ada", "PER")]], "2": [[]]}


def test_predictions_are_never_gold_unless_picked(files):
    sources = [[doc(TEXT, (0, 3, "PER")), doc("Bo ran", (0, 2, "PER"))]] * 2
    write(merge(sources), "a.json", format="label-studio")
    with pytest.raises(InputError, match="only predictions"):
        score(sources, "a.json")
    assert score(sources, "a.json#spanvote").gold_documents == 2
    assert train("a.json").summary.silver == 2
    with open("a.json") as file:
        reviewed = json.load(file)
    files({"a.json": tasks(reviewed[0] | {"annotations": [answer(1, ACME)]}, reviewed[1])})
    scores = score(sources, read("a.json"))
    assert (scores.gold_documents, scores[0].f1) == (1, 0)
    assert train("a.json").summary.entity_labels == ("ORG",)


@pytest.mark.parametrize(
    "save",
    [
        json.dumps,
        lambda items: jsonl(*items),
        lambda items: "\ufeff\r\n" + json.dumps(items, indent=2).replace("\n", "\r\n"),
        lambda items: "\n\n".join(json.dumps(item, indent=2) for item in items),
    ],
)
def test_any_layout_of_the_json(files, save):
    files({"a": save([task(TEXT, answer(1, ADA)), task("Nothing", answer(1))])})
    assert said(read("a")) == {"1": [[("Ada", "PER")], []]}


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ('{"data": {"text": "x"}, "annotations": 5}]', "Expected `array"),
        ('{"data": {"text": "x"}', "not valid JSON"),
        ('{"data": {"text": "x"}} {}]', "expected a comma"),
        ('{"data": {"text": "\\ud83c"}}]', "half of a UTF-16 pair"),
        ("[" * 100_000, "more than 100 levels"),
        (json.dumps(task("x", answer(1, region(0, 9, "X")))) + "]", "past the end"),
        (json.dumps(task("x", answer(1, region("/p[1]", 1, "X")))) + "]", r"\$\.start"),
    ],
    ids=range(7),
)
def test_bad_input_is_named_by_its_line(files, bad, message):
    files({"a.json": f"[\n{json.dumps(task(TEXT))},\n{bad}"})
    with pytest.raises(InputError, match=rf"^a\.json:3\b.*{message}"):
        read("a.json")


def choice(name, value, id=None, target="note", **place):
    result = {"type": "choices", "from_name": name, "to_name": target, "id": id}
    return result | {"value": {**place, "choices": [value]}}


def written_back(files, *items, format="label-studio"):
    files({"a.json": tasks(*items)})
    write(merge("a.json"), "b.json", format=format)
    assert not Path("b.setup.xml").exists()
    (written,) = json.loads(Path("b.json").read_text())
    (given,) = written["predictions" if format == "label-studio" else "annotations"]
    return written["data"], {
        (own["from_name"], own["to_name"], own["type"]): own["value"] for own in given["result"]
    }


@pytest.mark.parametrize("format", ["label-studio", "label-studio-annotations"])
def test_choices_are_voted_on_and_written_under_the_projects_names(files, format):
    ada, place = ADA | {"to_name": "note"}, {"start": 0, "end": 3, "text": "Ada"}
    answers = [
        answer(user, ada, choice("role", role, "a", **place), choice("topic", topic))
        for user, role, topic in ((1, "boss", "law"), (2, "staff", "jobs"), (3, "staff", "jobs"))
    ]
    data = {"body": TEXT, "topic": "imported"}
    assert written_back(files, {"data": data, "annotations": answers}, format=format) == (
        data,
        {
            ("ner", "note", "labels"): place | {"labels": ["PER"]},
            ("role", "note", "choices"): place | {"choices": ["staff"]},
            ("topic", "note", "choices"): {"choices": ["jobs"]},
        },
    )


def test_a_taxonomy_two_texts_and_paragraphs_are_read_and_written_back(files):
    path = {"start": 0, "end": 3, "text": "Ada", "taxonomy": [["Person", "Poet"]]}
    turns = {"start": "0", "end": "1", "startOffset": 3, "endOffset": 2, "text": "Al\nNg"}
    values = {
        ("tax", "head", "taxonomy"): path,
        ("ner", "main", "labels"): ACME["value"],
        ("who", "chat", "paragraphlabels"): turns | {"paragraphlabels": ["PER"]},
    }
    results = [
        dict(zip(("from_name", "to_name", "type"), key, strict=True), value=own, id=key[0])
        for key, own in values.items()
    ]
    data = {"title": "Ada wins", "body": TEXT, "turns": [{"text": "Hi Al"}, {"text": "Ng here"}]}
    item = {"id": 7, "data": data, "annotations": [answer(1, *results), answer(2, *results)]}
    assert written_back(files, item) == (data | {"id": "7"}, values)
    assert {own.id: mentions(own) for own in merge("a.json")} == {
        "7/title": [("Ada", "Person/Poet")],
        "7/body": [("Acme", "ORG")],
        "7/turns": [("Al\nNg", "PER")],
    }


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("hypertextlabels", {"start": "/p[1]", "end": "/p[1]", "hypertextlabels": ["PER"]}),
        ("timeserieslabels", {"start": 0, "end": 3, "timeserieslabels": ["PER"]}),
        ("rectanglelabels", {"x": 1, "y": 1, "rectanglelabels": ["PER"]}),
    ],
)
def test_a_tag_that_is_not_supported_is_named(files, kind, value):
    with pytest.raises(InputError, match=f"the tag 'mine' has results of the type {kind}"):
        one(files, {"type": kind, "from_name": "mine", "to_name": "text", "value": value})


def test_bare_ids_of_predictions_are_no_flaw_and_users_can_be_renamed(files, cli):
    files({"a.json": tasks(task(TEXT, answer(1, ADA), answer(2), predictions=[8]))})
    assert not any(notice.is_flaw for notice in read("a.json").notices)
    run = cli("score", "a.json", "--gold", "a.json#kim", "--name", "1=kim", "--json")
    assert [own["source"] for own in json.loads(run.out)] == ["kim", "2"]


def test_other_output_comes_with_its_setup(files, cli):
    files({"a.jsonl": jsonl({"text": TEXT, "entities": [{"start": 0, "end": 3, "label": '"><A'}]})})
    assert "b.setup.xml" in cli("convert", "a.jsonl", "-o", "b.json", "--to", "label-studio").out
    assert [own.get("value") for own in etree.parse("b.setup.xml").iter("Label", "Text")] == [
        '"><A',
        "$text",
    ]


def test_a_text_that_was_renamed_is_still_one_text(files):
    answers = [answer(1, ADA, ACME), answer(2, ADA | {"to_name": "note"})]
    files({"a.json": tasks({"id": 7, "data": {"body": TEXT, "url": "x"}, "annotations": answers})})
    assert [(own.id, own.text, len(own.entities)) for own in read("a.json")] == [
        (7, TEXT, 2),
        (7, TEXT, 1),
    ]
