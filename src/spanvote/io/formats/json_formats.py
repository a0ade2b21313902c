"""The formats that are JSON records, and which of them some records are in."""

from collections.abc import Sequence
from typing import Any

from spanvote.io.base import Format
from spanvote.io.formats import (
    bioc,
    doccano,
    jsonl,
    label_studio,
    langextract,
    llm,
    pipeline,
    prodigy,
    token_rows,
)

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
        llm,
    )
]
_RECORDS_ASKED = 200


def recognise_records(values: Sequence[Any]) -> Format:
    """The first record that shows its format decides. If none does, the format is our own."""
    for value in values:
        if doccano.is_exported(value):
            return doccano.FORMAT
        for known in JSON_FORMATS:
            if known.claims and known.claims(value):
                # GLiNER's entities look like ours, and only its relations do not.
                is_gliner = known is jsonl.FORMAT and any(
                    map(pipeline.claims, values[:_RECORDS_ASKED])
                )
                return pipeline.FORMAT if is_gliner else known
    return jsonl.FORMAT
