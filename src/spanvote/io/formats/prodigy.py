"""Prodigy's JSON Lines: one line for each answer. Plain `text` with `spans` is read too."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import regex

from spanvote.corpus import Corpus, Document, Entity, Relation
from spanvote.corpus.draft import Draft
from spanvote.corpus.schema import SUBMITTED
from spanvote.errors import InputError, excerpt
from spanvote.io.base import (
    NO_LABEL,
    NO_RELATION_LABEL,
    Feature,
    ReadOptions,
    Rendered,
    Target,
    json_format,
)
from spanvote.io.formats import losses
from spanvote.io.formats.collector import Collector
from spanvote.io.formats.unread import annotations_key, attributes_of
from spanvote.io.json_records import Offset, Record, as_lines, first_item, has_keys
from spanvote.text.words import Words

_VERSIONS = "versions"
_ANSWERS = ("accept", "reject", "ignore")
_UNNAMED = "unnamed"
# Without a name, Prodigy calls a session by the time at which it started.
_TIMESTAMP = regex.compile(r"(?:.*-)?[0-9]{4}-[0-9]{2}-[0-9]{2}_[0-9]{2}-[0-9]{2}-[0-9]{2}")
_WITHOUT_SPANS = ("classification", "choice", "text", "html", "text_input", "diff", "compare")
_BOOKKEEPING = ("pattern", "source", "input_hash", "color", "priority", "rank")


class _Span(msgspec.Struct):
    start: Offset
    end: Offset
    label: str | None = None
    text: str | None = None
    score: float | None = None
    token_start: Offset | None = None
    token_end: Offset | None = None
    answer: str | None = None


class _Link(msgspec.Struct):
    label: str | None = None
    head: Offset | None = None
    child: Offset | None = None
    head_span: _Span | None = None
    child_span: _Span | None = None
    score: float | None = None
    answer: str | None = None


class _Token(msgspec.Struct):
    text: str


class _Line(msgspec.Struct, rename={"annotator": "_annotator_id", "session": "_session_id"}):
    text: str | None = None
    id: str | int | None = None
    spans: list[_Span] | None = None
    relations: list[_Link] | None = None
    tokens: list[_Token | str] | None = None
    answer: str | None = None
    annotator: str | int | None = None
    session: str | None = None
    sessions: list[str] | None = None
    versions: list[dict[str, Any]] | None = None


_OWN_KEYS = (
    *_Line.__struct_encode_fields__,
    *("_input_hash", "_task_hash", "view_id", "_view_id", "_timestamp", "_is_binary", "default"),
)


def claims(value: Any) -> bool:
    if not isinstance(value, dict) or "entities" in value:
        return False
    spans = value.get("spans")
    is_answer = "_input_hash" in value or value.get("answer") in _ANSWERS
    is_answer |= has_keys(first_item(value.get("tokens")), "ws")
    return is_answer or spans == [] or has_keys(first_item(spans), "start", "end")


def parse(records: list[Record], options: ReadOptions) -> Draft:
    collector = Collector(options)
    if options.pick == _VERSIONS:
        records = [version for record in records for version in _versions(record)]
    lines = [record.typed(_Line) for record in records]
    found = [(own.where, line.id, line.text) for own, line in zip(records, lines, strict=True)]
    is_review = any(line.versions for line in lines)
    if is_review:
        collector.notices.add("versions-not-read", records[0].where)
    answers: dict[object, tuple[str, Document, str | None]] = {}
    for record, line, text in zip(records, lines, collector.texts(found), strict=True):
        where, source = record.where, None if is_review else _person(line)
        document = Document(
            text,
            *_annotations(line, record, collector),
            id=line.id,
            source=source,
            metadata=record.other_keys(_OWN_KEYS),
        )
        is_binary = record.value.get("_view_id") == "ner" or record.value.get("_is_binary")
        if is_binary:
            collector.notices.add("binary-answer", where)
            # Accepting a task without any span says that the whole text has none.
            shown = [(own.start, own.end) for own in document.entities or ()]
            document = replace(document, covers=shown or None)
        key = (source, line.id, text) if "_input_hash" in record.value else len(answers)
        if key in answers:
            document = _combined(answers[key][1], document, bool(is_binary), where, collector)
        # What we write for Prodigy has an answer too, but no hash.
        answers[key] = where, document, SUBMITTED if "_input_hash" in record.value else None
    is_named = any(document.source for _, document, _ in answers.values())
    for where, document, status in answers.values():
        unnamed = is_named and document.source is None and document.entities is not None
        collector.add(where, replace(document, source=_UNNAMED) if unnamed else document, status)
    draft = collector.draft()
    draft.layer = _VERSIONS if options.pick == _VERSIONS else None
    draft.document_labels = frozenset({"accept"})
    if all(line.relations is None for line in lines):
        draft.abstain_on_relations()
    return draft


def _person(line: _Line) -> str | None:
    name = line.annotator or line.session
    return None if name is None or _TIMESTAMP.fullmatch(str(name)) else str(name)


def _versions(record: Record) -> Iterator[Record]:
    """A review keeps each distinct answer once, with the sessions that gave it."""
    for version in record.typed(_Line).versions or ():
        for session in Record(record.where, version).typed(_Line).sessions or ():
            own = {"answer": "accept", **version, "_annotator_id": session, _VERSIONS: None}
            yield Record(record.where, own)


def _combined(
    earlier: Document, later: Document, is_binary: bool, where: str, collector: Collector
) -> Document:
    if earlier.entities is None or later.entities is None:
        return later if earlier.entities is None else earlier
    if is_binary:
        covers = earlier.covers and later.covers and [*earlier.covers, *later.covers]
        return replace(earlier, entities=[*earlier.entities, *later.entities], covers=covers)
    collector.notices.add("earlier-answer", where)
    return later


def _annotations(
    line: _Line, record: Record, collector: Collector
) -> tuple[list[Entity] | None, list[Relation]]:
    where, given, notices = record.where, record.value, collector.notices
    answer = line.answer and line.answer.strip().lower()
    if answer and answer not in _ANSWERS:
        raise InputError(f"{where}: the answer {line.answer!r} is none of {', '.join(_ANSWERS)}.")
    if answer in ("reject", "ignore"):
        notices.add("rejected-task", where, is_loss=bool(line.spans))
        return None, []
    if line.spans is None and not line.relations:
        if key := annotations_key(record.other_keys((*_OWN_KEYS, "options", "meta"))):
            notices.add("not-understood", f"{where}, under {excerpt(key)}")
        elif given.get("_view_id") in _WITHOUT_SPANS:
            notices.add("task-without-spans", where)
        if key or not answer or given.get("_view_id") in _WITHOUT_SPANS:
            return None, []
    words = [own if isinstance(own, str) else own.text for own in line.tokens or ()]
    entities: list[Entity] = []
    rows: dict[object, int] = {}

    def is_refused(item: _Span | _Link) -> bool:
        if refused := str(item.answer).lower() in ("reject", "ignore"):
            notices.add("rejected-annotation", where)
        return refused

    def add(span: _Span, attributes: dict[str, Any]) -> None:
        mention = span.text
        if mention is None and span.token_start is not None and span.token_end is not None:
            mention = " ".join(words[span.token_start : span.token_end + 1]) or None
        edges, label = (span.start, span.end), collector.label(span.label, where, NO_LABEL)
        for key in ((*edges, span.label), (*edges, None), span.token_end):
            rows.setdefault(key, len(entities))
        entities.append(
            Entity(*edges, label, text=mention, score=span.score, attributes=attributes)
        )

    def row_of(span: _Span | None, token: int | None) -> int:
        key = _key(span, token)
        if span is not None and key not in rows:
            add(span, {})
        if key is None or key not in rows:
            raise InputError(f"{where}: a relation has an end that is no span.")
        return rows[key]

    refused: set[object] = set()
    for span, own in zip(line.spans or (), given.get("spans") or (), strict=True):
        if is_refused(span):
            refused |= {(span.start, span.end, span.label), span.token_end}
        else:
            add(span, attributes_of(own, (*_Span.__struct_fields__, *_BOOKKEEPING)))

    def has_its_ends(link: _Link) -> bool:
        ends = _key(link.head_span, link.head), _key(link.child_span, link.child)
        if lacks := any(end in refused and end not in rows for end in ends):
            notices.add("relation-of-rejected-span", where)
        return not lacks

    relations = [
        Relation(
            row_of(link.head_span, link.head),
            row_of(link.child_span, link.child),
            collector.label(link.label, where, NO_RELATION_LABEL),
            score=link.score,
            attributes=attributes_of(own, (*_Link.__struct_fields__, *_BOOKKEEPING)),
        )
        for link, own in zip(line.relations or (), given.get("relations") or (), strict=True)
        if not is_refused(link) and has_its_ends(link)
    ]
    return entities, relations


def _key(span: _Span | None, token: int | None) -> object:
    return token if span is None else (span.start, span.end, span.label)


def render(corpus: Corpus, target: Target) -> Rendered:
    corpus = losses.without_gaps(corpus, target.notices)
    corpus = losses.without_keys(corpus, (*_OWN_KEYS, "entities"), target.notices)
    holds: set[Feature] = {"relations", "score", "id", "source", "metadata"}
    holds |= {"attributes", "relation attributes"}
    words = Words(corpus.documents["text"])
    _, start, end = words.spans(every := np.arange(len(words)), every)
    tokens = (
        zip(start[a:b].tolist(), end[a:b].tolist(), strict=True) for a, b in pairwise(words.first)
    )
    return Rendered({target.path: as_lines(map(_line, corpus, tokens))}, frozenset(holds))


def _extras(annotation: Entity | Relation) -> dict[str, Any]:
    return losses.given(score=annotation.score, attributes=annotation.attributes or None)


def _line(document: Document, words: Iterable[tuple[int, int]]) -> dict[str, Any]:
    text = document.text
    edges = losses.cut_tokens(document, words)
    tokens = [
        {
            "text": text[start:end],
            "start": start,
            "end": end,
            "id": row,
            "ws": text[end : end + 1].isspace(),
        }
        for row, (start, end) in enumerate(edges)
    ]
    first, last = ({token[side]: row for row, token in enumerate(edges)} for side in (0, 1))
    spans = [
        {
            "start": e.start,
            "end": e.end,
            "token_start": first[e.start],
            "token_end": last[e.end],
            "label": e.label,
        }
        for e in document.entities or ()
    ]
    relations = [
        {
            "head": spans[link.head]["token_end"],
            "child": spans[link.tail]["token_end"],
            "head_span": spans[link.head],
            "child_span": spans[link.tail],
            "label": link.label,
            **_extras(link),
        }
        for link in document.relations
    ]
    scored = zip(spans, document.entities or (), strict=True)
    answer = {"spans": [{**span, **_extras(own)} for span, own in scored]}
    answer |= losses.given(relations=relations or None, answer="accept")
    return {
        **losses.given(id=document.id, text=text, _annotator_id=document.source, tokens=tokens),
        **({} if document.entities is None else answer),
        **document.metadata,
    }


FORMAT = json_format("prodigy", claims, parse, render)
