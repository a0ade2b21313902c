"""Brings a file's records into one shape, with an object for each document."""

import re
from collections.abc import Sequence
from typing import Any

from spanvote.io.fields import Fields, follow, plain
from spanvote.io.formats.records.items import ENTITY
from spanvote.io.json_records import Record, first_item

_CONTAINERS = ("documents", "annotations", "data", "examples", "records", "resultlist", "results")
_SAMPLE, _DEPTH = 200, 3


def as_documents(records: Sequence[Record], fields: Fields) -> list[Record]:
    """Takes documents out of a container, and reads pairs of a text and its annotations."""
    if len(records) == 2 and _is_pair([own.value for own in records]):
        records = [Record(records[0].where, [own.value for own in records])]
    result = []
    for record in records:
        inner = _contained(record.value, fields) if len(records) < _SAMPLE else None
        for number, value in enumerate([record.value] if inner is None else inner, 1):
            where = record.where if inner is None else f"{record.where}, document {number}"
            if _is_pair(value):
                value = {
                    "text": value[0],
                    **(value[1] if isinstance(value[1], dict) else {"entities": value[1]}),
                }
            if inner is None or value is not None:
                result.append(
                    record.as_line() if value is record.value else Record(where, value).as_line()
                )
    return result


def _is_pair(value: Any) -> bool:
    is_pair = type(value) is list and len(value) == 2
    return is_pair and isinstance(value[0], str) and isinstance(value[1], dict | list)


def _contained(value: Any, fields: Fields, depth: int = _DEPTH) -> list[Any] | None:
    """The documents that an object holds, at any depth. `None` if it is one itself."""
    if not isinstance(value, dict) or not depth or _has_text(value, fields):
        return None
    for key, inner in value.items():
        first = next(filter(None, inner), None) if isinstance(inner, list) else None
        if (_is_pair(first) and key.lower() in _CONTAINERS) or _is_document(first, key, fields):
            return inner
        parts = inner if isinstance(first, dict) else [inner]
        if _contained(parts[0], fields, depth - 1):
            return [own for part in parts for own in _contained(part, fields, depth - 1) or ()]
    return None


def _has_text(value: dict[str, Any], fields: Fields) -> bool:
    return any(isinstance(value[key], str) for key in fields.keys("text", value))


def _is_document(value: Any, key: str, fields: Fields) -> bool:
    if not isinstance(value, dict) or _is_placed(value, fields):
        return False
    lists = [own for own in fields.keys("entities", value) if isinstance(value[own], list)]
    is_listed = bool({*map(plain, lists)} - {"labels", "label", "mentions"})
    return is_listed and (_has_text(value, fields) or plain(key) in _CONTAINERS)


def _is_placed(value: Any, fields: Fields) -> bool:
    return "start" in fields.take(value, ENTITY)[0]


def in_order(records: list[Record]) -> list[Record]:
    """Services return their results in any order, with a number that says which text it was."""
    values = [record.value for record in records]
    first = values[0] if values and all(isinstance(own, dict) for own in values) else {}
    for key in (key for key in first if plain(key) in ("line", "index", "customid")):
        found = (re.search("[0-9]{1,9}$", str(own.get(key))) for own in values)
        numbers = [int(own[0]) if own else -1 for own in found]
        if (
            min(numbers) in (0, 1)
            and len({*numbers}) == len(numbers) == max(numbers) - min(numbers) + 1
        ):
            return [
                own
                for _, own in sorted(zip(numbers, records, strict=True), key=lambda pair: pair[0])
            ]
    return records


def answers_by_user(line: dict[str, Any]) -> list[tuple[Any, Any]]:
    """Argilla has a list of responses for each question. Those with spans, by their user."""
    questions = line.get("responses")
    lists = questions.values() if isinstance(questions, dict) else ()
    for given in (own for own in lists if isinstance(own, list)):
        pairs = [(own.get("user_id"), own.get("value")) for own in given if isinstance(own, dict)]
        if any(follow(first_item(value), "start") is not None for _, value in pairs):
            return pairs
    return []
