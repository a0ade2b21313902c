"""Merges one document. Where it needs no repair or alignment, it goes straight to the tally."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from spanvote.align import DatasetSchema, Labels, Marks, Spans
from spanvote.align.conventions import OUTSIDE
from spanvote.align.coverage import Coverage
from spanvote.align.labels import spell_labels
from spanvote.align.marks import number_spans
from spanvote.align.placing import list_records, on_targets, with_targets
from spanvote.align.scopes import within_scopes
from spanvote.align.versions import are_versions, find_part
from spanvote.arrays import Ints, entries_of
from spanvote.corpus import Corpus, Document, Entity, Relation
from spanvote.corpus.covers import as_covers
from spanvote.errors import InputError, UsageError, excerpt
from spanvote.evaluation.metric import KINDS
from spanvote.io.formats.records import read_reply
from spanvote.notices import Notices
from spanvote.pipeline.dataset import open_dataset
from spanvote.pipeline.fit import fit
from spanvote.pipeline.model import FittedSource, Model
from spanvote.pipeline.options import Options
from spanvote.pipeline.predict import Prediction, gather, merge_batches, predict
from spanvote.pipeline.schema import schema_of_model
from spanvote.text.fragments import Fragments
from spanvote.text.texts import WORD, Texts, folded_key
from spanvote.votes import SCORE_DECIMALS
from spanvote.votes.tally import tally

_MOST_CHARACTERS, _MOST_ENTITIES = 100_000, 2_000
"""Far below the limits on input, which only the long way checks."""
_SURROGATE = re.compile("[\\ud800-\\udfff]")


class DocumentPredictor:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._schema = lru_cache(maxsize=256)(self._schema_for)
        self._renames = {old.lower(): new or None for old, new in model.label_map.items()}
        self._is_plain = not any(
            own.finer or own.is_stop_list or own.stops_at
            for own in (source.conventions for source in model.sources)
        )
        self._known = [{*map(str.lower, names)} for names in model.labels.by_kind.values()]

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

    def _schema_for(
        self, names: tuple[str, ...], *new_labels: frozenset[str]
    ) -> tuple[dict[str, FittedSource], DatasetSchema] | None:
        """Sources that are not given abstain, so that the method's tables fit as they are."""
        if self._model.with_samples(names) != [*names]:
            return None
        model, known, remarks = self._model, self._model.match(names), Notices()
        entities, relations = (
            spell_labels(
                pl.DataFrame({"label": [*new]}, {"label": pl.String}).with_columns(uses=1),
                fitted,
                remarks,
            )
            for new, fitted in zip(new_labels, model.labels.by_kind.values(), strict=True)
        )
        is_tidy = all(
            " ".join(WORD.findall(own)) == own and own.isprintable() and own.lower() != OUTSIDE
            for new in new_labels
            for own in new
        )
        if (
            any(remarks)
            or not is_tidy
            or not all(name in known and known[name].works for name in names)
        ):
            return None
        known |= {own.name: own for own in model.sources if own not in known.values()}
        return known, schema_of_model(model, known, Labels(entities, relations), Options(), remarks)

    def _renamed(self, label: str, source: FittedSource) -> str | None:
        new = self._renames.get(label.lower(), label)
        return new and source.conventions.renames.get(new.lower(), new)

    def _directly(self, text: str, given: Mapping[str, Document]) -> Document | None:
        """`None` if the document must go the long way."""
        ids = {own.id for own in given.values()} - {None}
        if len(ids) > 1 or len(text) > _MOST_CHARACTERS or _SURROGATE.search(text):
            return None
        if not (self._is_plain and all(map(_is_plain, given.values()))):
            return None
        answers = {name: given[name] for name in sorted(given) if given[name].entities is not None}
        if (fitted := self._schema(tuple(given), frozenset(), frozenset())) is None:
            return None
        labels = [
            [
                self._renamed(own.label, fitted[0][name])
                for name, each in answers.items()
                for own in getattr(each, kind)
            ]
            for kind in KINDS
        ]
        new = (
            frozenset(label for label in own if label and label.lower() not in known)
            for own, known in zip(labels, self._known, strict=True)
        )
        if (found := self._schema(tuple(given), *new)) is None:
            return None
        (known, schema), texts = found, pl.Series([text])
        places = np.array([*map(schema.sources.index, answers)], np.int32)
        if (numbered := _number(texts, [*answers.values()], places, labels, schema)) is None:
            return None
        seen = sparse.csr_array(
            (np.ones(len(places), bool), places, [0, len(places)]), (1, len(known))
        )
        votes = tally(schema, *numbered, seen, Coverage.whole(), texts, np.zeros(1, int))
        result = predict(self._model, known, votes, self._model.method.predict(votes))
        return _merged(
            text, result, bool(result.scores.voting[places].any()), next(iter(ids), None)
        )


def _number(
    texts: pl.Series,
    answers: Sequence[Document],
    sources: Ints,
    labels: Sequence[Sequence[str | None]],
    schema: DatasetSchema,
) -> tuple[Spans, Marks] | None:
    """`labels` has those of all entities and all relations. `None` if anything would be lost."""
    entities, links, numbers = list[Entity](), list[tuple[int, int]](), count()
    for own in answers:
        links += [(len(entities) + link.head, len(entities) + link.tail) for link in own.relations]
        entities += own.entities or ()
    ranges = [
        (row, *part)
        for row, own in enumerate(entities)
        for part in own.fragments or [(own.start, own.end)]
    ]
    by_name = [
        {name.lower(): next(numbers) for name in own} for own in schema.labels.by_kind.values()
    ]
    label, relation_label = (
        np.array([known[name.lower()] if name else -1 for name in own], np.int32)
        for own, known in zip(labels, by_name, strict=True)
    )
    if len(ranges) > _MOST_ENTITIES or len({*zip(links, relation_label, strict=True)}) < len(links):
        return None
    start, end, gapped = (
        Fragments(*np.array(ranges, int).reshape(-1, 3).T).canonical(Texts(texts)).edges()
    )
    if len(start) < len(entities):
        return None
    spans, span = number_spans(np.zeros(len(entities), np.int32), start, end, gapped)
    source = sources.repeat([len(own.entities or ()) for own in answers])
    head, tail = np.array(links, np.int32).reshape(-1, 2).T
    score = np.array([own.score for own in entities], float)
    marks = Marks(source, span, label, head, tail, relation_label, score).select(
        label >= 0, relation_label >= 0
    )
    marks, unexpected = within_scopes(
        within_scopes(marks, schema.in_scope)[0], schema.label_coverage
    )
    return None if len(unexpected) else (spans, marks)


def _as_document(text: str, name: str, given: Any, notices: Notices) -> Document:
    if isinstance(given, Document):
        return given if given.text == text else _carried(given, text, name, notices)
    if isinstance(given, str | Mapping):
        return read_reply(text, given, name, notices)
    try:
        return Document(text, None if given is None else [*map(_as_entity, given)])
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name}: give a Document, a reply, None, or a list of entities. Each is an Entity, a "
            f"dict of its fields, or (start, end, label): {error}"
        ) from error


def _carried(given: Document, text: str, name: str, notices: Notices) -> Document:
    """From another version of the text, such as a tokenised one, or from a passage of it."""
    corpus, texts = _as_corpus(name, given), pl.DataFrame({"text": [given.text, text]})
    place = None
    if not are_versions(given.text, text, slips=1):
        place = find_part(*texts.select(folded_key(pl.col("text"))).to_series())
        if place is None:
            raise InputError(f"{name}: its Document has another text: {excerpt(given.text)}")
    offset, extent = (pl.lit(own, pl.Int32) for own in place or (None, None))
    copies = corpus.documents.with_columns(
        copy=0, doc=0, source=0, by_word=False, is_gold=False, offset=offset, extent=extent
    )
    copies = with_targets(copies, texts[1:])
    spans = corpus.entities.select("start", "end", "fragments")
    spans, kept = on_targets(spans, np.zeros(len(spans), int), copies)
    notices.extend(corpus.notices)
    if not kept.all():
        notices.add("entity-off-text", name, int((~kept).sum()), is_loss=True)
    corpus.entities = corpus.entities.with_columns(*spans)
    corpus, coverage = corpus.with_entities(kept)[0], list_records(copies)[0].coverage
    covers = as_covers(coverage.ranges, np.array([len(coverage) > 0]))
    return corpus.with_documents(corpus.documents.with_columns(covers, text=pl.lit(text)))[0]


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
        return (
            isinstance(own, kind)
            and type(own.label) is str
            and own.label != ""
            and not own.attributes
        )

    def fits(own: Entity) -> bool:
        parts = own.fragments or [(own.start, own.end)]
        return (
            all(
                len(part) == 2 and is_index(part[1], len(text) + 1) and is_index(part[0], part[1])
                for part in parts
            )
            and isinstance(own.score, float | None)
            and own.text in (None, " ".join(text[start:end] for start, end in parts))
        )

    return (
        not document.metadata
        and document.covers is None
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
