"""The entities and relations that a JSON value lists, before they are placed in the text."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from spanvote.io.fields import NAMES, Fields, Kinds, plain
from spanvote.io.formats.unread import attributes_of

_NUMBER, _NAME = (int, float, str), (str, int, float)
ENTITY: Kinds = (
    *((role, _NUMBER) for role in ("start", "end", "first token", "last token", "length")),
    ("span", (list,)),
    ("mention", _NAME),
    ("label", (str, int, list)),
    ("score", _NUMBER),
)
RELATION: Kinds = (
    *((role, (str, int, list, dict)) for role in ("head", "tail")),
    *((role, (str,)) for role in ("head label", "tail label")),
    ("relation", (str, int)),
    ("score", _NUMBER),
)
LISTS: Kinds = (("entities", (list, dict)), ("relations", (list, dict, str)))
_LABEL_OBJECT: Kinds = (("label", (str,)), ("mention", (str,)), ("score", _NUMBER))
_PLACE = {"start", "end", "first token", "span"}
_INNER = ("text", "value", "mention", *NAMES["span"])
_COMMENTARY = {*NAMES["text"], "id", "reasoning", "explanation", "thought", "thoughts", "analysis"}
_WHOLE = re.compile(r"(-?[0-9]{1,10})(?:[.,]0{1,2})?|([0-9]{1,3}(?:[.,' \xa0\u202f][0-9]{3}){1,2})")
_DECIMAL = re.compile(r"([0-9]*[.,]?[0-9]+(?:[eE]-?[0-9]{1,2})?) ?(%?)")
_DEPTH = 4


class Item(msgspec.Struct, gc=False):
    """An entity as it is listed. Without an `end`, it is as long as its mention.

    is_bare: a list, not an object. in_tokens: its keys say that its offsets count tokens.
    """

    mention: str | None = None
    label: Any = None
    start: int | None = None
    end: int | None = None
    score: float | None = None
    attributes: dict[str, Any] | None = None
    id: Any = None
    fragments: list[tuple[int, int]] | None = None
    sources: list[str] | None = None
    is_bare: bool = False
    in_tokens: bool = False


class Link(msgspec.Struct, gc=False):
    """Each end is an `Item`, or else a mention, an id or a place in the list.

    given: what it was read from. is_bare: a list of three, in which the label may come last.
    """

    head: Any
    tail: Any
    label: Any
    given: Any
    score: float | None = None
    attributes: dict[str, Any] | None = None
    sources: list[str] = []
    is_bare: bool = False


class Answer(msgspec.Struct, gc=False):
    """items: `None` if only relations are listed. One that is no `Item` is kept to be counted.
    is_table: its keys were taken for labels, as those of any object can be.
    is_reply: a model wrote it, so its offsets may be made up.
    reach: for one that was cut off, where it got to in the text. -1 if its items must tell.
    """

    items: list[Any] | None = None
    links: list[Any] = []
    other_keys: dict[str, Any] = {}
    is_table: bool = False
    is_reply: bool = False
    reach: int | None = None


def whole_number(value: Any) -> int | None:
    """Also as a spreadsheet writes it: `20.0`, `20,0` or `1,234`."""
    if type(value) is str:
        if value.isascii() and value.isdigit() and len(value) < 10:
            return int(value)
        found = _WHOLE.fullmatch(value.strip())
        value = found and int(found[1] or re.sub(r"\D", "", found[2]))
    return (
        int(value)
        if type(value) in (int, float) and abs(value) < 2**31 and value % 1 == 0
        else None
    )


def as_score(value: Any) -> float | None:
    if isinstance(value, str):
        found = _DECIMAL.fullmatch(value.strip())
        value = found and float(found[1].replace(",", ".")) / (100 if found[2] else 1)
    return value if type(value) in (int, float) and abs(value) < 1e9 else None


class Lister:
    """`occurs` says whether a string is in the text, which tells a mention from its label."""

    def __init__(self, fields: Fields, occurs: Callable[[str], bool]) -> None:
        self._fields, self._occurs = fields, occurs

    def answer(self, value: Any, depth: int = _DEPTH) -> Answer | None:
        """`None` if it is no list or object, or the report of an error."""
        if isinstance(value, list):
            if (
                len(value) == 1
                and isinstance(value[0], dict)
                and depth
                and self._holds_lists(value[0])
            ):
                return self.answer(value[0], depth - 1)
            if value and all(map(self._is_link, value)):
                return Answer(None, self.links(value))
            return Answer(self.items(value))
        if not isinstance(value, dict) or is_error(value):
            return None
        found, rest = self._fields.take(value, LISTS)
        links = self.links(found.get("relations", []))
        if "entities" in found:
            listed = found["entities"]
            return Answer(self.items(listed), links, rest, is_table=isinstance(listed, dict))
        inner = [own for own in rest.values() if isinstance(own, dict) and self._holds_lists(own)]
        if depth and len(inner) == 1:
            return self.answer(inner[0], depth - 1)
        if self.is_item(rest):
            return Answer(self.items([rest]), links)
        if self._is_link(rest):
            return Answer(None, self.links([rest]))
        table = {key: own for key, own in rest.items() if not self._is_commentary(key, own)}
        items = self.items(table) if table or "relations" not in found else None
        return Answer(items, links, {k: own for k, own in rest.items() if k not in table}, True)

    def _is_commentary(self, key: str, value: Any) -> bool:
        return (
            plain(key) in _COMMENTARY and not isinstance(value, list | dict) and key != key.upper()
        )

    def _holds_lists(self, value: dict[str, Any]) -> bool:
        return bool(self._fields.take(value, LISTS)[0]) and not self.is_item(value)

    def is_item(self, value: Any) -> bool:
        found = self._fields.take(value, ENTITY)[0] if isinstance(value, dict) else {}
        is_labelled = "label" in found and not isinstance(found["label"], list)
        return {"start", "end"} <= found.keys() or (is_labelled and "mention" in found)

    def _is_link(self, value: Any) -> bool:
        if isinstance(value, list):
            return len(value) == 3 and all(isinstance(own, str) for own in value)
        is_object = isinstance(value, dict) and not self.is_item(value)
        return (
            is_object
            and {"head", "tail", "relation"} <= self._fields.take(value, RELATION)[0].keys()
        )

    def items(self, listed: list[Any] | dict[str, Any]) -> list[Any]:
        """One for each that is listed, so that relations can refer to them by position."""
        if isinstance(listed, dict):
            return list(self._of_table(listed))
        items: list[Any] = []
        for own in _flat(listed):
            if type(own) is dict and type(mentions := own.get("mentions")) is list and mentions:
                items += self._mentions_of(own, mentions)
            else:
                items.append(self.item(own))
        return items

    def item(self, given: Any, label: Any = None) -> Any:
        """`None` for one that says it is no entity."""
        if type(given) is dict:
            return self._of_object(given, label)
        if type(given) is list:
            return self._of_list(given, label) or given
        return (
            Item(str(given), label)
            if type(given) is str or (label and type(given) in _NAME)
            else given
        )

    def _of_object(self, given: dict[str, Any], label: Any) -> Any:
        if given.get("is_entity") is False:
            return None
        found, rest = self._fields.take(given, ENTITY)
        for key in [key for key, own in rest.items() if type(own) is dict and plain(key) in _INNER]:
            inner, others = self._fields.take(rest[key], ENTITY)
            if inner:
                found = inner | found
                rest = others | {name: own for name, own in rest.items() if name != key}
        item = Item(found.get("mention"), found.get("label", label), id=rest.pop("id", None))
        if not _PLACE.isdisjoint(found) and not _place(item, found):
            return given
        if item.start is None and item.mention is None:
            item.mention = item.id if isinstance(item.id, str) and item.label else None
        elif item.start is not None and item.label is None and "text" not in given:
            # With offsets, a lone `entity`, `name` or `value` is the label if not in the text.
            is_label = any(plain(key) in ("entity", "name", "value") for key in given)
            if is_label and not ("value" in given and self._occurs(str(item.mention))):
                item.label, item.mention = item.mention, None
        if item.start is None and item.mention is None:
            return given
        if type(item.label) is list:
            item.label = next(iter(item.label), None)
            if isinstance(item.label, dict):
                inner, others = self._fields.take(item.label, _LABEL_OBJECT)
                rest = others | rest
                item.label, found = inner.get("label", inner.get("mention")), inner | found
        if "score" in found and (score := as_score(found["score"])) is None:
            rest[next(iter(self._fields.keys("score", given)), "score")] = found["score"]
        elif "score" in found:
            item.score = score
        if item.mention is not None:
            item.mention = str(item.mention)
        if rest:
            _take_own_keys(item, rest)
        return item

    def _of_list(self, given: list[Any], label: Any) -> Item | None:
        """Whole numbers are offsets, and a fraction is the score."""
        parts = [part for own in given for part in (own if type(own) is list else [own])]
        words, numbers = (
            [own for own in parts if type(own) in kind] for kind in ((str,), (int, float))
        )
        edges = [*map(whole_number, numbers[:2])]
        has_edges = len(edges) == 2 and None not in edges
        if (
            len(words) > 2
            or not (has_edges or len(words) == 2)
            or len(words + numbers) < len(parts)
        ):
            return None
        scores = numbers[2:] if has_edges else numbers
        item = self._oriented(*words) if len(words) == 2 else Item(None, next(iter(words), label))
        item.start, item.end = edges if has_edges else (None, None)
        item.score, item.is_bare = as_score(scores[-1]) if scores else None, True
        return item

    def _oriented(self, mention: str, label: str) -> Item:
        """Models give these two in either order."""
        is_swapped = not self._occurs(mention) and self._occurs(label)
        return Item(label, mention) if is_swapped else Item(mention, label)

    def _of_table(self, table: dict[str, Any]) -> Iterator[Any]:
        """From labels to their mentions, or the other way."""
        for key, value in table.items():
            if isinstance(value, str):
                yield from [self._oriented(value, key)] * bool(value.strip())
            elif isinstance(value, dict) and value and all(map(_is_ranges, value.values())):
                yield from (Item(name, key, *pair) for name, own in value.items() for pair in own)
            elif value is not None:
                yield from (
                    self.item(own, key) for own in (value if isinstance(value, list) else [value])
                )

    def _mentions_of(self, entity: dict[str, Any], mentions: list[Any]) -> Iterator[Any]:
        """Each has the label of its entity, and that entity's other keys."""
        keys = {key: own for key, own in entity.items() if key != "mentions" and own != {}}
        whole = self.item(keys if self.is_item(keys) else keys | {"mention": "-"})
        for own in mentions:
            if isinstance(item := self.item(own), Item) and isinstance(whole, Item):
                kind = {"mention type": item.label} if item.label else {}
                item.attributes = (whole.attributes or {}) | kind | (item.attributes or {})
                item.label = whole.label
            yield item

    def links(self, listed: Any) -> list[Any]:
        if isinstance(listed, dict):  # from labels to their pairs
            pairs = ((key, own) for key, value in listed.items() for own in _as_list(value))
            return [
                self._link([*own, key] if isinstance(own, list) else own, key) for key, own in pairs
            ]
        return (
            [self._link(own) for own in _flat(listed)]
            if isinstance(listed, list)
            else [listed] * bool(listed)
        )

    def _link(self, given: Any, label: Any = None) -> Any:
        if isinstance(given, list):
            edges = [whole_number(own) for own in given[:4] if not isinstance(own, str)]
            if len(given) >= 5 and len(edges) == 4 and None not in edges:
                head, tail = (
                    Item(None, None, a, b, is_bare=True) for a, b in (edges[:2], edges[2:])
                )
                return Link(head, tail, given[4], given, as_score(given[-1]) if given[5:] else None)
            if len(given) == 3:
                head, tail = (self._end(own, None) for own in (given[0], given[2]))
                return Link(head, tail, given[1], given, is_bare=True)
        if not isinstance(given, dict):
            return given
        found, rest = self._fields.take(given, RELATION)
        ends = []
        for role in ("head", "tail"):
            own = {
                key: rest.pop(key)
                for key in [*rest]
                if plain(key) in (f"{role}start", f"{role}end")
            }
            placed = {plain(key).removeprefix(role): value for key, value in own.items()}
            ends.append(self._end(placed or found.get(role), found.get(f"{role} label")))
        label, score = found.get("relation", label), as_score(found.get("score"))
        voters = rest.pop("sources") if _is_names(rest.get("sources")) else []
        return Link(ends[0], ends[1], label, given, score, attributes_of(rest, ("id",)), voters)

    def _end(self, given: Any, label: str | None) -> Any:
        if isinstance(given, dict) and given.keys() == {"id"}:
            return given["id"]
        return self.item(given, label) if label or isinstance(given, dict | list) else given


def _place(item: Item, found: dict[str, Any]) -> bool:
    """False if it has offsets that are no numbers, and no mention to go by."""
    item.in_tokens = "start" not in found and "first token" in found
    start, end = ("first token", "last token") if item.in_tokens else ("start", "end")
    edges = [found.get(start), found.get(end)]
    if edges[0] is None and (span := found.get("span")):
        parts = span if _is_ranges(span) else [span] * (len(span) == 2)
        edges = [parts[0][0], parts[-1][1]] if parts else edges
        item.fragments = [(a, b) for a, b in parts] if len(parts) > 1 else None
    item.start, item.end = map(whole_number, edges)
    if item.start is not None and item.end is None and (size := whole_number(found.get("length"))):
        item.end = item.start + size
    if item.start is None or item.start < 0 or (item.end is None and item.mention is None):
        item.start = item.end = None
    return item.start is not None or item.mention is not None


def _take_own_keys(item: Item, rest: dict[str, Any]) -> None:
    """Those that our own tables have. All others are attributes."""
    if _is_ranges(rest.get("fragments")):
        item.fragments = [(a, b) for a, b in rest.pop("fragments")]
    if _is_names(rest.get("sources")):
        item.sources = rest.pop("sources")
    item.attributes = attributes_of(rest, ("is_entity",))


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(type(own) is str for own in value)


def _is_ranges(value: Any) -> bool:
    return (
        type(value) is list
        and all(type(own) is list and len(own) == 2 for own in value)
        and all(type(edge) is int and 0 <= edge < 2**31 for own in value for edge in own)
        and bool(value)
    )


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _flat(listed: list[Any]) -> list[Any]:
    """Some corpora have a list for each sentence."""
    if not listed or type(listed[0]) is not list:
        return listed
    is_nested = all(
        type(own) is list and all(type(part) in (list, dict) for part in own) for own in listed
    )
    return [part for own in listed for part in own] if is_nested else listed


def is_error(value: dict[str, Any]) -> bool:
    status = value.get("status_code")
    is_refused = isinstance(status, int) and status >= 400
    is_failed = (
        value.get("type") in ("error", "errored", "canceled", "expired") and "text" not in value
    )
    return bool(value.get("error") or value.get("refusal") or is_refused or is_failed)
