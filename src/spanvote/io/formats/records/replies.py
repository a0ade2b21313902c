"""Reads a model's reply: JSON, the text with tags in it, or a list in plain lines."""

import re
from collections.abc import Callable
from itertools import pairwise

from spanvote.io.formats.records.embedded import Found, decoded, json_values
from spanvote.io.formats.records.envelopes import Reply, is_envelope, replies_in
from spanvote.io.formats.records.inline import inline_answer
from spanvote.io.formats.records.items import Answer, Item, Link, Lister

_THINKING = r"think|thinking|thought|reasoning|analysis|scratchpad"
_AFTER_REASONING = re.compile(rf"(?i)[<\[]/(?:{_THINKING})[>\]]|final<\|message\|>|assistantfinal")
_IN_REASONING = re.compile(rf"(?i)\s*[<\[](?:{_THINKING})[>\]]")
_WRAPPER = re.compile(r"(?i)</?(?:answer|output|result|response)>|<\|\w{1,20}\|>")
_NOTHING = re.compile(
    r"(?i)\W*(?:none|n/?a|nil|null|-|(?:there (?:are|were) )?no (?:\w+ ){0,2}entit(?:y|ies)"
    r"[\w ]{0,40})?\W*"
)
_BULLET = re.compile(r"^\s*(?:[-*\u2022+#]+|[0-9]+[.)])\s+|\*\*|`")
_PAIR = re.compile(
    r"(.+?)(?::\s+|\uff1a|\s+(?:[-\u2013\u2014=]|->|=>|\u2192)\s+)(.+)"
    r"|(.+?)\s*[(\[]([^()\[\]]+)[)\]]"
)
_LONGEST_LINE, _LONGEST_LABEL = 2000, 4


def answer_in(
    reply: Reply, text: str, lister: Lister, occurs: Callable[[str], bool]
) -> Answer | None:
    """`None` if it holds none."""
    content = reply.content
    if isinstance(content, str) and isinstance(value := decoded(content), dict | list):
        content = value
        if is_envelope(value):  # an API's whole answer, saved as a string
            content, is_cut = replies_in(value)[0]
            reply = Reply(content, is_cut or reply.is_cut)
    answer = (
        _of_text(content, text, lister, occurs)
        if isinstance(content, str)
        else lister.answer(content)
    )
    if answer is not None:
        answer.is_reply = True
        answer.reach = (
            -1
            if reply.is_cut and answer.reach is None and isinstance(content, str)
            else answer.reach
        )
    return answer


def _of_text(reply: str, text: str, lister: Lister, occurs: Callable[[str], bool]) -> Answer | None:
    reply = _AFTER_REASONING.split(reply)[-1]
    if _IN_REASONING.match(reply) or not reply.strip():
        return None
    reply = _WRAPPER.sub("", reply)
    # Brackets that the text has itself are no JSON.
    values = [own for own in json_values(reply) if reply[own.start : own.end] not in text]
    if values and (answer := _of_json(values, reply, lister)) is not None:
        return answer
    return inline_answer(reply, text) or _of_lines(reply, occurs)


def _of_json(values: list[Found], reply: str, lister: Lister) -> Answer | None:
    """The last answer counts. Values with nothing between them are its parts."""
    groups = [[values[0]]]
    for before, own in pairwise(values):
        if reply[before.end : own.start].strip(" \t\r\n,"):
            groups.append([])
        groups[-1].append(own)
    if values[-1].value is None and len(groups[-1]) == 1:
        return None  # the last answer ends before its first item
    answers = []
    for group in groups:
        parts = [answer for own in group if (answer := lister.answer(own.value)) is not None]
        items = [item for part in parts for item in part.items or ()]
        links = [link for part in parts for link in part.links]
        is_read = any(isinstance(own, Item | Link) for own in items + links)
        if parts and (is_read or not (items or links)):
            last, has_items = parts[-1], any(part.items is not None for part in parts)
            last.items, last.links = items if has_items else None, links
            last.reach = -1 if group[-1].is_cut else None
            # An empty list within a sentence is a remark, as in "use [] if there are none".
            line = reply[reply.rfind("\n", 0, group[0].start) + 1 : group[0].start]
            answers.append((is_read or not line.strip(), last))
    answers = [own for own in answers if own[0]] or answers
    if not answers:
        return None
    last, listed = answers[-1][1], [own for _, own in answers if own.items]
    if last.items is None and listed:
        last.items, last.is_table = listed[-1].items, listed[-1].is_table
    return last


def _of_lines(reply: str, occurs: Callable[[str], bool]) -> Answer | None:
    """Such as `PER: Ada, Bo`, `Ada (PER)`, a table's rows, or bullets under a label."""
    items, links, heading, says_none = list[Item](), list[Link](), None, False
    for whole in filter(str.strip, reply.split("\n")):
        line = _BULLET.sub("", whole[:_LONGEST_LINE]).strip()
        is_tuple = line.startswith("(") and line.rstrip(",").endswith(")")
        cells = (
            re.split(r"[|;,]", line.rstrip(",")[1:-1])
            if is_tuple
            else re.split(r"[|\t]", line.strip("|"))
        )
        cells = [own.strip(" \"'") for own in cells]
        if len(cells) == 1 and (pair := _PAIR.fullmatch(line)):
            cells = [own.strip(" \"'") for own in pair.groups() if own]
        if len(cells) == 3 and occurs(cells[0]) and occurs(cells[2]):
            links.append(Link(cells[0], cells[2], cells[1], whole))
        elif heading and occurs(line.strip("\"'")):
            items.append(Item(line.strip("\"'"), heading))
        elif len(cells) > 1:
            found = _labelled(cells[0], cells[1], occurs) or _labelled(cells[1], cells[0], occurs)
            items += found
            says_none |= not found and _is_label(cells[0]) and bool(_NOTHING.fullmatch(cells[1]))
        elif _NOTHING.fullmatch(line):
            says_none |= any(map(str.isalpha, line))
        else:
            heading = line.rstrip(":") if _is_label(line) else None
    if not (items or links or says_none):
        return None
    return Answer(items if items or not links else None, links, is_table=True)


def _is_label(name: str) -> bool:
    return (
        len(name.split()) <= _LONGEST_LABEL and name[:1].isalpha() and not name.endswith((".", "!"))
    )


def _labelled(label: str, listed: str, occurs: Callable[[str], bool]) -> list[Item]:
    """Nothing unless one of the mentions is in the text."""
    parts = [own.strip(" \"'[].") for own in re.split(r"[,;\u3001\uff0c]", listed)]
    mentions = [listed] if occurs(listed) else [*filter(None, parts)]
    fits = _is_label(label) and any(map(occurs, mentions))
    return [Item(own, label) for own in mentions] if fits else []
