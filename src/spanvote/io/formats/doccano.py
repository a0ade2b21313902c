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
from spanvote.corpus.properties import NOTE
from spanvote.errors import InputError
from spanvote.io.archive import Member, Unpacker, is_archive
from spanvote.io.base import Feature, Format, ReadOptions, Rendered, Target
from spanvote.io.formats import losses
from spanvote.io.formats.collector import Collector
from spanvote.io.formats.unread import attributes_of
from spanvote.io.json_records import Offset, Record, as_lines, first_item, has_keys, parse_records
from spanvote.text import units
from spanvote.text.fragments import Fragments
from spanvote.text.words import is_inside_word

# The editor's default comes first. Labels that were imported keep the unit that they came in.
_UNITS: dict[str, units.Unit] = {
    "utf-16": units.utf16,
    "code points": units.code_points,
    "graphemes": units.graphemes,
}
_NOBODY = "unknown"
_USUAL = {"offset_unit": "utf-16", "annotated": True}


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


class _Line(msgspec.Struct):
    """`spans` and `relations` are filled in only from the keys that the project uses."""

    text: str | None = None
    data: Any = None
    id: str | int | None = None
    spans: list[_Span | tuple[Offset, Offset, str | int]] | None = None
    relations: list[_Link] | None = None
    offset_unit: str | None = None
    annotated: bool = True

    @property
    def own_text(self) -> str | None:
        return self.data if self.text is None and isinstance(self.data, str) else self.text

    @property
    def marked(self) -> list[_Span]:
        return [own if isinstance(own, _Span) else _Span(*own) for own in self.spans or ()]


# A project with relations or intents has the first, and old versions the last two.
_SPAN_KEYS = ("entities", "label", "labels", "annotations")
_EXPORT_KEYS = ("Comments", "annotation_approver", "comment_count")
_LINE_KEYS = ("text", "id", "offset_unit", "annotated")
_IMPORTER_KEYS = ("filename", "upload_name", "example_uuid")
_RESERVED = (*_LINE_KEYS, *_SPAN_KEYS, "relations", *_EXPORT_KEYS, *_IMPORTER_KEYS)


@dataclass(frozen=True)
class _Sheet:
    """One line of one member's file. `key` is that of its spans."""

    record: Record
    line: _Line
    member: str | None
    is_export: bool
    key: str

    @property
    def own_keys(self) -> tuple[str, ...]:
        links = ("relations",) * (self.key == "entities")
        return *_LINE_KEYS, self.key, *links, *("data",) * (self.line.text is None), *_EXPORT_KEYS


def _sheets(found: list[tuple[Record, str | None]], is_export: bool) -> list[_Sheet]:
    """doccano copies what was imported to every line, so only one key holds a member's work."""
    values = [record.typed(dict[str, Any]) for record, _ in found]
    used = (key for key in _SPAN_KEYS if any(isinstance(own.get(key), list) for own in values))
    key = next(
        used, next((key for key in _SPAN_KEYS if any(key in own for own in values)), "label")
    )
    sheets = []
    for (record, member), value in zip(found, values, strict=True):
        own = {name: value[name] for name in (*_LINE_KEYS, "data") if value.get(name) is not None}
        own |= {
            "spans": value.get(key),
            "relations": value.get("relations") if key == "entities" else None,
        }
        line = Record(record.where, own).typed(_Line)
        line.id = None if line.id == "" else line.id
        sheets.append(
            _Sheet(
                record, line, member, is_export or any(map(value.__contains__, _EXPORT_KEYS)), key
            )
        )
    return sheets


def is_exported(value: Any) -> bool:
    """Such a line is doccano's, whatever format the keys that were imported with it suggest."""
    has_comments = has_keys(value, "Comments") and isinstance(value["Comments"], list)
    return has_comments and claims(value)


def claims(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if "entities" in value:
        is_ours = "Comments" in value or "offset_unit" in value
        return _is_span(first_item(value["entities"])) or (value["entities"] == [] and is_ours)
    lists = [value.get(key) for key in _SPAN_KEYS]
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
    found = [
        (record, file.name.stem if len(files) > 1 else None)
        for file in files
        for record in parse_records(file.text(), file.where)
    ]
    sheets = _sheets(found, is_export=path.is_dir() or is_archive(path))
    draft = _collect(sheets, options, approved)
    draft.files = tuple(Path(file.where) for file in files) if path.is_dir() else (path,)
    return draft


def parse(records: list[Record], options: ReadOptions, approved: bool = False) -> Draft:
    return _collect(_sheets([(record, None) for record in records], False), options, approved)


def _collect(sheets: list[_Sheet], options: ReadOptions, approved: bool) -> Draft:
    collector = Collector(options)
    texts = collector.texts([(own.record.where, own.line.id, own.line.own_text) for own in sheets])
    flaws = [_flaws(sheet.line, text) for sheet, text in zip(sheets, texts, strict=True)]
    overall = sum(flaws, Counter[str]())
    for sheet, text, own in zip(sheets, texts, flaws, strict=True):
        where, line = sheet.record.where, sheet.line
        spans = line.marked if line.spans or (line.spans is not None and line.annotated) else None
        empty = Document(text, None, id=line.id, metadata=_metadata(sheet))
        if is_doubtful := (spans == [] and sheet.is_export and not approved):
            collector.notices.add("empty-taken-as-unseen", where)
            spans = None
        if spans is None or (sheet.member == _NOBODY and not spans):
            member = None if sheet.member == _NOBODY else sheet.member
            maybe_seen = is_doubtful and sheet.member != _NOBODY
            collector.add(where, replace(empty, source=member), maybe_seen=maybe_seen)
            continue
        ruler = _ruler(text, spans, own, overall, where, collector)
        by_user: dict[str | None, list[int]] = defaultdict(
            list, {} if spans else {sheet.member: []}
        )
        for place, span in enumerate(spans):
            by_user[sheet.member if span.user is None else str(span.user)].append(place)
        given = sheet.record.value[sheet.key]
        for user, places in by_user.items():
            entities = [
                Entity(
                    *_edges(spans[place], ruler),
                    str(spans[place].label),
                    attributes=_attributes(given[place], _Span),
                )
                for place in places
            ]
            relations = list(_relations(sheet, [spans[place] for place in places]))
            collector.add(
                where, replace(empty, entities=entities, relations=relations, source=user)
            )
    draft = collector.draft()
    draft.document_labels = frozenset({"cats"})
    if all(sheet.line.relations is None for sheet in sheets):
        draft.abstain_on_relations()
    return draft


def _metadata(sheet: _Sheet) -> dict[str, Any]:
    """A line has the keys of all others too, and those that it lacked are empty."""
    given = sheet.record.other_keys(sheet.own_keys)
    metadata = {key: own for key, own in given.items() if own not in ("", None)}
    comments = sheet.record.value.get("Comments") or []
    notes = [
        str(own.get("comment", own) if isinstance(own, dict) else own)
        for own in (comments if isinstance(comments, list) else [comments])
    ]
    if notes:
        metadata[NOTE] = "\n".join([*([str(metadata[NOTE])] if NOTE in metadata else []), *notes])
    return metadata


def _attributes(item: Any, kind: type[msgspec.Struct]) -> dict[str, Any]:
    known = (*kind.__struct_fields__, "id", "prob", "created_at", "updated_at", "document")
    return attributes_of(item, known) if isinstance(item, dict) else {}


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
        for span in line.marked:
            start, end = _edges(span, ruler)
            given = span.start_offset, span.end_offset
            splits = (ruler.to_units(start), ruler.to_units(end)) != given
            flaws[name] += 100 * (end > len(text) or splits)
            flaws[name] += text[start:end] != text[start:end].strip()
            flaws[name] += is_inside_word(text, start) + is_inside_word(text, end)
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
        collector.notices.add("offset-unit-ambiguous", where, what=best)
    elif readings[best] != readings["code points"]:
        collector.notices.add("document-offset-unit", where, what=best)
    return rulers[best]


def _relations(sheet: _Sheet, spans: list[_Span]) -> Iterator[Relation]:
    where, rows = sheet.record.where, {str(span.id): row for row, span in enumerate(spans)}
    for place, link in enumerate(sheet.line.relations or ()):
        for end in (link.from_id, link.to_id):
            if str(end) not in rows:
                raise InputError(
                    f"{where}: a relation has the end {end}, and no entity has that id."
                )
        ends = rows[str(link.from_id)], rows[str(link.to_id)]
        attributes = _attributes(sheet.record.value["relations"][place], _Link)
        yield Relation(*ends, str(link.type), attributes=attributes)


def render(corpus: Corpus, target: Target) -> Rendered:
    """doccano's importer makes a table of the lines, and fails on the gaps of a missing key."""
    notices = target.notices
    corpus = losses.without_gaps(corpus, notices)
    corpus = losses.without_keys(corpus, _RESERVED, notices)
    notices.count(
        "overlap-needs-setting",
        Fragments.apart(corpus.entities).overlapping(len(corpus.entities)),
        lambda row: corpus.describe(corpus.entities["doc"][row]),
    )
    documents = list(corpus)
    lines = [_line(document, len(corpus.relations) > 0) for document in documents]
    blank: dict[str, Any] = {key: _USUAL.get(key, "") for line in lines for key in line}
    is_null = [any(value in (None, "") for value in own.metadata.values()) for own in documents]
    notices.count("empty-value", is_null, corpus.describe)
    filled = (blank | losses.given(**line) for line in lines)
    holds: frozenset[Feature] = frozenset({"relations", "id", "metadata"})
    return Rendered({target.path: as_lines(filled)}, holds)


def _line(document: Document, with_relations: bool) -> dict[str, Any]:
    text, ruler = document.text, units.utf16(document.text)
    spans = [
        (ruler.to_units(own.start), ruler.to_units(own.end), own.label)
        for own in document.entities or ()
    ]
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
    if document.entities is None:
        marks["annotated"] = False
    return {**losses.given(id=document.id), "text": text, **marks, **document.metadata}


FORMAT = Format("doccano", (), recognises, read, render, claims, parse)
APPROVED = Format("doccano-approved", (), lambda _: False, partial(read, approved=True))
