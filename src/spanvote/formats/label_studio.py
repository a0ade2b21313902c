"""Label Studio's JSON: tasks, each with the answers of annotators and the predictions of models."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from spanvote.corpus import Corpus, Document, Entity, Relation
from spanvote.corpus.draft import Draft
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
from spanvote.formats.json_records import Offset, Record, first_item, has_keys

_ADDRESS = re.compile(r"(?:(?:https?|s3|gs|azure-blob)://|/data/)\S*")
_MINIMAL_KEYS = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time")
_ANYONE, _ANY_MODEL, _OUR_MODEL = "annotator", "model", "spanvote"


class _Span(msgspec.Struct):
    start: Offset
    end: Offset
    text: str | None = None
    labels: list[str] | None = None
    score: float | None = None


class _Result(msgspec.Struct):
    type: str = "labels"
    id: str | int | None = None
    from_name: str = ""
    to_name: str = ""
    value: dict[str, Any] = {}
    score: float | None = None
    from_id: str | int | None = None
    to_id: str | int | None = None
    direction: str = "right"
    labels: list[str] | None = None

    @property
    def is_span(self) -> bool:
        return self.type.lower() == "labels"


class _User(msgspec.Struct):
    id: int | None = None
    email: str | None = None


class _Answer(msgspec.Struct):
    result: list[_Result] | None = None
    completed_by: int | str | _User | None = None
    model_version: str | int | None = None
    was_cancelled: bool | None = None
    skipped: bool | None = None
    parent_prediction: int | None = None
    updated_at: str | float | None = None


class _Task(msgspec.Struct):
    data: dict[str, Any]
    id: int | str | None = None
    annotations: list[_Answer | int] | None = None
    completions: list[_Answer | int] | None = None
    predictions: list[_Answer | int] | None = None
    drafts: list[Any] | None = None

    def results(self) -> Iterator[_Result]:
        for answers in (self.annotations, self.completions, self.predictions):
            for answer in answers or ():
                yield from () if isinstance(answer, int) else answer.result or ()


def claims(value: Any) -> bool:
    if not isinstance(value, dict) or "entities" in value:
        return False
    is_task = isinstance(value.get("data"), dict)
    is_task &= "text" not in value or "annotations" in value or "predictions" in value
    return is_task or has_keys(value, "annotation_id", "annotator") or bool(_span_lists(value))


def _span_lists(value: dict[str, Any]) -> list[str]:
    return [key for key, own in value.items() if has_keys(first_item(own), "start", "labels")]


def _as_task(record: Record) -> Record:
    """JSON-MIN has one flat row for each answer."""
    row = record.value
    if not isinstance(row, dict) or isinstance(row.get("data"), dict):
        return record
    lists = _span_lists(row)
    result = [{"value": span} for key in lists for span in row[key]]
    answer = {"result": result, "completed_by": row.get("annotator")}
    answers = [answer] if result or row.get("annotation_id") else []
    data = record.other_keys([*lists, *_MINIMAL_KEYS])
    return Record(record.where, {"data": data, "annotations": answers})


def parse(records: list[Record], options: ReadOptions) -> Draft:
    collector = Collector(options)
    records = list(map(_as_task, records))
    tasks = [record.typed(_Task) for record in records]
    key, target = _text_key(tasks)
    found = []
    for record, task in zip(records, tasks, strict=True):
        name, text = task.data.get("id"), task.data.get(key)
        is_text = isinstance(text, str) and not _ADDRESS.fullmatch(text)
        found.append(
            (record.where, name if type(name) in (str, int) else task.id, text if is_text else None)
        )
    people, models = set[str](), set[str]()
    for (where, name, _), task, text in zip(found, tasks, collector.texts(found), strict=True):
        metadata = Record(where, task.data).other_keys((key, "id"))
        shared: dict[str, Any] = {"id": name, "metadata": metadata}
        answers = _by_source(task.annotations or task.completions or [], False, where, collector)
        predictions = _by_source(task.predictions or [], True, where, collector)
        if task.drafts:
            collector.notices.remark("task with a draft that nobody submitted, not read", where)
        people |= answers.keys()
        models |= predictions.keys()
        for source, answer in [*answers.items(), *predictions.items()]:
            annotations = _annotations(answer, text, target, f"{where}, {source}", collector)
            collector.add(
                f"{where}, {source}", Document(text, *annotations, source=source, **shared)
            )
        if not answers and not predictions:
            collector.add(where, Document(text, None, **shared))
    if both := people & models:
        raise InputError(
            f"{records[0].where}: an annotator and a model are both named {min(both)}."
        )
    draft = collector.draft()
    draft.predictions = frozenset(models)
    if not models and people == {_ANYONE}:
        draft.documents = draft.documents.drop("source")
    return draft


def _text_key(tasks: list[_Task]) -> tuple[str, str]:
    """The key in `data` that holds the text, and the name that spans have for it."""
    spans = [(task, result) for task in tasks for result in task.results() if result.is_span]
    targets = Counter(result.to_name for _, result in spans)
    target = max(targets, key=targets.__getitem__, default="text")
    lengths: Counter[str] = Counter()
    for task in tasks:
        lengths.update({key: len(own) for key, own in task.data.items() if isinstance(own, str)})
    fits: Counter[str] = Counter()
    for task, result in spans:
        start, end, mention = map(result.value.get, ("start", "end", "text"))
        if result.to_name == target and type(start) is type(end) is int:
            texts = ((key, own) for key, own in task.data.items() if isinstance(own, str))
            fits.update(key for key, own in texts if own[start:end] == mention)
    # Offsets in another unit may fit no key, so the names decide next.
    keys = sorted(key for key in lengths if key != "id") or ["text"]
    return max(
        keys, key=lambda key: (fits[key], key == target, key == "text", lengths[key])
    ), target


def _by_source(
    answers: list[_Answer | int], are_predictions: bool, where: str, collector: Collector
) -> dict[str, _Answer]:
    notices, named, unnamed = collector.notices, dict[str, _Answer](), 0
    for answer in answers:
        if isinstance(answer, int):
            notices.add(
                "answer exported as a bare id without its content, so it has no vote", where
            )
            continue
        source = answer.model_version if are_predictions else answer.completed_by
        source = source.email or source.id if isinstance(source, _User) else source
        if source in (None, "", "undefined"):
            unnamed += 1
            source = (_ANY_MODEL if are_predictions else _ANYONE) + str(unnamed) * (unnamed > 1)
        if answer.was_cancelled or answer.skipped:
            notices.remark("skipped task, on which its annotator abstains", where)
            continue
        if answer.parent_prediction is not None:
            notices.remark("answer that began as a model's prediction, so may echo it", where)
        if earlier := named.get(str(source)):
            notices.add("second answer by the same annotator or model, the latest kept", where)
            answer = max(answer, earlier, key=lambda own: str(own.updated_at or ""))
        named[str(source)] = answer
    return named


def _annotations(
    answer: _Answer, text: str, target: str, where: str, collector: Collector
) -> tuple[list[Entity], list[Relation]]:
    results = answer.result or []
    regions = {own.id for own in results if own.is_span and own.to_name == target} - {None}
    attributes: dict[object, dict[str, Any]] = defaultdict(dict)
    for result in results:
        if result.id in regions and not result.is_span:
            given = result.value.get(result.type, result.value.get("text"))
            is_single = isinstance(given, list) and len(given) == 1
            attributes[result.id][result.from_name] = first_item(given) if is_single else given
        elif result.type != "relation" and not (result.is_span and result.to_name == target):
            collector.notices.add("result that is no span of the text, skipped", where)
    entities: list[Entity] = []
    rows: dict[object, int] = {}
    for result in (own for own in results if own.is_span and own.to_name == target):
        span = Record(where, result.value).typed(_Span)
        mention = span.text
        if mention and "\\n" in mention and "\\n" not in text:
            mention = mention.replace("\\n", "\n")
        rows.setdefault(result.id, len(entities))
        score = span.score if result.score is None else result.score
        extras: dict[str, Any] = {"text": mention, "attributes": attributes.get(result.id, {})}
        for label in span.labels or [""]:
            label = collector.label(label, where, NO_LABEL)
            entities.append(Entity(span.start, span.end, label, score=score, **extras))
    relations = []
    for link in (own for own in results if own.type == "relation"):
        if link.from_id not in regions or link.to_id not in regions:
            collector.notices.add("relation to a region that is no span, skipped", where)
            continue
        forward = rows[link.from_id], rows[link.to_id]
        ways = {"left": [forward[::-1]], "bi": [forward, forward[::-1]]}
        for label in link.labels or [""]:
            label = collector.label(label, where, NO_RELATION_LABEL)
            for ends in ways.get(link.direction, [forward]):
                relations.append(Relation(*ends, label, score=link.score))
    return entities, relations


def render(corpus: Corpus, target: Target) -> Rendered:
    # An annotation must name a user that the server knows, while a prediction may have any name.
    as_predictions = len(corpus.sources) > 1 or corpus.is_silver.any() or corpus.origin.merged
    corpus = narrowing.without_gaps(corpus, target.notices)
    corpus = narrowing.without_keys(corpus, ("text", "id"), target.notices)
    tasks: dict[tuple[object, ...], dict[str, Any]] = {}
    turns: Counter[tuple[object, ...]] = Counter()
    for document in corpus:
        turns[key := (document.id, document.text, document.source)] += 1
        name = {} if document.id is None else {"id": document.id}
        task = tasks.setdefault((*key[:2], turns[key]), {"data": {"text": document.text, **name}})
        task["data"].update(document.metadata)
        if document.entities is not None:
            answer = {"model_version": document.source or _OUR_MODEL} if as_predictions else {}
            answers = task.setdefault("predictions" if as_predictions else "annotations", [])
            answers.append({**answer, "result": list(_results(document))})
    holds: set[Feature] = {"relations", "score", "id", "metadata"}
    holds |= {"source"} if as_predictions else set()
    lines = (msgspec.json.encode(task).decode() for task in tasks.values())
    return Rendered({target.path: "[\n" + ",\n".join(lines) + "\n]\n"}, frozenset(holds))


def _results(document: Document) -> Iterator[dict[str, Any]]:
    for row, entity in enumerate(document.entities or ()):
        value = {"start": entity.start, "end": entity.end, "text": entity.text}
        yield {
            "id": f"e{row}",
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": {**value, "labels": [entity.label]},
            **({} if entity.score is None else {"score": entity.score}),
        }
    for link in document.relations:
        yield {
            "type": "relation",
            "from_id": f"e{link.head}",
            "to_id": f"e{link.tail}",
            "direction": "right",
            "labels": [link.label],
            **({} if link.score is None else {"score": link.score}),
        }


FORMAT = json_format("label-studio", claims, parse, render)
