"""spanvote's own format: JSON Lines, one document a line."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, get_args

import msgspec
import numpy as np
import polars as pl

from spanvote.arrays import lists_by_row
from spanvote.corpus import Corpus
from spanvote.corpus.bounds import TOO_DEEP
from spanvote.corpus.draft import Draft
from spanvote.corpus.properties import as_json
from spanvote.corpus.records import draft_from_records
from spanvote.errors import InputError, excerpt
from spanvote.io.base import Feature, Format, ReadOptions, Rendered, Target
from spanvote.io.fields import keys_for
from spanvote.io.files import read_text
from spanvote.io.formats import losses
from spanvote.io.formats.collector import pass_on_provenance
from spanvote.io.formats.unread import annotations_key
from spanvote.io.json_records import Offset, Record, first_item, has_keys, parse_records
from spanvote.notices import Notices, Place
from spanvote.text.fragments import Fragments
from spanvote.text.texts import BLANKS, Texts

Ranges = list[tuple[Offset, Offset]]


class EntityRecord(msgspec.Struct, gc=False):
    start: Offset
    end: Offset
    label: str
    fragments: Ranges | None = None
    text: str | None = None
    score: float | None = None
    sources: list[str] | None = None
    attributes: dict[str, msgspec.Raw] | None = None


class _Relation(msgspec.Struct, gc=False):
    head: Offset
    tail: Offset
    label: str
    score: float | None = None
    sources: list[str] | None = None
    attributes: dict[str, msgspec.Raw] | None = None


class _Line(msgspec.Struct, gc=False):
    text: str | None = None
    id: str | int | None = None
    source: str | int | dict[str, Any] | list[Any] | None = None
    entities: list[EntityRecord] | None = None
    relations: list[_Relation] | None = None
    agreement: float | None = None
    gold: bool | None = None
    covers: Any = None


class _Record(_Line):
    metadata: dict[str, Any] | None = None


class _PlainEntity(EntityRecord, forbid_unknown_fields=True):
    pass


class _PlainRelation(_Relation, forbid_unknown_fields=True):
    pass


class _PlainLine(_Line):
    """Refuses an annotation with a key that `_Line` would drop."""

    entities: list[_PlainEntity] | None = None  # type: ignore[assignment]
    relations: list[_PlainRelation] | None = None  # type: ignore[assignment]


class _BareLine(_PlainLine, forbid_unknown_fields=True):
    """Has no key but ours, like most lines. So it need not be decoded twice."""

    source: str | int | None = None
    covers: Ranges | None = None
    metadata: ClassVar[None] = None


class _Annotations(msgspec.Struct):
    entities: list[dict[str, msgspec.Raw]] | None = None
    relations: list[dict[str, msgspec.Raw]] | None = None


WITHOUT_RELATIONS = pl.col("covers").is_not_null() & pl.col("covers_relations").eq_missing(False)
"""The records for which it matters that they have no key `relations`."""
_LEADING_MARKS = re.compile("^\ufeff+", re.MULTILINE)
_ENTITIES_AT_ONCE = 30_000
_NULL = msgspec.Raw(b"null")
OWN_KEYS = frozenset(_Line.__struct_fields__)
# Not strict, since offsets that passed through a data frame come back as 3.0 or "3".
_decode_line = msgspec.json.Decoder(_Line, strict=False).decode
_decode_annotations = msgspec.json.Decoder(_Annotations).decode
_decode_keys = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_plain = msgspec.json.Decoder(_PlainLine, strict=False).decode
_decode_bare = msgspec.json.Decoder(_BareLine, strict=False).decode


def claims(value: Any) -> bool:
    entities = value.get("entities") if isinstance(value, dict) else None
    first = first_item(entities)
    # With other names for its text or its labels, it is some other program's.
    is_other = has_keys(first, "start") and any(
        role not in own and keys_for(role, own)
        for role, own in (("text", value), ("label", first), ("end", first))
    )
    return has_keys(first, "start") and not is_other and not isinstance(first.get("label"), list)


def _line(row: str) -> _Line:
    """An annotation's other keys become its attributes."""
    try:
        return _decode_plain(row)
    except msgspec.ValidationError:
        line, given = _decode_line(row), _decode_annotations(row)
    pairs: Any = zip(
        [*(line.entities or ()), *(line.relations or ())],
        [*(given.entities or ()), *(given.relations or ())],
        strict=True,
    )
    for own, keys in pairs:
        known = own.__struct_fields__
        rest = {key: raw for key, raw in keys.items() if key not in known and raw != _NULL}
        own.attributes = rest | (own.attributes or {})
    return line


def _record(row: str, where: str) -> _Record:
    try:
        line = _line(row)
        keys = _decode_keys(row)
        is_ranges = _is_ranges(line.covers)
        line.covers = msgspec.convert(line.covers, Ranges, strict=False) if is_ranges else None
    except msgspec.ValidationError as error:
        raise InputError(f"{where}: {error}, in {excerpt(row)}") from error
    except RecursionError as error:
        raise InputError(f"{where}: {TOO_DEEP}.") from error
    except msgspec.DecodeError as error:
        if re.search(r"[:,\[]\s*-?(NaN|Infinity)\s*[,}\]]", row):
            raise InputError(f"{where}: JSON has no NaN or Infinity. Write null.") from error
        raise InputError(
            f"{where}: expected one whole JSON object on each line ({error}): {excerpt(row)}"
        ) from error
    metadata = {key: value for key, value in keys.items() if key not in OWN_KEYS}
    for key in metadata:
        meant = key.strip().lower()
        if meant in ("text", "entities", "relations") and meant not in keys:
            raise InputError(f'{where}: the key "{key}" must be spelled "{meant}".')
    if isinstance(line.source, dict | list):
        metadata["source"], line.source = keys["source"], None
    if not is_ranges and keys.get("covers", _NULL) != _NULL:
        metadata["covers"] = keys["covers"]
    return _Record(**msgspec.structs.asdict(line), metadata=metadata)


def _is_ranges(covers: Any) -> bool:
    """Anything but a list of lists or of numbers is another key with that name."""
    return isinstance(covers, list) and all(isinstance(own, list | int) for own in covers)


def read(path: Path, options: ReadOptions) -> Draft:
    text = read_text(path)
    if re.match(r"\s*\[", text):
        draft = parse(parse_records(text, str(path)), options)
    else:
        draft = parse_lines(text, str(path), 1, options)
    draft.files = (path,)
    return draft


def parse_lines(text: str, name: str, first_line: int, options: ReadOptions) -> Draft:
    # Joining files with `cat` leaves their byte-order marks at the start of lines.
    rows = (_LEADING_MARKS.sub("", text) if "\ufeff" in text else text).split("\n")
    filled = [line for line, row in enumerate(rows) if row[:1] == "{" or row.strip(BLANKS)]
    rows = [rows[line] for line in filled]
    return _draft(rows, lambda row: f"{name}:{first_line + filled[row]}", options)


def parse(records: list[Record], options: ReadOptions) -> Draft:
    lines = [msgspec.json.encode(record.value).decode() for record in records]
    return _draft(lines, [record.where for record in records].__getitem__, options)


def _draft(lines: Sequence[str], place: Place, options: ReadOptions) -> Draft:
    has_relations, unread = list[bool](), dict[int, dict[str, Any]]()

    def records() -> Iterator[_Record | _BareLine]:
        record: _Record | _BareLine
        for row, line in enumerate(lines):
            try:
                record = _decode_bare(line)
            except (msgspec.DecodeError, RecursionError):
                record = _record(line, place(row))
                if record.metadata and not record.entities:
                    unread[row] = record.metadata
            has_relations.append(record.relations is not None)
            yield record

    draft, notices = draft_from_records(records(), place), Notices()
    _abstain_if_not_understood(draft, unread, place, notices)
    draft.documents = options.complete_texts(draft.documents, place)
    pass_on_provenance(draft)
    unnamed = draft.documents["source"].is_null()
    if unnamed.any() and not unnamed.all():
        raise InputError(
            f'{place(unnamed.arg_true()[0])}: this line has no "source", but others have. '
            "Name the source on every line or on none."
        )
    if not any(has_relations):
        draft.abstain_on_relations()
    elif draft.documents["covers"].count():
        given = pl.when(pl.col("covers").is_not_null()).then(pl.Series(has_relations))
        draft.documents = draft.documents.with_columns(covers_relations=given)
    draft.notices.extend(notices)
    return draft


def _abstain_if_not_understood(
    draft: Draft, unread: Mapping[int, dict[str, Any]], place: Place, notices: Notices
) -> None:
    """An empty list of entities is believed if the file has any, or is a merge or a review.

    unread: the other keys of the rows without entities.
    """
    documents = draft.documents
    trusts_empty = (
        len(draft.entities) or documents["covers"].count() + documents["agreement"].count()
    )
    answered = documents["answered"].to_numpy().copy()
    for row, metadata in unread.items():
        if not (answered[row] and trusts_empty):
            try:
                key = annotations_key(msgspec.json.decode(msgspec.json.encode(metadata)))
            except (msgspec.DecodeError, RecursionError):
                continue  # the check of limits names it
            if key is not None:
                notices.add("not-understood", f"{place(row)}, under {excerpt(key)}; see --field")
                answered[row] = False
    draft.documents = documents.with_columns(answered=answered)


def json_members(properties: str) -> pl.Expr:
    """A column of properties as the inside of a JSON object."""
    field = pl.element().struct.field
    member = pl.concat_str(as_json(field("name")), pl.lit(":"), field("value"))
    return pl.col(properties).list.eval(member).list.join(",")


def json_object(properties: str) -> pl.Expr:
    return "{" + json_members(properties) + "}"


def _objects(table: pl.DataFrame, more: pl.Expr | None = None, **values: pl.Expr) -> pl.Series:
    """A JSON object for each row, from values that are JSON text already, and `more` members.

    Null values are left out.
    """
    parts: list[pl.Expr] = []
    for own in table.select(**values, more=more):
        opening = pl.lit("," if own.name == "more" else f',"{own.name}":')
        if own.count():
            parts += [
                pl.when(own.is_not_null()).then(opening) if own.has_nulls() else opening,
                pl.lit(own),
            ]
    joined = pl.concat_str(*parts, pl.lit("}"), ignore_nulls=True).str.replace(
        ",", "{", literal=True
    )
    return pl.select(joined).to_series().head(len(table))


def _arrays(table: pl.DataFrame, items: pl.Series, size: int) -> pl.Expr:
    """For each document its items, or null if it has none."""
    lists = lists_by_row(table["doc"].to_numpy(), items, size)
    return pl.format("[{}]", pl.lit(lists).list.join(","))


def reserved_keys(corpus: Corpus) -> frozenset[str]:
    """Where no annotator is named, `source` is free to say where a text came from."""
    free = {"source": not corpus.sources, "covers": not corpus.documents["covers"].count()}
    return OWN_KEYS - {key for key, is_free in free.items() if is_free}


def render(corpus: Corpus, target: Target) -> Rendered:
    corpus = losses.without_keys(corpus, reserved_keys(corpus), target.notices)
    # Each string is copied a few times on its way, so a part at a time bounds the memory.
    edges = np.linspace(0, len(corpus), 2 + len(corpus.entities) // _ENTITIES_AT_ONCE, dtype=int)
    content = b"".join(_lines(corpus.between(*own)) for own in pairwise(np.unique(edges).tolist()))
    return Rendered({target.path: content}, frozenset(get_args(Feature)))


def _lines(corpus: Corpus) -> bytes:
    texts = Texts(corpus.documents["text"])
    mentions = Fragments.within(corpus.entities, texts).mentions(texts)
    shared = {name: as_json(pl.col(name)) for name in ("score", "sources")}
    shared["attributes"] = json_object("attributes")
    label = as_json(pl.col("label").cast(pl.String))
    pair = pl.format("[{},{}]", *map(pl.element().struct.field, ("start", "end")))
    entities = _objects(
        corpus.entities.with_columns(mention=mentions),
        start=pl.col("start"),
        end=pl.col("end"),
        fragments="[" + pl.col("fragments").list.eval(pair).list.join(",") + "]",
        label=label,
        text=as_json(pl.col("mention")),
        **shared,
    )
    relations = _objects(
        corpus.relations_by_document(),
        head=pl.col("head"),
        tail=pl.col("tail"),
        label=label,
        **shared,
    )

    documents = corpus.documents.with_columns(
        entities=_arrays(corpus.entities, entities, len(corpus)),
        relations=_arrays(corpus.relations, relations, len(corpus)),
    )
    agreement = as_json(pl.col("agreement"))
    lines = _objects(
        documents,
        json_members("metadata").replace("", None),
        id=pl.when("id_is_number").then("id").otherwise(as_json(pl.col("id"))),
        text=as_json(pl.col("text")),
        source=as_json(pl.col("source")),
        covers="[" + pl.col("covers").list.eval(pair).list.join(",") + "]",
        entities=pl.when("answered")
        .then(pl.col("entities").fill_null("[]"))
        .otherwise(pl.lit("null")),
        relations=pl.col("relations").fill_null(pl.when(~WITHOUT_RELATIONS).then(pl.lit("[]"))),
        agreement=agreement.fill_null("null") if corpus.origin.merged else agreement,
        gold=pl.when("gold").then(pl.lit("true")),
    )
    # JSON allows these characters in strings, but some tools would end the line there.
    lines = lines.str.replace_many(["\x85", "\u2028", "\u2029"], [r"\u0085", r"\u2028", r"\u2029"])
    return b"\n".join([*lines.cast(pl.Binary).to_list(), b""])


FORMAT = Format(
    "jsonl", (".jsonl", ".ndjson", ".jsonl.gz"), lambda _: False, read, render, claims, parse
)
