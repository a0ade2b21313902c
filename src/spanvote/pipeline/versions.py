"""One place as a person sees it: its annotations, and who marked which of them."""

from typing import Any, Literal

import msgspec
import numpy as np

from spanvote.arrays import Bools, Ints
from spanvote.corpus.records import given_id
from spanvote.io.decisions import ChosenEntity, ChosenRelation, Decision, Range
from spanvote.pipeline.places import Places

Kind = Literal["entities", "relations", "document"]


class Version(msgspec.Struct):
    """`marks` number the place's entities and then its relations.

    sources: those who gave just this. near: those who gave its relations between other spans.
    """

    marks: list[int]
    sources: list[str] = []
    near: list[str] = []


class Place(msgspec.Struct):
    """The first of the `versions` is the merge's choice. `scores` are by mark."""

    key: str
    id: str | int | None
    text: str
    kind: Kind
    covers: list[Range] | None
    entities: list[ChosenEntity]
    relations: list[ChosenRelation]
    scores: list[float]
    versions: list[Version]
    has_relations: bool

    def decision(self, version: Version) -> Decision:
        size = len(self.entities)
        rows = {own: row for row, own in enumerate(own for own in version.marks if own < size)}
        links = [self.relations[own - size] for own in version.marks if own >= size]
        relations = [
            msgspec.structs.replace(own, head=rows[own.head], tail=rows[own.tail]) for own in links
        ]
        entities = [self.entities[own] for own in rows]
        return Decision(self.covers, entities, relations if self.has_relations else None)


def place_at(places: Places, row: dict[str, Any]) -> Place:
    """`row` is one of their `table`."""
    covers = [(row["start"], row["end"]), (row["other_start"], row["other_end"])]
    kind: Kind = "relations" if row["is_relation"] else "entities"
    return describe(places, row["doc"], [*dict.fromkeys(covers)], kind)


def describe(places: Places, doc: int, covers: list[Range] | None, kind: Kind) -> Place:
    marks, size, names = places.marks, places.size, places.votes.labels.names
    rows = np.arange(*places.doc[:size].searchsorted([doc, doc + 1]))
    inside = [(a <= places.start[rows]) & (places.end[rows] <= b) for a, b in covers or ()]
    rows = rows[np.any(inside, axis=0)] if covers else rows
    rows = rows[places.chosen[rows]] if kind == "relations" else rows
    links = np.arange(*places.doc[size:].searchsorted([doc, doc + 1]))
    links = links[np.isin(marks.head[links], rows) & np.isin(marks.tail[links], rows)]
    links = links[:0] if kind == "entities" else links
    every = np.append(rows, size + links)
    attributes = [
        {each["name"]: msgspec.json.decode(each["value"]) for each in own or ()}
        for own in places.attributes.gather(every).to_list()
    ]
    entities = [
        ChosenEntity(
            int(places.start[row]), int(places.end[row]), names[marks.label[row]], attributes=own
        )
        for row, own in zip(rows, attributes, strict=False)
    ]
    for place in np.flatnonzero(places.spans.part_counts[marks.span[rows]]):
        parts = places.spans.ranges(marks.span[rows[place : place + 1]])
        entities[place].fragments = [*zip(parts.start.tolist(), parts.end.tolist(), strict=True)]
    ends = (rows.searchsorted(end[links]).tolist() for end in (marks.head, marks.tail))
    labels = (names[own] for own in marks.relation_label[links])
    document = places.batch.alignment.documents.row(doc, named=True)
    return Place(
        places.keys[doc],
        given_id(document),
        document["text"],
        kind,
        covers,
        entities,
        [*map(ChosenRelation, *ends, labels, attributes[len(rows) :])],
        places.score[every].round(3).tolist(),
        _versions(places, every, (every < size) & (kind == "relations")),
        kind != "entities" and bool(places.votes.labels.relations),
    )


def _versions(places: Places, rows: Ints, is_fixed: Bools) -> list[Version]:
    """After the merge's choice, those with most sources. `is_fixed` marks what all share."""
    gave, counted, asked = (own & ~is_fixed[:, None] for own in places.voters(rows))
    counted = counted if is_fixed.any() else gave
    chosen = np.flatnonzero(places.chosen[rows]).tolist()
    versions = {tuple(chosen): Version(chosen)}
    for source in np.flatnonzero((asked | counted).any(axis=0)):
        own = np.flatnonzero(counted[:, source] | is_fixed).tolist()
        version = versions.setdefault(tuple(own), Version(own))
        is_exact = (gave[:, source] == counted[:, source]).all()
        (version.sources if is_exact else version.near).append(places.votes.sources[source])
    first, *others = versions.values()
    return [first, *sorted(others, key=lambda own: -len(own.sources) - len(own.near))]
