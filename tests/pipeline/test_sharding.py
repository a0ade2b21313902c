"""A merge in shards gives what a merge in memory does."""

import gc
import gzip
import json
import tempfile
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from random import Random

import polars as pl
import pytest
from batching import same_both_ways, sharded
from helpers import EXAMPLE, doc, jsonl, line
from hypothesis import given, settings
from hypothesis import strategies as st
from simulation import FAIR, GOOD, POOR, f1, panel
from strategies import panels

from spanvote import (
    Corpus,
    InputError,
    Vote,
    agree,
    merge,
    merge_files,
    read,
    score,
    write,
)
from spanvote.align import Alignment
from spanvote.io.reading import without_collection
from spanvote.pipeline import on_disk, planning

TRUTH, SOURCES = panel(120, a=GOOD, b=FAIR, c=FAIR, d=POOR)
CLINIC, GOLD = sorted((EXAMPLE / "sources").iterdir()), EXAMPLE / "gold.jsonl"


@pytest.fixture
def paths(files):
    """The sources in different orders and forms. One is a folder of gzipped parts."""
    shuffled = {name: Random(name).sample(own, len(own)) for name, own in SOURCES.items()}
    write(SOURCES["a"], "a.jsonl")
    write(shuffled["b"], "b.parquet")
    write(shuffled["c"][:70], "c/part2.jsonl.gz")
    write(shuffled["c"][70:], "c/part10.jsonl")
    write(shuffled["d"][:100], "d.xml")
    return ["a.jsonl", "b.parquet", "c", "d.xml"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"gold": TRUTH[:40], "precision": 0.95, "exclude": [TRUTH[30:60]]},
        {"method": "majority", "top": 25, "groups": {"pair": ["b", "c"]}, "without": ["d"]},
        {
            "method": Vote(count="all"),
            "scopes": {"a": ["A", "B"]},
            "label_map": {"C": "a", "Z": "A"},
        },
        {"method": "logistic", "gold": TRUTH[:40]},
    ],
    ids=["consensus", "stack", "top", "scopes", "classifier"],
)
def test_sharded_equals_unsharded(paths, options):
    merged, _ = same_both_ways(paths, **options)
    assert len(merged.entities) > 40


@pytest.mark.parametrize("gold", [None, TRUTH[:15]], ids=["consensus", "stack"])
def test_a_sampled_fit_is_the_same_for_any_shards(paths, monkeypatch, gold):
    monkeypatch.setattr(planning, "SAMPLE_COST", 3000)
    monkeypatch.setattr(on_disk, "_MOST_BUCKETS", 3)
    merged, written = same_both_ways(paths, weight=1500, gold=gold)
    assert 20 < written.summary.sampled < 80
    assert f1(merged, TRUTH) > f1(SOURCES["b"], TRUTH)
    assert merged == merge(paths, gold=gold)


@pytest.mark.parametrize("name", ["out.parquet", "out.jsonl.gz", "out.conll"])
def test_each_kind_of_output(name):
    same_both_ways(CLINIC, name, weight=900, method="majority", gold=GOLD)


def test_a_model_and_a_report(paths):
    with sharded():
        options = {"save_model": "m.json", "min_documents": 1, "report": "r.html"}
        merge_files(paths, "fit.jsonl", scopes={"d": ["A"]}, **options)
    assert same_both_ways(paths, model="m.json")[0] == read("fit.jsonl")
    assert "In went 4 sources" in Path("r.html").read_text(encoding="utf-8")


def test_what_only_the_whole_corpus_shows(files):
    """Changed texts, rare relations and spellings, and an empty source. Each text is a shard."""
    texts = [f"Ada Byron met Bo on day {word}" for word in ("one", "two", "three", "one")]
    marks = (0, 9, "PER"), (14, 16, "PER")
    plain = [doc(text, *marks, id=number) for number, text in enumerate(texts)]
    linked = [doc(texts[0], *marks, relations=[(0, 1, "met")], id=0), *plain[1:]]
    late = [*plain[:2], doc(texts[2].replace("met", "mat"), (0, 9, "per"), id=2)]
    late.append(doc(texts[3], *marks, relations=[(1, 0, "met")], id=3, metadata={"page": 2}))
    unnamed = [replace(own, id=None, text=own.text.replace("two", "twa")) for own in plain]
    empty = [doc(text) for text in texts]
    corpora = {"linked": linked, "late": late, "unnamed": unnamed, "empty": empty}
    write(
        [replace(own, source=name) for name, corpus in corpora.items() for own in corpus], "s.jsonl"
    )
    test = [doc(texts[1] + "!", id=1)]
    merged, written = same_both_ways("s.jsonl", weight=1, chunk=300, method="union", exclude=[test])
    assert [own.id for own in merged] == [0, 2, 3]
    assert (merged[0].relations[0].score, written.summary.empty_sources) == (0.5, ("empty",))


@settings(max_examples=15)
@given(panels(), st.sampled_from(["auto", "majority"]), st.booleans())
def test_any_panel(sources, method, has_gold):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.jsonl") for name in sources]
        for path, corpus in zip(paths, sources.values(), strict=True):
            write(corpus, path)
        gold = {"gold": list(sources["s0"])[:1], "empty_gold": "keep"} if has_gold else {}
        same_both_ways(paths, weight=1, chunk=200, method=method, **gold)


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
@pytest.mark.parametrize("bad", [b'{"text": 5}', b"\xff"])
def test_a_bad_line_is_named_and_nothing_is_left(files, name, bad):
    content = jsonl(*(line(f"Bo {n}", (0, 2, "A")) for n in range(90))).encode() + b"\r\n" + bad
    files({name: gzip.compress(content) if name.endswith("gz") else content})
    with sharded(chunk=500), pytest.raises(InputError, match=rf"^{name}:92: "):
        merge_files([name], "out.jsonl")
    assert [path.name for path in Path().iterdir()] == [name]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("step", ["plan", "bucket", "merged"])
def test_a_full_disk_leaves_the_earlier_output(paths, files, monkeypatch, step):
    files({"out/merged.jsonl": "earlier"})
    works = Path.open

    def open_on_full_disk(path, mode="r", *more, **options):
        is_full = step in path.name and "w" in mode
        return works(Path("/dev/full") if is_full else path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", open_on_full_disk)
    with sharded(), pytest.raises(InputError, match="No space left"):
        merge_files(paths, "out/merged.jsonl", method="majority", force=True)
    assert [path.read_text() for path in Path("out").iterdir()] == ["earlier"]


def test_a_part_of_an_input_is_never_overwritten(paths):
    with sharded(), pytest.raises(InputError, match="also an input"):
        merge_files(paths, "c/part10.jsonl")


def test_a_folder_of_annotators_is_not_taken_for_parts(files):
    for name, corpus in SOURCES.items():
        write(corpus, f"all/{name}.jsonl")
    with pytest.raises(InputError, match="no parts of one source"):
        merge("all")
    with sharded(), pytest.raises(InputError, match="no parts of one source"):
        merge_files("all", "out.jsonl")


def test_polars_and_pandas_open_our_parquet(files):
    merged = merge(CLINIC)
    write(merged, "a.parquet")
    table = pl.read_parquet("a.parquet")
    first = json.loads(table.write_ndjson().split("\n")[0])
    assert (first["text"], first["entities"][0]["text"]) == (
        merged[0].text,
        merged[0].entities[0].text,
    )
    pytest.importorskip("pyarrow", reason="needs the dev extra")
    frame = pytest.importorskip("pandas").read_parquet("a.parquet")
    frame.to_parquet("b.parquet")
    assert read("b.parquet") == read("a.parquet") == Corpus(merged)


@pytest.mark.parametrize("verb", [score, merge])
def test_a_batch_is_freed_without_the_garbage_collector(verb):
    gc.collect()
    earlier = sum(type(own) is Alignment for own in gc.get_objects())
    with sharded(weight=300), without_collection():
        verb(CLINIC, gold=GOLD)
        # The dataset's sample may live on in the result.
        assert sum(type(own) is Alignment for own in gc.get_objects()) <= earlier + 1


@pytest.mark.parametrize("size", [nullcontext, sharded])
@pytest.mark.parametrize("verb", [merge, agree])
def test_files_without_any_document(files, size, verb):
    files({"a.jsonl": "", "b.jsonl": "\n"})
    with size(), pytest.raises(InputError, match="No source has any annotation"):
        verb(["a.jsonl", "b.jsonl"])
