"""Rows of `tokens` and `ner_tags`, as Hugging Face datasets have them, in JSON or Parquet."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from spanvote.corpus import Corpus, Document
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError, excerpt
from spanvote.io.base import Feature, Format, ReadOptions, Rendered, Target
from spanvote.io.fields import Fields, keys_for
from spanvote.io.files import read_text
from spanvote.io.formats import losses, tags
from spanvote.io.formats.collector import Collector, pass_on_provenance
from spanvote.io.formats.records.items import Link, Lister
from spanvote.io.formats.unread import annotations_key
from spanvote.io.json_records import Record, as_lines, first_item, has_keys, read_records
from spanvote.text.texts import BLANKS

_OWN_KEYS = ("id", "tokens", "source", "ner_tags", "tags", "labels")
_INFO, _LIST = "dataset_info.json", "labels.txt"


class _Row(msgspec.Struct):
    tokens: list[str]
    id: str | int | None = None
    source: str | int | None = None


def claims(value: Any) -> bool:
    value = _as_row(value)
    if not isinstance(value, dict) or "entities" in value:
        return False
    if not isinstance(tokens := value.get("tokens"), list):
        return False
    has_tags = "ner_tags" in value or isinstance(first_item(value.get(_tag_key(value))), str | int)
    return (has_tags and not isinstance(first_item(tokens), dict)) or value.keys() <= {
        "id",
        "tokens",
    }


def _as_row(value: Any) -> Any:
    """From other names for the tokens, or from Stanza's objects for the words of each sentence."""
    if isinstance(value, list):
        words = [word for own in value for word in (own if isinstance(own, list) else [own])]
        if has_keys(first_item(words), "text", "ner"):
            words = [own for own in words if has_keys(own, "text", "ner")]
            return {"tokens": [own["text"] for own in words], "tags": [own["ner"] for own in words]}
    elif isinstance(value, dict) and "tokens" not in value:
        for key in keys_for("tokens", value):
            if isinstance(first_item(value[key]), str):
                return {"tokens" if own == key else own: given for own, given in value.items()}
    return value


def _tag_key(row: Any) -> str:
    return next(iter(keys_for("tags", row)), "ner_tags")


def read(path: Path, options: ReadOptions) -> Draft:
    records = read_records(path)
    draft = parse(records, options, tag_names(records, path, []))
    draft.files = (path, *files_beside(path))
    return draft


def files_beside(path: Path) -> list[Path]:
    """Those that may name a file's tags. They are inputs too."""
    return [own for own in map(path.with_name, (_INFO, _LIST)) if own.is_file()]


def tag_names(records: list[Record], path: Path, descriptions: list[Record]) -> Sequence[str]:
    """What numbers stand for, by the file's own `descriptions` or else by a file beside it."""
    if not (records and isinstance(records[0].value, dict) and _has_numbers(records)):
        return ()
    key, info, listed = _tag_key(records[0].value), path.with_name(_INFO), path.with_name(_LIST)
    descriptions = descriptions + (read_records(info) if info.is_file() else [])
    names = next(filter(None, (_names(own.value, key) for own in descriptions)), [])
    if names or not listed.is_file():
        return names
    lines = list(filter(None, map(str.strip, read_text(listed).split("\n"))))
    return lines[0].split() if len(lines) == 1 else lines


def _has_numbers(records: list[Record]) -> bool:
    rows = (own.value for own in records if isinstance(own.value, dict))
    return any(isinstance(first_item(row.get(_tag_key(row))), int) for row in rows)


def _names(description: Any, key: str) -> list[str]:
    """The names of a column's classes in a data set's description."""
    for step in ("info", "features", key, 0, "feature", "names"):
        if isinstance(description, dict):
            description = description.get(step, description)
        elif step == 0 and first_item(description):
            description = description[0]
    return list(map(str, description)) if isinstance(description, list) else []


def parse(records: list[Record], options: ReadOptions, names: Sequence[str] = ()) -> Draft:
    collector, sizes, words, marks = Collector(options), [], [], []
    records = [Record(own.where, _as_row(own.value)) for own in records]
    for record in records:
        row, where = record.typed(_Row), record.where
        given: Any = record.value.get(_tag_key(record.value))
        given = given if given is None else Record(where, given).typed(list[str | int])
        if given is not None and len(given) != len(row.tokens):
            raise InputError(f"{where}: there are {len(row.tokens)} tokens and {len(given)} tags.")
        pairs = zip(row.tokens, given or ["O"] * len(row.tokens), strict=True)
        kept = [(word, _tag(tag, names, where)) for word, tag in pairs if word.strip(BLANKS)]
        if len(kept) < len(row.tokens):
            collector.notices.add("blank-token", where, len(row.tokens) - len(kept))
        sizes.append(len(kept))
        words += [word for word, _ in kept]
        marks += [tag for _, tag in kept]
        if given is None and (key := annotations_key(record.other_keys(_OWN_KEYS))):
            collector.notices.add("not-understood", f"{where}, under {excerpt(key)}")
        document = Document(
            " ".join(word for word, _ in kept),
            None if given is None else (),
            id=row.id,
            source=None if row.source is None else str(row.source),
            metadata=record.other_keys(
                (*_Row.__struct_fields__, _tag_key(record.value), "relations")
            ),
        )
        collector.add(where, document)
    draft, doc = pass_on_provenance(collector.draft()), np.repeat(np.arange(len(sizes)), sizes)
    table = pl.DataFrame(
        {"doc": doc, "token": words, "tag": marks},
        schema_overrides=dict.fromkeys(("token", "tag"), pl.String),
    )
    table = table.with_columns(tags.usual_spelling(table["tag"]))
    is_tag = table["tag"].str.contains(tags.TAG)
    if not (is_tag.all() or tags.are_bare(table["tag"])):
        wrong = int(is_tag.arg_min() or 0)
        raise InputError(
            f"{records[doc[wrong]].where}: {excerpt(marks[wrong])} is no tag like O or B-PER."
        )

    def place(row: int) -> str:
        return records[doc[row]].where

    entities = tags.tagged_entities(table["doc"], table["tag"], place, draft.notices)
    draft = tags.tagged_draft(draft.documents, table, entities, place, draft.notices)
    if any(own.value.get("relations") for own in records):
        _add_relations(draft, records)
    return draft


def _add_relations(draft: Draft, records: list[Record]) -> None:
    """Their ends are places among the entities that a row's tags give."""
    first = draft.entities["doc"].to_numpy().searchsorted(np.arange(len(records) + 1)).tolist()
    lister, rows, places = Lister(Fields(), bool), [], []
    for doc, record in enumerate(records):
        for link in lister.links(record.value.get("relations") or []):
            own = range(first[doc], first[doc + 1])
            ends = (link.head, link.tail) if isinstance(link, Link) and link.label else (None,)
            if all(type(end) is int and 0 <= end < len(own) for end in ends):
                rows.append((own[link.head], own[link.tail], str(link.label)))
                places.append(record.where)
            else:
                draft.notices.add("relation-ends-not-found", record.where)
    draft.relations = pl.DataFrame(rows, draft.relations.schema, orient="row")
    draft.relation_place, draft.documents = (
        places.__getitem__,
        draft.documents.drop("covers_relations"),
    )


def _tag(given: str | int, names: Sequence[str], where: str) -> str:
    if isinstance(given, str):
        return given.strip()
    if not 0 <= given < len(names):
        raise InputError(
            f"{where}: the tag {given} has no name. List the names in order, one a line, in "
            f"{_LIST} beside the file."
        )
    return names[given]


def render(corpus: Corpus, target: Target) -> Rendered:
    corpus = losses.without_keys(corpus, (*_OWN_KEYS, "entities"), target.notices)
    tokens = tags.tag_tokens(corpus, target.scheme or "iob2", target)
    grouped = tokens.group_by("doc").agg("token", "tag")
    by_doc = {doc: own for doc, *own in grouped.iter_rows()}
    rows = []
    for doc, document in enumerate(corpus):
        words, marks = by_doc.get(doc, ([], []))
        row = losses.given(id=document.id, source=document.source, tokens=words)
        rows.append(
            {**row, "ner_tags": None if document.entities is None else marks, **document.metadata}
        )
    holds: frozenset[Feature] = frozenset({"id", "source", "metadata"})
    return Rendered({target.path: as_lines(rows)}, holds)


FORMAT = Format("tokens", (), lambda _: False, read, render, claims, parse)
