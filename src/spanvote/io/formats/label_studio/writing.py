"""Writes tasks under the names of the project that they came from, or else with a setup."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from spanvote.corpus import Corpus, Document, Entity
from spanvote.corpus.properties import NOTE
from spanvote.corpus.schema import SUBMITTED
from spanvote.io.base import Content, Feature, Rendered, Target
from spanvote.io.files import ending
from spanvote.io.formats import losses
from spanvote.io.formats.label_studio.setup import SHADOWED, Control, Setup, combined
from spanvote.io.formats.label_studio.tasks import OUR_MODEL, paragraph_starts, paragraphs_of

_NOT_IN_META = ("text", "lead_time", "attributes")


def setup_path(output: Path) -> Path:
    return output.with_name(output.name[: -len(ending(output)) or None] + ".setup.xml")


def render(corpus: Corpus, target: Target, as_annotations: bool = False) -> Rendered:
    # An annotation must name a user that the server knows, while a prediction may have any name.
    is_made = len(corpus.sources) > 1 or corpus.is_silver.any() or corpus.origin.merged
    as_predictions, notices = is_made and not as_annotations, target.notices
    if as_predictions:
        notices.count(
            "answer-as-prediction",
            corpus.documents["status"].eq_missing(SUBMITTED),
            corpus.describe,
        )
    setup = combined(corpus.origin.setups)
    (name, key), *others = setup.texts.items()
    reserved = ["id"] if others or setup.has_paragraphs(name) else ["id", key]
    corpus = losses.without_gaps(corpus, notices)
    corpus = losses.without_keys(corpus, reserved, notices)
    corpus = losses.without_attributes(corpus, _NOT_IN_META, notices)
    documents = list(corpus)
    if not setup.is_known:
        setup.add_controls(documents, corpus.origin.document_labels)
    names_people = as_annotations and len(corpus.sources) > 1
    lines = (
        msgspec.json.encode(task).decode()
        for task in _tasks(documents, setup, as_predictions, names_people)
    )
    files: dict[Path, Content] = {target.path: "[\n" + ",\n".join(lines) + "\n]\n"}
    if not setup.is_known:
        files[setup_path(target.path)] = setup.to_xml(documents)
    holds: set[Feature] = {"relations", "score", "attributes", "id", "metadata"}
    holds |= {"source"} if as_predictions or names_people else set()
    holds |= set() if as_predictions else {"gold"}
    return Rendered(files, frozenset(holds))


def _tasks(
    documents: list[Document], setup: Setup, as_predictions: bool, names_people: bool
) -> list[dict[str, Any]]:
    tasks: dict[tuple[object, ...], dict[str, Any]] = {}
    answers: dict[tuple[object, ...], dict[str, Any]] = {}
    turns: Counter[tuple[object, ...]] = Counter()
    for document in documents:
        target, name = _text_and_task(document, setup)
        turns[turn := (document.id, document.text, document.source)] += 1
        key = name, document.text if name == document.id else None, turns[turn]
        task = tasks.setdefault(key, {"data": {}})
        data, results = _data_and_results(document, setup, target)
        task["data"] |= data | losses.given(id=name)
        if document.entities is None:
            continue
        if (key, document.source) not in answers:
            answer = answers[key, document.source] = {"result": []}
            task.setdefault("predictions" if as_predictions else "annotations", []).append(answer)
            if as_predictions:
                answer["model_version"] = document.source or OUR_MODEL
            elif names_people and (person := document.source):
                answer["completed_by"] = int(person) if person.isdecimal() else {"email": person}
            if document.gold and not as_predictions:
                answer["ground_truth"] = True
        answers[key, document.source]["result"] += results
    return list(tasks.values())


def _text_and_task(document: Document, setup: Setup) -> tuple[str, str | int | None]:
    """The name of the document's text, and the id of its task."""
    for target, key in setup.texts.items() if len(setup.texts) > 1 else ():
        if str(document.id).endswith(f"/{key}"):
            return target, str(document.id).removesuffix(f"/{key}")
    return next(iter(setup.texts)), document.id


def _data_and_results(
    document: Document, setup: Setup, target: str
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    key = setup.texts[target]
    data: dict[str, Any] = {} if setup.has_paragraphs(target) else {key: document.text}
    labels = []
    for name, value in document.metadata.items():
        control = setup.of_task.get(name)
        if control and document.entities is not None and (written := control.written(value)):
            labels.append(_result(control, written))
        elif name != key or setup.has_paragraphs(target):
            plain = name.removeprefix(SHADOWED)
            data[plain if plain in setup.of_task else name] = value
    starts = None
    if setup.has_paragraphs(target):
        paragraphs = paragraphs_of(data.get(key)) or []
        if "\n".join(paragraphs) != document.text or not paragraphs:
            paragraphs, data[key] = [document.text], [{"author": "", "text": document.text}]
        starts = paragraph_starts(paragraphs)
    prefix = "e" if len(setup.texts) == 1 else f"e{list(setup.texts).index(target)}-"
    results = [
        result
        for row, entity in enumerate(document.entities or ())
        for result in _region(
            entity, f"{prefix}{row}", setup.label_tag(target, entity.label), setup, starts
        )
    ]
    for link in document.relations:
        ends = {"from_id": f"{prefix}{link.head}", "to_id": f"{prefix}{link.tail}"}
        label = {"direction": "right", "labels": [link.label]}
        results.append({"type": "relation", **ends, **label, **losses.given(score=link.score)})
    return data, results + labels


def _result(control: Control, value: dict[str, Any]) -> dict[str, Any]:
    names = {"from_name": control.name, "to_name": control.target}
    return {**names, "type": control.type, "value": value}


def _region(
    entity: Entity, name: str, tag: Control, setup: Setup, starts: list[int] | None
) -> Iterator[dict[str, Any]]:
    """The label's result, and one for each attribute with a tag. The others go in its `meta`."""
    place: dict[str, Any] = {"start": entity.start, "end": entity.end}
    if starts is not None:
        for edge, offset in dict(place).items():
            paragraph = bisect_right(starts, offset - (edge == "end")) - 1
            place |= {edge: str(paragraph), f"{edge}Offset": offset - starts[paragraph]}
    place["text"] = entity.text
    described, meta = [], {}
    for key, value in entity.attributes.items():
        control = setup.of_regions.get(key)
        if control and control.target == tag.target and (written := control.written(value)):
            described.append({"id": name, **_result(control, place | written)})
        elif key == NOTE and isinstance(value, str) and value:
            meta["text"] = [value]
        else:
            meta[key] = value
    label = entity.label.split("/") if tag.type == "taxonomy" else entity.label
    extras = losses.given(score=entity.score, meta=meta or None)
    yield {"id": name, **_result(tag, {**place, tag.type: [label]}), **extras}
    yield from described
