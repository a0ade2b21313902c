"""Moves between one record for each annotation and the columns of a corpus."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
import polars as pl

from spanvote.arrays import Ints, expand, lists_by_row, offsets
from spanvote.corpus.draft import Draft
from spanvote.corpus.objects import Document, Entity, Relation
from spanvote.corpus.schema import PROPERTIES
from spanvote.errors import InputError
from spanvote.notices import Place
from spanvote.text.fragments import Fragments


def draft_from_records(documents: Sequence[Any], place: Place) -> Draft:
    """Gather records with the fields of `Document`, `Entity` and `Relation` into columns."""
    entities, entity_doc, first_entity = _flatten(documents, "entities")
    relations, relation_doc, first_relation = _flatten(documents, "relations")

    def entity_place(row: int) -> str:
        return f"{place(int(entity_doc[row]))}, entity {row - first_entity[entity_doc[row]]}"

    def relation_place(row: int) -> str:
        doc = relation_doc[row]
        return f"{place(int(doc))}, relation {row - first_relation[doc]}"

    ends = {}
    available = np.diff(first_entity)[relation_doc]
    for end in ("head", "tail"):
        index = _required(relations, end, pl.Int64()).to_numpy()
        if (wrong := (index < 0) | (index >= available)).any():
            row = int(np.argmax(wrong))
            raise InputError(
                f"{relation_place(row)}: {end} is {index[row]}, but the document has "
                f"{available[row]} entities. Give a place in its entities, counted from 0."
            )
        ends[end] = first_entity[relation_doc] + index
    entity_table = _annotations(entities).with_columns(
        doc=entity_doc, mention=_column(entities, "text", pl.String())
    )
    fragments, disagree = _fragments(entities)
    relation_table = _annotations(relations).with_columns(**ends)
    draft = Draft(
        _documents(documents), entity_table, fragments, relation_table, entity_place, relation_place
    )
    draft.notices.count("fragment-edges", disagree, entity_place)
    return draft


def _flatten(documents: Sequence[Any], name: str) -> tuple[list[Any], Ints, Ints]:
    groups = [group or () for group in map(attrgetter(name), documents)]
    first = offsets(np.fromiter(map(len, groups), np.int64))
    return list(chain.from_iterable(groups)), expand(first[:-1], first[1:])[0], first


def _column(records: Sequence[Any], name: str, dtype: pl.DataType) -> pl.Series:
    return pl.Series(name, list(map(attrgetter(name), records)), dtype)


def _finite(records: Sequence[Any], name: str) -> pl.Series:
    column = _column(records, name, pl.Float64())
    return pl.select(pl.when(column.is_finite()).then(column)).to_series()


def _required(records: Sequence[Any], name: str, dtype: pl.DataType) -> pl.Series:
    column = _column(records, name, dtype)
    if column.has_nulls():
        raise TypeError(f"{name} is None")
    return column


def _rare(records: Sequence[Any], name: str) -> tuple[Ints, list[Any]]:
    """The rows and values of a field that most records leave empty."""
    return _filled(list(map(attrgetter(name), records)))


def _filled(values: Sequence[Any]) -> tuple[Ints, list[Any]]:
    return np.flatnonzero(np.fromiter(map(bool, values), bool)), list(filter(None, values))


def _spread(rows: Ints, groups: list[Any], items: pl.Series, size: int) -> pl.Series:
    """A list column with the flattened `items` of `groups` at `rows`, and null elsewhere."""
    return lists_by_row(np.repeat(rows, np.fromiter(map(len, groups), np.int64)), items, size)


def properties(mappings: Sequence[Mapping[str, Any] | None]) -> pl.Series:
    """A column of attributes or metadata."""
    rows, groups = _filled(mappings)
    values = chain.from_iterable(group.values() for group in groups)
    items = pl.DataFrame(
        {
            "name": list(chain.from_iterable(groups)),
            "value": list(map(bytes.decode, map(msgspec.json.encode, values))),
        },
        schema={"name": pl.String, "value": pl.String},
    )
    return _spread(rows, groups, items.to_struct(), len(mappings)).cast(PROPERTIES)


def _annotations(records: Sequence[Any]) -> pl.DataFrame:
    rows, groups = _rare(records, "sources")
    names = pl.Series(list(chain.from_iterable(groups)), dtype=pl.String)
    return pl.DataFrame(
        {
            "label": _required(records, "label", pl.String()),
            "score": _finite(records, "score"),
            "sources": _spread(rows, groups, names, len(records)),
            "attributes": properties(list(map(attrgetter("attributes"), records))),
        }
    )


def _ranges(rows: Ints, groups: list[Any], size: int) -> pl.Series:
    parts = np.array(list(chain.from_iterable(groups)), np.int64).reshape(-1, 2)
    items = pl.DataFrame({"start": parts[:, 0], "end": parts[:, 1]}).to_struct()
    return _spread(rows, groups, items, size)


def _covers(documents: Sequence[Any]) -> pl.Series:
    given = [own.covers for own in documents]
    # An empty range keeps the list from being null, and is dropped with the other blank ones.
    rows, groups = _filled([None if own is None else own or [(0, 0)] for own in given])
    return _ranges(rows, groups, len(documents))


def _fragments(entities: Sequence[Any]) -> tuple[Fragments, pl.Series]:
    """The entities' ranges, and which entities have other edges than their fragments."""
    rows, groups = _rare(entities, "fragments")
    edges = {edge: _required(entities, edge, pl.Int64()) for edge in ("start", "end")}
    spans = pl.DataFrame({**edges, "fragments": _ranges(rows, groups, len(entities))})
    start, end = (pl.col("fragments").list.eval(pl.element().struct[edge]) for edge in edges)
    disagree = (start.list.min() != pl.col("start")) | (end.list.max() != pl.col("end"))
    return Fragments.of(spans), spans.select(disagree.fill_null(False)).to_series()


def _documents(documents: Sequence[Any]) -> pl.DataFrame:
    def names(field: str) -> pl.Series:
        values = map(attrgetter(field), documents)
        return pl.Series(
            [None if value is None else str(value) for value in values], dtype=pl.String
        )

    return pl.DataFrame(
        {
            "id": names("id"),
            "id_is_number": [isinstance(document.id, int) for document in documents],
            "text": _column(documents, "text", pl.String()),
            "source": names("source"),
            "answered": [document.entities is not None for document in documents],
            "covers": _covers(documents),
            "agreement": _finite(documents, "agreement"),
            "gold": _column(documents, "gold", pl.Boolean()).fill_null(False),
            "metadata": properties(list(map(attrgetter("metadata"), documents))),
        }
    )


def build_documents(
    documents: pl.DataFrame, entities: pl.DataFrame, relations: pl.DataFrame
) -> Iterator[Document]:
    """The objects for a corpus's tables."""
    bounds = np.arange(len(documents) + 1)
    first_entity = entities["doc"].to_numpy().searchsorted(bounds).tolist()
    first_relation = relations["doc"].to_numpy().searchsorted(bounds).tolist()
    entity_rows, relation_rows = entities.iter_rows(named=True), relations.iter_rows(named=True)
    for doc, row in enumerate(documents.iter_rows(named=True)):
        first = first_entity[doc]
        marked = [
            _entity(next(entity_rows), row["text"]) for _ in range(first, first_entity[doc + 1])
        ]
        linked = [
            _relation(next(relation_rows), first)
            for _ in range(first_relation[doc], first_relation[doc + 1])
        ]
        yield Document(
            row["text"],
            marked if row["answered"] else None,
            linked,
            id=int(row["id"]) if row["id_is_number"] else row["id"],
            source=row["source"],
            agreement=row["agreement"],
            gold=row["gold"],
            metadata=as_mapping(row["metadata"]),
            covers=row["covers"] and [(own["start"], own["end"]) for own in row["covers"]],
        )


def _entity(row: Mapping[str, Any], text: str) -> Entity:
    fragments = [(part["start"], part["end"]) for part in row["fragments"] or ()]
    return Entity(
        row["start"],
        row["end"],
        row["label"],
        fragments=fragments,
        text=" ".join(text[start:end] for start, end in fragments or [(row["start"], row["end"])]),
        score=row["score"],
        sources=row["sources"] or (),
        attributes=as_mapping(row["attributes"]),
    )


def _relation(row: Mapping[str, Any], first_entity: int) -> Relation:
    head, tail = row["head"] - first_entity, row["tail"] - first_entity
    sources, attributes = row["sources"] or (), as_mapping(row["attributes"])
    return Relation(
        head, tail, row["label"], score=row["score"], sources=sources, attributes=attributes
    )


def as_mapping(items: list[dict[str, str]] | None) -> dict[str, Any]:
    return {item["name"]: msgspec.json.decode(item["value"]) for item in items or ()}
