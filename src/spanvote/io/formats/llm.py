"""A language model's answers, which name mentions and give no offsets."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from spanvote.corpus import Document, Entity, Relation
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError, excerpt
from spanvote.io.base import NO_LABEL, NO_RELATION_LABEL, ReadOptions, json_format
from spanvote.io.formats.collector import Collector, pass_on_provenance
from spanvote.io.formats.locate import Finder, Span, folded, locate, nearest_pair
from spanvote.io.formats.unread import attributes_of
from spanvote.io.json_records import Record, first_item, parse_records
from spanvote.notices import Notices

_LISTS = ("entities", "spans", "mentions")
_REPLIES = ("response", "output", "completion", "answer")
_MENTION = ("text", "mention", "name", "word", "span", "value", "entity")
_LABEL = ("label", "type", "entity_type", "entity_group", "category", "class", "tag", "entity")
_HEAD, _TAIL = ("head", "subject", "source", "from"), ("tail", "object", "target", "to")
_RELATION = ("label", "relation", "type", "predicate")
_SCORE = ("score", "confidence", "probability")
_PLACE = ("id", "start", "end", "is_entity")
_OWN_KEYS = ("text", "id", "source", "relations", *_LISTS, *_REPLIES)
_DECIMAL = re.compile(r"[0-9]*\.?[0-9]+")
_JSON_START = re.compile(r'[{\[]\s*["{\[\]}]')
_FENCED = re.compile(r"```[a-zA-Z]*(.*?)```", re.DOTALL)


class _Line(msgspec.Struct):
    text: str | None = None
    id: str | int | None = None
    source: str | int | None = None


@dataclass(frozen=True)
class _Mention:
    text: str
    label: str
    item: dict[str, Any]
    extras: dict[str, Any]


def claims(value: Any) -> bool:
    if not isinstance(value, dict):
        return _is_labelled(first_item(value))
    answer = _field(value, _LISTS)
    if answer is None and "entities" not in value:
        reply = _field(value, _REPLIES)
        is_reply = isinstance(reply, str) and bool(_JSON_START.search(reply))
        return is_reply or _is_replies(reply) or isinstance(reply, dict) or _is_label_map(value)
    return isinstance(answer, dict | str) or _is_mention(first_item(answer))


def _is_mention(item: Any) -> bool:
    if isinstance(item, list):
        return len(item) == 2 and all(isinstance(part, str) for part in item)
    has_text = isinstance(item, dict) and _field(item, _MENTION) is not None
    return has_text and _field(item, ("start", "end", "start_offset")) is None


def _is_labelled(item: Any) -> bool:
    return _is_mention(item) and (isinstance(item, list) or _field(item, _LABEL) is not None)


def _is_label_map(value: dict[str, Any]) -> bool:
    lists = [own for key, own in value.items() if key != "id"]
    return bool(lists) and all(isinstance(own, list) for own in lists) and "tokens" not in value


def _field(item: dict[str, Any], names: tuple[str, ...]) -> Any:
    lowered = {key.lower(): value for key, value in item.items()}
    return next((lowered[name] for name in names if lowered.get(name) is not None), None)


def _extras(item: dict[str, Any], *used: tuple[tuple[str, ...], Any]) -> dict[str, Any]:
    """An item's score and attributes. `used` has the values that were read, with their names."""
    given = _field(item, _SCORE)
    score = float(given) if isinstance(given, str) and _DECIMAL.fullmatch(given) else given
    if type(score) not in (int, float) or not abs(score) < 1e9:
        given = score = None
    known = [
        key
        for key, own in item.items()
        if key in _PLACE
        or any(key.lower() in names and own is read for names, read in (*used, (_SCORE, given)))
    ]
    return {"score": score, "attributes": attributes_of(item, known)}


def _has_answer(line: Any) -> bool:
    return isinstance(line, dict) and any(key.lower() in _LISTS + _REPLIES for key in line)


def parse(records: list[Record], options: ReadOptions) -> Draft:
    collector = Collector(options)
    values = [record.value for record in records]
    if values and all(_is_labelled(own) and not _has_answer(own) for own in values):
        records = [Record(records[0].where, values)]  # the file is one answer's list of mentions
    records = [record.as_line() for record in records]
    lines = [record.typed(_Line) for record in records]
    found = [(own.where, line.id, line.text) for own, line in zip(records, lines, strict=True)]
    for record, line, text in zip(records, lines, collector.texts(found), strict=True):
        rest = record.other_keys(_OWN_KEYS)
        is_bare = not _has_answer(record.value) and _is_label_map(rest)
        answer = {**record.value, "entities": rest} if is_bare else record.value
        own = [key for key in record.value if is_bare or key.lower() in _OWN_KEYS]
        source = None if line.source is None else str(line.source)
        for sample, each in _samples(answer):
            reader = _Answer(text, record.where, collector)
            entities, relations = reader.read(each)
            metadata = reader.other_keys | record.other_keys(own) | sample
            document = Document(
                text, entities, relations, id=line.id, source=source, metadata=metadata
            )
            collector.add(record.where, document)
    draft = pass_on_provenance(collector.draft())
    if not len(draft.relations):
        draft.abstain_on_relations()
    return draft


def _samples(line: dict[str, Any]) -> list[tuple[dict[str, int], dict[str, Any]]]:
    """A line with a list of replies stands for a line with each."""
    replies = _field(line, _LISTS + _REPLIES)
    if not _is_replies(replies):
        return [({}, line)]
    (key, *_) = (key for key, own in line.items() if own is replies)
    return [({"sample": turn}, line | {key: own}) for turn, own in enumerate(replies)]


def _is_replies(value: Any) -> bool:
    return isinstance(value, list) and any(
        isinstance(own, str) and _JSON_START.search(own) for own in value
    )


def read_reply(text: str, reply: str, where: str, notices: Notices) -> Document:
    """One reply, as the model gave it."""
    collector = Collector(ReadOptions())
    reader = _Answer(text, where, collector)
    document = Document(text, *reader.read({_REPLIES[0]: reply}), metadata=reader.other_keys)
    notices.extend(collector.notices)
    return document


class _Answer:
    """What a model writes is taken as far as it can be understood, and the rest is counted."""

    def __init__(self, text: str, where: str, collector: Collector) -> None:
        self._text, self._where, self._collector = text, where, collector
        self._finder, self._skipped = Finder(text), False
        self._entities: list[Entity] = []
        self._rows: dict[tuple[Span, str], int] = {}
        self.other_keys: dict[str, Any] = {}

    def read(self, line: dict[str, Any]) -> tuple[list[Entity] | None, list[Relation]]:
        answer, links = _field(line, _LISTS + _REPLIES), _field(line, ("relations",))
        unused = [
            key for key in line if key.lower() in _LISTS + _REPLIES and line[key] is not answer
        ]
        self.other_keys = {key: line[key] for key in unused if key != "entities" and line[key]}
        if isinstance(answer, str):
            answer = _embedded_json(answer)
        if isinstance(answer, dict):
            links = links or _field(answer, ("relations",))
            rest = {key: value for key, value in answer.items() if key.lower() != "relations"}
            answer = rest if (inner := _field(answer, _LISTS)) is None else inner
            if inner is not None:
                self.other_keys |= {key: own for key, own in rest.items() if own is not inner}
        if not isinstance(answer, list | dict):
            self._collector.notices.add("failed-answer", self._where)
            return None, []
        mentions = list(self._mentions(answer))
        places = self._places(mentions)
        if self._skipped and not any(mentions):
            self._collector.notices.add("answer-not-understood", self._where)
            return None, []
        named: dict[object, dict[Span, int]] = defaultdict(dict)
        for position, (mention, spans) in enumerate(zip(mentions, places, strict=True)):
            if mention is None:
                continue
            if not spans:
                self._skip("mention-not-in-text", mention.text)
            rows = {span: self._add(span, mention) for span in spans}
            own_id = mention.item.get("id", position)
            for name in (folded(mention.text), ("id", str(own_id))):
                named[name] = rows | named[name]
        # Any object can be taken for a table of labels, such as an error's body.
        if isinstance(answer, dict) and any(mentions) and not self._entities:
            self._collector.notices.add("answer-not-in-text", self._where)
            return None, []
        if links and not isinstance(links, list):
            self._skip("relations-not-a-list", links)
        return self._entities, list(
            self._relations(links if isinstance(links, list) else [], named)
        )

    def _add(self, span: Span, mention: _Mention) -> int:
        row = self._rows.setdefault((span, mention.label), len(self._entities))
        if row == len(self._entities):
            self._entities.append(Entity(*span, mention.label, **mention.extras))
        elif mention.extras["attributes"] not in ({}, self._entities[row].attributes):
            self._skip("mention-attributes-conflict", mention.text)
        return row

    def _skip(self, code: str, item: object) -> None:
        self._skipped = True
        self._collector.notices.add(code, f"{self._where}, {excerpt(str(item))}")

    def _mentions(self, answer: list[Any] | dict[str, Any]) -> Iterator[_Mention | None]:
        """One for each item, so that relations can refer to them by position."""
        for item in self._pairs(answer) if isinstance(answer, dict) else answer:
            if isinstance(item, str):
                item = {"text": item}
            elif isinstance(item, list) and _is_mention(item):
                item = self._oriented(*item)
            text = _field(item, _MENTION) if isinstance(item, dict) else None
            if isinstance(text, bool) or not isinstance(text, str | int | float):
                self._skip("not-a-mention", item)
                yield None
            elif item.get("is_entity") is False:
                yield None
            else:
                label = _field({k: v for k, v in item.items() if v is not text}, _LABEL)
                extras = _extras(item, (_MENTION, text), (_LABEL, label))
                label = self._collector.label(label, self._where, NO_LABEL)
                yield _Mention(str(text), label, item, extras)

    def _pairs(self, answer: dict[str, Any]) -> Iterator[Any]:
        for key, value in answer.items():
            if isinstance(value, str):
                if value.strip():
                    yield self._oriented(value, key)
            elif value is not None:
                for item in value if isinstance(value, list) else [value]:
                    yield {"label": key, **(item if isinstance(item, dict) else {"text": item})}

    def _oriented(self, mention: str, label: str) -> dict[str, str]:
        """Models give these two in either order."""
        if self._finder.occurrences(label) and not self._finder.occurrences(mention):
            mention, label = label, mention
        return {"text": mention, "label": label}

    def _places(self, mentions: list[_Mention | None]) -> list[list[Span]]:
        """Offsets that a model gives count only where they point at the mention."""
        places: list[list[Span]] = [[] for _ in mentions]
        open_rows = {}
        for row, mention in enumerate(mentions):
            if mention is not None:
                start, end = (mention.item.get(edge, 0) for edge in ("start", "end"))
                is_span = type(start) is type(end) is int and 0 <= start < end <= len(self._text)
                if is_span and self._text[start:end] == mention.text:
                    places[row] = [(start, end)]
                else:
                    open_rows[row] = mention.text, mention.label
        labels: dict[str, set[str]] = defaultdict(set)
        for text, label in open_rows.values():
            labels[text].add(label)
        for text in (text for text, own in labels.items() if len(own) > 1):
            self._collector.notices.add(
                "mention-with-several-labels", f"{self._where}, {excerpt(text)}"
            )
        for row, spans in zip(open_rows, locate(self._finder, [*open_rows.values()]), strict=True):
            places[row] = spans
        return places

    def _relations(
        self, links: list[Any], named: dict[object, dict[Span, int]]
    ) -> Iterator[Relation]:
        def rows(end: Any) -> dict[Span, int]:
            end = _field(end, (*_MENTION, "id")) if isinstance(end, dict) else end
            by_text = named.get(folded(end)) if isinstance(end, str) else None
            return by_text or named.get(("id", str(end)), {})

        for link in links:
            head = tail = label = None
            extras: dict[str, Any] = {}
            if isinstance(link, dict):
                head, tail, label = (_field(link, names) for names in (_HEAD, _TAIL, _RELATION))
                extras = _extras(link, (_HEAD, head), (_TAIL, tail), (_RELATION, label))
            elif isinstance(link, list) and len(link) == 3:
                head, label, tail = link if rows(link[2]) else (link[0], link[2], link[1])
            heads, tails = rows(head), rows(tail)
            if pair := nearest_pair(sorted(heads), sorted(tails)):
                label = self._collector.label(label, self._where, NO_RELATION_LABEL)
                yield Relation(heads[pair[0]], tails[pair[1]], label, **extras)
            else:
                self._skip("relation-ends-not-found", link)


def _embedded_json(reply: str) -> Any:
    """The JSON in a reply, which may be fenced or have prose around it."""
    body = fenced[1] if (fenced := _FENCED.search(reply)) else reply
    start = min((place for sign in "{[" if (place := body.find(sign)) >= 0), default=0)
    end = max(body.rfind("}"), body.rfind("]")) + 1
    with suppress(InputError, ValueError):
        (record,) = parse_records(f'{{"reply": {body[start:end]}}}', "")
        return record.value["reply"]
    return None


FORMAT = json_format("llm", claims, parse)
