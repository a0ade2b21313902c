"""Decisions on single places, as records of gold with `covers`."""

from collections.abc import Sequence
from typing import Annotated, Any

import msgspec

from spanvote.corpus import Corpus
from spanvote.errors import InputError
from spanvote.io.base import ReadOptions
from spanvote.io.formats import jsonl
from spanvote.io.formats.losses import given
from spanvote.io.json_records import Offset, Record

KEY = "spanvote_decision"
"""Marks a record that was picked for being hard, so that no score is measured on it."""

Label = Annotated[str, msgspec.Meta(pattern=r"\S")]
Range = tuple[Offset, Offset]


class ChosenEntity(msgspec.Struct, omit_defaults=True):
    start: Offset
    end: Offset
    label: Label
    fragments: list[Range] = []
    attributes: dict[str, Any] = {}


class ChosenRelation(msgspec.Struct, omit_defaults=True):
    head: Offset
    tail: Offset
    label: Label
    attributes: dict[str, Any] = {}


class Decision(msgspec.Struct):
    """Without `covers` it is for the whole text. Without `relations` it leaves those open."""

    covers: list[Range] | None
    entities: list[ChosenEntity]
    relations: list[ChosenRelation] | None = None

    def record(self, id: Any, text: str, mark: Any) -> dict[str, Any]:
        """What it covers grows to hold its entities."""
        spans = [(own.start, own.end) for own in self.entities]
        parts = [part for own in self.entities for part in own.fragments]
        for start, end in (*spans, *parts, *(self.covers or ())):
            if not (0 <= start < end <= len(text) and text[start:end].strip()):
                raise InputError(f"{start}-{end} is no span of the text.")
        ends = (end for own in self.relations or () for end in (own.head, own.tail))
        if any(not 0 <= end < len(spans) for end in ends):
            raise InputError("A relation has an end that is not among the entities.")
        covers = None if self.covers is None else _joined([*self.covers, *spans])
        chosen = given(covers=covers, entities=self.entities, relations=self.relations)
        return given(id=id, text=text) | msgspec.to_builtins(chosen) | {KEY: mark}


def _joined(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    result: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if result and start < result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


def as_corpus(records: Sequence[dict[str, Any]], name: str) -> Corpus:
    options = ReadOptions()
    lines = [Record(f"{name}:{line}", own) for line, own in enumerate(records, 1)]
    return Corpus.from_draft(jsonl.parse(lines, options), name, "jsonl", options.recent)
