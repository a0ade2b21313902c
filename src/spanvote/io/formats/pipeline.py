"""What a Hugging Face token-classification pipeline or GLiNER returns."""

import re
import unicodedata
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import msgspec

from spanvote.corpus import Document, Entity, Relation
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError
from spanvote.io.base import NO_LABEL, ReadOptions, json_format
from spanvote.io.fields import keys_for
from spanvote.io.formats.collector import Collector, pass_on_provenance
from spanvote.io.formats.locate import folded
from spanvote.io.formats.unread import attributes_of
from spanvote.io.json_records import Offset, Record, first_item, has_keys
from spanvote.text.words import is_inside_word

_TAG = re.compile(r"([BIELSU])[-_](.+)")
_PIECE_MARKS = re.compile("##|[\u0120\u2581]")
_UNKNOWN = ("[UNK]", "<unk>", "\ufffd")
_WORDS_READ = 400
"""Models that read at most 384 or 512 pieces stop before this many words."""


class _Item(msgspec.Struct):
    start: Offset | None = None
    end: Offset | None = None
    entity: str | None = None
    entity_group: str | None = None
    label: str | None = None
    word: str | None = None
    text: str | None = None
    score: float | None = None
    attributes: Any = None


class _End(msgspec.Struct):
    start: Offset
    end: Offset
    type: str | None = None
    text: str | None = None


class _Link(msgspec.Struct):
    head: _End
    tail: _End
    relation: str
    score: float | None = None
    attributes: Any = None


class _Line(msgspec.Struct):
    text: str | None = None
    id: str | int | None = None
    source: str | int | None = None
    entities: list[_Item] | None = None
    relations: list[_Link] | None = None


@dataclass
class _Run:
    """Pieces that make one entity."""

    start: int
    end: int
    label: str
    pieces: list[_Item]
    is_closed: bool = False

    def goes_on_with(self, label: str, gap: str) -> bool:
        return not self.is_closed and self.label == label and not gap.strip()

    def add(self, piece: _Item, end: int) -> None:
        self.pieces.append(piece)
        self.end = end


def claims(value: Any) -> bool:
    if isinstance(value, list):
        return has_keys(first_item(value), "start", "end") and "entity_type" not in value[0]
    if not isinstance(value, dict):
        return False
    link, item = (first_item(value.get(key)) for key in ("relations", "entities"))
    has_gliner_link = has_keys(link, "head", "relation") and has_keys(link["head"], "start")
    is_piece = has_keys(item, "word", "entity") or has_keys(item, "entity_group")
    is_bare = (
        has_keys(value, "start", "end", "score")
        and "entity_type" not in value
        and "entities" not in value
    )
    is_bare &= not keys_for("id", value) and not _has_whole_text(value)
    return has_gliner_link or is_piece or is_bare


def _has_whole_text(item: dict[str, Any]) -> bool:
    """As a row of a table has, in place of its mention."""
    text, start, end = item.get("text"), item.get("start"), item.get("end")
    if isinstance(start, int) and isinstance(end, int) and isinstance(text, str):
        return len(text) > end - start + 2
    return False


def parse(records: list[Record], options: ReadOptions) -> Draft:
    collector = Collector(options)
    if records and all(has_keys(record.value, "start", "end") for record in records):
        records = [Record(records[0].where, [record.value for record in records])]
    records = [record.as_line() for record in records]
    lines = [record.typed(_Line) for record in records]
    found = [(own.where, line.id, line.text) for own, line in zip(records, lines, strict=True)]
    for record, line, text in zip(records, lines, collector.texts(found), strict=True):
        where, items = record.where, line.entities
        for key in ("entities", "relations"):
            for own, given in zip(
                getattr(line, key) or (), record.value.get(key) or (), strict=True
            ):
                own.attributes = attributes_of(given, (*own.__struct_fields__, "index"))
        entities = [_entity(run, text) for run in _runs(items or [], text, where, collector)]
        relations = _relations(line.relations or [], entities)
        if _looks_cut_off(text, entities):
            collector.notices.add("cut-off", where)
        document = Document(
            text,
            None if items is None else entities,
            relations if items is not None else (),
            id=line.id,
            source=None if line.source is None else str(line.source),
            metadata=record.other_keys(_Line.__struct_fields__),
        )
        collector.add(where, document)
    draft = pass_on_provenance(collector.draft())
    if all(line.relations is None for line in lines):
        draft.abstain_on_relations()
    return draft


def _runs(items: list[_Item], text: str, where: str, collector: Collector) -> list[_Run]:
    """Join the pieces of a word, whatever their tags, and the words that tags join."""
    runs: list[_Run] = []
    for item in items:
        if item.start is None or item.end is None:
            raise InputError(
                f"{where}: an entity has no offsets. Run the pipeline with a fast tokenizer, or "
                "give --from llm to find its aggregated words in the text."
            )
        name = collector.label(item.entity or item.entity_group or item.label, where, NO_LABEL)
        tag = _TAG.fullmatch(name) if item.entity else None
        prefix, label = tag.groups() if tag else ("I" if item.entity else "S", name)
        # GLiNER's entities have a `label`, and are whole.
        last = runs[-1] if runs and item.label is None and runs[-1].end <= item.end else None
        if last and prefix in "IEL" and last.goes_on_with(label, text[last.end : item.start]):
            last.add(item, item.end)
        elif last and _splits_word(text, last.end, item.start):
            collector.notices.add("word-pieces-joined", where)
            last.add(item, item.end)
        else:
            runs.append(last := _Run(item.start, item.end, label, [item]))
        last.is_closed = prefix in "ELSU"
    return [run for run in runs if run.label != "O"]


def _splits_word(text: str, end: int, start: int) -> bool:
    """Byte-level tokenizers also split a character, and then both pieces have its offsets."""
    return start == end - 1 or (start == end and is_inside_word(text, start))


def _entity(run: _Run, text: str) -> Entity:
    scores = [piece.score for piece in run.pieces if piece.score is not None]
    said = _PIECE_MARKS.sub("", "".join(piece.word or piece.text or "" for piece in run.pieces))
    # Tokenizers change case and accents, and byte-level ones all that is not ASCII.
    letters = (_without_accents(own) for own in (said, text[run.start : run.end]))
    is_garbled = run.pieces[0].entity is not None and not said.isascii()
    fits = len(set(letters)) == 1 or is_garbled or any(map(said.__contains__, _UNKNOWN))
    score = fmean(scores) if scores else None
    attributes = {key: own for piece in run.pieces[::-1] for key, own in piece.attributes.items()}
    mention = None if fits else said
    return Entity(run.start, run.end, run.label, text=mention, score=score, attributes=attributes)


def _without_accents(text: str) -> str:
    return "".join(own for own in folded(text) if not unicodedata.combining(own))


def _looks_cut_off(text: str, entities: list[Entity]) -> bool:
    if len(entities) < 3 or len(text.split()) < 2 * _WORDS_READ:
        return False
    return len(text[: max(entity.end for entity in entities)].split()) <= _WORDS_READ


def _relations(links: list[_Link], entities: list[Entity]) -> list[Relation]:
    """An end that is not among the entities is added to them."""
    rows: dict[tuple[int, int, str | None], int] = {}
    for row, entity in enumerate(entities):
        for label in (entity.label, None):
            rows.setdefault((entity.start, entity.end, label), row)

    def row_of(end: _End) -> int:
        if (key := (end.start, end.end, end.type)) not in rows:
            rows[key] = len(entities)
            entities.append(Entity(end.start, end.end, end.type or NO_LABEL, text=end.text))
        return rows[key]

    return [
        Relation(
            row_of(own.head),
            row_of(own.tail),
            own.relation,
            score=own.score,
            attributes=own.attributes,
        )
        for own in links
    ]


FORMAT = json_format("pipeline", claims, parse)
