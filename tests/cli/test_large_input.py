"""Every command gives in batches what it gives in memory."""

import json
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from batching import sharded
from simulation import FAIR, GOOD, POOR, panel

from spanvote import merge, read, train, write
from spanvote.pipeline import planning

TRUTH, SOURCES = panel(90, a=GOOD, b=FAIR, c=POOR)
FILES = ["a.jsonl", "b.jsonl", "c.jsonl"]


@pytest.fixture(autouse=True)
def inputs(files):
    for name, own in SOURCES.items():
        write(Random(name).sample(own, len(own)), f"{name}.jsonl")
    write(TRUTH[:60], "gold.jsonl")
    named = [replace(each, source=name) for name, own in SOURCES.items() for each in own]
    write(named, "all.jsonl")


def same_both_ways(cli, *arguments, output=None):
    def run(folder):
        done = cli(*arguments, "--json", *(["-o", f"{folder}/{output}"] if output else []))
        assert done.status == 0, done.err
        printed = json.loads(
            done.out.replace(folder, ""), parse_float=lambda own: round(float(own), 9)
        )
        if "notices" in printed:
            printed["notices"].sort(key=lambda own: own["code"])
        return printed, output and list(read(Path(folder, output)))

    expected = run("whole")
    with sharded(chunk=4000):
        assert run("parts") == expected
    return expected


@pytest.mark.parametrize("options", [[], ["--seen-only", "--macro"], ["--metric", "ehealthkd"]])
def test_score(cli, options):
    scores, _ = same_both_ways(cli, "score", *FILES, "--gold", "gold.jsonl", *options)
    assert scores[0]["f1"] > scores[2]["f1"] > 0


def test_agree(cli):
    result, _ = same_both_ways(cli, "agree", *FILES, "--per-label", "--group", "pair=[ab]")
    assert len(result["documents"]) == 90


def test_compare(cli):
    methods = "--method", "stack", "--method", "oracle"
    result, _ = same_both_ways(cli, "compare", *FILES, "--gold", "gold.jsonl", *methods)
    assert result["documents"] == 60


@pytest.mark.parametrize("options", [[], ["--random", "--gold", "gold.jsonl"]])
def test_review(cli, options):
    assert len(same_both_ways(cli, "review", *FILES, "-n", 12, *options, output="r.jsonl")[1]) == 12


@pytest.mark.parametrize("output", ["x.jsonl", "x.parquet", "x.jsonl.gz", "x.conll"])
def test_convert(cli, output):
    result, _ = same_both_ways(
        cli, "convert", "all.jsonl#b", "--map", "A=Z", "--map", "Q=R", output=output
    )
    assert result["notices"][-1]["code"] == "unused-map-label"


def test_stats(cli):
    assert same_both_ways(cli, "stats", "all.jsonl")[0]["sources"] == dict.fromkeys("abc", 90)


@pytest.mark.parametrize("arguments", [["all.jsonl"], ["a.jsonl", "--keep-entities"]])
def test_tag(cli, arguments):
    train(TRUTH[:40]).save("tagger.json")
    assert len(same_both_ways(cli, "tag", "tagger.json", *arguments, output="t.jsonl")[1]) == 90


def test_gold_past_the_sample_is_not_fitted_on_but_is_kept(monkeypatch):
    monkeypatch.setattr(planning, "SAMPLE_COST_WITH_GOLD", 2500)
    merged = merge(FILES, gold="gold.jsonl")
    assert 10 < merged.summary.quality.documents == merged.summary.sampled < 60
    assert sum(own.gold for own in merged) == 60
