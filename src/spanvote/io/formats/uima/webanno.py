"""Reads WebAnno TSV 3: a row for each token, and a column for each feature of each layer."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from spanvote.errors import InputError, excerpt
from spanvote.io.archive import Member
from spanvote.io.formats.uima.cas import Cas, Mark, is_wanted
from spanvote.notices import Notices
from spanvote.text.units import utf16

HEADER = "#FORMAT=WebAnno TSV 3"
_LAYER = re.compile(r"#T_(SP|CH|RL)=(.+)")
_ROW = re.compile(r"(([0-9]+)-[0-9]+)(\.[0-9]+)?\t([0-9]{1,9})-([0-9]{1,9})\t([^\t]*)(?:\t(.*))?")
_STACKED = re.compile(r"(?:\\.|[^|\\])+")
_SLOTS = re.compile(r"(?:\\.|[^;\\])+")
_NUMBERED = re.compile(r"((?:\\.|[^\\])*?)(?:\[([0-9]+)\])?")
_LINK = re.compile(r"([0-9]+-[0-9.]+)(?:\[([0-9]+)_([0-9]+)\])?")
_WIDEST_GAP = 100


@dataclass(frozen=True)
class _Layer:
    kind: str
    name: str
    features: list[str]

    @property
    def width(self) -> int:
        return max(len(self.features), 1)


def read_tsv(file: Member, notices: Notices) -> Cas:
    reader = _Reader(notices)
    lines = file.text().split("\n")
    if not any(line.startswith(HEADER) for line in lines[:5]):
        raise InputError(f"{file.where}:1: expected {HEADER}. Older versions are not read.")
    for number, line in enumerate(lines, 1):
        if layer := _LAYER.fullmatch(line.strip()):
            name, *features = layer[2].split("|")
            reader.layers.append(_Layer(layer[1], name, list(filter(None, features))))
        elif row := _ROW.fullmatch(line):
            reader.add(row, f"{file.where}:{number}")
        elif line.strip() and not line.startswith("#"):
            raise InputError(
                f"{file.where}:{number}: expected a token such as 1-1<tab>0-3<tab>Ada: "
                f"{excerpt(line)}"
            )
    return reader.cas()


class _Reader:
    """The text is put together from the tokens, since the file lacks what is between sentences."""

    def __init__(self, notices: Notices) -> None:
        self.layers: list[_Layer] = []
        self._notices = notices
        self._pieces: list[str] = []
        self._size, self._reach, self._sentence = 0, 0, ""
        self._token = "", 0, 0
        self._marks: dict[object, Mark] = {}
        self._on_token: dict[tuple[str, str], object] = {}
        self._links: list[tuple[Mark, str, tuple[str, str], tuple[str, str]]] = []
        self._slots: dict[object, tuple[Mark, object, str, tuple[str, str | None]]] = {}

    def add(self, row: re.Match[str], where: str) -> None:
        address, span = row[1] + (row[3] or ""), self._place(row, where)
        cells = (row[7] or "").rstrip().split("\t") if self.layers else []
        if len(cells) != (width := sum(layer.width for layer in self.layers)):
            raise InputError(f"{where}: expected {width + 3} columns, as the header says.")
        for layer in self.layers:
            own, cells = cells[: layer.width], cells[layer.width :]
            columns = [[] if cell == "_" else _STACKED.findall(cell) for cell in own]
            if any(columns) and is_wanted(layer.name, where, self._notices):
                if layer.kind == "CH":
                    self._notices.add("chain-layer", where)
                else:
                    self._add_marks(layer, columns, address, Mark(where, layer.name, {}, *span))

    def _place(self, row: re.Match[str], where: str) -> tuple[int, int]:
        begin, end = int(row[4]), int(row[5])
        if row[3]:  # a part of the token before it
            word, origin, start = self._token
            ruler = utf16(word)
            return start + ruler.to_points(begin - origin), start + ruler.to_points(end - origin)
        spellings = (_unescaped(row[6]), row[6])
        fitting = [own for own in spellings if utf16(own).to_units(len(own)) == end - begin]
        if not fitting or begin < self._reach:
            raise InputError(f"{where}: the offsets {begin}-{end} do not fit {excerpt(row[6])}.")
        gap = " " * min(begin - self._reach, _WIDEST_GAP)
        gap = gap.replace(" ", "\n", 1) if self._sentence not in ("", row[2]) else gap
        self._pieces += [gap, fitting[0]]
        self._token = fitting[0], begin, self._size + len(gap)
        self._size += len(gap) + len(fitting[0])
        self._reach, self._sentence = end, row[2]
        return self._token[2], self._size

    def _add_marks(self, layer: _Layer, columns: list[list[str]], address: str, mark: Mark) -> None:
        is_link = layer.kind == "RL"
        # A slot has two columns, for its roles and its targets. Neither is a plain value.
        plain = [
            (name, column)
            for name, before, column in zip(
                layer.features, ["", *layer.features], columns, strict=False
            )
            if not name.startswith(("ROLE_", "BT_")) and not before.startswith("ROLE_")
        ]
        for place, lead in enumerate(columns[-1] if is_link else columns[0]):
            values = {name: _split(own[place])[0] for name, own in plain if place < len(own)}
            own = replace(mark, features={name: v for name, v in values.items() if v is not None})
            if not is_link:
                number = _split(lead)[1]
                key = (layer.name, number) if number else (layer.name, address, place)
                self._marks[key] = replace(self._marks.get(key, own), end=own.end)
                if not number or (layer.name, address) not in self._on_token:
                    self._on_token[layer.name, address] = key
                self._add_slots(layer, columns, place, key, mark)
            elif link := _LINK.fullmatch(lead):
                base = layer.features[-1].removeprefix("BT_") if layer.features else ""
                self._links.append((own, base, (link[1], link[2]), (address, link[3])))
            else:
                raise InputError(
                    f"{mark.where}: expected a token such as 1-2, not {excerpt(lead)}."
                )

    def _add_slots(
        self, layer: _Layer, columns: list[list[str]], place: int, key: object, mark: Mark
    ) -> None:
        """Each token of a span repeats its slots."""
        for column, (name, base) in enumerate(pairwise(layer.features)):
            cells = [own[place] for own in columns[column : column + 2] if place < len(own)]
            if name.startswith("ROLE_") and len(cells) == 2:
                feature = name.rpartition(":")[2].partition("_")[0]
                for turn, pair in enumerate(zip(*map(_SLOTS.findall, cells), strict=False)):
                    (role, _), (address, number) = map(_split, pair)
                    if address:
                        link = replace(mark, role=role or feature)
                        self._slots[key, name, turn] = link, key, base, (address, number)

    def cas(self) -> Cas:
        def span(layer: str, address: str, number: str | None) -> object:
            if number not in (None, "0"):
                return layer, number
            return self._on_token.get((layer, address))

        links: dict[object, Mark] = {
            number: replace(mark, ends=(span(base, *start), span(base, *end)))
            for number, (mark, base, start, end) in enumerate(self._links)
        }
        for name, (mark, head, base, tail) in self._slots.items():
            links[name] = replace(mark, ends=(head, span(base, *tail)))
        return Cas("".join(self._pieces), None, {**self._marks, **links})


def _split(cell: str) -> tuple[str | None, str | None]:
    """A cell's value, if it has one, and the number that ties its tokens together."""
    found = _NUMBERED.fullmatch(cell)
    value, number = found.groups() if found else (cell, None)
    return None if value == "*" else _unescaped(value), number


def _unescaped(text: str) -> str:
    return re.sub(
        r"\\(.)", lambda found: {"t": "\t", "n": "\n", "r": "\r"}.get(found[1], found[1]), text
    )
