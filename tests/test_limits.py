"""Each limit lets through what is at it, and refuses what is past it. `benchmarks/` times that."""

import gzip
import json
import os
from pathlib import Path

import polars as pl
import pytest
from batching import sharded
from helpers import doc, jsonl, line, zipped

from spanvote import (
    Corpus,
    Document,
    Entity,
    InputError,
    agree,
    limits,
    load_model,
    merge,
    merge_files,
    read,
    read_config,
    score,
    write,
)
from spanvote.align.versions import are_versions

TEXT = "a b c d e f g h i j"
NESTED = [(0, end, "X") for end in range(1, 20, 2)]


@pytest.fixture
def at_and_past(monkeypatch):
    def check(name, size, work, message):
        monkeypatch.setattr(limits, name, size)
        work()
        monkeypatch.setattr(limits, name, size - 1)
        with pytest.raises(InputError, match=message):
            work()

    return check


@pytest.mark.parametrize("answered", [True, False])
def test_characters(at_and_past, answered):
    sources = [[doc("Bo", (0, 2, "X")), Document(TEXT, () if answered else None, id=7)]] * 2
    message = "document 7: 19 characters, and the limit is 18"
    at_and_past("CHARACTERS", 19, lambda: merge(sources), message)


def test_a_file_of_lines_or_of_plain_text_may_be_longer(files, monkeypatch):
    monkeypatch.setattr(limits, "CHARACTERS", 6)
    files({"a.txt": "Bo ran\nAl sat\n", "a.ann": "T1\tX 0 2\tBo\n", "test.txt": "Al sat\nEd\n"})
    corpus = read("a.ann", lines=True)
    assert [own.text for own in merge([corpus], exclude="test.txt")] == ["Bo ran"]
    with pytest.raises(InputError, match=r"14 characters.*--lines"):
        read("a.ann")


def test_annotations(at_and_past):
    documents = [doc("Bo", (0, 2, "X")), doc(TEXT, *NESTED, relations=[(0, 1, "r")], id="d")]
    at_and_past("ANNOTATIONS", 11, lambda: Corpus(documents), "document d: 11 annotations")


def test_marked_characters(at_and_past):
    documents = [doc(TEXT, *((0, 19, f"L{n}") for n in range(20)))]
    at_and_past("MARKED_CHARACTERS", 380, lambda: Corpus(documents), "380 characters in all")


def test_overlaps_count_across_sources_but_not_twice(at_and_past):
    sources = [[doc(TEXT, *NESTED[:7])], [doc(TEXT, *NESTED[3:], (18, 19, "X"))]]
    gold = [doc(TEXT, NESTED[0])]
    at_and_past("OVERLAPS", 46, lambda: score(sources, gold), "46 pairs of entities")


@pytest.mark.parametrize("name", ["SOURCES", "SOURCES_OF_DOCUMENT"])
def test_sources(at_and_past, files, name):
    files({"a.jsonl": jsonl(*(line("Bo", (0, 2, "X"), source=n) for n in range(4)))})
    at_and_past(name, 4, lambda: agree("a.jsonl"), "4 sources, and the limit is 3")
    with sharded():
        at_and_past(name, 4, lambda: merge_files("a.jsonl", "out.jsonl"), "4 sources, and")


def test_sources_times_labels(at_and_past):
    sources = [[doc("Bo", (0, 2, label))] for label in "XYZ"]
    at_and_past("SOURCES_TIMES_LABELS", 9, lambda: merge(sources), "3 sources and 3 labels")


def nested(depth):
    return "[" * depth + "]" * depth


@pytest.mark.parametrize("form", ['{"text": "a", "x": %s}', '{"text": "a", "spans": [], "x": %s}'])
@pytest.mark.parametrize("depth", [100, 900, 100_000])
def test_json_depth(files, form, depth):
    files({"at.jsonl": form % nested(99), "past.jsonl": form % nested(depth)})
    assert read("at.jsonl")[0].metadata == {"x": json.loads(nested(99))}
    with pytest.raises(InputError, match=r"past\.jsonl.*more than 100 levels"):
        read("past.jsonl")


@pytest.mark.parametrize("depth", [500, 100_000])
@pytest.mark.parametrize(("load", "form"), [(load_model, "%s"), (read_config, "k = %s")])
def test_the_depth_of_models_and_settings(files, load, form, depth):
    files({"a": form % nested(depth)})
    with pytest.raises(InputError, match=r"^a:"):
        load("a")


def test_xml_depth(files):
    def bioc(depth):
        return f"<collection>{'<a>' * (depth - 1)}{'</a>' * (depth - 1)}</collection>"

    files({"at.xml": bioc(limits.XML_DEPTH), "past.xml": bioc(limits.XML_DEPTH + 2)})
    assert len(read("at.xml")) == 0
    with pytest.raises(InputError, match=r"past\.xml:1: it nests more than 256 levels"):
        read("past.xml")


def test_gzip(at_and_past, files):
    content = jsonl(line(TEXT)).encode()
    files({"a.jsonl.gz": gzip.compress(content)})
    at_and_past("UNPACKED_BYTES", len(content), lambda: read("a.jsonl.gz"), "it unpacks to over")


@pytest.mark.parametrize("format", ["jsonl", "doccano", "prodigy", "tokens", "label-studio"])
def test_any_json_may_be_gzipped(files, format):
    write([doc("Bo ran", (0, 2, "X"))], "a.jsonl.gz", format=format)
    corpus = read("a.jsonl.gz")
    assert (corpus.origin.format, corpus[0].entities[0].text) == (format, "Bo")


def test_a_line_of_a_large_file(files, monkeypatch):
    files({"a.jsonl": jsonl(line("Bo", (0, 2, "X")), line(TEXT * 9000))})
    monkeypatch.setattr(limits, "LINE_BYTES", 1000)
    with sharded(), pytest.raises(InputError, match=r"a\.jsonl: a line has over"):
        merge_files("a.jsonl", "out.jsonl")
    assert [path.name for path in Path().iterdir()] == ["a.jsonl"]


def test_a_long_number_in_a_members_name(files):
    files({"a.zip": zipped({"9" * 5000 + ".jsonl": jsonl({"text": "Bo", "label": []})})})
    assert len(read("a.zip")) == 1


def test_versions_of_a_long_text_differ_by_a_bounded_number_of_edits():
    half = "a" * 50_000
    assert are_versions(half + half, half + "." * 10_000 + half)
    assert not are_versions(half + half, half + "." * 10_001 + half)


def test_many_relations_on_one_entity_are_compared():
    entities = [Entity(2 * n, 2 * n + 1, "X") for n in range(3000)]
    sources = [
        [doc("a " * 3000, *entities, relations=[(0, n, "r") for n in range(1, size)])]
        for size in (1001, 3000)
    ]
    assert agree(sources).pairs["relations_overlap"].to_list() == [2000 / 3999]


@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame({"text": ["ab " * 500_000]})[[0] * 200],
        pl.DataFrame({"text": "a", "entities": [[{"label": "ab " * 500_000}]]})[[0] * 200],
        pl.select(text=pl.repeat("a", 5_000_000)),
    ],
    ids=["texts", "nested", "rows"],
)
def test_a_small_parquet_file_that_unpacks_to_much(files, table, monkeypatch):
    monkeypatch.setattr(limits, "PARQUET_RATIO", 2000)
    table.write_parquet("a.parquet", statistics=False, row_group_size=10**7)
    with pytest.raises(InputError, match=r"^a\.parquet: it unpacks to over"):
        read("a.parquet")


def test_a_panic_of_polars_is_one_line(files, capfd, monkeypatch):
    def panic(*_, **__):
        os.write(2, b"thread panicked\n")
        raise pl.exceptions.PanicException("called `unwrap()`\non an Err")

    write([doc("Bo")], "a.parquet")
    monkeypatch.setattr(pl, "read_parquet_metadata", panic)
    with pytest.raises(
        InputError, match=r"^a\.parquet: cannot read it as Parquet: the file is damaged\.$"
    ):
        read("a.parquet")
    assert capfd.readouterr().err == ""
