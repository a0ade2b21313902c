import json

import pytest
from helpers import doc, jsonl, links, mentions, noticed, said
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
    assert noticed(corpus.notices, "no span of the text") == 1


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
