"""The units in which tools count a text, and the conversion between them and code points."""

import unicodedata
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import regex

from spanvote.arrays import Bools, Ints, mask_of, offsets
from spanvote.text.texts import CARRIAGE_RETURN, LINE_FEED, code_points_of

Unit = Callable[[str], "Ruler"]
Offsets = TypeVar("Offsets", int, Ints)


class Ruler:
    """`widths` has the units of each code point. Outside the text, both count alike."""

    def __init__(self, widths: Ints | Bools) -> None:
        self._before, self._is_same = offsets(widths), bool((widths == 1).all())

    def to_points(self, offset: Offsets) -> Offsets:
        return self._convert(
            offset, int(self._before[-1]), lambda at: self._before.searchsorted(at, "right") - 1
        )

    def to_units(self, offset: Offsets) -> Offsets:
        return self._convert(offset, len(self._before) - 1, self._before.take)

    def _convert(self, offset: Offsets, end: int, convert: Callable[[Any], Any]) -> Offsets:
        if self._is_same:
            return offset
        if isinstance(offset, int):
            return int(convert(inside := min(max(offset, 0), end))) + offset - inside
        return convert(within := offset.clip(0, end)) + offset - within


_SAME = Ruler(np.zeros(0, int))


def code_points(text: str) -> Ruler:
    return _SAME


def utf16(text: str) -> Ruler:
    return _SAME if text.isascii() else Ruler(1 + (code_points_of(text) > 0xFFFF))


def utf8(text: str) -> Ruler:
    return (
        _SAME
        if text.isascii()
        else Ruler(np.digitize(code_points_of(text), [0, 0x80, 0x800, 0x10000]))
    )


def graphemes(text: str) -> Ruler:
    """What a reader takes for one character."""
    if text.isascii():
        return single_line_ends(text)
    starts = np.array([found.start() for found in regex.finditer(r"\X", text)], int)
    return Ruler(mask_of(starts, len(text)))


def single_line_ends(text: str) -> Ruler:
    codes = code_points_of(text)
    return Ruler(~((codes == LINE_FEED) & _follows_return(codes)))


def double_line_ends(text: str) -> Ruler:
    codes = code_points_of(text)
    return Ruler(1 + ((codes == LINE_FEED) & ~_follows_return(codes)))


def _follows_return(codes: Ints) -> Bools:
    return np.append(False, codes == CARRIAGE_RETURN)[:-1]


def composed(text: str) -> Ruler:
    """A character that Unicode composition would join with those before it counts nothing."""
    widths, last = np.ones(len(text), bool), ""
    for place, character in enumerate(() if unicodedata.is_normalized("NFC", text) else text):
        both = unicodedata.normalize("NFC", last + character)
        widths[place], last = not last or len(both) > 1, both[-1]
    return Ruler(widths)


def decomposed(text: str) -> Ruler:
    codes, which = np.unique(code_points_of(text), return_inverse=True)
    widths = np.array([len(unicodedata.normalize("NFD", chr(code))) for code in codes.tolist()])
    return Ruler(widths[which])
