"""A table with a row for each token, as rows of tokens and tags for each sentence."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from spanvote.io.fields import Fields, plain
from spanvote.io.formats.tags import TAG
from spanvote.io.json_records import Record

_TOKEN = ("token", "word", "form", "tokens", "words", "tokentext", "text")
_TAG = (
    "nertag",
    "nertags",
    "ner",
    "netag",
    "ne",
    "tag",
    "tags",
    "label",
    "labels",
    "bio",
    "iob",
    "entity",
)
_SENTENCE = (
    "sentence",
    "sentenceid",
    "sentid",
    "sentenceidx",
    "sentencenumber",
    "sentenceno",
    "sent",
)
NAMES = {*_TOKEN, *_TAG, *_SENTENCE}
_OUTSIDE = ("other", "others", "none", "out", "outside", "-", "_")
_SAMPLE = 5000
NUMBER_ID = re.compile(r"(0|[1-9][0-9]{0,14})(?:\.0)?")


def _column(names: Sequence[str], keys: Sequence[str]) -> str | None:
    return next((key for name in names for key in keys if plain(key) == name), None)


def as_sentences(rows: Sequence[Record], fields: Fields) -> list[Record] | None:
    """`None` if the rows are no tokens. Several columns of tags are several sources."""
    sample = [own.value for own in rows[:_SAMPLE] if own.value]
    keys = [*{key: None for own in sample for key in own}]
    token = _column([plain(fields.paths.get("tokens", "")), *_TOKEN], keys)
    cells = [own.get(token) for own in sample if own.get(token) is not None]
    if token is None or any(isinstance(own, list | dict) for own in cells):
        return None
    is_whole_text = plain(token) == "text" and "mention" in map(plain, keys)
    if is_whole_text or 10 * sum(
        " " in str(own).strip() or str(own).startswith(("['", '["')) for own in cells
    ) > len(cells):
        return None

    def are_tags(key: str) -> bool:
        values = {str(own[key]).strip() for own in sample if key in own}
        return any(len(own) > 2 or own == "O" for own in values) and all(
            re.match(TAG, own) for own in values
        )

    named = _column(
        [plain(fields.paths.get(role, "")) for role in ("tags", "label")] + [*_TAG], keys
    )
    tagged = [key for key in keys if key != token and are_tags(key) and "chunk" not in plain(key)]
    columns = [named] if named and (named in tagged or not tagged) else tagged
    values = Counter(str(own.get(key, "O")).strip() for own in sample for key in columns)
    usual = values.most_common(1)[0][0] if values else ""
    outside = usual if usual.lower() in _OUTSIDE and "O" not in values else "O"
    # A list of mentions may have the same columns, but it has nothing outside an entity.
    if not columns or not (tagged or usual == outside or usual == "0"):
        return None
    ids = [_column(_SENTENCE, keys), *(key for key in fields.keys("id", keys) if key != token)]
    ids = [key for key in dict.fromkeys(ids) if key and not _counts_tokens(key, sample)]
    return _grouped(
        rows, token, columns, outside, ids, next(iter(fields.keys("source", keys)), None)
    )


def _counts_tokens(key: str | None, sample: Sequence[dict[str, Any]]) -> bool:
    values = [str(own.get(key or "")) for own in sample]
    changes = sum(a != b and "None" not in (a, b) for a, b in pairwise(values))
    return plain(key or "") == "id" and changes > 0.9 * len(values)


def _grouped(
    rows: Sequence[Record],
    token: str,
    columns: list[str],
    outside: str,
    ids: list[Any],
    source: str | None,
) -> list[Record]:
    """An id need only be on a sentence's first row. Without ids, an empty row ends a sentence."""
    sentences: dict[Any, Record] = {}
    current: list[Any] = [None] * (len(ids) + 1)
    number, keys, above = 0, [*ids, source], None
    for record in rows:
        row = record.value
        if not row:
            number += not ids
            continue
        if (cells := [*map(row.get, keys)]) != above:
            named = [_tidy(row.get(key, own)) for key, own in zip(keys, current, strict=True)]
            number += bool(ids) and named[:-1] != current[:-1]
            current, above = named, cells
        for column in columns:
            name = column if len(columns) > 1 else current[-1]
            if (sentence := sentences.get((number, name))) is None:
                own: dict[str, Any] = {
                    "id": current[0] if ids else None,
                    "source": name,
                    "tokens": [],
                    "ner_tags": [],
                }
                own |= dict(zip(ids[1:], current[1:], strict=False))
                sentence = sentences[number, name] = Record(record.where, own)
            tag = str(row.get(column, "O")).strip() or "O"
            sentence.value["tokens"].append(str(row.get(token, "")).strip())
            sentence.value["ner_tags"].append("O" if tag == outside else tag)
    return list(sentences.values())


def _tidy(cell: Any) -> Any:
    if cell is None:
        return None
    found = NUMBER_ID.fullmatch(name := str(cell).strip())
    return int(found[1]) if found else name
