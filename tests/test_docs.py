"""The commands and code in the documentation run as written."""

import glob
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import REPOSITORY

import spanvote
from spanvote import limits

README = (REPOSITORY / "README.md").read_text(encoding="utf-8")
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
TUTORIALS = sorted((REPOSITORY / "docs" / "tutorials").glob("*.md"))


def blocks(language, text):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def expanded(command):
    return [found for word in shlex.split(command) for found in sorted(glob.glob(word)) or [word]]


def examples(language):
    found = [
        block for page in PAGES for block in blocks(language, page.read_text(encoding="utf-8"))
    ]
    return pytest.mark.parametrize("block", found, ids=range(len(found)))


@pytest.fixture
def checkout(files):
    shutil.copytree(REPOSITORY / "examples", "examples")


def test_the_first_command_prints_what_the_readme_shows(checkout, cli):
    run = cli(*expanded(blocks("sh", README)[0].split("bin/spanvote")[1]))
    assert (run.out, run.err) == (blocks("text", README)[0], "")


@pytest.mark.parametrize(
    "name", ["tagging", "trust", "review", "large", "adjudication", "training-data"]
)
def test_a_pages_commands_run(checkout, cli, name):
    page = (REPOSITORY / "docs" / f"{name}.md").read_text(encoding="utf-8")
    commands = "".join(blocks("sh", page)).splitlines()
    assert commands
    for command in commands:
        assert cli(*expanded(command)[1:]).status == 0


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_a_tutorial_runs_from_top_to_bottom(checkout, cli, capsys, monkeypatch, page):
    monkeypatch.chdir("examples/clinic")
    steps = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"))
    assert len(steps) > 3
    for language, block in steps:
        if language == "python":
            exec(block, {})
            assert capsys.readouterr().out
        else:
            assert {cli(*expanded(own)[1:]).status for own in block.splitlines()} == {0}


def test_gold_that_nobody_corrected_is_pointed_out(checkout, cli):
    export = "examples/clinic/export.json"
    cli("review", export, "-n", 8, "-o", "disputed", "--to", "brat")
    assert "equals gold" in cli("merge", export, "--gold", "disputed#checked", "-o", "a.jsonl").out


def test_the_limits_are_those_of_the_code():
    page = (REPOSITORY / "docs" / "limits.md").read_text(encoding="utf-8")
    for name, value in vars(limits).items():
        if type(value) is int and not name.endswith("BYTES"):
            assert re.search(rf" {value:,} ", page), name


def test_the_llm_answers_are_read(files):
    page = (REPOSITORY / "docs" / "model-output.md").read_text(encoding="utf-8")
    files({"answers.jsonl": blocks("json", page)[1]})
    assert [len(own.entities) for own in spanvote.read("answers.jsonl")] == [2, 2, 2]


def test_the_records_are_read(files):
    page = (REPOSITORY / "docs" / "model-output.md").read_text(encoding="utf-8")
    for line in blocks("json", page)[0].splitlines():
        files({"a.jsonl": line})
        assert [(own.text, own.label) for own in spanvote.read("a.jsonl")[0].entities] == [
            ("Ada", "PER")
        ]


def test_ci_runs_the_readmes_test_command():
    assert blocks("sh", README)[1] in (REPOSITORY / ".ci" / "run").read_text()


@examples("python")
def test_python_examples(checkout, capsys, block):
    if "spacy" in block:
        pytest.importorskip("spacy", reason="needs the spacy extra")
    exec(block, {})
    assert capsys.readouterr().out


@examples("toml")
def test_config_examples(checkout, block):
    Path("rule.toml").write_text(block)
    sources, method = (
        sorted(Path("examples/clinic/sources").iterdir()),
        spanvote.read_config("rule.toml"),
    )
    assert len(spanvote.merge(sources, gold="examples/clinic/gold.jsonl", method=method)) == 36


@pytest.mark.parametrize(
    "page", [*PAGES, *TUTORIALS, REPOSITORY / "CHANGELOG.md"], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        text = (page.parent / target if target else page).read_text("utf-8", "replace")
        headings = [
            line.lstrip("# ").lower().replace(" ", "-").replace("`", "").replace(",", "")
            for line in re.findall(r"(?m)^#+ .*", text)
        ]
        assert not anchor or anchor in headings


def test_the_reference_follows_the_docstrings():
    page = runpy.run_path(str(REPOSITORY / "docs" / "reference.py"))["page"]()
    assert page == (REPOSITORY / "docs" / "reference.md").read_text(encoding="utf-8")
