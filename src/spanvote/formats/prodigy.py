"""Prodigy's JSON Lines: one line for each answer. Plain `text` with `spans` is read too."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
import regex

from spanvote.corpus import Corpus, Document, Entity, Relation
from spanvote.corpus.draft import Draft
from spanvote.corpus.text import BLANKS
from spanvote.errors import InputError
from spanvote.formats import narrowing
from spanvote.formats.base import (
    NO_LABEL,
    NO_RELATION_LABEL,
    Feature,
    ReadOptions,
    Rendered,
    Target,
    json_format,
)
from spanvote.formats.collector import Collector
from spanvote.formats.json_records import Offset, Record, as_lines, first_item, has_keys

_VERSIONS = "versions"
_ANSWERS = ("accept", "reject", "ignore")
_TOKEN = regex.compile(rf"\w+|[^\w{BLANKS}]")


class _Span(msgspec.Struct):
    start: Offset
    end: Offset
    label: str | None = None
    text: str | None = None
    score: float | None = None
    token_start: Offset | None = None
    token_end: Offset | None = None


class _Link(msgspec.Struct):
    label: str | None = None
    head: Offset | None = None
    child: Offset | None = None
    head_span: _Span | None = None
    child_span: _Span | None = None
    score: float | None = None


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
        kind = "review, of which the decisions are read; add #versions for the annotators' answers"
        collector.notices.remark(kind, records[0].where)
    answers: dict[object, tuple[str, Document]] = {}
    for record, line, text in zip(records, lines, collector.texts(found), strict=True):
        where, source = record.where, None if is_review else line.annotator or line.session
        document = Document(
            text,
            *_annotations(line, where, collector),
            id=line.id,
            source=None if source is None else str(source),
            metadata=record.other_keys(_OWN_KEYS),
        )
        is_binary = record.value.get("_view_id") == "ner" or record.value.get("_is_binary")
        if is_binary:
            kind = "yes or no on one span; the annotator votes against all spans not accepted"
            collector.notices.remark(kind, where)
        key = (source, line.id, text) if "_input_hash" in record.value else len(answers)
        if key in answers:
            document = _combined(answers[key][1], document, bool(is_binary), where, collector)
        answers[key] = where, document
    is_named = any(document.source for _, document in answers.values())
    for where, document in answers.values():
        unnamed = is_named and document.source is None and document.entities is not None
        collector.add(where, replace(document, source="unnamed") if unnamed else document)
    return collector.draft()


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
        return replace(earlier, entities=[*earlier.entities, *later.entities])
    collector.notices.add("second answer by the same annotator, the last one kept", where)
    return later


def _annotations(
    line: _Line, where: str, collector: Collector
) -> tuple[list[Entity] | None, list[Relation]]:
    answer = line.answer and line.answer.strip().lower()
    if answer and answer not in _ANSWERS:
        raise InputError(f"{where}: the answer {line.answer!r} is none of {', '.join(_ANSWERS)}.")
    if answer in ("reject", "ignore"):
        collector.notices.remark("rejected or ignored task, on which its annotator abstains", where)
        return None, []
    if not answer and line.spans is None:
        return None, []
    words = [own if isinstance(own, str) else own.text for own in line.tokens or ()]
    entities: list[Entity] = []
    rows: dict[object, int] = {}

    def add(span: _Span) -> None:
        mention = span.text
        if mention is None and span.token_start is not None and span.token_end is not None:
            mention = " ".join(words[span.token_start : span.token_end + 1]) or None
        edges, label = (span.start, span.end), collector.label(span.label, where, NO_LABEL)
        for key in ((*edges, span.label), (*edges, None), span.token_end):
            rows.setdefault(key, len(entities))
        entities.append(Entity(*edges, label, text=mention, score=span.score))

    def row_of(span: _Span | None, token: int | None) -> int:
        key = token if span is None else (span.start, span.end, span.label)
        if span is not None and key not in rows:
            add(span)
        if key is None or key not in rows:
            raise InputError(f"{where}: a relation has an end that is no span.")
        return rows[key]

    for span in line.spans or ():
        add(span)
    relations = [
        Relation(
            row_of(link.head_span, link.head),
            row_of(link.child_span, link.child),
            collector.label(link.label, where, NO_RELATION_LABEL),
            score=link.score,
        )
        for link in line.relations or ()
    ]
    return entities, relations


def render(corpus: Corpus, target: Target) -> Rendered:
    corpus = narrowing.without_gaps(corpus, target.notices)
    corpus = narrowing.without_keys(corpus, (*_OWN_KEYS, "entities"), target.notices)
    holds: frozenset[Feature] = frozenset({"relations", "score", "id", "source", "metadata"})
    return Rendered({target.path: as_lines(map(_line, corpus))}, holds)


def _line(document: Document) -> dict[str, Any]:
    text = document.text
    edges = narrowing.cut_tokens(document, lambda own: (m.span() for m in _TOKEN.finditer(own)))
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
            **narrowing.given(score=link.score),
        }
        for link in document.relations
    ]
    scored = zip(spans, document.entities or (), strict=True)
    answer = {"spans": [{**span, **narrowing.given(score=own.score)} for span, own in scored]}
    answer |= narrowing.given(relations=relations or None, answer="accept")
    return {
        **narrowing.given(id=document.id, text=text, _annotator_id=document.source, tokens=tokens),
        **({} if document.entities is None else answer),
        **document.metadata,
    }


FORMAT = replace(json_format("prodigy", claims, parse, render), layers=(_VERSIONS,))
