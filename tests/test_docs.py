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
WITH_COMMANDS = [page for page in PAGES[1:] if "```sh\n" in page.read_text(encoding="utf-8")]
TUTORIALS = sorted((REPOSITORY / "docs" / "tutorials").glob("*.md"))


def blocks(language, text):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def expanded(command):
    return [found for word in shlex.split(command) for found in sorted(glob.glob(word)) or [word]]


def steps(page):
    """Each block's language, file name and content, and the `text` block right after it."""
    block = r"^```(\w+)(?: title=(\S+))?\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?"
    return re.findall(block, page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def examples(language):
    found = [step[2:] for page in PAGES for step in steps(page) if step[0] == language]
    return pytest.mark.parametrize(("block", "shown"), found, ids=range(len(found)))


def check_output(printed, shown):
    """The lines that a page shows were printed, in that order. `...` stands for any others."""
    printed, start = f"\n{printed}", 0
    for part in filter(None, shown.split("...\n")):
        assert f"\n{part}" in printed[start:]
        start = printed.index(f"\n{part}", start) + len(part)


def run_commands(cli, block, shown):
    runs = [cli(*expanded(command)[1:]) for command in block.splitlines()]
    assert {run.status for run in runs} == {0}
    check_output("".join(run.err + run.out for run in runs), shown)


def run_code(capsys, block, shown):
    exec(block, {})
    printed = capsys.readouterr().out
    assert printed
    check_output(printed, shown)


@pytest.fixture
def checkout(files):
    shutil.copytree(REPOSITORY / "examples", "examples")


def test_the_first_command_prints_what_the_readme_shows(checkout, cli):
    run = cli(*expanded(blocks("sh", README)[0].split("bin/spanvote")[1]))
    assert (run.out, run.err) == (blocks("text", README)[0], "")


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda page: page.name)
def test_a_pages_commands_print_what_it_shows(checkout, cli, page):
    for language, name, block, shown in steps(page):
        if name:
            Path(name).write_text(block, encoding="utf-8")
        elif language == "sh":
            run_commands(cli, block, shown)


def test_the_pages_that_explain_a_command_run_it():
    names = {"training", "metrics", "review", "large", "consensus", "stack", "voting", "models"}
    assert names <= {page.stem for page in WITH_COMMANDS}


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_a_tutorial_runs_from_top_to_bottom(checkout, cli, capsys, monkeypatch, page):
    monkeypatch.chdir("examples/clinic")
    assert len(steps(page)) > 3
    for language, _, block, shown in steps(page):
        if language == "python":
            run_code(capsys, block, shown)
        else:
            run_commands(cli, block, shown)


def test_gold_that_nobody_corrected_is_pointed_out(checkout, cli):
    export = "examples/clinic/export.json"
    cli("review", export, "--random", "-n", 8, "-o", "disputed", "--to", "brat")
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


def test_the_formats_examples_are_read(files):
    found = [step for step in steps(REPOSITORY / "docs" / "formats.md") if step[0] != "sh"]
    assert len(found) > 5
    for number, (language, _, block, _) in enumerate(found):
        name = f"{number}.{language}"
        files({name: block, f"{number}.txt": "He takes metformin for type 2 diabetes."})
        corpus = spanvote.read(name)
        assert corpus[0].entities
        assert not corpus.notices


def test_the_readme_lists_every_page():
    for page in [*PAGES[1:], *TUTORIALS]:
        assert f"({page.relative_to(REPOSITORY).as_posix()})" in README


def test_ci_runs_the_readmes_test_command():
    assert blocks("sh", README)[1] in (REPOSITORY / ".ci" / "run").read_text()


@examples("python")
def test_python_examples(checkout, capsys, block, shown):
    if "spacy" in block:
        pytest.importorskip("spacy", reason="needs the spacy extra")
    run_code(capsys, block, shown)


@examples("toml")
def test_config_examples(checkout, block, shown):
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
            re.sub(r"[^\w -]", "", line.lstrip("# ").lower()).replace(" ", "-")
            for line in re.findall(r"(?m)^#+ .*", text)
        ]
        assert not anchor or anchor in headings


def test_the_reference_follows_the_docstrings():
    page = runpy.run_path(str(REPOSITORY / "docs" / "reference.py"))["page"]()
    assert page == (REPOSITORY / "docs" / "reference.md").read_text(encoding="utf-8")
