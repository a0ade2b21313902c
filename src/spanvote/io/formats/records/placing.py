"""Puts what an answer lists on its text. What cannot be placed is counted."""

from collections import defaultdict
from itertools import pairwise, permutations
from typing import Any

from spanvote.corpus import Relation
from spanvote.errors import InputError, excerpt
from spanvote.io.base import NO_LABEL, NO_RELATION_LABEL
from spanvote.io.fields import advice
from spanvote.io.formats.collector import Collector
from spanvote.io.formats.jsonl import EntityRecord
from spanvote.io.formats.locate import Finder, Span, folded, locate, nearest_pair
from spanvote.io.formats.records.items import Answer, Item, Link
from spanvote.io.formats.records.offsets import Text

_MOST_NUMBERS = 6


class Placer:
    """After `place`, it has `entities` (`None` to abstain), `relations` and `covers`."""

    def __init__(self, text: Text, finder: Finder, where: str, collector: Collector) -> None:
        self._text, self._finder, self._where, self._collector = text, finder, where, collector
        self._rows: dict[tuple[Span, str], int] = {}
        self._found: list[EntityRecord] = []
        self.entities: Any = None
        self.relations: list[Relation] = []
        self.covers: list[Span] | None = None

    def place(self, answer: Answer | None, reading: str) -> None:
        notices = self._collector.notices
        if answer is None:
            return notices.add("failed-answer", self._where)
        links = [own for own in answer.links if self._is_link(own)]
        listed = _ends_of(links) if answer.items is None else answer.items
        items = [own if type(own) is Item else None for own in listed]
        for own in listed if not all(items) else ():
            self._refuse(None if type(own) is Item else own, answer)
        places = self._places(items, reading, answer.is_reply)
        if any(own is not None for own in listed) and not any(items):
            return notices.add("answer-not-understood", self._where)
        rows = [
            self._add(own, spans, answer) if own else {}
            for own, spans in zip(items, places, strict=True)
        ]
        # Any object can be taken for a table of labels, such as an error's body.
        if (answer.is_table or answer.items is None) and any(items) and not self._found:
            return notices.add("answer-not-in-text", self._where)
        self.entities = self._found
        if links:
            self._relate(links, items, rows, reading, answer.is_reply)
        if answer.reach is not None:
            notices.add("reply-cut-off", self._where)
            firsts = [own[0] for own in places if own]
            is_in_order = len(firsts) > 1 and all(a <= b for a, b in pairwise(firsts))
            reach = max(answer.reach, firsts[-1][1] if is_in_order else 0)
            self.covers = [(0, reach), *((own.start, own.end) for own in self._found)]
        return None

    def _skip(self, code: str, item: object) -> None:
        self._collector.notices.add(code, f"{self._where}, {excerpt(str(item))}")

    def _is_link(self, link: Any) -> bool:
        if not isinstance(link, Link):
            self._skip(
                "relation-ends-not-found" if isinstance(link, list) else "relations-not-a-list",
                link,
            )
        return isinstance(link, Link)

    def _refuse(self, given: Any, answer: Answer) -> None:
        """What a model writes is taken as far as it is understood. A program's output must be."""
        if given is not None and not answer.is_reply:
            hint = (
                advice("start", given) if isinstance(given, dict) else "Offsets are whole numbers"
            )
            raise InputError(
                f"{self._where}: found no offsets and no mention in {excerpt(str(given))}. {hint}."
            )
        if given is not None:
            self._skip("not-a-mention", given)

    def _places(self, items: list[Item | None], reading: str, is_reply: bool) -> list[list[Span]]:
        """Offsets that a model gives count only where they point at the mention."""
        places: list[list[Span]] = [[] for _ in items]
        open_rows = {}
        for row, item in enumerate(items):
            if item and (span := self._given_span(item, reading, is_reply)):
                places[row] = [span]
            elif item and item.mention is not None:
                open_rows[row] = item.mention, str(item.label)
        if not open_rows:
            return places
        labels: dict[str, set[str]] = defaultdict(set)
        for text, label in open_rows.values():
            labels[text].add(label)
        for text in (text for text, own in labels.items() if len(own) > 1):
            self._skip("mention-with-several-labels", text)
        for row, spans in zip(open_rows, locate(self._finder, [*open_rows.values()]), strict=True):
            places[row] = spans
        return places

    def _given_span(self, item: Item, reading: str, is_reply: bool) -> Span | None:
        if item.start is None:
            return self._unnamed_span(item) if item.attributes else None
        span = self._text.span(item, reading)
        if is_reply:
            return span if self._text.fits(item, span) else None
        if span is None:
            raise InputError(
                f"{self._where}: {item.start}-{item.end} is no range of the "
                f"{len(self._text.places):,} tokens. Say what offsets count with --field offsets=."
            )
        return span

    def _unnamed_span(self, item: Item) -> Span | None:
        """Two numbers that point at the mention are its offsets, whatever their keys."""
        keys, text = item.attributes or {}, self._text.text
        numbers = [key for key, own in keys.items() if type(own) is int and own >= 0]
        for first, last in permutations(numbers[:_MOST_NUMBERS], 2):
            if (
                item.mention
                and keys[last] <= len(text)
                and text[keys[first] : keys[last]] == item.mention
            ):
                return keys.pop(first), keys.pop(last)
        return None

    def _add(self, item: Item, spans: list[Span], answer: Answer) -> dict[Span, int]:
        if not spans:
            self._skip("mention-not-in-text", item.mention or f"{item.start}-{item.end}")
        label, rows = self._collector.label(item.label, self._where, NO_LABEL), {}
        is_given = item.start is not None and not answer.is_reply
        for span in spans:
            rows[span] = row = self._rows.setdefault((span, label), len(self._found))
            if row == len(self._found) or is_given:
                rows[span] = len(self._found)
                is_checked = is_given and not (item.in_tokens or self._text.is_joined)
                mention, parts = (
                    item.mention if is_checked else None,
                    item.fragments if is_given else None,
                )
                self._found.append(
                    EntityRecord(
                        *span, label, parts, mention, item.score, item.sources, item.attributes
                    )
                )
            elif item.attributes and item.attributes != self._found[row].attributes:
                self._skip("mention-attributes-conflict", item.mention)
        return rows

    def _relate(
        self,
        links: list[Link],
        items: list[Item | None],
        rows: list[dict[Span, int]],
        reading: str,
        is_reply: bool,
    ) -> None:
        named: dict[object, dict[Span, int]] = defaultdict(dict)
        for position, (item, own) in enumerate(zip(items, rows, strict=True)):
            for span, row in own.items() if item else ():
                assert item is not None
                mention = folded(item.mention or self._text.text[span[0] : span[1]])
                id = position if item.id is None else item.id
                for name in (mention, ("id", str(id)), span, (span, item.label)):
                    named[name].setdefault(span, row)

        def find(end: Any) -> dict[Span, int]:
            if isinstance(end, Item):
                if end.start is not None and (span := self._given_span(end, reading, is_reply)):
                    return named.get((span, end.label)) or named.get(span, {})
                end = end.mention
            by_id, by_text = named.get(("id", str(end)), {}), named.get(folded(str(end)), {})
            is_id = not isinstance(end, str) or not is_reply
            return (by_id or by_text) if is_id else (by_text or by_id)

        for link in links:
            head, tail, label = find(link.head), find(link.tail), link.label
            if link.is_bare and not tail:
                tail, label = find(link.label), link.given[2]
            pair = nearest_pair(sorted(head), sorted(tail))
            if not pair and len(head) == len(tail) == 1 and not is_reply:
                pair = min(head), min(tail)
            if pair:
                label = self._collector.label(label, self._where, NO_RELATION_LABEL)
                ends, extras = (head[pair[0]], tail[pair[1]]), link.attributes or {}
                self.relations.append(
                    Relation(
                        *ends, label, score=link.score, sources=link.sources, attributes=extras
                    )
                )
            else:
                self._skip("relation-ends-not-found", link.given)


def _ends_of(links: list[Link]) -> list[Item]:
    """Where only relations are listed, their ends are the entities."""
    ends = (end for link in links for end in (link.head, link.tail))
    items = (
        own if isinstance(own, Item) else Item(own) for own in ends if isinstance(own, Item | str)
    )
    return list({(own.mention, str(own.label), own.start, own.end): own for own in items}.values())
