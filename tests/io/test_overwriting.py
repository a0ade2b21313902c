"""No output replaces a person's work, and a folder is always all old or all new."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from threading import Thread

import pytest
from helpers import EXAMPLE, doc, jsonl, line

from spanvote import InputError, merge, read, write

SOURCES = sorted((EXAMPLE / "sources").iterdir())
OUTPUTS = {
    "brat": ("out", "out/*.ann"),
    "ehealthkd": ("out", "out/output_a*"),
    "jsonl": ("out.jsonl", "out.jsonl"),
    "conll": ("out.conll", "out.conll"),
    "doccano": ("out.jsonl", "out.jsonl"),
    "label-studio": ("out.json", "out.setup.xml"),
    "": ("out.ann", "out.txt"),
}


def version(label, size=3):
    return [doc(f"Bo {label} {n}", (0, 2, label), id=f"d{n}") for n in range(size)]


def labels(path):
    return [entity.label for document in read(path) for entity in document.entities]


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", ["review", "merge", "convert"])
@pytest.mark.parametrize("format", OUTPUTS)
def test_an_edited_output_is_replaced_only_by_force(cli, command, format):
    name, pattern = OUTPUTS[format]
    sources = SOURCES[:1] if command == "convert" else SOURCES[:3]
    arguments = command, *sources, "-o", name, *["--to", format] * bool(format)
    assert (cli(*arguments).status, cli(*arguments).status) == (0, 0)
    edited = min(Path().glob(pattern))
    written, status = edited.read_bytes(), edited.stat()
    # As an editor saves it: a new file, and here with the same size and time.
    Path("swap").write_bytes(written.replace(b"o", b"0", 1))
    os.utime("swap", ns=(status.st_atime_ns, status.st_mtime_ns))
    Path("swap").replace(edited)
    before, refused = contents(), cli(*arguments)
    assert (refused.status, contents()) == (1, before)
    assert f"{edited} has been edited" in refused.err
    assert cli(*arguments, "--force").status == 0
    assert edited.read_bytes() == written


@pytest.mark.parametrize(
    "arguments",
    [
        ("merge", *SOURCES, "-o", "a.jsonl", "--save-model", "kept.json"),
        ("agree", *SOURCES, "--report", "kept.html"),
        ("train", EXAMPLE / "gold.jsonl", "--workers", 1, "-o", "kept.json"),
    ],
    ids=lambda own: own[0],
)
def test_edited_models_and_reports_are_kept_too(cli, arguments):
    assert cli(*arguments).status == 0
    Path(arguments[-1]).write_text("mine")
    assert (cli(*arguments).status, Path(arguments[-1]).read_text()) == (1, "mine")


def test_a_review_stays_safe_where_it_is_copied_to(cli):
    cli("review", *SOURCES, "-o", "first", "--to", "brat")
    cli("review", *SOURCES, "-o", "first.jsonl")
    shutil.copytree("first", "second")
    shutil.copy("first.jsonl", "second.jsonl")
    min(Path("second").glob("*.ann")).write_text("")
    assert "has been edited" in cli("merge", *SOURCES, "-o", "second", "--to", "brat").err
    assert "somebody's work" in cli("merge", *SOURCES, "-o", "second.jsonl").err


def test_an_unknown_file_is_replaced_only_if_it_is_empty(files):
    write(merge([version("A")] * 2), "merged.jsonl")
    unknown = {
        "corrected.jsonl": Path("merged.jsonl").read_text().replace('"A"', '"C"'),
        "unreadable.jsonl": jsonl(line("Al", (0, 9, "PER"))),
        "budget.csv": "item,cost\nrent,900\n",
    }
    files(unknown | {"empty.jsonl": "", "pair.ann": "", "pair.txt": "mine"})
    write(version("B"), "empty.jsonl")
    before = contents()
    for name in (*unknown, "pair.ann"):
        with pytest.raises(InputError, match="--force"):
            write(version("B"), name)
    assert (labels("empty.jsonl"), contents()) == (["B"] * 3, before)


def test_an_output_is_known_without_its_manifest(files, monkeypatch):
    try:
        os.setxattr(".", "user.test", b"")
    except (OSError, AttributeError):
        pytest.skip("needs extended attributes")
    write(version("A"), "first/x.ann")
    Path("first").rename("second")
    write(version("B"), "second/x.ann")
    Path("second/x.ann").write_text("T1\tMINE 0 2\tBo\n")
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("fresh").absolute()))
    with pytest.raises(InputError, match="somebody's work"):
        write(version("C"), "second/x.ann")


def test_force_clears_the_formats_files_and_keeps_the_rest(files):
    files({"out/mine.txt": "x", "out/mine.ann": "", "out/docs/guide.md": "keep", "out/.git/a": "1"})
    with pytest.raises(InputError, match="folder that spanvote did not write"):
        write(version("A"), "out", format="brat")
    write(version("A"), "out", format="brat", force=True)
    assert labels("out") == ["A"] * 3
    assert (Path("out/docs/guide.md").read_text(), Path("out/.git/a").read_text()) == ("keep", "1")


def test_not_even_force_deletes_an_input(files):
    files({"out/mine.txt": "Bo", "out/mine.ann": "T1\tX 0 2\tBo\n"})
    corpus = merge([read("out"), [doc("Bo", (0, 2, "X"), id="a")], [doc("Bo", id="a")]])
    with pytest.raises(InputError, match="also an input"):
        write(corpus, "out", format="brat", force=True)


def test_our_own_leftovers_go_but_added_documents_stay(files):
    write(version("A", 5), "out", format="brat")
    Path("out").chmod(0o750)
    write(version("B"), "out", format="brat")
    assert (labels("out"), Path("out").stat().st_mode & 0o777) == (["B"] * 3, 0o750)
    files({"out/new.txt": "Al", "out/new.ann": "T1\tX 0 2\tAl\n"})
    with pytest.raises(InputError, match=r"new\.ann would get mixed in"):
        write(version("C"), "out", format="brat")


def test_the_users_configuration_stays(files):
    write(version("A"), "out", format="brat")
    write(version("B"), "out", format="brat")
    assert "\nB\n" in Path("out/annotation.conf").read_text()
    Path("out/annotation.conf").write_text("mine")
    for label in "CD":
        write(version(label), "out", format="brat")
    write(version("E"), "out/inner", format="brat")
    assert [path.read_text() for path in Path("out").rglob("*.conf")] == ["mine"]


def test_a_manifest_cannot_get_other_files_deleted(files):
    files({"mine.txt": "keep", "out/.spanvote": '{"files": {"../mine.txt": []}}'})
    write(version("A"), "out", format="brat", force=True)
    assert Path("mine.txt").read_text() == "keep"


def test_without_a_state_folder_the_manifest_lies_beside_the_file(files, monkeypatch):
    files({"state": "a file"})
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("state").absolute()))
    for name in "abb":
        write(version("A"), f"runs/{name}.jsonl")
    assert len(list(Path("runs").iterdir())) == 4
    assert merge(Path("runs").iterdir()).summary.sources in [("a", "b"), ("b", "a")]


KILLED = """
import os, pathlib, signal, sys
from helpers import doc
import spanvote
from spanvote.io import Target, render, save
corpus = spanvote.Corpus(doc(f"Bo B {n}", (0, 2, "B"), id=f"d{n}") for n in range(3))
old = [doc(f"Bo A {n}", (0, 2, "A"), id=f"d{n}") for n in range(3)]
target = Target(pathlib.Path(sys.argv[1]), False, None)
for steps in range(1000):
    spanvote.write(old, sys.argv[1], format="brat")
    # The child dies at its next change to the file system. Polars cannot run after a fork.
    rendered = render(corpus, target, "brat")
    if not (child := os.fork()):
        def count(event, _, left=[steps]):
            if event in ("os.rename", "os.link", "os.remove", "os.rmdir", "ctypes.dlopen"):
                left[0] -= 1
                if left[0] < 0:
                    os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(count)
        save(rendered, ())
        os._exit(0)
    is_done = os.waitpid(child, 0)[1] == 0
    try:
        print("".join(spanvote.read(sys.argv[1]).entities["label"]))
    except spanvote.InputError as error:
        print("refused" if "cut short" in str(error) else error)
    if is_done:
        break
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks, and needs a swap in one step")
@pytest.mark.parametrize(
    ("name", "states"),
    [
        ("out", {"AAA", "BBB"}),
        (".", {"AAA", "BBB", "refused"}),
        ("x.ann", {"AAA", "BBB", "refused"}),
    ],
)
def test_a_kill_at_any_step_leaves_no_mix(files, name, states):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, Path(__file__).parents[:2]))}
    command = [sys.executable, "-W", "ignore", "-c", KILLED, name]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.stderr, set(done.stdout.split())) == ("", states)
    assert done.returncode != -signal.SIGKILL


@pytest.mark.parametrize("name", ["out", "x.ann"])
def test_two_writers_leave_the_output_of_one(files, name):
    for _ in range(8):
        writers = [
            Thread(target=write, args=(version(label, 30), name), kwargs={"format": "brat"})
            for label in "AB"
        ]
        for step in (Thread.start, Thread.join):
            for writer in writers:
                step(writer)
        texts = {word for own in read(name) for word in own.text.split() if word in "AB"}
        assert len(texts | set(labels(name))) == 1
