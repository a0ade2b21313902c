"""Turns the results of one answer into entities, relations and labels of the document."""

from collections import defaultdict
from typing import Any

import msgspec

from spanvote.corpus import Entity, Relation
from spanvote.corpus.properties import NOTE
from spanvote.errors import InputError
from spanvote.io.base import NO_LABEL, NO_RELATION_LABEL
from spanvote.io.formats.collector import Collector
from spanvote.io.formats.label_studio.setup import PARAGRAPHS, Control, Setup
from spanvote.io.formats.label_studio.tasks import (
    Answer,
    Result,
    Task,
    paragraph_starts,
    paragraphs_of,
)
from spanvote.io.formats.unread import attributes_of, count_unread
from spanvote.io.json_records import Offset, Record

_READ = ("labels", PARAGRAPHS, "taxonomy", "relation")
_VALUES = ("choices", "textarea", "number", "rating", "datetime")


class _Span(msgspec.Struct, rename={"start_offset": "startOffset", "end_offset": "endOffset"}):
    start: Offset
    end: Offset
    start_offset: Offset = 0
    end_offset: Offset = 0
    text: str | list[str] | None = None
    labels: list[str] | None = None
    paragraphlabels: list[str] | None = None
    taxonomy: list[list[str]] | None = None
    score: float | None = None


def check_types(tasks: list[Task], records: list[Record]) -> None:
    """Refuse regions that cannot be read, since their annotator would seem to mark nothing."""
    pairs = [
        (record, own) for task, record in zip(tasks, records, strict=True) for own in task.results()
    ]
    has_spans = any(result.is_label for _, result in pairs)
    for record, result in pairs:
        is_html = isinstance(result.value.get("start"), str) and "globalOffsets" in result.value
        is_other = result.type not in (*_READ, *_VALUES) and (result.is_span or not has_spans)
        if is_html or is_other:
            raise InputError(
                f"{record.where}: the tag {result.from_name!r} has results of the type "
                f"{result.type}{' in HyperText' * is_html}, which is not supported. Spans are read "
                "from Labels and Taxonomy on a Text, and from ParagraphLabels."
            )


class ResultReader:
    """Notes the project's control tags in `setup` as it goes."""

    def __init__(self, setup: Setup, tasks: list[Task], collector: Collector) -> None:
        self._setup, self._collector = setup, collector
        for task in tasks:
            regions = {own.id for own in task.results() if own.is_span} - {None}
            for own in task.results():
                if own.type in (*_VALUES, "taxonomy") and not (own.is_span or own.id in regions):
                    setup.of_task.setdefault(own.from_name, _control(own))

    def read(
        self, answer: Answer, task: Task, target: str, text: str, where: str
    ) -> tuple[list[Entity], list[Relation], dict[str, Any]]:
        """What the answer says of the text with the name `target`."""
        results, texts, notices = answer.result or [], self._setup.texts, self._collector.notices
        owner: dict[object, str] = {
            own.id: own.to_name for own in results if own.is_span and own.id is not None
        }
        regions: dict[object, list[Result]] = defaultdict(list)
        links, labels = [], {}
        for place, result in enumerate(results):
            home = owner.get(result.from_id if result.type == "relation" else result.id)
            home = result.to_name if home is None else home
            if (home if home in texts else next(iter(texts))) != target:
                continue
            if result.type == "relation":
                links.append(result)
            elif result.id in owner or (result.is_span and result.type in _READ):
                regions[(place,) if result.id is None else result.id].append(result)
            elif result.is_span or result.from_name not in self._setup.of_task:
                notices.add("result-not-a-span", where)
            elif (value := self._value(result, where)) is not None:
                labels[result.from_name] = value
        starts = paragraph_starts(paragraphs_of(task.data.get(texts[target])) or [])
        entities, rows = list[Entity](), {}
        for name, region in regions.items():
            rows[name] = len(entities)
            entities += self._entities(region, text, starts, where)
        return entities, self._relations(links, rows, where), labels

    def _value(self, result: Result, where: str) -> Any:
        known = {*_Span.__struct_encode_fields__, result.type}
        count_unread(result.value, known, where, self._collector.notices)
        return _control(result).read(result.value)

    def _entities(
        self, region: list[Result], text: str, starts: list[int], where: str
    ) -> list[Entity]:
        """A region's labels are those of a Labels tag, or else the paths in a Taxonomy."""
        naming = [own for own in region if own.is_label]
        naming = naming or [own for own in region if own.type == "taxonomy" and own.is_span][:1]
        attributes: dict[str, Any] = {}
        for result in region:
            meta = dict(result.meta or {})
            if note := Control("", "textarea", "").read(meta):
                meta[NOTE] = note
            attributes |= attributes_of(meta, ("text", "lead_time"))
            is_label = result.is_label or any(result is own for own in naming[:1])
            if not is_label and (value := self._value(result, where)) is not None:
                attributes[result.from_name] = value
                self._setup.of_regions.setdefault(result.from_name, _control(result))
        entities = []
        for result in naming or [own for own in region if own.is_span][:1]:
            span = Record(where, result.value).typed(_Span)
            known = (*_Span.__struct_encode_fields__, result.type)
            extras: dict[str, Any] = {
                "text": _mention(span, text),
                "score": span.score if result.score is None else result.score,
                "attributes": attributes_of(result.value, known) | attributes,
            }
            paths = ["/".join(own) for own in span.taxonomy or ()] if naming else None
            for label in span.labels or span.paragraphlabels or paths or [""]:
                label = self._collector.label(label, where, NO_LABEL)
                entities.append(Entity(*_edges(result, span, starts, where), label, **extras))
                if naming:
                    self._setup.labels.setdefault((result.to_name, label), _control(result))
        return entities

    def _relations(self, links: list[Result], rows: dict[Any, int], where: str) -> list[Relation]:
        relations = []
        for link in links:
            if link.from_id not in rows or link.to_id not in rows:
                self._collector.notices.add("relation-to-other-region", where)
                continue
            forward = rows[link.from_id], rows[link.to_id]
            ways = {"left": [forward[::-1]], "bi": [forward, forward[::-1]]}
            extras: dict[str, Any] = {"score": link.score, "attributes": link.meta or {}}
            for label in link.labels or [""]:
                label = self._collector.label(label, where, NO_RELATION_LABEL)
                for ends in ways.get(link.direction, [forward]):
                    relations.append(Relation(*ends, label, **extras))
        return relations


def _control(result: Result) -> Control:
    return Control(result.from_name, result.type, result.to_name)


def _mention(span: _Span, text: str) -> str | None:
    if not isinstance(span.text, str):
        return None
    return span.text if "\\n" in text else span.text.replace("\\n", "\n")


def _edges(result: Result, span: _Span, starts: list[int], where: str) -> tuple[int, int]:
    if "startOffset" not in result.value or result.type == "labels":
        return span.start, span.end
    if max(span.start, span.end) >= len(starts):
        raise InputError(
            f"{where}: a span of the tag {result.from_name!r} lies in a paragraph that the task "
            'lacks. ParagraphLabels needs a list in which each paragraph has a "text".'
        )
    return starts[span.start] + span.start_offset, starts[span.end] + span.end_offset
