"""The units in which tools count a text, and where its words end."""

from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate

import regex

Unit = Callable[[str], "Ruler"]

_LETTER = r"[\p{L}\p{N}\p{M}]"
# Korean has spaces, but its particles attach to the word before them.
_UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    r"\p{Tibetan}]"
)
_INSIDE_WORD = regex.compile(
    rf"(?<={_LETTER})(?<![\ufe0e\ufe0f])(?:\p{{M}}|(?<!{_UNSPACED})(?!{_UNSPACED}){_LETTER})"
)


class Ruler:
    """Converts between a text's code points and another unit. Past its end, both count alike."""

    def __init__(self, points: list[int], units: list[int]) -> None:
        self._points, self._units = points, units

    def to_points(self, offset: int) -> int:
        return _converted(offset, self._units, self._points)

    def to_units(self, offset: int) -> int:
        return _converted(offset, self._points, self._units)


def _converted(offset: int, given: list[int], wanted: list[int]) -> int:
    if offset >= given[-1] or offset < 0:
        return offset if offset < 0 else offset - given[-1] + wanted[-1]
    return wanted[bisect_right(given, offset) - 1]


_SAME = Ruler([0], [0])


def code_points(text: str) -> Ruler:
    return _SAME


@lru_cache(maxsize=4)
def utf16(text: str) -> Ruler:
    return _by_width(text, "utf-16-le", 2)


@lru_cache(maxsize=4)
def utf8(text: str) -> Ruler:
    return _by_width(text, "utf-8", 1)


def graphemes(text: str) -> Ruler:
    """What a reader takes for one character."""
    points = [0, *accumulate(map(len, regex.findall(r"\X", text)))]
    return _SAME if len(points) > len(text) else Ruler(points, list(range(len(points))))


def _by_width(text: str, encoding: str, width: int) -> Ruler:
    if len(text.encode(encoding)) == width * len(text):
        return _SAME
    units = [0, *accumulate(len(character.encode(encoding)) // width for character in text)]
    return Ruler(list(range(len(units))), units)


def is_inside_word(text: str, place: int) -> bool:
    return bool(_INSIDE_WORD.match(text, place))
