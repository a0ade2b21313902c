"""Takes one document's record apart: its id, text and annotator, and its answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from spanvote.errors import InputError
from spanvote.io.fields import Fields, Kinds, follow, plain
from spanvote.io.formats.locate import Finder
from spanvote.io.formats.records import envelopes
from spanvote.io.formats.records.envelopes import is_envelope, replies_in
from spanvote.io.formats.records.items import Answer, Item, Link, Lister
from spanvote.io.formats.records.replies import answer_in
from spanvote.io.formats.records.shapes import (
    answers_by_user,
)
from spanvote.io.json_records import Record, first_item

HEAD: Kinds = (
    ("id", (str, int, float)),
    ("text", (str,)),
    ("tokens", (list,)),
    ("source", (str, int)),
)
BODY: Kinds = (
    ("entities", (list, dict)),
    ("relations", (list, dict, str)),
    ("reply", (str, list, dict)),
)
_NESTED_TEXT = "fields.text", "inputs.text", "data.text", "document.content", "document.text"


@dataclass
class Line:
    """One document's record, taken apart. `rest` has the keys that are not used yet."""

    where: str
    id: Any
    source: Any
    text: str | None
    tokens: list[str] | None
    body: dict[str, Any]
    rest: dict[str, Any]

    @property
    def key(self) -> str | None:
        return self.text if self.id is None else str(self.id)


def taken_apart(record: Record, fields: Fields, key: str | None, has_texts: bool) -> Line:
    """`key` is that of the file's entities."""
    if not isinstance(value := record.value, dict):
        raise InputError(f"{record.where}: expected a JSON object for each document.")
    is_whole = is_envelope(value)
    given = {k: own for k, own in value.items() if k not in envelopes.KEYS} if is_whole else value
    head, rest = fields.take(given, HEAD)
    if key in rest and not is_whole:
        listed = rest.pop(key)
        body, rest = fields.take(rest, BODY[1:2])
        body["reply" if isinstance(listed, str) else "entities"] = listed
    else:
        body, rest = fields.take(rest, BODY[1:] if key else BODY)
    if is_whole or (
        "reply" in body and "entities" not in body and ("error" in rest or "done_reason" in rest)
    ):
        outer = {k: own for k, own in value.items() if k in envelopes.KEYS}
        body = {
            "reply": outer | {"role": "assistant", "output": body.get("reply", value.get("output"))}
        }
        rest = {k: own for k, own in rest.items() if k not in envelopes.KEYS}
    if "custom_id" in value:
        rest.pop("id", None)
    tokens, text, id = as_tokens(head.get("tokens")), head.get("text"), head.get("id")
    if text is None:
        text = next((own for path in _NESTED_TEXT if type(own := follow(value, path)) is str), None)
        text = envelopes.question(value) if text is None and not has_texts else text
    if "line" in map(plain, rest) and "file" in map(plain, value):
        id, rest = None, rest | {"file": id}  # the file has many documents
    id = int(id) if isinstance(id, float) and id.is_integer() else id
    return Line(
        record.where,
        str(id) if type(id) is float else id,
        head.get("source"),
        text,
        tokens,
        body,
        rest,
    )


def as_tokens(given: Any) -> list[str] | None:
    """Also from a list for each sentence."""
    if isinstance(first_item(given), list) and all(isinstance(own, list) for own in given):
        given = [token for own in given for token in own]
    return given if given and all(type(own) is str for own in given) else None


def entities_key(values: Sequence[Any], fields: Fields) -> str | None:
    """The likeliest key that lists anything, or else any whose items have offsets and a label."""
    if "entities" in fields.paths or "reply" in fields.paths:
        return None
    filled, lister = dict[str, Any](), Lister(fields, bool)
    for value in (own for own in values if isinstance(own, dict)):
        for key, own in value.items():
            if own and type(own) in (list, dict) and key not in filled:
                filled[key] = own
    for key in fields.keys("entities", filled):
        is_names = isinstance(first_item(filled[key]), str | int) and plain(key).startswith("label")
        if not is_names and not is_envelope(filled[key]):
            return key
    named = {key for role in ("relations", "reply", "tokens") for key in fields.keys(role, filled)}
    for key, own in filled.items():
        item = lister.item(first_item(own)) if key not in named else None
        if isinstance(item, Item) and item.end is not None and item.label:
            return key
    return None


def answers_of(
    line: Line, text: str, fields: Fields, finder: Finder
) -> Iterator[tuple[Any, Answer | None]]:
    """Each with its annotator."""
    lister, body = Lister(fields, finder.has), line.body
    links = lister.links(body["relations"]) if "relations" in body else []
    if users := answers_by_user({"responses": body.get("reply", line.rest.get("responses"))}):
        line.rest.pop("responses", None)
        yield from ((user, lister.answer(value)) for user, value in users)
    elif (listed := body.get("entities")) is not None:
        is_wrapped = isinstance(listed, dict) and fields.keys("entities", listed)
        answer = (
            lister.answer(listed)
            if is_wrapped or not isinstance(listed, list | dict)
            else Answer(lister.items(listed), is_table=isinstance(listed, dict))
        )
        if answer:
            answer.links = links or answer.links
        yield line.source, answer
    elif "reply" in body:
        for reply in replies_in(body["reply"]):
            if (answer := answer_in(reply, text, lister, finder.has)) and links:
                answer.links = links
            yield line.source, answer
    elif "entities" not in body and line.rest and is_label_table(line.rest):
        table, line.rest = line.rest, {}
        yield line.source, Answer(lister.items(table), links, is_table=True, is_reply=True)
    else:
        yield line.source, Answer(None, links) if links else None


def is_label_table(value: dict[str, Any]) -> bool:
    return all(
        type(own) is list and all(type(part) is str for part in own) for own in value.values()
    )


def placed_items(answer: Answer | None) -> list[Item]:
    if answer is None:
        return []
    ends = (end for own in answer.links if isinstance(own, Link) for end in (own.head, own.tail))
    return [own for own in answer.items or ends if type(own) is Item and own.start is not None]
