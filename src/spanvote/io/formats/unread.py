"""What a JSON record holds beyond the keys that its reader knows."""

import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from spanvote.notices import Notice, Notices

_BOOKKEEPING = re.compile(r"_(?:at|id|ids|by|count|time|ago|hash)$|^total_")
_ANNOTATIONS = re.compile(r"(?i)entit|span|annotat|mention|extraction|triple|^ents$|^ner\b|^ner_")
_OFFSET = re.compile(r"(?i)start|begin|offset")
_LABEL = re.compile(r"(?i)label|type|tag|categor|class")
_REPLIES = ("response", "completion")
_DEPTH = 6


def attributes_of(item: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    """An annotation's other keys, together with those under `attributes`."""
    unknown = (key for key in item if key not in known or key == "attributes")
    rest = {key: item[key] for key in unknown if item[key] is not None}
    if isinstance(rest.get("attributes"), dict):
        given = rest.pop("attributes")
        return rest | given
    return rest


def count_unread(item: Any, known: Collection[str], where: str, notices: Notices) -> None:
    """Count the keys that have no place in a corpus. A tool's ids, times and counts are none."""
    for key in sorted(item.keys() - known) if isinstance(item, dict) else ():
        if item[key] not in (None, "", [], {}) and not _BOOKKEEPING.search(key):
            notices.add("key-not-read", f"{where}, {key}")


def cause(notices: Iterable[Notice]) -> str:
    """What to add to an error about a lack of annotations."""
    found = [
        f" The input has {own}." for own in notices if own.code == "not-understood" or own.is_loss
    ]
    return "".join(found[:1])


def annotations_key(record: dict[str, Any]) -> str | None:
    """The first key whose value looks like annotations, a model's reply, or a span's start."""
    is_span = any(map(_LABEL.search, record)) and "end" in map(str.lower, record)
    for key, own in record.items():
        is_start = is_span and type(own) is int and _OFFSET.search(key)
        if is_start or (own and key.lower() in _REPLIES) or _has_annotations(key, own, _DEPTH):
            return key
    return None


def _has_annotations(key: str, value: Any, depth: int) -> bool:
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not (depth and value and isinstance(value, list | dict)):
        return False
    if _ANNOTATIONS.search(key):
        return True
    if isinstance(value, list):
        is_span = [type(own) for own in value[:3]] == [int, int, str]
        return is_span or any(_has_annotations("", own, depth - 1) for own in value[:20])
    is_span = all(any(map(pattern.search, value)) for pattern in (_OFFSET, _LABEL))
    return is_span or any(_has_annotations(*item, depth - 1) for item in value.items())
