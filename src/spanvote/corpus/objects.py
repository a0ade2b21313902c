"""The plain objects that Python users build and iterate."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

import msgspec

from spanvote.corpus.display import document_html
from spanvote.errors import excerpt
from spanvote.wording import counted


@dataclass(frozen=True, slots=True)
class Entity:
    """A labelled span. Offsets are code points, and `end` is exclusive.

    `fragments` lists the parts of a span with gaps, and is empty for any other span.
    A corpus fills in `text`, and a merge fills in `score` and `sources`.

    Example:
        print(spanvote.Entity(0, 16, "Symptom", fragments=[(0, 3), (12, 16)]))
    """

    start: int
    end: int
    label: str
    _: KW_ONLY
    fragments: Sequence[tuple[int, int]] = ()
    text: str | None = field(default=None, compare=False)
    score: float | None = None
    sources: Sequence[str] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "fragments", tuple(map(tuple, self.fragments)))
        _freeze(self, "sources")


@dataclass(frozen=True, slots=True)
class Relation:
    """A labelled link. `head` and `tail` are places in the document's `entities`.

    Example:
        people = [spanvote.Entity(0, 2, "PER"), spanvote.Entity(7, 9, "PER")]
        print(spanvote.Document("Bo met Al", people, [spanvote.Relation(0, 1, "met")]))
    """

    head: int
    tail: int
    label: str
    _: KW_ONLY
    score: float | None = None
    sources: Sequence[str] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        _freeze(self, "sources")


@dataclass(frozen=True, slots=True)
class Document:
    """A text with its annotations.

    Empty `entities` say that there is nothing here; `None` says that nobody looked.
    `source` names the annotator, in a corpus that holds several.
    `covers` has the ranges of the text that it speaks for, if not all of it.

    Example:
        document = spanvote.Document("Bo ran", [spanvote.Entity(0, 2, "PER")], id=1)
        print(document.to_dict())
    """

    text: str
    entities: Sequence[Entity] | None = ()
    relations: Sequence[Relation] = ()
    _: KW_ONLY
    id: str | int | None = None
    source: str | None = None
    agreement: float | None = None
    gold: bool = False
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)
    covers: Sequence[tuple[int, int]] | None = None

    def __post_init__(self) -> None:
        if self.covers is not None:
            object.__setattr__(self, "covers", tuple(map(tuple, self.covers)))
        _freeze(self, "entities")
        _freeze(self, "relations")

    def to_dict(self) -> dict[str, Any]:
        """As a record of our JSON Lines."""

        def plain(own: Any) -> dict[str, Any]:
            values = ((each.name, getattr(own, each.name)) for each in fields(own))
            return {name: value for name, value in values if value not in (None, (), {})}

        record = {name: own for name, own in plain(self).items() if own is not False}
        record |= {} if self.covers is None else {"covers": self.covers}
        record["entities"] = None if self.entities is None else [*map(plain, self.entities)]
        if self.relations or (self.entities is not None and self.covers is None):
            record["relations"] = [*map(plain, self.relations)]
        metadata = {
            key: own for key, own in record.pop("metadata", {}).items() if key not in record
        }
        return msgspec.json.decode(msgspec.json.encode(record | metadata, enc_hook=dict))

    def __repr__(self) -> str:
        name = "" if self.id is None else f" {self.id!r}"
        marks = (
            "not annotated"
            if self.entities is None
            else counted(len(self.entities), "entity", "entities")
        )
        links = f", {counted(len(self.relations), 'relation')}" if self.relations else ""
        return f"<Document{name}: {excerpt(self.text, 60)}, {marks}{links}>"

    def _repr_html_(self) -> str:
        return document_html(self)


def _freeze(owner: object, name: str) -> None:
    if (items := getattr(owner, name)) is not None:
        object.__setattr__(owner, name, tuple(items))
