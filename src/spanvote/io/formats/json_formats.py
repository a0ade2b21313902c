"""The formats that are JSON records, and which of them some records are in."""

from collections.abc import Mapping, Sequence
from typing import Any

from spanvote.io.base import Format
from spanvote.io.fields import Fields, follow
from spanvote.io.formats import (
    bioc,
    doccano,
    jsonl,
    label_studio,
    langextract,
    pipeline,
    prodigy,
    records,
    token_rows,
)
from spanvote.io.json_records import has_keys

# In the order in which they are asked, so the least particular come last.
JSON_FORMATS = [
    module.FORMAT
    for module in (
        pipeline,
        jsonl,
        langextract,
        bioc,
        label_studio,
        token_rows,
        prodigy,
        doccano,
    )
] + [records.FORMAT, records.LLM]
_RECORDS_ASKED = 200
_LEVELS = 6


def recognise_records(values: Sequence[Any], fields: Mapping[str, str] | None = None) -> Format:
    """The first record that shows its format decides. Ours is the default."""
    if fields and _has_any(values[:_RECORDS_ASKED], Fields(fields)):
        return records.FORMAT
    if len(values) <= 2 and records.holds_documents(values):
        return records.FORMAT
    for value in values:
        if has_keys(value, "tokenized_text", "ner"):
            return records.FORMAT
        if doccano.is_exported(value):
            return doccano.FORMAT
        for known in JSON_FORMATS:
            if known.claims and known.claims(value):
                if known is jsonl.FORMAT and records.counts_tokens(values[:_RECORDS_ASKED]):
                    return records.FORMAT
                # GLiNER's entities look like ours, and only its relations do not.
                is_gliner = known is jsonl.FORMAT and any(
                    map(pipeline.claims, values[:_RECORDS_ASKED])
                )
                return pipeline.FORMAT if is_gliner else known
    is_other = values and isinstance(values[0], dict) and values[0].keys() - {"id", "source"}
    return (
        records.FORMAT
        if is_other and values[0].keys().isdisjoint(("text", "entities"))
        else jsonl.FORMAT
    )


def _has_any(values: Sequence[Any], fields: Fields) -> bool:
    """Whether `--field` is meant for these records. Gold, for one, may be in another format."""
    level, paths = list(values), fields.paths.values()
    for _ in range(_LEVELS):
        if any(follow(own, path) is not None for own in level for path in paths):
            return True
        inner = (
            own.values() if isinstance(own, dict) else own[:3]
            for own in level
            if isinstance(own, dict | list)
        )
        level = [value for own in inner for value in own]
    is_ours = any(map(jsonl.claims, values)) and not any(has_keys(own, "tokens") for own in values)
    return not paths and not is_ours
