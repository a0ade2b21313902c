"""Turns annotations into the lines of `.ann` files, as brat's parser accepts them."""

import re
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import polars as pl

from spanvote.corpus import Corpus
from spanvote.corpus.properties import IDENTIFIER, NOTE, take_roles
from spanvote.corpus.records import as_mapping
from spanvote.io.formats import standoff
from spanvote.io.formats.brat.configuration import Configuration
from spanvote.io.formats.brat.details import (
    ANNOTATOR_NOTES,
    CONCEPT_TEXT,
    CONCEPT_TYPE,
    NOTE_TYPE,
    REFERENCE,
)
from spanvote.io.formats.brat.events import ENDS, EVENT, Attributes, events_of, is_event, pairs_of
from spanvote.notices import Notices
from spanvote.text.fragments import Fragments
from spanvote.text.texts import Texts

# brat ends a line wherever Python's `splitlines` does.
_BREAKS = [ord(own) for own in "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"]
_CONCEPT = re.compile(r"[^\s:]+:\S+")


class Lines:
    """one_file: all documents go in one file, whose number is 0."""

    def __init__(self, corpus: Corpus, one_file: bool, notices: Notices) -> None:
        self._corpus, self._one_file, self._notices = corpus, one_file, notices
        self._numbers: Counter[tuple[int, str]] = Counter()
        self._details: list[tuple[int, str]] = []
        self._entities, self._relations = map(self._table, (corpus.entities, corpus.relations))
        self._of_entities, self._of_relations = map(_attributes, (self._entities, self._relations))
        self._events: dict[int, list[str]] = {}
        self.configuration = Configuration()

    def files(self) -> dict[int, str]:
        """The content of each file that is not empty."""
        arguments = self._take_arguments()
        entities = self._entities.with_columns(id=_numbered("T"))
        self._add_events(entities, arguments)
        self.configuration.add_entities(entities, list(self._events))
        for row, attributes in self._of_entities.items():
            self._add_details(entities, row, self._reference(entities, row), attributes)
        parts = [self._entity_lines(entities), self._relation_lines(entities, set(arguments))]
        schema = {"file": pl.Int32, "line": pl.String}
        rows = pl.concat([*parts, pl.DataFrame(self._details, schema, orient="row")])
        return dict(rows.group_by("file").agg(pl.col("line").str.join("\n") + "\n").iter_rows())

    def _table(self, annotations: pl.DataFrame) -> pl.DataFrame:
        given, docs = annotations["label"].cast(pl.String), annotations["doc"]
        label = given.str.replace_all(r"\s", "_")
        self._notices.count(
            "name-changed", label != given, lambda row: self._corpus.describe(docs[row])
        )
        return annotations.with_columns(label, file=docs * (not self._one_file))

    def _entity_lines(self, entities: pl.DataFrame) -> pl.DataFrame:
        texts = Texts(self._corpus.documents["text"])
        fragments = Fragments.within(entities, texts).cut_at(np.isin(texts.codes, _BREAKS))
        origins = texts.starts[entities["doc"].to_numpy()] * (not self._one_file)
        spans = standoff.format_offsets(fragments.shifted(-origins))
        line = pl.format("{}\t{} {}\t{}", "id", "label", spans, fragments.mentions(texts))
        return entities.select("file", line=line)

    def _take_arguments(self) -> dict[int, list[tuple[int, int]]]:
        """The relations that are arguments of events, with the pairs of events that they join."""
        # An event's line has a colon after its type and after each role.
        roles, types = (own["label"].str.contains(":") for own in (self._relations, self._entities))
        heads = self._relations["head"]
        arguments = {
            row: pairs_of(own.pop(EVENT))
            for row, own in self._of_relations.items()
            if is_event(own.get(EVENT), pairs_of) and not (roles[row] or types[heads[row]])
        }
        triggers = {
            row
            for row, own in self._of_entities.items()
            if is_event(own.get(EVENT), events_of) and not types[row]
        }
        for row in sorted(triggers | {heads[row] for row in arguments}):
            count = len(events_of(self._of_entities.get(row, {}).get(EVENT)))
            self._events[row] = [self._new_id(self._entities, row, "E") for _ in range(count)]
        return arguments

    def _add_events(
        self, entities: pl.DataFrame, arguments: dict[int, list[tuple[int, int]]]
    ) -> None:
        listed: dict[tuple[int, str], str] = defaultdict(str)
        for row, pairs in arguments.items():
            head, tail, role = (self._relations[key][row] for key in ("head", "tail", "label"))
            self.configuration.roles[entities["label"][head]].add(role)
            for first, second in pairs:
                event = head, self._reference(entities, head, first)
                listed[event] += f" {role}:{self._reference(entities, tail, second)}"
            if self._of_relations.pop(row):
                self._lose("argument-attributes-not-written", entities, head)
        for row, names in self._events.items():
            own = self._of_entities.get(row, {})
            given = own.pop(EVENT) if is_event(own.get(EVENT), events_of) else None
            trigger = f"{entities['label'][row]}:{entities['id'][row]}"
            for name, attributes in zip(names, events_of(given), strict=True):
                self._add(entities, row, f"{name}\t{trigger}{listed[row, name]}")
                self._add_details(entities, row, name, dict(attributes))

    def _reference(self, entities: pl.DataFrame, row: int, event: int = 1) -> str:
        """brat lets nothing but its events refer to a trigger."""
        if names := self._events.get(row):
            return names[min(max(event, 1), len(names)) - 1]
        return entities["id"][row]

    def _relation_lines(self, entities: pl.DataFrame, arguments: set[int]) -> pl.DataFrame:
        is_plain = ~pl.int_range(pl.len()).is_in(list(arguments))
        relations = self._relations.with_row_index("row").filter(is_plain)
        names = entities["id"].clone()
        if self._events:
            names.scatter(list(self._events), [own[0] for own in self._events.values()])
        relations = relations.with_columns(id=_numbered("R"))
        head, tail = (names.gather(relations[end]) for end in ("head", "tail"))
        ends = relations.select(pl.format("Arg1:{} Arg2:{}", head, tail)).to_series()
        self.configuration.relations |= dict.fromkeys(relations["label"].unique(), ("Arg1", "Arg2"))
        described = relations.with_row_index("place").drop_nulls("attributes")
        special = {}
        for place, row, name, label, *rows in described[
            "place", "row", "id", "label", "head", "tail"
        ].iter_rows():
            attributes = self._of_relations[row]
            roles = self.configuration.relations[label] = take_roles(attributes)
            events = pairs_of([attributes.pop(ENDS, None)])[0]
            parts = zip(roles, rows, events, strict=True)
            special[place] = " ".join(
                f"{role}:{self._reference(entities, *end)}" for role, *end in parts
            )
            self._add_details(relations, place, name, attributes)
        if special:
            ends.scatter(list(special), list(special.values()))
        return relations.select("file", line=pl.format("{}\t{} {}", "id", "label", ends))

    def _add_details(self, table: pl.DataFrame, row: int, owner: str, given: Attributes) -> None:
        def add(letter: str, line: str) -> None:
            self._add(table, row, f"{self._new_id(table, row, letter)}\t{line}")

        def text(value: Any, blank: str = " ") -> str:
            clean = blank.join(str(value).split())
            if clean != value:
                self._lose("name-changed", table, row)
            return clean

        if isinstance(concept := given.get(IDENTIFIER), str) and _CONCEPT.fullmatch(concept):
            parts = given.pop(IDENTIFIER).split("|")
            parts = parts if all(map(_CONCEPT.fullmatch, parts)) else [concept]
            kind = text(given.pop(CONCEPT_TYPE, None) or REFERENCE, "_")
            names = str(given.pop(CONCEPT_TEXT, "")).split("\n", len(parts) - 1)
            for part, name in zip(parts, names + [""] * len(parts), strict=False):
                add("N", f"{kind} {owner} {part}\t{text(name)}")
        if isinstance(note := given.get(NOTE), str) and note.strip():
            kind = text(given.pop(NOTE_TYPE, None) or ANNOTATOR_NOTES, "_")
            for line in given.pop(NOTE).split("\n"):
                add("#", f"{kind} {owner}\t{text(line)}")
        for name, value in given.items():
            if not (name.strip() and (value is True or (isinstance(value, str) and value.strip()))):
                self._lose("attribute-not-text", table, row)
                continue
            name, value = text(name, "_"), "" if value is True else text(value)
            add("A", f"{name} {owner} {value}".rstrip())
            self.configuration.add_attribute(name, table["label"][row], value)

    def _new_id(self, table: pl.DataFrame, row: int, letter: str) -> str:
        self._numbers[key := (table["file"][row], letter)] += 1
        return f"{letter}{self._numbers[key]}"

    def _add(self, table: pl.DataFrame, row: int, line: str) -> None:
        self._details.append((table["file"][row], line))

    def _lose(self, code: str, table: pl.DataFrame, row: int) -> None:
        self._notices.add(code, self._corpus.describe(table["doc"][row]))


def _numbered(letter: str) -> pl.Expr:
    return letter + pl.int_range(1, pl.len() + 1).over("file").cast(pl.String)


def _attributes(table: pl.DataFrame) -> dict[int, Attributes]:
    rows = table.select("attributes").with_row_index().drop_nulls().iter_rows()
    return {row: as_mapping(own) for row, own in rows}
