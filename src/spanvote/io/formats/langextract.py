"""LangExtract's results: one document a line, with the extractions that it has tried to place."""

import re
from typing import Any

import msgspec

from spanvote.corpus import Document, Entity
from spanvote.corpus.draft import Draft
from spanvote.errors import excerpt
from spanvote.io.base import ReadOptions, json_format
from spanvote.io.formats.collector import Collector
from spanvote.io.formats.locate import Finder, Span, folded
from spanvote.io.formats.unread import attributes_of
from spanvote.io.json_records import Offset, Record, has_keys

_RANDOM_ID = re.compile(r"doc_[0-9a-f]{8}")


class _Interval(msgspec.Struct):
    start_pos: Offset | None = None
    end_pos: Offset | None = None


class _Extraction(msgspec.Struct):
    extraction_class: str
    extraction_text: str
    char_interval: _Interval | None = None
    alignment_status: str | None = None
    attributes: dict[str, Any] | None = None

    @property
    def span(self) -> Span | None:
        own = self.char_interval
        if own is None or own.start_pos is None or own.end_pos is None:
            return None
        return own.start_pos, own.end_pos


class _Line(msgspec.Struct):
    text: str | None = None
    document_id: str | int | None = None
    extractions: list[_Extraction] | None = None


_KNOWN = {*_Extraction.__struct_fields__, "extraction_index", "group_index", "token_interval"}


def claims(value: Any) -> bool:
    return has_keys(value, "extractions") and "entities" not in value


def parse(records: list[Record], options: ReadOptions) -> Draft:
    collector = Collector(options)
    lines = [record.typed(_Line) for record in records]
    found = [(r.where, own.document_id, own.text) for r, own in zip(records, lines, strict=True)]
    for record, line, text in zip(records, lines, collector.texts(found), strict=True):
        items = line.extractions
        for item, given in zip(items or (), record.value.get("extractions") or (), strict=True):
            item.attributes = attributes_of(given, _KNOWN)
        entities = None if items is None else _entities(items, text, record.where, collector)
        name = None if _RANDOM_ID.fullmatch(str(line.document_id)) else line.document_id
        metadata = record.other_keys(_Line.__struct_fields__)
        collector.add(record.where, Document(text, entities, id=name, metadata=metadata))
    draft = collector.draft()
    draft.abstain_on_relations()
    return draft


def _entities(
    items: list[_Extraction], text: str, where: str, collector: Collector
) -> list[Entity]:
    finder, entities = Finder(text), []
    given = {(item.span, item.extraction_class) for item in items}
    used: set[tuple[Span | None, str]] = set()
    for item in items:
        span, label, mention = item.span, item.extraction_class, item.extraction_text
        place, repeated = f"{where}, {excerpt(mention)}", None
        if span is None or (span, label) in used:
            # Old versions put every repeat of a mention on its first occurrence.
            spans = finder.occurrences(mention)
            free = (own for own in spans if (own, label) not in given and (own, label) not in used)
            if (span := next(free, None)) is None:
                collector.notices.add("mention-without-place", place)
                continue
            collector.notices.add("mention-located", place)
        elif folded(text[slice(*span)]) != folded(mention):
            if item.alignment_status in (None, "match_exact"):
                repeated = mention
            else:
                span = _widened(span, finder.occurrences(mention))
                collector.notices.add("mention-rough", place)
        used.add((span, label))
        entities.append(Entity(*span, label, text=repeated, attributes=item.attributes or {}))
    return entities


def _widened(rough: Span, occurrences: list[Span]) -> Span:
    """The whole mention, if it stands where LangExtract found a part of it."""
    return next((own for own in occurrences if own[0] < rough[1] and rough[0] < own[1]), rough)


FORMAT = json_format("langextract", claims, parse)
