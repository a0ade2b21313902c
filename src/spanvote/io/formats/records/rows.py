"""Gathers rows of entities, and rows of relations, into a record for each document."""

from collections.abc import Iterator, Sequence
from typing import Any

from spanvote.errors import InputError
from spanvote.io.fields import Fields, keys_for, plain
from spanvote.io.formats.losses import given
from spanvote.io.formats.records.items import ENTITY, whole_number
from spanvote.io.json_records import Record

DOCUMENT_KEYS = ("agreement", "gold", "covers", "metadata", "annotated", "document_number")
"""Those that our own tables repeat on each row of a document."""
_MOSTLY = 0.9
_SAMPLE = 200


class Rows:
    """Whether rows `are_entities`, and their keys for the document's `id`, `source` and `text`."""

    def __init__(self, rows: Sequence[Any], fields: Fields, has_texts: bool) -> None:
        """has_texts: they come from elsewhere, so that a column `text` is rather the mention."""
        objects = [own for own in rows if type(own) is dict]
        self._fields, self._sample, self._has_texts = fields, objects[:_SAMPLE], has_texts
        self.keys = sorted({key for own in {*map(tuple, objects)} for key in own})
        starts = [*self._flat("start"), *self._flat("first token")]
        ends = [
            own for role in ("end", "length", "last token", "mention") for own in self._flat(role)
        ]
        spans = [key for key in fields.keys("span", self.keys) if key not in self._flat("span")]
        self.has_offsets = bool((starts and ends) or (spans and self._flat("label")))
        # Beside an id of the document, `id` is the row's own, and `source` the text's origin.
        self.id, self.source = (
            min(self._flat(role), key=lambda key: plain(key) == role, default=None)
            for role in ("id", "source")
        )
        self.text = max(self._flat("text"), key=self._size, default=None)
        mentions = [key for key in self._flat("mention") if key != self.text]
        if self.text and "text" not in fields.paths and keys_for("mention", [self.text]):
            is_mention = self._is_as_long() if self.has_offsets else has_texts and not mentions
            is_mention &= "mention" not in map(plain, mentions)
            self.text, mentions = (None, [self.text]) if is_mention else (self.text, mentions)
        labels = [key for key in self._flat("label") if self.has_offsets or [key] != mentions[:1]]
        lists = {*fields.keys("entities", self.keys)} - {*self._flat("entities")}
        has_lists = any(plain(key) != "labels" for key in lists)
        self.are_entities = not has_lists and (self.has_offsets or bool(mentions and labels))
        self._marks = [*labels, *mentions, *starts, *spans]

    def _flat(self, role: str) -> list[str]:
        """Its keys that hold no lists or objects."""
        return [
            key
            for key in self._fields.keys(role, self.keys)
            if not any(isinstance(own.get(key), list | dict) for own in self._sample)
        ]

    def _size(self, key: str) -> int:
        return sum(len(str(own.get(key) or "")) for own in self._sample)

    def _is_as_long(self) -> bool:
        """Whether the text is as long as the span, or ends before the span starts."""
        fits, starts = [], []
        for row in (own for own in self._sample if own.get(self.text or "")):
            found, size = self._fields.take(row, ENTITY)[0], len(str(row[self.text or ""]))
            start, end, length = (
                whole_number(found.get(own)) for own in ("start", "end", "length")
            )
            if start is not None:
                length = length if end is None else end - start
                fits.append(start >= size if length is None else abs(length - size) <= 1)
                starts.append(start)
        is_unmeasured = not (self._flat("end") or self._flat("length"))
        return any(starts) and sum(fits) >= (1 if is_unmeasured else _MOSTLY * len(fits))

    def documents(self, records: Sequence[Record]) -> list[Record]:
        """A row without an entity stands for a document with nothing in it."""
        documents: dict[Any, Record] = {}
        for record, (id, source, text), row in self.with_documents(records):
            if not row and documents and not any(own is not None for own in record.value.values()):
                continue
            key = id, source, text, row.get("document_number")
            if (document := documents.get(key)) is None:
                own = given(id=id, source=source, text=text, entities=[])
                document = documents[key] = Record(record.where, own)
            value = document.value
            if not row.keys().isdisjoint(DOCUMENT_KEYS):
                value |= {key: row.pop(key) for key in DOCUMENT_KEYS if key in row}
            if any(map(row.__contains__, self._marks)):
                if ids := [key for key in row if plain(key) == "entityid"]:
                    row["id"] = row.pop(ids[0])
                value["entities"].append(row)
            else:
                value |= row | value
        for value in (own.value for own in documents.values()):
            if str(value.pop("annotated", "")).lower() == "false":
                value["entities"] = None
            if self.text and not (value["entities"] or self._has_texts):
                value.setdefault("text", "")
            if isinstance(value.get("metadata"), dict):
                value |= value.pop("metadata") | value
        return list(documents.values())

    def with_documents(
        self, records: Sequence[Record]
    ) -> Iterator[tuple[Record, tuple[Any, ...], dict[str, Any]]]:
        """Each row's id, source and text, and its other cells. Empty ones continue those above."""
        last: tuple[Any, ...] = (None, None, None)
        texts, spellings = dict[Any, Any](), dict[str, str]()
        for record in records:
            if not isinstance(record.value, dict):
                raise InputError(f"{record.where}: expected an object, as on the other lines.")
            row = {key: own for key, own in record.value.items() if own is not None}
            id, source, text = (row.pop(key, None) for key in (self.id, self.source, self.text))
            if not all(
                isinstance(own, str | int | float | None)
                for own in (id, source, text, row.get("document_number"))
            ):
                raise InputError(
                    f"{record.where}: an id, annotator or text is a list or an object."
                )
            if id is None and text is None and "document_number" not in row:
                id, text = last[0], last[2]
            elif text is None and id is not None:
                text = texts.get(id)
            texts[id] = text
            if isinstance(source, str):
                source = spellings.setdefault(source.casefold(), source)
            source = last[1] if source is None and (id, text) == (last[0], last[2]) else source
            yield record, (last := (id, source, text)), row


def with_relations(
    documents: list[Record], links: Sequence[Record], fields: Fields
) -> list[Record]:
    """Each row of `links` goes to the document that has its id, annotator, text or number."""
    table, found = Rows([own.value for own in links], fields, False), dict[Any, list[Record]]()
    if table.source and not fields.keys("head", [key for key in table.keys if key != table.source]):
        table.source = None  # it is the relation's source
    has_entities = bool(documents)

    def key(id: Any, source: Any, text: Any, number: Any) -> Any:
        return source, ("number", str(number)) if number else (
            "id",
            str(id),
        ) if id is not None else text

    for own in documents:
        value = own.value
        number = value.pop("document_number", None)
        found.setdefault(
            key(value.get("id"), value.get("source"), value.get("text"), number), []
        ).append(own)
    for record, (id, source, text), row in table.with_documents(links):
        name = key(id, source, text, row.pop("document_number", None))
        if not has_entities and name not in found:
            documents.append(Record(record.where, given(id=id, source=source, text=text)))
            found[name] = documents[-1:]
        owners = documents if len(documents) == 1 and id is None else found.get(name, [])
        if len(owners) != 1:
            raise InputError(
                f"{record.where}: {len(owners) or 'no'} documents among the entities have this "
                "relation's id and annotator. Give both tables the same columns for these."
            )
        shown = [key for key in row if plain(key) in ("headmention", "tailmention")]
        ends = {plain(key)[:4]: row.pop(key) for key in shown}
        owners[0].value.setdefault("relations", []).append(ends | row)
    return documents
