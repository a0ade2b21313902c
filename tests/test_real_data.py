"""The official scorer's counts and the published figures, on the eHealth-KD data."""

import csv
import json

import pytest
from helpers import REPOSITORY, annotations, noticed

from spanvote import compare, merge, read, read_config, score
from spanvote.io.formats.brat.events import EVENT

SCENARIOS = {"1": "scenario1-main", "2": "scenario2-taskA", "3": "scenario3-taskB"}
ONLY = {"1": None, "2": "entities", "3": "relations"}
RULES = REPOSITORY / "benchmarks" / "rules"

# Entities that the official scorer calls partial although they cover exactly gold's characters:
# it compares lists of fragments, and these have an empty one or are cut up differently.
EXACT_AFTER_ALL = {
    ("all/lsi_uned/575160", "1"): 1,
    ("abravo/576683", "1"): 2,
    ("abravo/577194", "1"): 2,
}


@pytest.fixture(scope="module")
def challenge(data):
    return data / "ensemble-kd2019" / "data"


@pytest.fixture(scope="module")
def runs(challenge):
    folders = sorted(challenge.glob("ehealth2019/submissions/all/*/*/scenario1-main"))
    return {"/".join(folder.parts[-3:-1]): read(folder) for folder in folders}


@pytest.fixture(scope="module")
def paper_runs(runs):
    return {name: run for name, run in runs.items() if not name.startswith("ncatala")}


@pytest.fixture(scope="module")
def golds(challenge):
    """Reference and Validation."""
    return [
        read(challenge / year / "testing" / "scenario1-main")
        for year in ("ehealth2020", "ehealth2019")
    ]


@pytest.mark.parametrize(
    ("table", "year", "scenario", "metric", "size"),
    [
        *(("scores-2019.tsv", "ehealth2019", scenario, "ehealthkd", 50) for scenario in SCENARIOS),
        ("scores-reference.tsv", "ehealth2020", "1", "ehealthkd", 32),
        ("scores-reference-2020-rule.tsv", "ehealth2020", "1", "ehealthkd-2020", 32),
    ],
)
def test_counts_equal_the_official_scorers(
    data, challenge, cli, table, year, scenario, metric, size
):
    with (data / "expected" / table).open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["scenario"] == scenario]
    folder = SCENARIOS[scenario]
    sources = [
        f"{row['run']}={challenge / year / 'submissions' / row['run'] / folder}" for row in rows
    ]
    command = [
        "score",
        *sources,
        "--gold",
        challenge / year / "testing" / folder,
        "--metric",
        metric,
        "--json",
    ]
    results = json.loads(cli(*command).out)
    narrowed = (
        json.loads(cli(*command, "--only", ONLY[scenario]).out) if ONLY[scenario] else results
    )
    assert len(results) == size
    for row, result, overall in zip(rows, results, narrowed, strict=True):
        expected = {
            column: int(value) for column, value in row.items() if column[-2:] in ("_A", "_B")
        }
        moved = EXACT_AFTER_ALL.get((row["run"], scenario), 0)
        expected["correct_A"] += moved
        expected["partial_A"] -= moved
        kinds = {"A": result["entities"], "B": result["relations"]}
        assert {column: kinds[column[-1]][column[:-2]] for column in expected} == expected, row[
            "run"
        ]
        for measure in () if moved else ("precision", "recall", "f1"):
            assert overall[measure] == pytest.approx(float(row[measure])), row["run"]


@pytest.mark.parametrize(
    ("rule", "published"),
    [("majority", (0.426, 0.486)), ("best-f1", (0.619, 0.650)), ("best-macro-f1", (0.616, 0.647))],
)
def test_the_published_figures(paper_runs, golds, rule, published):
    method = read_config(RULES / f"{rule}.toml")
    fitted = merge(paper_runs, gold=golds[0], method=method, metric="ehealthkd").method
    merged = merge(paper_runs, method=fitted)
    assert len(paper_runs) == 32
    assert [score(merged, gold, metric="ehealthkd")[0].f1 for gold in golds] == pytest.approx(
        published, abs=0.005
    )


def test_the_published_corpus_is_rebuilt(data, paper_runs, golds):
    method = read_config(RULES / "best-macro-f1.toml")
    merged = merge(
        paper_runs, gold=golds[0], method=method, metric="ehealthkd", exclude=golds, top=8000
    )
    assert merged.summary.documents_read - merged.summary.documents_excluded == 8407
    scores = score(merged, data / "ehealthkd-2019-ensembled-corpus" / "data")
    assert scores.gold_documents == 8000
    assert scores[0].f1 >= 0.98


def test_all_48_runs_vote_on_the_same_sentences(runs):
    merged = merge(runs, method="union")
    assert (len(runs), len(merged), merged.summary.empty_sources) == (
        48,
        8800,
        ("uhmajakd/575403",),
    )
    # The one sentence in which a team replaced a no-break space.
    odd = merged[merged.documents["text"].str.contains("\u00a0").arg_true().item()]
    assert (
        sum(name.startswith("ncatala") for name in {n for e in odd.entities for n in e.sources})
        == 16
    )


def test_format_samples_have_their_listed_counts(data):
    with (data / "format-samples" / "SOURCES.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    rows = [row for row in rows if row["entities"] != "-"]
    assert len(rows) == 31
    for row in rows:
        corpus = read(data / "format-samples" / row["file"])
        # The list counts the pieces of words that a pipeline gives, and we join them.
        entities = 7 if row["file"].startswith("hf_pipeline") else int(row["entities"])
        # It does not count the arguments of events.
        relations = [
            own for each in corpus for own in each.relations if EVENT not in own.attributes
        ]
        assert (len(corpus.entities), len(relations)) == (entities, int(row["relations"]))
        assert not noticed(
            corpus.notices, "mention-mismatch", "offset-unit", "document-offset-unit"
        )


def test_the_same_real_annotations_read_alike_from_each_format(data):
    samples = data / "format-samples"
    xml, same = (read(samples / "bioc" / f"elliptic-coordination.{end}") for end in ("xml", "json"))
    assert xml == same
    pieces, words = (read(path) for path in sorted((samples / "hf_pipeline").iterdir()))
    assert list(map(annotations, pieces)) == list(map(annotations, words))
    folds = [document for fold in "ab" for document in read(data / "cemp" / f"fold-{fold}.jsonl")]
    two_files = {own.id: (own.text, set(own.entities)) for own in read(data / "cemp")}
    assert two_files == {own.id: (own.text, set(own.entities)) for own in folds}


def test_a_crowd_keeps_its_repeated_sentences_apart(data):
    merged = merge(
        data / "conll-crowd" / "sources.jsonl", gold=data / "conll-crowd" / "gold-dev.jsonl"
    )
    assert (len(merged), len(merged.summary.sources)) == (5916, 47)
    assert {d.id for d in merged if d.gold} == {
        d.id for d in read(data / "conll-crowd" / "gold-dev.jsonl")
    }


def test_the_default_merge_of_a_crowd_and_of_rules(data):
    """On the fitting parts. benchmarks/wide.py has the test parts."""
    for name, without_gold, with_gold in (
        ("conll-crowd", 0.77, 0.88),
        ("wikigold-rules", 0.66, 0.69),
    ):
        sources, gold = data / name / "sources.jsonl", data / name / "gold-dev.jsonl"
        rows = compare(sources, gold, methods=["consensus", "stack"]).rows
        assert rows[-2].f1 > without_gold
        assert rows[-1].f1 > with_gold
