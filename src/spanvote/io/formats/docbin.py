"""spaCy's `Doc` objects, and its DocBin files."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from spanvote.corpus import Corpus, Document, Entity, Relation
from spanvote.corpus.draft import Draft
from spanvote.corpus.properties import IDENTIFIER, identifier_name
from spanvote.errors import InputError, import_extra
from spanvote.io.archive import Unpacker
from spanvote.io.base import NO_LABEL, Feature, Format, ReadOptions, Rendered, Target
from spanvote.io.formats import losses
from spanvote.io.formats.collector import Collector
from spanvote.io.formats.concepts import identifier_of
from spanvote.io.formats.jsonl import EntityRecord
from spanvote.io.json_records import Record
from spanvote.notices import Notices

HOLDS: frozenset[Feature] = frozenset(
    {"relations", "attributes", "relation attributes", "id", "source", "metadata", "covers"}
)
_GROUP, _OWN_DATA, _OWN_SOURCE = "sc", "spanvote", "ents"
_CATS = "cats"

_Key = tuple[int, int, str]


class _Extras(msgspec.Struct):
    """What a `Doc` has no field for. A relation is its head, its tail and its label."""

    id: str | int | None = None
    source: str | None = None
    metadata: dict[str, Any] = {}
    relations: list[tuple[_Key, _Key, str]] = []
    attributes: list[tuple[_Key, dict[str, Any]]] = []
    relation_attributes: list[tuple[tuple[_Key, _Key, str], dict[str, Any]]] = []


@contextmanager
def fixed_msgpack_hooks() -> Iterator[None]:
    """Looks up srsly's msgpack hooks once, where srsly 2.5 would three times for each `Doc`.

    Each look-up scans all entry points and registered functions, and costs more than the `Doc`.
    """
    msgpack = import_extra("srsly", "spacy").msgpack
    names = "msgpack_encoders", "msgpack_decoders"
    registries = [getattr(msgpack, name) for name in names if hasattr(msgpack, name)]
    try:
        for registry in registries:
            registry.get_all = registry.get_all().copy
        yield
    finally:
        for registry in registries:
            vars(registry).pop("get_all", None)


def read(path: Path, options: ReadOptions) -> Draft:
    spacy, content = import_extra("spacy", "spacy"), path.read_bytes()
    try:
        Unpacker().inflate(content, str(path))
        with fixed_msgpack_hooks():
            docs = spacy.tokens.DocBin().from_bytes(content).get_docs(spacy.Vocab())
            draft = collect(docs, str(path), options)
    except (
        zlib.error,
        ValueError,
        LookupError,
        TypeError,
        AssertionError,
        ArithmeticError,
    ) as error:
        raise InputError(f"{path}: this is no spaCy DocBin, or it is damaged: {error}") from error
    draft.files = (path,)
    return draft


def collect(docs: Iterable[Any], name: str, options: ReadOptions) -> Draft:
    """`ents` and the span group `sc` are one source. Any other group is a source of its own."""
    collector, documents = Collector(options), list[tuple[str, Document]]()
    is_ours = False
    for number, doc in enumerate(docs, 1):
        where = f"{name}, document {number}"
        extras = Record(where, doc.user_data.get(_OWN_DATA, {})).typed(_Extras)
        _count_unread(doc, where, collector.notices)
        is_ours |= _OWN_DATA in doc.user_data
        metadata = extras.metadata | ({_CATS: dict(doc.cats)} if doc.cats else {})
        make = partial(Document, doc.text, id=extras.id, metadata=metadata)
        groups = {key: _entities(own, where, collector) for key, own in doc.spans.items()}
        if _GROUP in groups or (len(doc) and doc.has_annotation("ENT_IOB")):
            entities = _joined(
                groups.pop(_GROUP, []), _entities(doc.ents, where, collector), extras
            )
            links, covers = _relations(extras, entities, where), _annotated_ranges(doc, entities)
            documents.append((where, make(entities, links, source=extras.source, covers=covers)))
        elif not groups:
            documents.append((where, make(None, source=extras.source)))
        documents += [(where, make(own, source=key)) for key, own in groups.items()]
    is_named = any(document.source for _, document in documents)
    for where, own in documents:
        unnamed = is_named and own.source is None and own.entities is not None
        collector.add(where, replace(own, source=_OWN_SOURCE) if unnamed else own)
    draft = collector.draft()
    draft.document_labels = frozenset({_CATS})
    if not is_ours:
        draft.abstain_on_relations()
    return draft


def _annotated_ranges(doc: Any, entities: list[Entity]) -> list[tuple[int, int]] | None:
    """`None` unless some tokens have a tag, and the annotation of others is missing."""
    if doc.has_annotation("ENT_IOB", require_complete=True) or not doc.has_annotation("ENT_IOB"):
        return None
    tagged = [(token.idx, token.idx + len(token)) for token in doc if token.ent_iob]
    return tagged + [(own.start, own.end) for own in entities]


def _count_unread(doc: Any, where: str, notices: Notices) -> None:
    if doc.user_data.keys() - {_OWN_DATA}:
        notices.add("user-data-not-read", where)
    if len(doc) and any(map(doc.has_annotation, ("TAG", "POS", "DEP", "LEMMA", "MORPH"))):
        notices.add("parse-not-read", where)
    if any(group.attrs.keys() - {"scores"} for group in doc.spans.values()):
        notices.add("group-attrs-not-read", where)


def _joined(group: list[Any], ents: list[Any], extras: _Extras) -> list[Any]:
    """The group and the other `ents`, with all attributes. A span's own `kb_id` counts most."""
    known, stored = set(map(_key, group)), dict(extras.attributes)
    of_ents = {_key(own): own.attributes for own in ents}
    entities = [*group, *(own for own in ents if _key(own) not in known)]
    for entity in entities:
        key = _key(entity)
        own, given = stored.get(key, {}), of_ents.get(key, {}) | entity.attributes
        if IDENTIFIER in given:
            given[identifier_name(own) or IDENTIFIER] = given.pop(IDENTIFIER)
        entity.attributes = own | given
    return entities


def _key(entity: Entity) -> _Key:
    return entity.start, entity.end, entity.label


def _entities(spans: Any, where: str, collector: Collector) -> list[Any]:
    """As records with the fields of `Entity`, which cost much less to make."""
    scores = list(getattr(spans, "attrs", {}).get("scores", ()))
    scores = list(map(float, scores)) if len(scores) == len(spans) else [None] * len(spans)
    return [
        EntityRecord(
            span.start_char,
            span.end_char,
            collector.label(span.label_, where, NO_LABEL),
            score=score,
            attributes=losses.given(**{IDENTIFIER: span.kb_id_ or None, "id": span.id_ or None}),
        )
        for span, score in zip(spans, scores, strict=True)
    ]


def _relations(extras: _Extras, entities: list[Entity], where: str) -> list[Relation]:
    rows = {_key(entity): row for row, entity in reversed([*enumerate(entities)])}
    if any(end not in rows for link in extras.relations for end in link[:2]):
        raise InputError(
            f"{where}: a relation in user_data[{_OWN_DATA!r}] has an end that is no entity any "
            "more. Remove it there too."
        )
    stored = dict(extras.relation_attributes)
    return [
        Relation(rows[head], rows[tail], label, attributes=stored.get((head, tail, label), {}))
        for head, tail, label in extras.relations
    ]


def to_docs(corpus: Corpus, nlp: Any, notices: Notices) -> Iterator[Any]:
    """All entities go in the span group `sc`, and those that can go in `ents` too."""
    spacy = import_extra("spacy", "spacy")
    nlp = nlp or spacy.blank("xx")

    for row, document in enumerate(losses.without_gaps(corpus, notices)):
        tokens = ((token.idx, token.idx + len(token)) for token in nlp.tokenizer(document.text))
        text, edges = document.text, losses.cut_tokens(document, tokens)
        following = [start for start, _ in edges[1:]] + [len(text)]
        spaces = [after > end for (_, end), after in zip(edges, following, strict=False)]
        doc = spacy.tokens.Doc(nlp.vocab, [text[start:end] for start, end in edges], spaces)
        entities = document.entities or ()
        keys = list(map(_key, entities))
        if document.entities is not None:
            doc.spans[_GROUP] = [
                doc.char_span(*_key(own), kb_id=identifier_of(own)) for own in entities
            ]
            doc.set_ents(spacy.util.filter_spans(doc.spans[_GROUP]), default="outside")
            if document.covers is not None:
                doc.set_ents(doc.ents, missing=_uncovered(doc, document), default="outside")
            if hidden := len(set(keys)) - len(doc.ents):
                notices.add("overlap-not-in-ents", corpus.describe(row), hidden)
        links = [(keys[link.head], keys[link.tail], link.label) for link in document.relations]
        doc.user_data[_OWN_DATA] = losses.given(
            id=document.id,
            source=document.source,
            metadata=dict(document.metadata) or None,
            relations=links or None,
            attributes=_described(keys, entities),
            relation_attributes=_described(links, document.relations),
        )
        yield doc


def _uncovered(doc: Any, document: Document) -> list[Any]:
    covered = np.zeros(len(document.text), bool)
    for start, end in document.covers or ():
        covered[start:end] = True
    free = (token for token in doc if not (covered[token.idx] or token.ent_type))
    return [doc[token.i : token.i + 1] for token in free]


def _described(keys: list[Any], annotations: Sequence[Entity | Relation]) -> list[Any] | None:
    pairs = zip(keys, annotations, strict=True)
    return [(key, dict(own.attributes)) for key, own in pairs if own.attributes] or None


def render(corpus: Corpus, target: Target) -> Rendered:
    spacy, docs = import_extra("spacy", "spacy"), to_docs(corpus, None, target.notices)
    try:
        with fixed_msgpack_hooks():
            packed = spacy.tokens.DocBin(store_user_data=True, docs=docs)
    except OverflowError as error:
        raise InputError(
            f"{target.path}: a number in an id or a key is too large for it."
        ) from error
    return Rendered({target.path: packed.to_bytes()}, HOLDS)


FORMAT = Format("spacy", (".spacy",), lambda _: False, read, render, needs=("spacy", "spacy"))
