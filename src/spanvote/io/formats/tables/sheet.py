"""A sheet with a row for each disputed place, which a person fills in and gives back as gold."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from spanvote.corpus import Corpus
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError, excerpt
from spanvote.io import decisions
from spanvote.io.base import ReadOptions
from spanvote.io.decisions import ChosenEntity, Decision
from spanvote.io.fields import plain
from spanvote.io.formats import jsonl
from spanvote.io.formats.locate import Finder, locate
from spanvote.io.formats.records.items import whole_number
from spanvote.io.formats.tables.files import Cells
from spanvote.io.json_records import Record

COLUMN = "spanvote_place"
_CONTEXT = 80
_NONE = ("0", "none", "nothing", "no")
_HELP = "Give a version's number, 0 for nothing, or LABEL: words"


class Version(msgspec.Struct):
    decision: Decision
    sources: list[str]


class _Place(msgspec.Struct):
    id: str | int | None
    versions: list[Decision]


def has_versions(corpus: Corpus) -> bool:
    mark = corpus[0].metadata.get(decisions.KEY) if len(corpus) else None
    return isinstance(mark, dict) and "versions" in mark


def sheet_cells(corpus: Corpus) -> Cells:
    rows = []
    for own in corpus:
        versions = msgspec.convert(own.metadata[decisions.KEY]["versions"], list[Version])
        place = _Place(own.id, [version.decision for version in versions])
        shown = [
            f"{_in_words(each.decision, own.text)}  ({', '.join(each.sources) or 'no source'})"
            for each in versions
        ]
        first = None, _in_context(own.text, own.covers or ())
        rows.append((first, shown, (own.id, own.text, msgspec.json.encode(place).decode())))
    width = max(len(shown) for _, shown, _ in rows)
    numbers = [f"version {own}" + " (merge)" * (own == 1) for own in range(1, width + 1)]
    body = ([*first, *shown, *[None] * (width - len(shown)), *last] for first, shown, last in rows)
    return [["choice", "context", *numbers, "id", "text", COLUMN], *body]


def _in_context(text: str, covers: Sequence[tuple[int, int]]) -> str:
    last, parts = max(covers[0][0] - _CONTEXT, 0), []
    for start, end in covers:
        parts.append(f"{text[last:start]}[[{text[start:end]}]]")
        last = end
    return " ".join("".join([*parts, text[last : last + _CONTEXT]]).split())


def _in_words(decision: Decision, text: str) -> str:
    words = [
        " … ".join(text[a:b] for a, b in own.fragments or [(own.start, own.end)])
        for own in decision.entities
    ]
    parts = (
        [f"{own.label}: {mention}" for own, mention in zip(decision.entities, words, strict=True)]
        if decision.relations is None
        else [f"{words[own.head]} → {own.label} → {words[own.tail]}" for own in decision.relations]
    )
    return " | ".join(parts) or "nothing"


def parse_sheet(rows: Sequence[Record], options: ReadOptions) -> Draft:
    """A row without a choice is not decided."""
    records = []
    for row in rows:
        cells = {plain(key): own for key, own in row.value.items()}
        if choice := cells.get("choice", "").strip():
            try:
                place = msgspec.json.decode(cells[plain(COLUMN)], type=_Place)
                decision = _chosen(choice, place.versions, cells["text"])
                records.append(Record(row.where, decision.record(place.id, cells["text"], True)))
            except InputError as error:
                raise InputError(f"{row.where}: {error}") from error
            except (msgspec.DecodeError, LookupError, TypeError) as error:
                raise InputError(f"{row.where}: its text or {COLUMN} was changed.") from error
    if not records and rows:
        raise InputError(f"{rows[0].where}: no row has a choice yet. {_HELP}.")
    return jsonl.parse(records, options)


def _chosen(choice: str, versions: list[Decision], text: str) -> Decision:
    first, number = versions[0], whole_number(choice)
    if number == 0 or choice.lower() in _NONE:
        kept: Any = ([], None) if first.relations is None else (first.entities, [])
        return Decision(first.covers, *kept)
    if number is not None and 1 <= number <= len(versions):
        return versions[number - 1]
    pairs = [re.fullmatch(r"\s*([^:]+?)\s*:\s*(.+?)\s*", own) for own in choice.split("|")]
    if first.relations is not None or not all(pairs):
        raise InputError(f"{excerpt(choice)} is no choice here. {_HELP}.")
    entities, (start, end) = [], (first.covers or [])[0]
    for label, words in (own.groups() for own in pairs if own):
        (found,) = locate(Finder(text), [(words, label)])
        if not (here := [own for own in found if own[0] < end and start < own[1]]):
            raise InputError(f"{excerpt(words)} is not at this place in the text.")
        entities.append(ChosenEntity(*here[0], label))
    return Decision(first.covers, entities)
