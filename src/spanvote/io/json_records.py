"""Reads the records of a JSON file, whether it has one a line, an array of them, or just one."""

import json
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from spanvote import limits
from spanvote.corpus.bounds import TOO_DEEP, is_too_deep
from spanvote.errors import InputError, excerpt
from spanvote.io.files import head_of, is_gzipped, read_text

T = TypeVar("T")
Offset = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]

BROKEN = object()
_decode = msgspec.json.Decoder().decode
_HEAD = 1 << 18
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)
# Joined files leave byte-order marks between records, and chat models put fences around them.
_BETWEEN = re.compile(r"(?:[\s\ufeff]+|```[a-zA-Z]*)*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class Record(msgspec.Struct, frozen=True):
    """One JSON value, with the file and line that it starts on."""

    where: str
    value: Any

    def typed(self, kind: type[T]) -> T:
        # Not strict, since offsets that passed through a data frame come back as 3.0 or "3".
        try:
            return msgspec.convert(self.value, kind, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"{self.where}: {error}.") from error

    def as_line(self) -> "Record":
        """A model's bare list of entities, as the line that it belongs on."""
        return (
            Record(self.where, {"entities": self.value}) if isinstance(self.value, list) else self
        )

    def other_keys(self, own: Iterable[str]) -> dict[str, Any]:
        return {key: value for key, value in self.value.items() if key not in own}


def read_records(path: Path, is_log: bool = False) -> list[Record]:
    return parse_records(read_text(path), str(path), is_log=is_log)


def parse_records(text: str, name: str, first_line: int = 1, is_log: bool = False) -> list[Record]:
    """is_log: its writer may have stopped within the last line, whose value is then `BROKEN`."""
    lines = text.rstrip().split("\n") if text.startswith("{") else []
    records = _plain_lines(lines, name, first_line)
    if lines and len(records) == len(lines):
        return records
    try:
        return list(_Scanner(text, name, first_line).records())
    except InputError:
        whole, _, last = text.rstrip().rpartition("\n")
        if not (is_log and whole.rstrip().endswith("}") and last.startswith("{")):
            raise
        broken = Record(f"{name}:{first_line + whole.count(chr(10)) + 1}", BROKEN)
        return [*parse_records(whole, name, first_line), broken]


def _plain_lines(lines: list[str], name: str, first_line: int) -> list[Record]:
    """Those from the start that have one value each. They are read several times as fast."""
    records = []
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        for number, line in enumerate(lines, first_line):
            value = _decode(line)
            if line.count("[") + line.count("{") >= limits.JSON_DEPTH and is_too_deep(value):
                break
            records.append(Record(f"{name}:{number}", value))
    return records


def first_records(path: Path) -> list[Any]:
    """The values at the start of a file, as far as they are JSON, and `[]` for any other file."""
    text = head_of(path, _HEAD)
    if not text.startswith(("{", "["), _Scanner(text, "").skip(0)):
        return []
    most = limits.LINE_BYTES if is_gzipped(path) else limits.UNPACKED_BYTES
    return _leading_values(text) or _leading_values(head_of(path, most))


def _leading_values(text: str) -> list[Any]:
    values = []
    with suppress(InputError):
        for record in _Scanner(text, "").records():
            values.append(record.value)
    return values


class _Scanner:
    def __init__(self, text: str, name: str, first_line: int = 1) -> None:
        self._text, self._name = text, name
        self._counted, self._line, self._first_line = 0, first_line, first_line

    def skip(self, place: int) -> int:
        found = _BETWEEN.match(self._text, place)
        return found.end() if found else place

    def records(self) -> Iterator[Record]:
        text, place = self._text, self.skip(0)
        while place < len(text):
            if self._is_whole_array(place):
                place = yield from self._items(place)
            else:
                record, place = self._value(place)
                yield record
            place = self.skip(place)

    def _is_whole_array(self, place: int) -> bool:
        """An array is a record itself only as the first of several lines, each with one."""
        if self._text[place] != "[" or place > self.skip(0):
            return False
        line_end = self._text.find("\n", place)
        closes = line_end >= 0 and self._text[place:line_end].rstrip().endswith("]")
        return not (closes and self._text.startswith("[", self.skip(line_end)))

    def _items(self, start: int) -> Generator[Record, None, int]:
        place, number = self.skip(start + 1), 0
        while not self._text.startswith("]", place):
            line = self._line
            record, place = self._value(place)
            number += 1
            # On one long line, only its number tells an item from the others.
            yield (
                Record(f"{record.where}, item {number}", record.value)
                if line == self._line
                else record
            )
            place = self.skip(place)
            if self._text.startswith(",", place):
                place = self.skip(place + 1)
            elif not self._text.startswith("]", place):
                raise self._error(place, "expected a comma or the end of the array")
        return place + 1

    def _value(self, start: int) -> tuple[Record, int]:
        self._line += self._text.count("\n", self._counted, start)
        self._counted, where = start, f"{self._name}:{self._line}"
        try:
            value, end = _DECODER.raw_decode(self._text, start)
            if _SURROGATE.search(self._text, start, end):
                json.dumps(value, ensure_ascii=False).encode()
        except json.JSONDecodeError as error:
            raise self._error(error.pos, error.msg) from error
        except UnicodeError as error:
            raise self._error(start, "a string has half of a UTF-16 pair") from error
        except ValueError as error:
            raise self._error(start, "a number is too long") from error
        except RecursionError as error:
            raise InputError(f"{where}: {TOO_DEEP}.") from error
        if is_too_deep(value):
            raise InputError(f"{where}: {TOO_DEEP}.")
        return Record(where, value), end

    def _error(self, place: int, problem: str) -> InputError:
        line = self._text.count("\n", 0, place) + self._first_line
        found = excerpt(self._text[place : place + 61]) if place < len(self._text) else "the end"
        return InputError(f"{self._name}:{line}: this is not valid JSON ({problem}), at {found}.")


def as_lines(values: Iterable[Any]) -> str:
    """JSON Lines. Some tools would end a line at these characters, so they are escaped."""
    text = "".join(msgspec.json.encode(value).decode() + "\n" for value in values)
    return re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)


def first_item(value: Any) -> Any:
    """The first item of a list, and `None` for an empty one or any other value."""
    return value[0] if isinstance(value, list) and value else None


def has_keys(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)
