"""doccano's JSON Lines, and its export: a zip with one such file for each member."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from spanvote.corpus import Corpus, Document, Entity, Relation
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError
from spanvote.formats import narrowing, units
from spanvote.formats.archive import Member, Unpacker, is_archive
from spanvote.formats.base import Feature, Format, ReadOptions, Rendered, Target
from spanvote.formats.collector import Collector
from spanvote.formats.json_records import (
    Offset,
    Record,
    as_lines,
    first_item,
    has_keys,
    parse_records,
)

# The editor's default comes first. Labels that were imported keep the unit that they came in.
_UNITS: dict[str, units.Unit] = {
    "utf-16": units.utf16,
    "code points": units.code_points,
    "graphemes": units.graphemes,
}
_NOBODY = "unknown"


class _Span(msgspec.Struct):
    start_offset: Offset
    end_offset: Offset
    label: str | int
    id: int | str | None = None
    user: int | str | None = None


class _Link(msgspec.Struct):
    from_id: int | str
    to_id: int | str
    type: str | int


_Spans = list[_Span | tuple[Offset, Offset, str | int]] | None


class _Line(msgspec.Struct):
    text: str | None = None
    data: Any = None
    id: str | int | None = None
    label: _Spans = None
    labels: _Spans = None
    entities: _Spans = None
    annotations: _Spans = None
    relations: list[_Link] | None = None
    offset_unit: str | None = None

    @property
    def own_text(self) -> str | None:
        return self.data if self.text is None and isinstance(self.data, str) else self.text

    @property
    def spans(self) -> list[_Span] | None:
        given = self.label, self.labels, self.entities, self.annotations
        if all(own is None for own in given):
            return None
        items = (item for own in given for item in own or ())
        return [item if isinstance(item, _Span) else _Span(*item) for item in items]


_EXPORT_KEYS = ("Comments", "annotation_approver", "comment_count")
_OWN_KEYS = (*(key for key in _Line.__struct_fields__ if key != "data"), *_EXPORT_KEYS)


@dataclass(frozen=True)
class _Sheet:
    """One line of one member's file."""

    record: Record
    line: _Line
    member: str | None
    is_export: bool


def claims(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if "entities" in value:
        return _is_span(first_item(value["entities"])) or (
            value["entities"] == [] and "Comments" in value
        )
    lists = [value.get(key) for key in ("label", "labels", "annotations")]
    return any(own == [] or _is_span(first_item(own)) for own in lists)


def _is_span(item: Any) -> bool:
    is_triple = isinstance(item, list) and len(item) == 3 and isinstance(item[0], int | float)
    return is_triple or has_keys(item, "start_offset")


def _files(path: Path) -> list[Member]:
    members = Unpacker().members(path)
    if path.is_dir() or is_archive(path):
        return [member for member in members if member.suffix in (".jsonl", ".json", ".json1")]
    return members


def recognises(path: Path) -> bool:
    return is_archive(path) and any(member.suffix == ".jsonl" for member in _files(path))


def read(path: Path, options: ReadOptions, approved: bool = False) -> Draft:
    files = _files(path)
    if not files:
        raise InputError(f"{path}: found no .jsonl file in it.")
    is_export = path.is_dir() or is_archive(path)
    sheets = [
        _Sheet(record, record.typed(_Line), file.name.stem if len(files) > 1 else None, is_export)
        for file in files
        for record in parse_records(file.text(), file.where)
    ]
    draft = _collect(sheets, options, approved)
    draft.files = tuple(Path(file.where) for file in files) if path.is_dir() else (path,)
    return draft


def parse(records: list[Record], options: ReadOptions, approved: bool = False) -> Draft:
    sheets = [_Sheet(record, record.typed(_Line), None, False) for record in records]
    return _collect(sheets, options, approved)


def _collect(sheets: list[_Sheet], options: ReadOptions, approved: bool) -> Draft:
    collector = Collector(options)
    texts = collector.texts([(own.record.where, own.line.id, own.line.own_text) for own in sheets])
    flaws = [_flaws(sheet.line, text) for sheet, text in zip(sheets, texts, strict=True)]
    overall = sum(flaws, Counter[str]())
    for sheet, text, own in zip(sheets, texts, flaws, strict=True):
        where, spans = sheet.record.where, sheet.line.spans
        metadata = sheet.record.other_keys(_OWN_KEYS + ("data",) * (sheet.line.text is None))
        empty = Document(text, None, id=sheet.line.id, metadata=metadata)
        is_export = sheet.is_export or any(key in sheet.record.value for key in _EXPORT_KEYS)
        if sheet.record.value.get("Comments"):
            collector.notices.remark("document with comments, read without them", where)
        if spans == [] and is_export and not approved:
            kind = "document with no labels, taken as unseen (see --from doccano-approved)"
            collector.notices.remark(kind, where)
            spans = None
        if spans is None or (sheet.member == _NOBODY and not spans):
            member = None if sheet.member == _NOBODY else sheet.member
            collector.add(where, replace(empty, source=member))
            continue
        ruler = _ruler(text, spans, own, overall, where, collector)
        by_user: dict[str | None, list[_Span]] = defaultdict(
            list, {} if spans else {sheet.member: []}
        )
        for span in spans:
            by_user[sheet.member if span.user is None else str(span.user)].append(span)
        for user, marked in by_user.items():
            entities = [Entity(*_edges(span, ruler), str(span.label)) for span in marked]
            relations = list(_relations(sheet.line.relations or [], marked, where))
            collector.add(
                where, replace(empty, entities=entities, relations=relations, source=user)
            )
    return collector.draft()


def _edges(span: _Span, ruler: units.Ruler) -> tuple[int, int]:
    return ruler.to_points(span.start_offset), ruler.to_points(span.end_offset)


def _flaws(line: _Line, text: str) -> Counter[str]:
    """For each unit, how many edges would lie inside a word, on a blank or outside the text."""
    if line.offset_unit in _UNITS:
        return Counter(name for name in _UNITS if name != line.offset_unit)
    flaws: Counter[str] = Counter()
    if text.isascii() and "\r" not in text:
        return flaws
    for name, unit in _UNITS.items():
        ruler = unit(text)
        for span in line.spans or ():
            start, end = _edges(span, ruler)
            given = span.start_offset, span.end_offset
            splits = (ruler.to_units(start), ruler.to_units(end)) != given
            flaws[name] += 100 * (end > len(text) or splits)
            flaws[name] += text[start:end] != text[start:end].strip()
            flaws[name] += units.is_inside_word(text, start) + units.is_inside_word(text, end)
    return flaws


def _ruler(
    text: str,
    spans: list[_Span],
    own: Counter[str],
    overall: Counter[str],
    where: str,
    collector: Collector,
) -> units.Ruler:
    """The file names neither its unit nor the mentions, so the words' edges must tell."""
    if text.isascii() and "\r" not in text:
        return units.code_points(text)
    rulers = {name: unit(text) for name, unit in _UNITS.items()}
    readings = {name: [_edges(span, ruler) for span in spans] for name, ruler in rulers.items()}
    best = min(_UNITS, key=lambda name: (own[name], overall[name]))
    tied = [name for name in _UNITS if (own[name], overall[name]) == (own[best], overall[best])]
    if any(readings[name] != readings[best] for name in tied):
        collector.notices.add(f"document whose offsets fit several units, read as {best}", where)
    elif readings[best] != readings["code points"]:
        collector.notices.remark(f"document whose offsets count {best}, converted", where)
    return rulers[best]


def _relations(links: list[_Link], spans: list[_Span], where: str) -> Iterator[Relation]:
    rows = {str(span.id): row for row, span in enumerate(spans)}
    for link in links:
        for end in (link.from_id, link.to_id):
            if str(end) not in rows:
                raise InputError(
                    f"{where}: a relation has the end {end}, and no entity has that id."
                )
        yield Relation(rows[str(link.from_id)], rows[str(link.to_id)], str(link.type))


def render(corpus: Corpus, target: Target) -> Rendered:
    corpus = narrowing.without_gaps(corpus, target.notices)
    corpus = narrowing.without_keys(corpus, _OWN_KEYS, target.notices)
    lines = (_line(document, len(corpus.relations) > 0) for document in corpus)
    holds: frozenset[Feature] = frozenset({"relations", "id", "metadata"})
    return Rendered({target.path: as_lines(lines)}, holds)


def _line(document: Document, with_relations: bool) -> dict[str, Any]:
    text, ruler = document.text, units.utf16(document.text)
    line = {**({} if document.id is None else {"id": document.id}), "text": text}
    if document.entities is None:
        return {**line, **document.metadata}
    spans = [(ruler.to_units(e.start), ruler.to_units(e.end), e.label) for e in document.entities]
    marks: dict[str, Any] = {"label": spans}
    if with_relations:
        keys = "start_offset", "end_offset", "label"
        marks = {
            "entities": [
                {"id": row, **dict(zip(keys, own, strict=True))} for row, own in enumerate(spans)
            ],
            "relations": [
                {"id": row, "from_id": link.head, "to_id": link.tail, "type": link.label}
                for row, link in enumerate(document.relations)
            ],
        }
    if any(unit(text).to_units(len(text)) != len(text) for unit in _UNITS.values()):
        marks["offset_unit"] = "utf-16"
    return {**line, **marks, **document.metadata}


FORMAT = Format("doccano", (), recognises, read, render, claims, parse)
APPROVED = Format("doccano-approved", (), lambda _: False, partial(read, approved=True))
