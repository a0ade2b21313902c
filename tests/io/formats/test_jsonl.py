import json
from pathlib import Path

import pytest
from batching import same_both_ways
from helpers import doc, jsonl, line, mentions, noticed, spans

from spanvote import Corpus, Document, InputError, merge, read, write

CONTRACT = {
    "id": "d1",
    "text": "hip and arm pain",
    "entities": [
        {"start": 0, "end": 16, "fragments": [[0, 3], [12, 16]], "label": "Symptom"},
        {"start": 8, "end": 16, "fragments": [[8, 16]], "label": "Symptom", "attributes": {"n": 1}},
    ],
    "relations": [{"head": 0, "tail": 1, "label": "with"}],
    "ward": {"floor": 3, "big": 10**30},
}


def test_written_lines_follow_the_contract(files):
    files({"a.jsonl": jsonl(CONTRACT, {"text": "x", "id": 2})})
    write(read("a.jsonl"), "b.jsonl")
    first, second = map(json.loads, Path("b.jsonl").read_text().splitlines())
    assert first == {
        **CONTRACT,
        "entities": [
            {**CONTRACT["entities"][0], "text": "hip pain"},
            {"start": 8, "end": 16, "label": "Symptom", "text": "arm pain", "attributes": {"n": 1}},
        ],
    }
    assert second == {"id": 2, "text": "x", "entities": None, "relations": []}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n" + text.replace("\n", "\n \n"),
        lambda text: text.replace("\n{", "\n\ufeff{"),
        lambda text: text.replace('"end": 16', '"end": 16.0').replace('"head": 0', '"head": "0"'),
        str.rstrip,
    ],
)
@pytest.mark.parametrize("name", ["b.JSONL", "b.txt"])
def test_files_as_people_save_them(files, save, name):
    clean = jsonl(CONTRACT, line("Bo ran", (0, 2, "PER")))
    files({"a.jsonl": clean, name: save(clean)})
    assert read(name) == read("a.jsonl")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ('{"text": "Bo"', "one whole JSON object"),
        ('[{"text": "Bo"}]', "Expected `object`"),
        ('{"text": "Bo", "score": NaN}', "no NaN"),
        ('{"text": "Bo", "entities": [{"start": 0.5, "end": 1, "label": "X"}]}', "Expected `int`"),
        ('{"text": 5}', r"\$.text"),
        ('{"id": "x"}', "the text is missing"),
        ('{"text": "Bo", "Entities": []}', 'must be spelled "entities"'),
        ('{"text": "Bo", "entities": [{"start": 0, "label": "X"}]}', "field `end`"),
        ('{"text": "Bo", "entities": [{"start": 0, "end": 9, "label": "X"}]}', "past the end"),
        ('{"text": "Bo", "entities": [{"start": -1, "end": 1, "label": "X"}]}', ">= 0"),
        ('{"text": "Bo", "relations": [{"head": 0, "tail": 0, "label": "r"}]}', "has 0 entities"),
        ('{"text": "\\ud800"}', "JSON"),
        ('{"text": "Bo", "x": ' + "[" * 100_000 + "]" * 100_000 + "}", "JSON"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_lines_are_named(files, bad, message):
    files({"a.jsonl": jsonl(line("fine")) + "\n" + bad})
    with pytest.raises(InputError, match=rf"^a\.jsonl:3\b.*{message}"):
        read("a.jsonl")


def test_other_encodings_are_named(files):
    files({"a.jsonl": '{"text": "a"}\n{"text": "año"}\n'.encode("latin-1")})
    with pytest.raises(InputError, match=r"a\.jsonl:2: this is not UTF-8"):
        read("a.jsonl")


def test_a_source_must_be_named_on_all_lines_or_none(files):
    files({"a.jsonl": jsonl(line("a", source="kim"), line("b"))})
    with pytest.raises(InputError, match=r'a\.jsonl:2: this line has no "source"'):
        read("a.jsonl")


def test_keys_that_cannot_be_held_are_counted(files):
    losses = write([Document("Bo", metadata={"text": "other"})], "b.jsonl")
    assert noticed(losses, "reserved-metadata") == 1
    assert read("b.jsonl")[0].text == "Bo"


@pytest.mark.parametrize(
    ("text", "given", "expected", "unit"),
    [
        ("🎉 Bo ran", (3, 5), (2, 4), "offset-unit: UTF-16"),
        ("Zoë met Bo", (9, 11), (8, 10), "offset-unit: bytes"),
        ("Hi.\r\nBo ran.", (4, 6), (5, 7), "offset-unit: CRLF as one"),
    ],
)
def test_the_repeated_text_shows_what_offsets_count(files, text, given, expected, unit):
    entity = {"start": given[0], "end": given[1], "label": "PER", "text": "Bo"}
    files({"a.jsonl": jsonl({"text": text, "entities": [entity]})})
    corpus = read("a.jsonl")
    assert spans(corpus[0]) == [(*expected, "PER")]
    assert noticed(corpus.notices, unit) == 1


def test_text_is_supplied_by_id_or_by_order(files):
    entities = [{"start": 0, "end": 2, "label": "PER"}]
    files(
        {"ids.jsonl": jsonl({"id": "b", "entities": entities}), "plain.txt": "Bo ran\n\nAl sat\n"}
    )
    files({"order.jsonl": jsonl({"entities": []}, {"entities": entities})})
    texts = Corpus([doc("Bo ran", id="a"), doc("Al sat", id="b")])
    assert mentions(read("ids.jsonl", text=texts)[0]) == [("Al", "PER")]
    assert mentions(read("order.jsonl", text=texts)[1]) == [("Al", "PER")]
    assert mentions(read("order.jsonl", text=read("plain.txt"))[1]) == [("Al", "PER")]
    with pytest.raises(InputError, match="hold 1 and 2 documents"):
        read("ids.jsonl", text=Corpus([doc("x"), doc("y")]))


@pytest.mark.parametrize(
    "origin",
    [
        lambda n: f"https://example.org/{n}" if n else None,
        lambda n: f"Letter {n}",
        lambda n: ["wire", "blog"][n % 2],
        lambda n: {"site": n},
    ],
    ids=["address", "title", "kind", "object"],
)
def test_a_source_that_says_where_the_text_came_from_passes_through(files, origin):
    rows = jsonl(*(line(f"Bo ran {n}", (0, 2, "PER"), source=origin(n)) for n in range(24)))
    files(dict.fromkeys(["a.jsonl", "b.jsonl", "c.jsonl", "gold.jsonl"], rows))
    merged, written = same_both_ways(["a.jsonl", "b.jsonl", "c.jsonl"], gold="gold.jsonl")
    assert (written.summary.sources, written.summary.gold_documents) == (("a", "b", "c"), 24)
    assert (merged.sources, merged[5].metadata) == ([], {"source": origin(5)})
    assert merged[5].entities[0].sources == ("a", "b", "c")


def test_annotators_who_swap_documents_between_files_stay_annotators(files):
    for name, people in (("first", "kl"), ("second", "lk")):
        rows = (line(f"Bo {n}", (0, 2, "PER"), source=who) for n, who in enumerate(people))
        files({f"{name}.jsonl": jsonl(*rows)})
    assert len(merge(["a=first.jsonl", "b=second.jsonl"]).summary.sources) == 4


@pytest.mark.parametrize(
    ("ids", "text_ids", "texts"),
    [
        (["b.txt", "in/a.txt"], ["A", "B"], ["Bo", "Al"]),
        ([1, 2], ["A", "B"], ["Al", "Bo"]),
        (["x", "y"], [None, None], ["Al", "Bo"]),
        (["x", "y"], ["A", "B"], None),
        (["run-2", "run-1"], ["d1", "d2"], None),
    ],
)
def test_texts_are_joined_by_order_only_where_the_ids_allow_it(files, ids, text_ids, texts):
    files({"a.jsonl": jsonl(*({"id": own, "entities": []} for own in ids))})
    given = Corpus(doc(text, id=own) for text, own in zip(["Al", "Bo"], text_ids, strict=True))
    if texts:
        assert [own.text for own in read("a.jsonl", text=given)] == texts
    else:
        with pytest.raises(InputError, match="Both have ids"):
            read("a.jsonl", text=given)
