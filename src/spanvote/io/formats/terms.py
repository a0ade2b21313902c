"""Lists of terms: a table, a JSON object, plain lines, or the patterns of spaCy's EntityRuler."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spanvote.errors import InputError, excerpt
from spanvote.io.fields import Fields, Kinds, plain
from spanvote.io.files import ending, read_text
from spanvote.io.formats.tables.files import HEAD_ROWS, read_sheets
from spanvote.io.json_records import Record, first_records, read_records
from spanvote.notices import Notices

_TERM = ("term", "pattern", "alias", "synonym", "string", "terms")
_ENTRY: Kinds = (("mention", (str,)), ("label", (str,)))
_IDS = ("id", "identifier", "kbid", "conceptid", "cui", "code")
_WORD_KEYS = {"ORTH", "TEXT", "LOWER"}


@dataclass(frozen=True, slots=True)
class Term:
    """is_words: its words may or may not have blanks between them in a text."""

    text: str
    label: str
    identifier: str | None = None
    ignores_case: bool = False
    is_words: bool = False


def read_terms(path: Path, notices: Notices) -> list[Term]:
    """A term without a label has the file's name as one."""
    if ending(path) in (".json", ".jsonl", ".ndjson") or any(
        isinstance(own, dict) for own in first_records(path)
    ):
        records = read_records(path)
    elif ending(path) in (".csv", ".tsv", ".xlsx") or "\t" in read_text(path):
        records = list(_rows(path))
    else:
        lines = enumerate(read_text(path).split("\n"), 1)
        records = [Record(f"{path}:{number}", line) for number, line in lines]
    fields = Fields()
    terms = [own for record in records for own in _terms(record, path.stem, fields, notices)]
    if not (terms := [own for own in terms if own.text.strip()]):
        raise InputError(f"{path}: found no terms in it, and it is no tagger that train wrote.")
    return terms


def _is_header(row: Any) -> int:
    found = Fields().take({"mention" if plain(own) in _TERM else own: "" for own in row}, _ENTRY)[0]
    return (
        len(found)
        if len(found) > 1 or (len([*filter(None, row)]) == 1 and "mention" in found)
        else 0
    )


def _rows(path: Path) -> Iterator[Record]:
    """Without a header, a row has a term and then its label."""
    for sheet in read_sheets(path, _is_header):
        rates = [_is_header(row) for row in sheet.rows[:HEAD_ROWS]]
        has_labels = any(len([*filter(None, row)]) > 1 for row in sheet.rows[:HEAD_ROWS])
        first = next(
            (row for row, own in enumerate(rates) if own > has_labels and (has_labels or not row)),
            -1,
        )
        header = (
            ["term", "label", "id"] if first < 0 else [own.strip() for own in sheet.rows[first]]
        )
        for row, line in zip(sheet.rows[first + 1 :], sheet.lines[first + 1 :], strict=False):
            if cells := {
                key: own.strip() for key, own in zip(header, row, strict=False) if own.strip()
            }:
                yield Record(f"{sheet.where}{line}", cells)


def _terms(record: Record, usual: str, fields: Fields, notices: Notices) -> Iterator[Term]:
    value = record.value
    if isinstance(value, list) and len(value) == 2:
        value = {"term": value[0], "label": value[1]}
    if isinstance(value, str):
        yield Term(value, usual)
        return
    if not isinstance(value, dict):
        raise InputError(f"{record.where}: expected a term and its label: {excerpt(str(value))}")
    named = {"mention" if plain(key) in _TERM else key: own for key, own in value.items()}
    found, rest = fields.take(named, _ENTRY)
    id = next((str(own) for key, own in rest.items() if plain(key) in _IDS and own), None)
    if isinstance(pattern := value.get("pattern"), list):
        keys = [{*map(str.upper, own)} if isinstance(own, dict) else set() for own in pattern]
        words = [word for own in pattern if isinstance(own, dict) for word in own.values()]
        if all(len(own) == 1 and own <= _WORD_KEYS for own in keys) and all(
            type(own) is str for own in words
        ):
            yield Term(" ".join(words), found.get("label", usual), id, {"LOWER"} in keys, True)
        else:
            notices.add("pattern-not-read", record.where)
    elif "mention" in found:
        yield Term(found["mention"], found.get("label", usual), id)
    elif "label" not in found and all(isinstance(own, str | list) for own in value.values()):
        for key, own in value.items():
            yield from (
                [Term(key, own)] if isinstance(own, str) else (Term(str(text), key) for text in own)
            )
    else:
        raise InputError(f"{record.where}: found no term. Name its column or key `term`.")
