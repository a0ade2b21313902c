"""Reads the lines that add to an entity or a relation: events, attributes, concepts and notes."""

import re
from collections import defaultdict
from pathlib import Path

import polars as pl

from spanvote.corpus.properties import IDENTIFIER, NOTE, ROLES
from spanvote.corpus.records import properties
from spanvote.io.files import refuse_rows
from spanvote.io.formats.brat.events import (
    ENDS,
    Attributes,
    Event,
    argument_relations,
    mark_triggers,
)
from spanvote.notices import Notices

CONCEPT_TEXT, CONCEPT_TYPE, NOTE_TYPE = f"{IDENTIFIER}_text", f"{IDENTIFIER}_type", f"{NOTE}_type"
REFERENCE, ANNOTATOR_NOTES = "Reference", "AnnotatorNotes"

# The BioNLP tasks put a role before the owner and the concept.
_CONCEPT = re.compile(r"\S+\s+(\S+)\s+(?:Annotation:)?(\S+)\s+(?:Referent:)?(\S+)\s*(.*?)\s*")
_NOTE = re.compile(r"\S+\s+(\S+)\s+(\S+)\s*(.*?)\s*", re.DOTALL)


class Details:
    """Takes the tables of entities and relations, whose ends are still ids under `head_id` and
    `tail_id`, and gives them back with attributes and the events' arguments.
    """

    def __init__(
        self, entities: pl.DataFrame, relations: pl.DataFrame, paths: list[Path], notices: Notices
    ) -> None:
        self._entities, self._relations = entities, relations
        self._paths, self._notices = paths, notices
        self._entity = _rows_by_id(entities)
        self._relation = _rows_by_id(relations)
        self._events: dict[tuple[int, str], Event] = {}
        self._event_rows = relations.clear()
        self._of_entities: dict[int, Attributes] = defaultdict(dict)
        self._of_relations: dict[int, Attributes] = defaultdict(dict)

    def add_events(self, rows: pl.DataFrame) -> None:
        self._event_rows = rows
        for row, (file, name, trigger) in enumerate(rows["file", "id", "trigger"].iter_rows()):
            self._events.setdefault((file, name), Event(row, trigger))
        labels = self._entities["label"].gather(rows["trigger"])
        given = rows["file", "line", "id", "label", "arguments"].iter_rows()
        for (file, line, name, label, arguments), trigger_label in zip(given, labels, strict=True):
            if label != trigger_label:
                self._skip("event-type", file, line)
            for argument in arguments.split():
                role, _, target = argument.rpartition(":")
                other = self._events.get((file, target))
                tail = other.trigger if other else self._entity.get((file, target))
                if tail is None or not role:
                    self._skip("event-argument", file, line)
                else:
                    self._events[file, name].arguments.append((role, tail, other))

    def add_attributes(self, rows: pl.DataFrame) -> None:
        given = rows["file", "line", "name", "owner", "value"].iter_rows()
        for file, line, name, owner, value in given:
            if (attributes := self._owner(file, owner)) is None:
                is_this = (pl.col("file") == file) & (pl.col("line") == line)
                refuse_rows(rows, is_this, self._paths, f"no entity has the id {owner}")
                continue
            if name in attributes:
                self._skip("attribute-repeated", file, line)
            attributes[name] = value or True

    def add_concepts(self, rows: pl.DataFrame) -> None:
        """Several on one annotation are joined: the ids by `|`, as in PubTator."""
        for file, line, row in rows["file", "line", "row"].iter_rows():
            found = _CONCEPT.fullmatch(row.lstrip())
            if not found or (own := self._owner(file, found[2])) is None:
                self._skip("orphan-normalisation", file, line)
                continue
            earlier = str(own[IDENTIFIER]).count("|") + 1 if IDENTIFIER in own else 0
            _append(own, IDENTIFIER, found[3], "|")
            if found[4]:
                texts = str(own.get(CONCEPT_TEXT, "")).split("\n")
                own[CONCEPT_TEXT] = "\n".join([*(texts + [""] * earlier)[:earlier], found[4]])
            if found[1] != REFERENCE:
                own[CONCEPT_TYPE] = found[1]

    def add_notes(self, rows: pl.DataFrame) -> None:
        for file, line, row in rows["file", "line", "row"].iter_rows():
            found = _NOTE.fullmatch(row.lstrip())
            if not found or (own := self._owner(file, found[2])) is None:
                self._skip("orphan-note", file, line)
            elif found[3]:
                _append(own, NOTE, found[3], "\n")
                if found[1] != ANNOTATOR_NOTES:
                    own[NOTE_TYPE] = found[1]

    def tables(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        entities, relations, events = self._entities, self._relations, [*self._events.values()]
        mark_triggers(events, self._of_entities, entities["span"].__getitem__)
        given = relations["file", "head_id", "tail_id", "roles"].iter_rows()
        for row, (file, *ends, roles) in enumerate(given):
            numbers = [own.number if (own := self._events.get((file, end))) else 1 for end in ends]
            if numbers != [1, 1]:
                self._of_relations[row][ENDS] = numbers
            if roles:
                self._of_relations[row][ROLES] = roles
        entities, relations = (
            table.with_columns(attributes=properties(list(map(found.get, range(len(table))))))
            for table, found in ((entities, self._of_entities), (relations, self._of_relations))
        )
        if arguments := list(argument_relations(events)):
            rows, head, tail, label, attributes = map(list, zip(*arguments, strict=True))
            added = self._event_rows[rows].select(
                "file",
                "line",
                head=pl.Series(head),
                tail=pl.Series(tail),
                label=pl.Series(label),
                attributes=properties(attributes),
            )
            relations = pl.concat([relations, added], how="diagonal_relaxed")
        return entities, relations.sort("file", "line", maintain_order=True)

    def _owner(self, file: int, name: str) -> Attributes | None:
        if (key := (file, name)) in self._entity:
            return self._of_entities[self._entity[key]]
        if key in self._relation:
            return self._of_relations[self._relation[key]]
        return self._events[key].attributes if key in self._events else None

    def _skip(self, code: str, file: int, line: int) -> None:
        self._notices.add(code, f"{self._paths[file]}:{line}")


def _rows_by_id(table: pl.DataFrame) -> dict[tuple[int, str], int]:
    keys = table["file", "id"].rows()
    return dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))


def _append(attributes: Attributes, name: str, value: str, separator: str) -> None:
    attributes[name] = f"{attributes[name]}{separator}{value}" if name in attributes else value
