"""The page in Chromium, with the real command behind it."""

import json
import re
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from helpers import doc, links, mentions

from spanvote import merge, read, write

TEXT = "🎉 Bo Ek met <b>Al</b> at Acme"
BO, BO_EK, AL, ACME = (2, 4, "PER"), (2, 7, "PER"), (15, 17, "PER"), (25, 29, "ORG")
MARKS = {
    "kim": [BO_EK, AL, ACME],
    "lee": [BO_EK, AL, ACME],
    "<i>max": [BO, AL, ACME],
    "ned": [AL, ACME],
}
NAMES = [f"{name}.jsonl" for name in MARKS]


class Server:
    def __init__(self):
        self.process = None

    def start(self, *more):
        command = [sys.executable, "-m", "spanvote", "adjudicate", *NAMES, "--decisions", "d.jsonl"]
        self.process = subprocess.Popen([*command, *more], stdout=subprocess.PIPE, text=True)
        return next(
            found[0] for line in self.process.stdout if (found := re.search(r"http\S+", line))
        )

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def server(files):
    for name, marks in MARKS.items():
        relations = [(len(marks) - 2, len(marks) - 1, "at")] * (name != "ned")
        write(
            [
                doc(f"{TEXT} {n}", *marks, relations=relations * (name == "kim" or n > 0), id=n)
                for n in range(3)
            ],
            f"{name}.jsonl",
        )
    yield (own := Server())
    own.kill()


@pytest.fixture
def page(browser):
    own, errors = browser.new_page(), []
    own.set_default_timeout(20_000)
    own.on("pageerror", errors.append)
    own.on(
        "request",
        lambda sent: re.match("http://127.0.0.1:|blob:|data:", sent.url) or errors.append(sent),
    )
    yield own
    own.close()
    assert errors == []


def settled(page):
    page.locator("main[aria-busy=false]").wait_for()


def press(page, *keys):
    for key in keys:
        settled(page)
        page.keyboard.press(key)
    settled(page)


def show(page, **filters):
    settled(page)
    for name, value in filters.items():
        if name == "document":
            page.fill("#document", value)
            page.keyboard.press("Enter")
        else:
            page.select_option(f"#{name}", value)
        settled(page)
    page.focus("main")


def decisions():
    return list(map(json.loads, Path("d.jsonl").read_text(encoding="utf-8").splitlines()))


def test_deciding_undoing_and_resuming(server, page):
    page.goto(server.start())
    show(page, label="PER", document="Acme 1")
    assert "".join(page.locator("#context .piece").all_text_contents()) == f"{TEXT} 1"
    assert page.locator(".version .sources").all_inner_texts() == ["kim, lee", "<i>max", "ned"]
    assert "marked nothing" in page.locator(".version").last.inner_text()
    assert page.locator(".version").first.get_attribute("aria-pressed") == "true"

    press(page, "2")
    assert [(own["id"], own["covers"], own["entities"][0]["end"]) for own in decisions()] == [
        (1, [[2, 7]], 4)
    ]
    page.reload()
    press(page, "u")
    assert (decisions(), page.inner_text("#id")) == ([], "Document 1")

    boxes = page.evaluate(
        """() => [5, 11].map((offset) => {
            const range = new Range();
            range.setStart(...pointAt(control("context").firstChild, offset));
            return range.getBoundingClientRect().toJSON();
        })"""
    )
    for box, action in zip(boxes, (page.mouse.down, page.mouse.up), strict=True):
        page.mouse.move(box["x"] + 1, box["y"] + box["height"] / 2)
        action()
    press(page, "l")
    page.keyboard.type("or")
    press(page, "Enter")
    page.locator(".mark.current .attributes").wait_for()
    page.wait_for_timeout(50)
    press(page, "a")
    page.keyboard.type("sure=true")
    press(page, "Enter", "Enter")
    assert decisions()[0]["entities"] == [
        {"start": 5, "end": 11, "label": "ORG", "attributes": {"sure": True}}
    ]

    server.kill()
    press(page, "1")
    assert "not saved" in page.inner_text("#problem")
    with open("d.jsonl", "a") as file:
        file.write('{"id":2,"te')
    page.goto(server.start())
    show(page, label="PER", document="Acme 2")
    assert page.inner_text("#decided") == "1"
    press(page, "0")
    merged = merge(NAMES, gold="d.jsonl")
    assert [mentions(own)[0] for own in merged[1:]] == [("Ek met", "ORG"), ("Al", "PER")]
    with page.expect_download() as download:
        page.click("#export")
    assert read(download.value.path(), format="jsonl") == merged


def test_nesting_the_same_words_relations_and_whole_documents(server, page):
    page.goto(server.start())
    show(page, label="PER", source="ned")
    press(page, "Shift+Digit2", "e")
    assert [len(own["entities"]) for own in decisions()] == [2, 2, 2]

    show(page, label="at", source="", document="Acme 0")
    assert page.inner_text("#question") == "How are these related?"
    press(page, "r")
    page.keyboard.type("left")
    press(page, "Enter", "Enter")
    assert ("Al", "left", "Acme") in links(merge(NAMES, gold="d.jsonl")[0])

    press(page, "u", "d", "n")
    page.keyboard.type("MET")
    press(page, "Enter", "ArrowRight", "ArrowLeft", "Enter")
    merged = merge(NAMES, gold="d.jsonl")
    assert (merged[0].gold, merged.summary.quality) == (True, None)
    assert [words for words, _ in mentions(merged[0])] == ["Bo", "Bo Ek", "met", "Al", "Acme"]


def test_only_the_holder_of_the_token_is_served(server, cli):
    address = urlsplit(server.start())

    def status(path, body=None, **headers):
        connection = HTTPConnection(address.netloc)
        connection.request("GET" if body is None else "POST", path, body, headers)
        with connection.getresponse() as response:
            connection.close()
            return response.status

    token = f"?{address.query}"
    assert address.hostname == "127.0.0.1"
    assert (status(f"/{token}"), status(f"/next{token}", "{}")) == (200, 200)
    assert {status("/"), status("/?token=%C3%A9"), status("/export", "{}")} == {403}
    assert status(f"/next{token}", "{}", Origin="http://example.org") == 403
    assert status(f"/{token}", Host=f"example.org:{address.port}") == 403
    for body in ("[", '{"key": "x", "decision": {"covers": null, "entities": []}}', "{}"):
        assert status(f"/decide{token}", body) == 400
    assert "in use" in cli("adjudicate", *NAMES, "--decisions", "d.jsonl").err
    assert "also an input" in cli("adjudicate", *NAMES, "--decisions", NAMES[0]).err
