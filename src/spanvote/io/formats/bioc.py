"""BioC's documents, and their JSON form. `bioc_xml` turns the XML form into the same."""

from bisect import bisect_right
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from spanvote.corpus import Corpus, Document, Entity, Relation
from spanvote.corpus.draft import Draft
from spanvote.corpus.properties import ROLES, take_roles
from spanvote.io.base import (
    NO_LABEL,
    NO_RELATION_LABEL,
    Feature,
    ReadOptions,
    Rendered,
    Target,
    json_format,
)
from spanvote.io.formats import concepts, losses
from spanvote.io.formats.collector import Collector
from spanvote.io.formats.unread import count_unread
from spanvote.io.json_records import Offset, Record, first_item, has_keys
from spanvote.notices import Notices
from spanvote.text import units

HOLDS: frozenset[Feature] = frozenset(
    {"relations", "attributes", "relation attributes", "id", "metadata"}
)
_UNITS: dict[str, units.Unit] = {
    "code points": units.code_points,
    "bytes": units.utf8,
    "UTF-16 units": units.utf16,
}
_COLLECTIONS = ("documents", "PubTator3")
_WIDEST_GAP = 100


class _Location(msgspec.Struct):
    offset: Offset
    length: Offset


class _Annotation(msgspec.Struct):
    id: str | int | None = None
    infons: dict[str, Any] = {}
    text: str | None = None
    locations: list[_Location] = []


class _Node(msgspec.Struct):
    refid: str | int
    role: str | None = None


class _Relation(msgspec.Struct):
    infons: dict[str, Any] = {}
    nodes: list[_Node] = []


class _Part(msgspec.Struct):
    """A document, a passage or a sentence."""

    id: str | int | None = None
    infons: dict[str, Any] = {}
    offset: Offset = 0
    text: str | None = None
    passages: list["_Part"] = []
    sentences: list["_Part"] = []
    annotations: list[_Annotation] = []
    relations: list[_Relation] = []

    def walk(self) -> list["_Part"]:
        return [self, *(own for passage in self.passages for own in (passage, *passage.sentences))]


_HEADER = ("bioctype", "version", "encoding", "standalone")
_KEYS = {*_Part.__struct_fields__, "locations", "nodes", *_HEADER}
_TAILS = ("arg2", "tail", "object")


def claims(value: Any) -> bool:
    inner = (value.get(key) for key in _COLLECTIONS) if isinstance(value, dict) else ()
    is_collection = has_keys(value, "documents", "source", "key")
    is_document = has_keys(value, "passages") and "text" not in value
    return (
        is_collection or is_document or any(has_keys(first_item(own), "passages") for own in inner)
    )


def parse(records: list[Record], options: ReadOptions) -> Draft:
    collector = Collector(options)
    for record in records:
        for own in _documents(record, collector.notices):
            _count_unread(own.value, own.where, collector.notices)
            collector.add(own.where, _document(own.typed(_Part), own.where, collector))
    return collector.draft()


def _count_unread(value: Any, where: str, notices: Notices) -> None:
    count_unread(value, _KEYS, where, notices)
    for key in ("passages", "sentences", "annotations", "relations"):
        items = value.get(key) if isinstance(value, dict) else None
        for own in items if isinstance(items, list) else ():
            _count_unread(own, where, notices)


def _documents(record: Record, notices: Notices) -> Iterator[Record]:
    for key in _COLLECTIONS:
        if has_keys(record.value, key):
            count_unread(
                record.value, (key, "source", "date", "key", *_HEADER), record.where, notices
            )
            for number, own in enumerate(Record(record.where, record.value[key]).typed(list), 1):
                yield Record(f"{record.where}, document {number}", own)
            return
    yield record


@dataclass(frozen=True)
class _Layout:
    """A document's text, put together as if offsets counted one unit."""

    text: str
    declared: list[int]
    starts: list[int]
    rulers: list[units.Ruler]

    @staticmethod
    def of(parts: list[_Part], unit: units.Unit) -> "_Layout":
        pieces, starts, rulers, size, reach = [], [], [], 0, 0
        for part in parts:
            text, gap = part.text or "", min(max(part.offset - reach, 0), _WIDEST_GAP)
            pieces += ["\n" * min(gap, 1) + " " * (gap - 1), text]
            starts.append(size + gap)
            rulers.append(unit(text))
            size, reach = size + gap + len(text), part.offset + rulers[-1].to_units(len(text))
        return _Layout("".join(pieces), [part.offset for part in parts], starts, rulers)

    def ranges(self, annotation: _Annotation, own: int | None, shift: int) -> list[tuple[int, int]]:
        """`own` is the place of the part that holds the annotation, if that has text."""
        ranges = []
        for location in annotation.locations:
            offset = location.offset + shift
            part = max(bisect_right(self.declared, offset) - 1, 0)
            part = own if own is not None and self.declared[own] == self.declared[part] else part
            start = offset - self.declared[part]
            edges = (self.rulers[part].to_points(at) for at in (start, start + location.length))
            first, last = (self.starts[part] + edge for edge in edges)
            ranges.append((first, last))
        return ranges


def _document(document: _Part, where: str, collector: Collector) -> Document:
    parts = document.walk()
    text, spans = _placed(parts, where, collector.notices)
    if described := sum(bool(part.infons) for part in parts[1:]):
        collector.notices.add("passage-infons", where, described)
    entities: list[Entity] = []
    ids: list[dict[str, int]] = [{} for _ in parts]
    for own, part, ranges in zip(ids, parts, spans, strict=True):
        for annotation, fragments in zip(part.annotations, ranges, strict=True):
            if not fragments:
                collector.notices.add("no-location", where)
                continue
            infons = dict(annotation.infons)
            label = collector.label(_popped_type(infons), where, NO_LABEL)
            own[str(annotation.id)] = len(entities)
            edges = min(fragments)[0], max(end for _, end in fragments)
            extras: dict[str, Any] = {"text": annotation.text, "attributes": infons}
            entities.append(Entity(*edges, label, fragments=fragments, **extras))
    everywhere = {name: row for own in ids for name, row in own.items()}
    first = concepts.FirstMentions(entities)
    relations = [
        relation
        for own, part in zip(ids, parts, strict=True)
        for link in part.relations
        if (relation := _relation(link, ChainMap(own, everywhere), first, where, collector))
    ]
    name = None if document.id == "" else document.id
    return Document(text, entities, relations, id=name, metadata=document.infons)


def _popped_type(infons: dict[str, Any]) -> Any:
    keys = (
        key for wanted in ("type", "relation", "label") for key in infons if key.lower() == wanted
    )
    return infons.pop(next(keys, ""), None)


def _placed(
    parts: list[_Part], where: str, notices: Notices
) -> tuple[str, list[list[list[tuple[int, int]]]]]:
    """The text, and each part's annotations' ranges, in the reading that most mentions fit."""
    written = [part for part in parts if part.text and not any(s.text for s in part.sentences)]
    written = sorted(written, key=lambda part: part.offset) or [_Part()]
    place = {id(part): number for number, part in enumerate(written)}
    readings = []
    for name, relative in [*((name, False) for name in _UNITS), ("code points", True)]:
        layout = _Layout.of(written, _UNITS[name])
        spans = [
            [
                layout.ranges(own, place.get(id(part)), part.offset * relative)
                for own in part.annotations
            ]
            for part in parts
        ]
        misfits = sum(
            _differs(annotation.text, layout.text, ranges)
            for part, own in zip(parts, spans, strict=True)
            for annotation, ranges in zip(part.annotations, own, strict=True)
        )
        readings.append((misfits, "from their passage" if relative else name, layout.text, spans))
        if not misfits:
            break
    _, unit, text, spans = min(readings, key=lambda reading: reading[0])
    if unit != "code points":
        notices.add("document-offset-unit", where, what=unit)
    return text, spans


def _differs(mention: str | None, text: str, ranges: list[tuple[int, int]]) -> bool:
    if any(end > len(text) for _, end in ranges):
        return True
    return bool(mention) and not all(text[start:end] in (mention or "") for start, end in ranges)


def _relation(
    link: _Relation,
    ids: Mapping[str, int],
    first: concepts.FirstMentions,
    where: str,
    collector: Collector,
) -> Relation | None:
    infons = dict(link.infons)
    label = _popped_type(infons)
    nodes = sorted(link.nodes, key=lambda node: (node.role or "").lower() in _TAILS)
    ends = [ids.get(str(node.refid)) for node in nodes]
    roles = [node.role or "" for node in nodes]
    if len(ends) != 2 or None in ends:
        # PubTator names the two concepts in infons, and newer versions add their type before a bar.
        names = (own.get("identifier") if isinstance(own, dict) else own for own in infons.values())
        forms = ((str(name), str(name).partition("|")[2]) for name in names)
        rows = ([row for row in map(first.find, own) if row is not None] for own in forms)
        ends = [own[0] for own in rows if own]
        if len(ends) == 2:
            collector.notices.add("concept-relation", where)
    elif all(roles) and [role.lower() for role in roles] != ["arg1", "arg2"]:
        infons[ROLES] = " ".join("_".join(role.split()) for role in roles)
    match ends:
        case [int(head), int(tail)]:
            return Relation(
                head, tail, collector.label(label, where, NO_RELATION_LABEL), attributes=infons
            )
    collector.notices.add("relation-without-mentions", where)
    return None


def written_documents(
    corpus: Corpus, documents: Iterator[Document], notices: Notices
) -> Iterator[dict[str, Any]]:
    """Each document in BioC's JSON form, as one passage."""
    losses.count_unanswered(corpus, notices)
    for number, document in enumerate(documents):

        def infons(values: Mapping[str, Any], *taken: str, row: int = number) -> dict[str, str]:
            kept = {
                key: own for key, own in values.items() if isinstance(own, str) and key not in taken
            }
            if len(kept) < len(values):
                notices.add("infon-not-written", corpus.describe(row), len(values) - len(kept))
            return kept

        annotations = []
        for row, entity in enumerate(document.entities or ()):
            ranges = entity.fragments or [(entity.start, entity.end)]
            annotations.append(
                {
                    "id": f"T{row + 1}",
                    "infons": {"type": entity.label, **infons(entity.attributes, "type")},
                    "text": " ".join(document.text[start:end] for start, end in ranges),
                    "locations": [
                        {"offset": start, "length": end - start} for start, end in ranges
                    ],
                }
            )
        relations = []
        for row, link in enumerate(document.relations):
            attributes = dict(link.attributes)
            ends = zip((link.head, link.tail), take_roles(attributes), strict=True)
            relations.append(
                {
                    "id": f"R{row + 1}",
                    "infons": {"type": link.label, **infons(attributes, "type")},
                    "nodes": [{"refid": f"T{end + 1}", "role": role} for end, role in ends],
                }
            )
        passage = {"infons": {}, "offset": 0, "text": document.text, "sentences": []}
        yield {
            "id": "" if document.id is None else str(document.id),
            "infons": infons(document.metadata),
            "passages": [{**passage, "annotations": annotations, "relations": []}],
            "annotations": [],
            "relations": relations,
        }


def render(corpus: Corpus, target: Target) -> Rendered:
    documents = list(written_documents(corpus, iter(corpus), target.notices))
    collection = {"source": "", "date": "", "key": "", "infons": {}, "documents": documents}
    return Rendered({target.path: msgspec.json.encode(collection).decode() + "\n"}, HOLDS)


FORMAT = json_format("bioc-json", claims, parse, render)
