"""Which records are for the formats `records` and `llm`."""

import re
from collections.abc import Sequence
from typing import Any

from spanvote.io.fields import Fields, follow
from spanvote.io.formats.records.envelopes import is_envelope
from spanvote.io.formats.records.items import Answer, Item, Link, Lister
from spanvote.io.formats.records.lines import (
    BODY,
    HEAD,
    as_tokens,
    entities_key,
    is_label_table,
    placed_items,
)
from spanvote.io.formats.records.offsets import Text, choose_reading
from spanvote.io.formats.records.rows import Rows
from spanvote.io.formats.records.shapes import (
    answers_by_user,
    as_documents,
)
from spanvote.io.json_records import Record, first_item

_ANSWER_SIGNS = re.compile(r"""[{\[]\s*["'{\[\]}]|</\w+>|\]\(\w|@@|^\W*\w[\w ]*: """, re.MULTILINE)


def _first_item(value: Any, fields: Fields) -> Any:
    """The first entity that a record lists, as far as that shows without its text."""
    documents = as_documents([Record("", value)], fields)
    document = documents[0].value if documents else None
    if not isinstance(document, dict):
        return None
    key, lister = entities_key([document], fields), Lister(fields, bool)
    listed = document[key] if key else follow(document, fields.paths.get("entities", "entities"))
    listed = listed or next((own for _, own in answers_by_user(document) if own), None)
    answer = lister.answer(listed)
    return next(filter(None, answer.items or answer.links), None) if answer else None


def claims(value: Any) -> bool:
    """Whether it has entities with offsets, or is one."""
    fields = Fields()
    first = _first_item(value, fields)
    is_row = Rows([value], fields, False).are_entities and Lister(fields, bool).is_item(value)
    has_offsets = isinstance(first, Item) and first.start is not None
    return (
        has_offsets
        or isinstance(first, dict)
        or (is_row and Rows([value], fields, False).has_offsets)
    )


def claims_reply(value: Any) -> bool:
    """Whether it has a model's reply, or mentions without offsets."""
    fields = Fields()
    if isinstance(first := _first_item(value, fields), Link | Item):
        if isinstance(first, Link) and isinstance(first.head, int):
            return False
        is_named = not isinstance(value, list) or isinstance(first, Link) or first.label
        return bool(is_named) and (isinstance(first, Link) or first.start is None)
    if not isinstance(value, dict) or isinstance(value.get("entities"), list):
        return False
    rest = fields.take(value, HEAD)[1]
    body = fields.take(rest, BODY)[0]
    reply = body.get("reply", value.get("entities"))
    is_reply = isinstance(reply, dict | list) or (
        isinstance(reply, str) and _ANSWER_SIGNS.search(reply)
    )
    is_table = rest and "text" not in value and "tokens" not in value and is_label_table(rest)
    link = first_item(body.get("relations"))
    is_numbered = isinstance(link, dict) and isinstance(link.get("head"), int)
    is_listed = isinstance(body.get("entities"), dict) or (
        isinstance(link, dict | list) and not is_numbered
    )
    is_row = Rows([value], fields, False).are_entities
    return bool(
        is_reply or is_table or is_listed or is_row or is_envelope(value) or "custom_id" in value
    )


def counts_tokens(values: Sequence[Any]) -> bool:
    """Whether records that look like our own have offsets into their `tokens`."""
    lines = [
        own
        for own in values
        if isinstance(own, dict)
        and as_tokens(own.get("tokens"))
        and isinstance(own.get("entities"), list)
    ]
    if not lines:
        return False
    if not all(isinstance(own.get("text"), str) for own in lines):
        return True
    lister = Lister(Fields(), bool)
    texts = [Text(own["text"], as_tokens(own["tokens"])) for own in lines]
    items = [placed_items(Answer(lister.items(own["entities"]))) for own in lines]
    return choose_reading(texts, items).startswith("tokens")


def holds_documents(values: Sequence[Any]) -> bool:
    """Whether it is one pair of a text and its entities, or an object that also lists labels."""
    is_pair = len(values) == 2 and isinstance(values[0], str) and claims([*values])
    is_whole = len(values) == 1 and isinstance(values[0], dict) and "entities" in values[0]
    return is_pair or (
        is_whole and as_documents([Record("", values[0])], Fields())[0].value is not values[0]
    )
