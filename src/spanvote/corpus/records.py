"""Moves between one record for each annotation and the columns of a corpus."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from operator import attrgetter
from types import NoneType
from typing import Any

import msgspec
import numpy as np
import polars as pl

from spanvote.arrays import Ints, lists_by_row, offsets
from spanvote.corpus.draft import Draft
from spanvote.corpus.objects import Document, Entity, Relation
from spanvote.corpus.schema import PROPERTIES
from spanvote.errors import InputError
from spanvote.notices import Place
from spanvote.text.fragments import Fragments

Columns = dict[str, list[Any]]
"""Each field's values, for records of one kind."""

_SHARED = ("label", "score", "sources", "attributes")
_FIELDS = {
    "documents": ("id", "text", "source", "covers", "agreement", "gold", "metadata"),
    "entities": ("start", "end", "fragments", "text", *_SHARED),
    "relations": ("head", "tail", *_SHARED),
}
_BLOCK = 256
"""So many records stay in the processor's cache while one field after another is read."""


def draft_from_records(records: Iterable[Any], place: Place) -> Draft:
    """Gather records with the fields of `Document`, `Entity` and `Relation` into columns."""
    documents, entities, relations = _columns(records)
    entity_doc, first_entity = _owners(documents["entities"])
    relation_doc, first_relation = _owners(documents["relations"])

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


def _columns(records: Iterable[Any]) -> list[Columns]:
    """The documents' `entities` and `relations` are counts, or -1 for `None`."""
    tables = {kind: {name: list[Any]() for name in names} for kind, names in _FIELDS.items()}
    counts, rest = {"entities": list[int](), "relations": list[int]()}, iter(records)
    while block := list(islice(rest, _BLOCK)):
        by_kind = {"documents": block}
        for kind, own in counts.items():
            groups = list(map(attrgetter(kind), block))
            own += [-1 if group is None else len(group) for group in groups]
            by_kind[kind] = list(chain.from_iterable(filter(None, groups)))
        for kind, items in by_kind.items():
            for name, values in tables[kind].items():
                values += map(attrgetter(name), items)
    tables["documents"] |= counts
    return list(tables.values())


def _owners(counts: list[int]) -> tuple[Ints, Ints]:
    """Each annotation's document, and each document's first annotation."""
    sizes = np.array(counts, np.int64).clip(0)
    return np.arange(len(sizes)).repeat(sizes), offsets(sizes)


def _is_empty(values: list[Any]) -> bool:
    """Most fields are, and this spares them any further pass."""
    return values[:1] == [None] and values.count(None) == len(values)


def _column(records: Columns, name: str, dtype: pl.DataType) -> pl.Series:
    if _is_empty(values := records[name]):
        return pl.Series(name, dtype=dtype).clear(len(values))
    return pl.Series(name, values, dtype)


def _finite(records: Columns, name: str) -> pl.Series:
    column = _column(records, name, pl.Float64())
    return pl.select(pl.when(column.is_finite()).then(column)).to_series()


def _required(records: Columns, name: str, dtype: pl.DataType) -> pl.Series:
    column = _column(records, name, dtype)
    if column.has_nulls():
        raise TypeError(f"{name} is None")
    return column


def _filled(values: Sequence[Any]) -> tuple[Ints, list[Any]]:
    """The rows and values of a field that most records leave empty."""
    filled = list(filter(None, values))
    return np.flatnonzero(np.fromiter(map(bool, values if filled else ()), bool)), filled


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


def _annotations(records: Columns) -> pl.DataFrame:
    rows, groups = _filled(records["sources"])
    names = pl.Series(list(chain.from_iterable(groups)), dtype=pl.String)
    return pl.DataFrame(
        {
            "label": _required(records, "label", pl.String()),
            "score": _finite(records, "score"),
            "sources": _spread(rows, groups, names, len(records["sources"])),
            "attributes": properties(records["attributes"]),
        }
    )


def _ranges(rows: Ints, groups: list[Any], size: int) -> pl.Series:
    parts = np.array(list(chain.from_iterable(groups)), np.int64).reshape(-1, 2)
    items = pl.DataFrame({"start": parts[:, 0], "end": parts[:, 1]}).to_struct()
    return _spread(rows, groups, items, size)


def _covers(given: list[Any]) -> pl.Series:
    # An empty range keeps the list from being null, and is dropped with the other blank ones.
    ranges = [] if _is_empty(given) else [None if own is None else own or [(0, 0)] for own in given]
    return _ranges(*_filled(ranges), len(given))


def _fragments(entities: Columns) -> tuple[Fragments, pl.Series]:
    """The entities' ranges, and which entities have other edges than their fragments."""
    rows, groups = _filled(entities["fragments"])
    edges = {edge: _required(entities, edge, pl.Int64()) for edge in ("start", "end")}
    spans = pl.DataFrame({**edges, "fragments": _ranges(rows, groups, len(edges["end"]))})
    start, end = (pl.col("fragments").list.eval(pl.element().struct[edge]) for edge in edges)
    disagree = (start.list.min() != pl.col("start")) | (end.list.max() != pl.col("end"))
    return Fragments.of(spans), spans.select(disagree.fill_null(False)).to_series()


def _names(values: list[Any]) -> tuple[pl.Series, pl.Series]:
    """Each as a string, and whether it was a whole number."""
    if _is_empty(values) or {*map(type, values)} <= {str, NoneType}:
        return pl.Series(values, dtype=pl.String), pl.repeat(False, len(values), eager=True)
    names = [None if value is None else str(value) for value in values]
    return pl.Series(names, dtype=pl.String), pl.Series([isinstance(own, int) for own in values])


def _documents(documents: Columns) -> pl.DataFrame:
    ids, is_number = _names(documents["id"])
    return pl.DataFrame(
        {
            "id": ids,
            "id_is_number": is_number,
            "text": _column(documents, "text", pl.String()),
            "source": _names(documents["source"])[0],
            "answered": np.array(documents["entities"], int) >= 0,
            "covers": _covers(documents["covers"]),
            "agreement": _finite(documents, "agreement"),
            "gold": _column(documents, "gold", pl.Boolean()).fill_null(False),
            "metadata": properties(documents["metadata"]),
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
            id=given_id(row),
            source=row["source"],
            agreement=row["agreement"],
            gold=row["gold"],
            metadata=as_mapping(row["metadata"]),
            covers=row["covers"] and [(own["start"], own["end"]) for own in row["covers"]],
        )


def given_id(document: Mapping[str, Any]) -> str | int | None:
    """The id in a row of the documents, with the type that it was given in."""
    return int(document["id"]) if document["id_is_number"] else document["id"]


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
