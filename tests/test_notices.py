"""The list of notices and the code that gives them stay in step."""

import re

from helpers import REPOSITORY

from spanvote.notices import CODES, Notices

SOURCE = "".join(path.read_text("utf-8") for path in (REPOSITORY / "src").rglob("*.py"))


def test_every_code_that_is_given_is_listed():
    calls = r"(?:notices\.(?:add|count)|_skip|lose|_note)\(\s*(?:draft, )?\"([^\"]+)\""
    given = set(re.findall(calls, SOURCE))
    assert len(given) > 100
    assert given <= CODES.keys()


def test_every_listed_code_is_given():
    assert [code for code in CODES if f'"{code}"' not in SOURCE] == []


def test_notices_add_up_by_code_and_detail():
    notices = Notices()
    for place, unit in enumerate(["bytes", "UTF-16 units", "bytes"]):
        notices.add("offset-unit", f"a:{place}", what=unit)
    assert [(own.code, own.count, own.first) for own in notices] == [
        ("offset-unit", 2, "a:0"),
        ("offset-unit", 1, "a:1"),
    ]
