import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import EXAMPLE, jsonl, line, mentions

import spanvote

SOURCES = sorted((EXAMPLE / "sources").iterdir())
GOLD = EXAMPLE / "gold.jsonl"
BO = jsonl(line("Bo ran", (0, 2, "PER")))


def names(cli, *arguments):
    run = cli("merge", *arguments, "-o", "out.jsonl", "--json")
    assert run.status == 0, run.err
    return json.loads(run.out)["sources"]


def test_merge_writes_what_its_summary_says(cli):
    run = cli(
        "merge", *SOURCES, "--gold", GOLD, "--config", EXAMPLE / "rule.toml", "-o", "out.jsonl"
    )
    written = spanvote.read("out.jsonl")
    assert (run.status, run.err) == (0, "")
    for expected in (
        "5 sources: 36 documents",
        "36 documents (16 with their gold)",
        f" {len(written.entities)} entities (",
        f" {len(written.relations)} relations (",
        "cross-validated in 5 folds",
        "the best source",
        "On the fitting data",
        "out.jsonl (jsonl)",
    ):
        assert expected in run.out
    assert all(
        {"agreement", "entities"} <= set(json.loads(row))
        for row in Path("out.jsonl").read_text().splitlines()
    )


def test_merge_options_reach_the_library(cli):
    options = [
        "--top",
        5,
        "--exclude",
        GOLD,
        "--method",
        "union",
        "--map",
        "Dose=",
        "--without",
        "ll*",
    ]
    options += ["--group", "g=[rs]*", "--scope", "tagger=Drug,Symptom"]
    assert cli("merge", *SOURCES, *options, "-o", "out.jsonl").status == 0
    assert spanvote.read("out.jsonl") == spanvote.merge(
        [path for path in SOURCES if path.stem != "llm"],
        top=5,
        exclude=[GOLD],
        method="union",
        label_map={"Dose": None},
        groups={"g": ["rules", "spans"]},
        scopes={"tagger": ["Drug", "Symptom"]},
    )


def test_the_same_annotations_in_four_formats_are_four_votes(cli):
    text = "Bo owns Zed Inc."
    spanvote.write([spanvote.Document(text, [spanvote.Entity(8, 15, "ORG")])], "a.jsonl")
    for arguments in (["b.conll"], ["c", "--to", "brat"], ["d", "--to", "ehealthkd"]):
        assert cli("convert", "a.jsonl", "-o", *arguments).status == 0
    assert names(cli, "a.jsonl", "b.conll", "c", "d") == ["a", "b", "c", "d"]
    (document,) = spanvote.read("out.jsonl")
    assert (document.text, mentions(document), document.agreement) == (
        text,
        [("Zed Inc", "ORG")],
        1,
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["runs/a/1/out.jsonl", "runs/b/2/out.jsonl"], ["a/1", "b/2"]),
        (["runs/a/1/out.jsonl"], ["out"]),
        (["./v1.2.jsonl", "runs/a/1/out.jsonl"], ["v1.2", "runs/a/1/out"]),
        (["best=v1.2.jsonl", "k=v#1.jsonl"], ["best", "k=v#1"]),
        (["crowd.jsonl", "v1.2.jsonl"], ["kim", "lee", "v1.2"]),
        (["crowd.jsonl#lee", "x=crowd.jsonl#kim", "c=crowd.jsonl"], ["lee", "x", "c/kim", "c/lee"]),
        (["crowd.jsonl", "v1.2.jsonl", "--without", "k*", "--without", "v1.2"], ["lee"]),
        (["crowd.jsonl", "--without", "*[dm]"], ["lee"]),
        (["v1.2.jsonl", "gone.jsonl", "--without", "gone"], ["v1.2"]),
    ],
)
def test_source_names(cli, files, arguments, expected):
    crowd = jsonl(*(line("Bo ran", (0, 2, "PER"), source=who) for who in ("kim", "lee")))
    files(
        dict.fromkeys(["runs/a/1/out.jsonl", "runs/b/2/out.jsonl", "v1.2.jsonl", "k=v#1.jsonl"], BO)
    )
    files({"crowd.jsonl": crowd})
    assert names(cli, *arguments) == expected


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["bad.jsonl"], 1, "bad.jsonl:2: expected one whole JSON object"),
        (["gone.jsonl"], 1, "gone.jsonl: No such file"),
        (["a.jsonl"], 1, "2 sources are named 'a'"),
        (["a.jsonl#kim"], 1, "has no source 'kim'"),
        (["-o", "a.jsonl"], 1, "also an input"),
        (["-o", "b.jsonl", "--gold", "b.jsonl"], 1, "also an input"),
        (["-o", "b.jsonl", "--exclude", "b.jsonl"], 1, "also an input"),
        (["-o", "r.toml", "--to", "jsonl", "--config", "r.toml"], 1, "also an input"),
        (["-o", "a.jsonl/x.jsonl"], 1, "cannot write"),
        (["--config", "bad.jsonl"], 1, "not valid TOML"),
        (["--config", "r.toml"], 2, "needs --gold"),
        (["--config", "r.toml", "--method", "union"], 2, "not both"),
        (["--method", "best"], 2, "method must be one of auto, consensus, stack, majority"),
        (["--top", "0"], 2, "top must be"),
        (["--map", "PER"], 2, "OLD=NEW"),
        (["--without", "z*"], 2, "matches no source"),
        (["--empty-gold", "maybe"], 2, "one of skip, keep"),
        (["--scheme", "bioes"], 2, "only to conll"),
        (["-o", "out"], 2, "--to"),
        (["--nonsense"], 2, "--nonsense"),
    ],
)
def test_a_failure_is_one_message_and_changes_no_file(cli, files, arguments, status, message):
    contents = {
        "a.jsonl": BO,
        "b.jsonl": BO,
        "bad.jsonl": BO + "{",
        "r.toml": "best = 1",
        "out.jsonl": "earlier",
    }
    files(contents)
    run = cli("merge", "--force", "a.jsonl", "-o", "out.jsonl", *arguments)
    assert (run.status, run.out) == (status, "")
    assert message in run.err
    assert {path.name: path.read_text() for path in Path().iterdir()} == contents


def test_score_prints_the_same_as_a_table_and_as_json(cli):
    results = json.loads(cli("score", *SOURCES, "--gold", GOLD, "--json").out)
    rows = [row.split() for row in cli("score", *SOURCES, "--gold", GOLD).out.splitlines()]
    assert [result["source"] for result in results] == [path.stem for path in SOURCES]
    for result in results:
        values = [f"{result[key]:.3f}" for key in ("precision", "recall", "f1")]
        assert [result["source"], *values] in [row[:4] for row in rows]
    assert ["entity", "Drug"] in [row[:2] for row in rows]
    assert cli("score", *SOURCES, "--gold", GOLD, "--per-label").out.count("by label") == 5


def test_stats(cli, files):
    gapped = {"start": 0, "end": 16, "fragments": [[0, 3], [12, 16]], "label": "S"}
    document = line("hip and arm pain", (4, 7, "C"), (8, 16, "S"))
    document["entities"].append(gapped)
    files({"a.jsonl": jsonl(document, {"text": "x"})})
    counts = json.loads(cli("stats", "a.jsonl", "--json").out)
    assert counts["entity_labels"] == {"S": 2, "C": 1}
    assert (counts["documents"], counts["abstained_documents"]) == (2, 1)
    assert "3 (1 with gaps; 2 overlap another)" in cli("stats", "a.jsonl").out


def test_convert_reports_losses_on_standard_error(cli):
    run = cli("convert", GOLD, "-o", "gold.conll", "--scheme", "bilou")
    assert "× relation, not written\n" in run.err
    assert "listed above" in run.out
    assert "\tU-Drug\n" in Path("gold.conll").read_text()


def test_terminal_codes_in_labels_are_printed_as_text(cli, files):
    files({"a.jsonl": jsonl(line("Bo", (0, 2, "\x1b[2J[bold]")))})
    for run in (cli("stats", "a.jsonl"), cli("score", "a.jsonl", "--gold", "a.jsonl")):
        assert "\\x1b[2J[bold]" in run.out


def test_help_cuts_no_summary_short(cli):
    assert not any(row.endswith("...") for row in cli("--help").out.splitlines()[1:])


def test_help_loads_no_heavy_library():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "spanvote", "merge", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "--gold" in run.stdout
    assert not {"polars", "numpy", "scipy"} & set(run.stderr.split())


def test_progress_shows_on_a_terminal(tmp_path):
    pty = pytest.importorskip("pty")
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "spanvote", "merge", *SOURCES, "-o", tmp_path / "out.jsonl"]
    shown = b""
    with subprocess.Popen(
        command, stderr=terminal, stdout=subprocess.DEVNULL, env={**os.environ, "TERM": "xterm"}
    ):
        os.close(terminal)
        with contextlib.suppress(OSError):  # how Linux reports that the other end closed
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    assert b"Reading" in shown
    assert b"5/5" in shown
