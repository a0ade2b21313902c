"""The words of many texts, and hashes that stand for stretches of them."""

import unicodedata
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl

from spanvote.arrays import Ints, bound_of
from spanvote.text.fragments import Fragments
from spanvote.text.hashes import Hashes, RunningHashes, mix
from spanvote.text.texts import BLANKS, Texts

_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
# A mention may still end beside these: Korean particles, for one, attach to the word before them.
_ATTACHED = ("HANGUL", "HALFWIDTH", "IDEOGRAPHIC", "VARIATION")


class _Kind(IntEnum):
    LETTER = 0
    CAPITAL = 1
    DIGIT = 2
    MARK = 3
    ALONE = 4


@lru_cache(maxsize=4096)
def _kind(character: str) -> _Kind:
    category = unicodedata.category(character)[0]
    if category == "M":
        return _Kind.MARK
    if category not in "LN" or unicodedata.name(character, "").startswith(_UNSPACED):
        return _Kind.ALONE
    if category == "N":
        return _Kind.DIGIT
    return _Kind.CAPITAL if character.isupper() else _Kind.LETTER


def _continues(before: Any, kind: Any) -> Any:
    """Whether a character belongs to the word of the one before it, for kinds or arrays of them."""
    return (kind == _Kind.MARK) | (before != _Kind.ALONE) & (kind != _Kind.ALONE)


def is_inside_word(text: str, place: int) -> bool:
    """Whether a mention cannot start or end there."""
    pair = text[place - 1 : place + 1] if place > 0 else ""
    if len(pair) < 2 or pair[0] in BLANKS or not _continues(*map(_kind, pair)):
        return False
    return not any(unicodedata.name(own, "").startswith(_ATTACHED) for own in pair)


@lru_cache(maxsize=256)
def name_hashes(names: tuple[str, ...]) -> Hashes:
    """A hash for each name, whatever its case."""
    return Words(pl.Series(names, dtype=pl.String)).text_hashes


class Words:
    """A word is a run of letters and digits. Any other character is a word by itself, and so is
    each letter of a script that is written without spaces. `fine` also parts digits from letters.

    A *place* counts the non-blank characters of all texts. `start` and `end` are each word's
    places, `doc` is its text, and `first` has each text's first word, and then the total.
    """

    def __init__(self, texts: pl.Series, fine: bool = False) -> None:
        self._texts = Texts(texts)
        positions = self._texts.visible_positions
        self._codes = self._texts.codes[positions]
        self._characters = np.flatnonzero(np.bincount(self._codes))
        self._kind = self._by_character(_kind, np.int8)
        apart = (np.diff(positions, prepend=-2) > 1) | ~_continues(
            np.roll(self._kind, 1), self._kind
        )
        if fine:
            apart |= np.diff(self._kind == _Kind.DIGIT, prepend=False) & (self._kind != _Kind.MARK)
        self.start: Ints = np.flatnonzero(apart)
        self.end: Ints = np.append(self.start, len(positions))[1:]
        self.first = np.append(positions[self.start].searchsorted(self._texts.starts), len(self))
        self.doc = np.arange(len(texts)).repeat(np.diff(self.first))

    def __len__(self) -> int:
        return len(self.start)

    def places(self, ranges: Fragments, doc: Ints) -> Fragments:
        """Ranges of offsets as places. `doc` has each owner's text."""
        ranges, before = ranges.shifted(self._texts.starts[doc]), self._texts.visible_before
        return Fragments(ranges.owner, before[ranges.start], before[ranges.end])

    def touched(self, places: Fragments) -> Fragments:
        """The ranges of words that these ranges of places touch."""
        first = self.end.searchsorted(places.start, "right")
        return Fragments(places.owner, first, self.start.searchsorted(places.end))

    def spans(self, first: Ints, last: Ints) -> tuple[Ints, Ints, Ints]:
        """The text, start and end of each stretch from a first to a last word."""
        doc, positions = self.doc[first], self._texts.visible_positions
        origin = self._texts.starts[doc]
        start, end = positions[self.start[first]], positions[self.end[last] - 1] + 1
        return doc, start - origin, end - origin

    def hashes(self, start: Ints, end: Ints, cased: bool = False) -> Hashes:
        """A hash of the characters between each two places."""
        return mix((self._cased if cased else self._folded).between(start, end))

    @cached_property
    def word_hashes(self) -> Hashes:
        return self.hashes(self.start, self.end)

    @cached_property
    def text_places(self) -> tuple[Ints, Ints]:
        """Where each text starts and ends."""
        edges = np.append(self.start, len(self._codes))[self.first]
        return edges[:-1], edges[1:]

    @cached_property
    def text_hashes(self) -> Hashes:
        return self.hashes(*self.text_places)

    @cached_property
    def shapes(self) -> Ints:
        """For each word, a number for the kinds of characters in it, and for its first one's."""
        kinds = np.bitwise_or.reduceat(1 << self._kind, self.start)
        return kinds.astype(np.int64) * len(_Kind) + self._kind[self.start]

    def _by_character(self, function: Any, dtype: Any) -> Any:
        table = np.zeros(bound_of(self._characters), dtype)
        table[self._characters] = [function(chr(code)) for code in self._characters.tolist()]
        return table.take(self._codes)

    @cached_property
    def _cased(self) -> RunningHashes:
        return RunningHashes(self._codes)

    @cached_property
    def _folded(self) -> RunningHashes:
        return RunningHashes(self._by_character(lambda one: ord(one.lower()[0]), np.uint32))
