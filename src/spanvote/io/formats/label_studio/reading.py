"""Who answered each task of an export, and with what standing."""

import re
from typing import Any

import polars as pl

from spanvote.corpus import Document
from spanvote.corpus.draft import Draft
from spanvote.corpus.schema import SUBMITTED, SUPERSEDED, UNFINISHED
from spanvote.errors import InputError
from spanvote.io import review_marks
from spanvote.io.base import ReadOptions
from spanvote.io.formats.collector import Collector
from spanvote.io.formats.label_studio.results import ResultReader, check_types
from spanvote.io.formats.label_studio.setup import SHADOWED, Setup
from spanvote.io.formats.label_studio.tasks import (
    OUR_MODEL,
    Answer,
    Result,
    Task,
    User,
    as_task,
    is_minimal,
    paragraphs_of,
    span_lists,
    text_keys,
)
from spanvote.io.formats.unread import count_unread
from spanvote.io.json_records import Record, has_keys
from spanvote.notices import Notices

_ADDRESS = re.compile(r"(?:(?:https?|s3|gs|azure-blob)://|/data/)\S*")
_ANYONE, _ANY_MODEL = "annotator", "model"
_ANSWER_LISTS = ("annotations", "completions", "predictions")
_OF_TASK = {
    *Task.__struct_fields__,
    *("project", "file_upload", "allow_skip", "cancelled_annotations", "comment_authors"),
    *("is_labeled", "overlap"),
}
_OF_ANSWER = {
    *Answer.__struct_fields__,
    *("id", "task", "project", "prediction", "parent_annotation", "bulk_created", "mislabeling"),
    *("model", "model_run", "created_username"),
}
_OF_RESULT = {*Result.__struct_fields__, "readonly", "hidden"}


def claims(value: Any) -> bool:
    if not isinstance(value, dict) or "entities" in value:
        return False
    is_task = isinstance(value.get("data"), dict)
    is_task &= "text" not in value or "annotations" in value or "predictions" in value
    return is_task or has_keys(value, "annotation_id", "annotator") or bool(span_lists(value))


def parse(records: list[Record], options: ReadOptions) -> Draft:
    collector, is_flat = Collector(options), any(map(is_minimal, records))
    records = list(map(as_task, records))
    tasks = [record.typed(Task) for record in records]
    check_types(tasks, records)
    setup = Setup(text_keys(tasks))
    answers = _answers(tasks, records, collector.notices)
    people, models = ({name for own in answers for name in own[side]} for side in (0, 1))
    if both := people & models:
        raise InputError(
            f"{records[0].where}: an annotator and a model are both named {min(both)}."
        )
    reader, independent = ResultReader(setup, tasks, collector), _independent(answers)
    for target, key in setup.texts.items():
        found = [
            (record.where, _id(task, number, key, setup), _text(task.data.get(key)))
            for number, (record, task) in enumerate(zip(records, tasks, strict=True), 1)
        ]
        rows = zip(found, tasks, collector.texts(found), answers, strict=True)
        for (where, name, _), task, text, (by_person, by_model) in rows:
            data = {
                SHADOWED * (field in setup.of_task) + field: own
                for field, own in task.data.items()
                if field != "id" and (field != key or isinstance(own, list))
            }
            if not by_person and not by_model:
                collector.add(where, Document(text, None, id=name, metadata=data))
            for source, answer in (by_person | by_model).items():
                place = f"{where}, {source}"
                entities, relations, labels = reader.read(answer, task, target, text, place)
                document = Document(
                    text,
                    entities,
                    relations,
                    id=name,
                    source=source,
                    gold=bool(answer.ground_truth),
                    metadata=data | labels,
                )
                is_corrected = not independent.issuperset(by_person)
                is_echo = source == OUR_MODEL and bool(people or len(models) > 1)
                status = _status(answer, source in by_model, is_corrected or is_echo)
                collector.add(place, document, status)
    draft = collector.draft()
    setup.is_known = not is_flat and {own for own, _ in setup.labels} >= set(setup.texts)
    setup.is_known &= all(own.name and own.target for own in setup.labels.values())
    draft.setups = (setup if all(setup.texts) else Setup({"text": setup.texts[""]}),)
    draft.predictions, draft.document_labels = frozenset(models), frozenset(setup.of_task)
    if not models and people == {_ANYONE}:
        draft.documents = draft.documents.with_columns(source=pl.lit(None, pl.String))
    if is_flat:
        draft.abstain_on_relations()
        nothing = pl.lit([], pl.List(pl.String))
        draft.documents = draft.documents.with_columns(covers_attributes=nothing)
    return draft


def _id(task: Task, number: int, key: str, setup: Setup) -> str | int | None:
    """Each of a task's several texts is a document."""
    name = task.data.get("id")
    name = name if type(name) in (str, int) else task.id
    return name if len(setup.texts) == 1 else f"{number if name is None else name}/{key}"


def _text(value: Any) -> str | None:
    if paragraphs := paragraphs_of(value):
        return "\n".join(paragraphs)
    return value if isinstance(value, str) and not _ADDRESS.fullmatch(value) else None


def _status(answer: Answer, is_prediction: bool, is_superseded: bool) -> str | None:
    if is_prediction:
        return SUPERSEDED if is_superseded else None
    if answer.last_action == "rejected":
        return UNFINISHED
    return None if answer.completed_by is None else SUBMITTED


_BySource = dict[str, Answer]


def _independent(answers: list[tuple[_BySource, _BySource]]) -> set[str]:
    """The people who evidently never started from a prediction."""
    origins: dict[str, set[str | None]] = {}
    for by_person, _ in answers:
        for name, answer in by_person.items():
            own = origins.setdefault(name, set())
            own.update(result.origin for result in answer.result or () if result.is_span)
            own.update([] if answer.parent_prediction is None else ["prediction"])
    return {name for name, own in origins.items() if own == {"manual"}}


def _answers(
    tasks: list[Task], records: list[Record], notices: Notices
) -> list[tuple[_BySource, _BySource]]:
    """Each task's answers of people, and those of models."""
    found, bare = [], []
    for task, record in zip(tasks, records, strict=True):
        where, sides = record.where, (task.answers, task.predictions or [])
        _count_unread(record, notices)
        if task.drafts:
            notices.add("draft-not-read", where)
        found.append(
            (
                _by_source(sides[0], False, where, notices),
                _by_source(sides[1], True, where, notices),
            )
        )
        for is_prediction, side in enumerate(sides):
            is_ours = is_prediction and review_marks.KEY in task.data
            bare += [(where, is_prediction) for own in side if isinstance(own, int) and not is_ours]
    has_answers = any(by_person for by_person, _ in found)
    for where, is_prediction in bare:
        what, is_flaw = (
            "prediction" if is_prediction else "answer",
            not (is_prediction and has_answers),
        )
        notices.add("bare-id", where, what=what, is_flaw=is_flaw)
    return found


def _count_unread(record: Record, notices: Notices) -> None:
    count_unread(record.value, _OF_TASK, record.where, notices)
    for answer in (own for key in _ANSWER_LISTS for own in record.value.get(key) or ()):
        if isinstance(answer, dict):
            count_unread(answer, _OF_ANSWER, record.where, notices)
            for result in answer.get("result") or ():
                count_unread(result, _OF_RESULT, record.where, notices)


def _by_source(
    answers: list[Answer | int], are_predictions: bool, where: str, notices: Notices
) -> _BySource:
    named, unnamed = dict[str, Answer](), 0
    for answer in (own for own in answers if isinstance(own, Answer)):
        source = answer.model_version if are_predictions else answer.completed_by
        source = source.email or source.id if isinstance(source, User) else source
        if source in (None, "", "undefined"):
            unnamed += 1
            source = (_ANY_MODEL if are_predictions else _ANYONE) + str(unnamed) * (unnamed > 1)
        if answer.was_cancelled or answer.skipped:
            notices.add("skipped-task-with-marks" if answer.result else "skipped-task", where)
            continue
        if answer.parent_prediction is not None:
            notices.add("answer-from-prediction", where)
        if earlier := named.get(str(source)):
            notices.add("second-answer", where)
            answer = max(answer, earlier, key=_precedence)
        named[str(source)] = answer
    return named


def _precedence(answer: Answer) -> tuple[bool, str]:
    return bool(answer.ground_truth), str(answer.updated_at or "")
