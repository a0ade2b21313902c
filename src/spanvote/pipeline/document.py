"""Merges one document. Where it needs no repair or alignment, it goes straight to the tally."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from spanvote.align import DatasetSchema, Marks, Spans
from spanvote.align.labels import LabelMap
from spanvote.align.marks import number_spans
from spanvote.align.scopes import within_scopes
from spanvote.align.versions import are_versions, carry
from spanvote.arrays import entries_of, mask_of
from spanvote.corpus import Corpus, Document, Entity, Relation
from spanvote.errors import InputError, UsageError, excerpt
from spanvote.io.formats.llm import read_reply
from spanvote.notices import Notices
from spanvote.pipeline.dataset import open_dataset
from spanvote.pipeline.fit import fit
from spanvote.pipeline.model import FittedSource, Model
from spanvote.pipeline.options import Options
from spanvote.pipeline.predict import Prediction, gather, merge_batches, predict
from spanvote.pipeline.schema import schema_of_model
from spanvote.text.fragments import Fragments
from spanvote.text.texts import Texts
from spanvote.votes import SCORE_DECIMALS
from spanvote.votes.tally import tally

_MOST_CHARACTERS, _MOST_ENTITIES = 100_000, 2_000
"""Far below the limits on input, which only the long way checks."""
_DROPPED = -1
_SURROGATE = re.compile("[\\ud800-\\udfff]")


class DocumentPredictor:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._schema = lru_cache(maxsize=256)(self._schema_for)
        numbers = count()
        self._entities, self._relations = (
            _with_renames({name.lower(): next(numbers) for name in names}, model.label_map)
            for names in model.labels.by_kind.values()
        )

    def __call__(self, text: str, sources: Mapping[str, Any]) -> Document:
        if not isinstance(text, str) or not isinstance(sources, Mapping):
            raise UsageError(
                "predict takes a text, and a dict of each source's annotations by name"
            )
        notices = Notices()
        given = {str(name): _as_document(text, name, own, notices) for name, own in sources.items()}
        result = self._directly(text, given) or self._as_dataset(given, notices)
        for notice in notices:
            if notice.is_loss or notice.code == "unknown-source":
                warnings.warn(str(notice), stacklevel=3)
        return result

    def _as_dataset(self, given: Mapping[str, Document], notices: Notices) -> Document:
        options = Options(model=self._model)
        corpora = {name: _as_corpus(name, own) for name, own in given.items()}
        with open_dataset(corpora, options) as dataset:
            merged = gather(dataset, merge_batches(dataset, fit(dataset, options), options))
        notices.extend(dataset.notices)
        return merged[0]

    def _schema_for(self, names: tuple[str, ...]) -> tuple[dict[str, FittedSource], DatasetSchema]:
        """Sources that are not given abstain, so that the method's tables fit as they are."""
        model, known = self._model, self._model.match(names)
        known |= {own.name: own for own in model.sources if own not in known.values()}
        return known, schema_of_model(model, known, model.labels, Options(), Notices())

    def _directly(self, text: str, given: Mapping[str, Document]) -> Document | None:
        known, schema = self._schema(tuple(given))
        ids = {own.id for own in given.values()} - {None}
        if len(ids) > 1 or len(text) > _MOST_CHARACTERS or _SURROGATE.search(text):
            return None
        if not all(
            name in known and known[name].works and _is_plain(own) for name, own in given.items()
        ):
            return None
        answers = {
            place: given[name]
            for place, name in enumerate(schema.sources)
            if name in given and given[name].entities is not None
        }
        texts = pl.Series([text])
        if (numbered := self._number(texts, answers, schema)) is None:
            return None
        entries = np.ones(len(answers), bool), np.array([*answers], np.int32), [0, len(answers)]
        seen = sparse.csr_array(entries, shape=(1, len(schema.sources)))
        votes = tally(schema, *numbered, seen, texts, np.zeros(1, int))
        result = predict(self._model, known, votes, self._model.method.predict(votes))
        return _merged(
            text, result, bool(result.scores.voting[[*answers]].any()), next(iter(ids), None)
        )

    def _number(
        self, texts: pl.Series, answers: Mapping[int, Document], schema: DatasetSchema
    ) -> tuple[Spans, Marks] | None:
        """`None` if a label is new or anything would be lost."""
        entities, ranges, relations = list[Any](), list[Any](), list[Any]()
        for place, document in answers.items():
            first = len(entities)
            for own in document.entities or ():
                ranges += [
                    (len(entities), *part) for part in own.fragments or [(own.start, own.end)]
                ]
                entities.append((place, self._entities.get(own.label.lower())))
            for link in document.relations:
                relations.append(
                    (first + link.head, first + link.tail, self._relations.get(link.label.lower()))
                )
        is_new = any(row[-1] is None for row in (*entities, *relations))
        if is_new or len(ranges) > _MOST_ENTITIES or len({*relations}) < len(relations):
            return None
        source, label = np.array(entities, np.int32).reshape(-1, 2).T
        parts = Fragments(*np.array(ranges, int).reshape(-1, 3).T).canonical(Texts(texts))
        start, end, gapped = parts.edges()
        if len(start) < len(source):
            return None
        spans, span = number_spans(np.zeros(len(source), np.int32), start, end, gapped)
        marks = Marks(source, span, label, *np.array(relations, np.int32).reshape(-1, 3).T)
        marks = marks.select(marks.label != _DROPPED, marks.relation_label != _DROPPED)
        marks, unexpected = within_scopes(
            within_scopes(marks, schema.in_scope)[0], schema.label_coverage
        )
        return None if len(unexpected) else (spans, marks)


def _with_renames(numbers: dict[str, int], label_map: LabelMap) -> dict[str, int | None]:
    renamed = {
        old.lower(): numbers.get(new.lower()) if new else _DROPPED for old, new in label_map.items()
    }
    return {**numbers, **renamed}


def _as_document(text: str, name: str, given: Any, notices: Notices) -> Document:
    if isinstance(given, Document):
        return given if given.text == text else _carried(given, text, name, notices)
    if isinstance(given, str):
        return read_reply(text, given, name, notices)
    try:
        return Document(text, None if given is None else [*map(_as_entity, given)])
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name}: give a Document, a reply, None, or a list of entities. Each is an Entity, a "
            f"dict of its fields, or (start, end, label): {error}"
        ) from error


def _carried(given: Document, text: str, name: str, notices: Notices) -> Document:
    """From another version of the text, such as a tokenised one."""
    corpus = _as_corpus(name, given)
    if not are_versions(given.text, text):
        raise InputError(f"{name}: its Document has another text: {excerpt(given.text)}")
    pairs = pl.DataFrame({"text": [given.text], "target": [text], "by_word": False})
    spans = carry(corpus.entities.with_columns(pair=0), pairs)
    kept = mask_of(spans["owner"].to_numpy(), len(corpus.entities))
    notices.extend(corpus.notices)
    if not kept.all():
        notices.add("entity-off-text", name, int((~kept).sum()), is_loss=True)
    corpus = corpus.with_entities(kept)[0]
    corpus.entities = corpus.entities.with_columns(*spans.drop("owner"))
    return corpus.with_documents(corpus.documents.with_columns(text=pl.lit(text)))[0]


def _as_entity(given: Any) -> Entity:
    if isinstance(given, Mapping):
        return Entity(**given)
    if isinstance(given, str):
        raise TypeError(f"got {excerpt(given)}")
    return given if isinstance(given, Entity) else Entity(*given)


def _as_corpus(name: str, document: Document) -> Corpus:
    try:
        return Corpus([replace(document, source=None, gold=False)])
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _is_plain(document: Document) -> bool:
    """Whether it has nothing but labels, and offsets that fit."""
    text, entities = document.text, document.entities or ()

    def is_index(value: Any, size: int) -> bool:
        return type(value) is int and 0 <= value < size

    def has_only_label(own: Any, kind: Any) -> bool:
        return isinstance(own, kind) and type(own.label) is str and not own.attributes

    def fits(own: Entity) -> bool:
        parts = own.fragments or [(own.start, own.end)]
        return all(
            len(part) == 2 and is_index(part[1], len(text) + 1) and is_index(part[0], part[1])
            for part in parts
        ) and own.text in (None, " ".join(text[start:end] for start, end in parts))

    return (
        not document.metadata
        and all(has_only_label(own, Entity) and fits(own) for own in entities)
        and all(
            has_only_label(own, Relation)
            and is_index(own.head, len(entities))
            and is_index(own.tail, len(entities))
            for own in document.relations
        )
    )


def _merged(text: str, result: Prediction, is_answered: bool, id: str | int | None) -> Document:
    votes, rows = result.scores.votes, np.flatnonzero(result.kept)
    chosen = votes.candidates.select(*np.split(result.kept, [votes.entity_count]))
    scores, voters = (
        result.scores.score[rows].round(SCORE_DECIMALS).tolist(),
        [list[str]() for _ in rows],
    )
    for row, source in zip(*entries_of(votes.matrix, rows), strict=True):
        voters[row].append(votes.sources[source])
    ranges, parts = votes.spans.ranges(chosen.span), [list[tuple[int, int]]() for _ in chosen.span]
    for row, *part in zip(
        *(own.tolist() for own in (ranges.owner, ranges.start, ranges.end)), strict=True
    ):
        parts[row].append((part[0], part[1]))
    labels = [votes.labels.names[own] for own in votes.label[rows]]
    entities = [
        Entity(
            own[0][0],
            own[-1][1],
            labels[row],
            fragments=own if len(own) > 1 else (),
            text=" ".join(text[start:end] for start, end in own),
            score=scores[row],
            sources=voters[row],
        )
        for row, own in enumerate(parts)
    ]
    ends = zip(chosen.head.tolist(), chosen.tail.tolist(), strict=True)
    relations = [
        Relation(head, tail, labels[row], score=scores[row], sources=voters[row])
        for row, (head, tail) in enumerate(ends, len(entities))
    ]
    agreement = (
        None if np.isnan(result.agreement[0]) else float(result.agreement[0].round(SCORE_DECIMALS))
    )
    return Document(text, entities if is_answered else None, relations, id=id, agreement=agreement)
