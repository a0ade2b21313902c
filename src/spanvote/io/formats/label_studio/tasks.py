"""The records of an export, in full or as JSON-MIN, and the texts in them."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import msgspec

from spanvote.io.formats.label_studio.setup import PARAGRAPHS
from spanvote.io.json_records import Record, first_item, has_keys

OUR_MODEL = "spanvote"
_MINIMAL_KEYS = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time")


class Result(msgspec.Struct):
    type: str = "labels"
    id: str | int | None = None
    from_name: str = ""
    to_name: str = ""
    value: dict[str, Any] = {}
    meta: dict[str, Any] | None = None
    origin: str | None = None
    score: float | None = None
    from_id: str | int | None = None
    to_id: str | int | None = None
    direction: str = "right"
    labels: list[str] | None = None

    def __post_init__(self) -> None:
        self.type = self.type.lower()

    @property
    def is_label(self) -> bool:
        return self.type in ("labels", PARAGRAPHS)

    @property
    def is_span(self) -> bool:
        return self.is_label or "start" in self.value


class User(msgspec.Struct):
    id: int | None = None
    email: str | None = None


class Answer(msgspec.Struct):
    result: list[Result] | None = None
    completed_by: int | str | User | None = None
    model_version: str | int | None = None
    was_cancelled: bool | None = None
    skipped: bool | None = None
    ground_truth: bool | None = None
    last_action: str | None = None
    parent_prediction: int | None = None
    updated_at: str | float | None = None


class Task(msgspec.Struct):
    data: dict[str, Any]
    id: int | str | None = None
    annotations: list[Answer | int] | None = None
    completions: list[Answer | int] | None = None
    predictions: list[Answer | int] | None = None
    drafts: list[Any] | None = None

    @property
    def answers(self) -> list[Answer | int]:
        return [*(self.annotations or ()), *(self.completions or ())]

    def results(self) -> Iterator[Result]:
        for answer in (*self.answers, *(self.predictions or ())):
            yield from () if isinstance(answer, int) else answer.result or ()


def span_lists(row: dict[str, Any]) -> dict[str, str]:
    """The keys of a JSON-MIN row that hold regions, each with its tag's type."""
    firsts = {key: first_item(own) for key, own in row.items()}
    return {
        key: kind
        for key, first in firsts.items()
        if has_keys(first, "start")
        for kind in first
        if kind.endswith("labels") or kind == "taxonomy"
    }


def is_minimal(record: Record) -> bool:
    return isinstance(record.value, dict) and not isinstance(record.value.get("data"), dict)


def as_task(record: Record) -> Record:
    """JSON-MIN has one flat row for each answer."""
    if not is_minimal(record):
        return record
    row, lists = record.value, span_lists(record.value)
    result = [
        {"type": kind, "from_name": key, "to_name": "text", "value": span}
        for key, kind in lists.items()
        for span in row[key]
    ]
    answer = {"result": result, "completed_by": row.get("annotator")}
    answers = [answer] if result or row.get("annotation_id") else []
    data = record.other_keys([*lists, *_MINIMAL_KEYS])
    return Record(record.where, {"data": data, "annotations": answers})


def paragraphs_of(value: Any) -> list[str] | None:
    is_list = isinstance(value, list) and all(has_keys(own, "text") for own in value)
    texts = [own["text"] for own in value] if is_list else []
    return texts if texts and all(isinstance(own, str) for own in texts) else None


def paragraph_starts(paragraphs: list[str]) -> list[int]:
    """Where each starts in the document's text, which has a line feed between them."""
    return list(accumulate((len(own) + 1 for own in paragraphs[:-1]), initial=0))


def text_keys(tasks: list[Task]) -> dict[str, str]:
    """For the name of each text with spans, the key in `data` that holds it.

    Where a text has several names, as after a change of the setup, its results get the commonest.
    """
    results = [(task, result) for task in tasks for result in task.results()]
    spans = [(task, result) for task, result in results if result.is_span]
    named = Counter(result.to_name for _, result in results if result.to_name).most_common(1)
    targets = sorted({own.to_name for _, own in spans}) or [named[0][0] if named else "text"]
    lengths: Counter[str] = Counter()
    dialogues: Counter[str] = Counter()
    for task in tasks:
        lengths.update({key: len(own) for key, own in task.data.items() if isinstance(own, str)})
        dialogues.update(key for key, own in task.data.items() if paragraphs_of(own))
    fits: Counter[tuple[str, str]] = Counter()
    for task, result in spans:
        start, end, mention = map(result.value.get, ("start", "end", "text"))
        for key, own in task.data.items():
            if result.type == PARAGRAPHS:
                fits[result.to_name, key] += key in dialogues
            elif isinstance(own, str) and type(start) is type(end) is int:
                fits[result.to_name, key] += own[start:end] == mention
    keys, found = sorted({*lengths, *dialogues} - {"id"}) or ["text"], dict[str, str]()

    uses = Counter(own.to_name for _, own in spans)

    def doubt(target: str) -> tuple[int, int]:
        own = [fits[target, key] for key in keys]
        return own.count(max(own)), -uses[target]

    # A mention may fit two texts, as where a body repeats its title. The clearest goes first.
    for target in sorted(targets, key=doubt):
        # Offsets in another unit may fit no key, so the names decide next.
        ranks = {
            key: (fits[target, key], key not in found, key == target, key == "text", lengths[key])
            for key in keys
        }
        name = found.setdefault(max(ranks, key=ranks.__getitem__), target)
        for _, result in results if name != target else ():
            result.to_name = name if result.to_name == target else result.to_name
    return dict(sorted((target, key) for key, target in found.items()))
