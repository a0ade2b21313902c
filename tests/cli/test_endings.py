"""A run that is cut short says why in one line, and leaves the earlier output whole."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import EXAMPLE, jsonl, line

import spanvote

SOURCES = sorted((EXAMPLE / "sources").iterdir())
MERGE = ["merge", *SOURCES, "--method", "majority"]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's devices and limits")


def run(*arguments, before="pass", **streams):
    script = f"from spanvote import cli; {before}; cli.main()"
    environment = {name: own for name, own in os.environ.items() if name != "PYTHONUNBUFFERED"}
    return subprocess.run(
        [sys.executable, "-B", "-c", script, *arguments],
        env=environment,
        text=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
    )


@pytest.fixture
def earlier(files):
    files({"out.jsonl": "earlier"})
    yield
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"out.jsonl": "earlier"}


@pytest.mark.parametrize("step", ["spanvote.pipeline.predict.assemble", "pathlib.Path.replace"])
def test_ctrl_c(earlier, step):
    interrupt = "lambda *_: signal.raise_signal(signal.SIGINT)"
    before = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
    before += f"from unittest import mock; mock.patch({step!r}, {interrupt}).start()"
    done = run(*MERGE, "-o", "out.jsonl", "--force", before=before)
    assert (done.returncode, done.stdout, done.stderr.strip()) == (128 + signal.SIGINT, "", "")


IN_A_FINALIZER = """
def step(*_):
    weakref.finalize(set(), signal.raise_signal, {number})
    time.sleep(5)
"""
AGAIN_IN_THE_CLEANUP = """
def step(*_):
    def rmtree(*arguments, works=shutil.rmtree, **options):
        signal.raise_signal({number})
        works(*arguments, **options)
    shutil.rmtree = rmtree
    signal.raise_signal({number})
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("step", [IN_A_FINALIZER, AGAIN_IN_THE_CLEANUP], ids=["lost", "twice"])
def test_a_signal_at_a_bad_moment(earlier, step, number):
    before = "import pathlib, shutil, signal, time, weakref;"
    before += "signal.signal(signal.SIGINT, signal.default_int_handler);"
    before += f"exec({step.format(number=int(number))!r}); pathlib.Path.replace = step"
    done = run(*MERGE, "-o", "out.jsonl", "--force", before=before)
    assert (done.returncode, done.stdout, done.stderr.strip()) == (128 + number, "", "")


def test_a_full_disk(earlier):
    before = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    done = run(*MERGE, "-o", "out.jsonl", "--force", before=before)
    assert done.returncode == 1
    assert done.stderr == "Error: out.jsonl: cannot write: File too large.\n"


@pytest.mark.parametrize("labels", [1, 3000])
def test_standard_output_is_closed_or_full(files, labels):
    files({"a.jsonl": jsonl(line("Bo", *((0, 2, f"L{n}") for n in range(labels))))})
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as closed, open("/dev/full", "w") as full:
        on_closed, on_full = (run("stats", "a.jsonl", stdout=own) for own in (closed, full))
    assert (on_closed.returncode, on_closed.stderr) == (1, "")
    assert on_full.returncode == 1
    assert on_full.stderr == "Error: cannot write: No space left on device.\n"


def test_too_little_memory(cli, monkeypatch):
    monkeypatch.setattr("spanvote.api.stats.count_batches", lambda _: bytearray(2**60))
    done = cli("stats", SOURCES[0])
    assert (done.status, done.err[:20]) == (1, "Error: out of memory")


@pytest.mark.parametrize(
    "arguments",
    [
        ["merge", "missing", "-o", "locked/new/out.jsonl"],
        ["merge", "missing", "-o", "out.jsonl", "--save-model", "locked/model.json"],
        ["merge", "missing", "-o", "out.jsonl", "--report", "locked/report.html"],
        ["agree", "missing", "--report", "locked/report.html"],
        ["convert", "missing", "-o", "locked", "--to", "brat"],
        ["train", "missing", "-o", "locked/tagger.json"],
    ],
)
def test_a_read_only_folder_is_refused_before_any_work(cli, monkeypatch, arguments):
    Path("locked").mkdir()
    # The tests may run as root, who can write anywhere.
    monkeypatch.setattr(
        os, "access", lambda path, mode: "locked" not in str(path) or not mode & os.W_OK
    )
    done = cli(*arguments)
    assert (done.status, done.err[-21:]) == (1, "locked is read-only.\n")


@pytest.mark.parametrize("name", ["out.jsonl/a.jsonl", "x" * 300 + ".jsonl"])
def test_a_path_that_cannot_exist(earlier, cli, name):
    for done in (cli(*MERGE, "-o", name), cli("stats", name)):
        assert (done.status, done.err.count("\n")) == (1, 1)
        assert name in done.err


def test_a_missing_folder_is_made(cli):
    assert cli(*MERGE, "-o", "new/deep/out.jsonl").status == 0
    assert len(spanvote.read("new/deep/out.jsonl")) == 36


def test_terminal_codes_in_any_name_are_printed_as_text(cli, files):
    code = "\x1b[2J\x9b\u202e[red]"
    marks = (0, 2, f"L{code}"), (3, 3, "X")
    rows = (line("Bo ran", *marks, id=code, source=f"{name}{code}") for name in "abc")
    files({f"{code}.jsonl": jsonl(*rows), "gold.jsonl": jsonl(line("Bo ran", marks[0]))})
    for arguments in (
        ["stats"],
        ["agree", "--per-label"],
        ["score", "--gold", "gold.jsonl", "--per-label"],
        ["merge", "-o", f"out{code}.jsonl"],
        ["merge", "-o", "out.jsonl", "--gold", f"{code}.jsonl"],
        ["review", "-o", "out.conll"],
    ):
        done = cli(*arguments, f"{code}.jsonl")
        assert "[red]" in done.out + done.err
        assert not set("\x1b\x9b\u202e") & set(done.out + done.err)
