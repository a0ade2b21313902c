"""Finds the JSON in a reply, which may have prose around it, be faulty or be cut off."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from spanvote import limits
from spanvote.corpus.bounds import is_too_deep

_OPENING = re.compile(r"""\{\s*(?:["'}]|\w+\s*:)|\[\s*["'{\[(\]]""")
_SIGN = re.compile(
    r""""(?:[^"\\]|\\.)*+("?)|(?<=[\[{(,:\s])'(?:[^'\\\n]|\\.)*+'|[\[\]{}()]|```""", re.DOTALL
)
_MOST_VALUES = 5_000


class Found(NamedTuple):
    value: Any
    start: int
    end: int
    is_cut: bool


def decoded(text: str) -> Any:
    """`None` unless the text is one JSON value."""
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None
    return (
        None
        if text.count("[") + text.count("{") > limits.JSON_DEPTH and is_too_deep(value)
        else value
    )


def json_values(reply: str) -> Iterator[Found]:
    place, budget = 0, limits.MENDED_CHARACTERS
    for _ in range(_MOST_VALUES):
        if not (opening := _OPENING.search(reply, place)):
            return
        start = opening.start()
        place, whole, closers = _extent(reply, start)
        text = reply[start:whole] + closers
        value = decoded(text) if whole > start else None
        if value is None and start < whole and (budget := budget - len(text)) >= 0:
            value = _mended(text)
        if value is not None or closers:
            yield Found(value, start, place, bool(closers))


def _extent(reply: str, start: int) -> tuple[int, int, str]:
    """Where a value ends. If it is cut off: where its last whole item does, and what closes it."""
    stack, whole, closers = "", start, "]"
    for sign in _SIGN.finditer(reply, start):
        first = sign[0][0]
        if first == "`" or len(stack) >= limits.JSON_DEPTH:
            return sign.start(), whole, closers
        if first in "[{(":
            stack = "]})"["[{(".index(first)] + stack
        elif first in "]})":
            stack = stack[1:]
            if not stack:
                return sign.end(), sign.end(), ""
        # A string is a whole item in a list of strings, but not in a pair within a list.
        is_string = sign[1] != "" and first in "\"'" and stack.startswith("]}")
        if is_string or (first in "]})" and not (stack.startswith("}") and "]" in stack)):
            whole, closers = sign.end(), stack
    return len(reply), whole, closers


def _mended(text: str) -> Any:
    import json_repair  # most replies need no mending

    with suppress(ValueError, RecursionError, LookupError, AssertionError, TypeError):
        return decoded(json_repair.repair_json(text, skip_json_loads=True))
    return None
