"""Finds the places of mentions that come without offsets."""

import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property

from spanvote.text.texts import BLANKS, WORD
from spanvote.text.words import is_inside_word

Span = tuple[int, int]

_PLAIN_SIGNS = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014\u2212", "''\"\"-----"
)


@cache
def _folded(character: str) -> str:
    if character in BLANKS:
        return ""
    return unicodedata.normalize("NFD", character.casefold()).translate(_PLAIN_SIGNS)


def folded(text: str) -> str:
    """What is left without blanks, letter case, Unicode composition and typographic signs."""
    return "".join(map(_folded, text))


class Finder:
    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _key(self) -> str:
        return folded(self._text)

    @cached_property
    def _origin(self) -> list[int]:
        return [place for place, own in enumerate(self._text) for _ in _folded(own)]

    @cached_property
    def _is_plain(self) -> bool:
        """Whether a mention can be spelled in it in only one way, letter case aside."""
        return self._text.isascii() and self._text.isprintable() and "  " not in self._text

    def has(self, mention: str) -> bool:
        return bool(self.occurrences(mention))

    def occurrences(self, mention: str, wanted: int = 1) -> list[Span]:
        """The mention's whole-word occurrences. Those in another case, and then those with other
        spacing, count only while there are fewer than `wanted`. So `US` does not find `us`.
        """
        if (
            self._is_plain
            and mention.strip() == mention
            and len(exact := self._exact(mention)) >= wanted
        ):
            return exact
        words = _words(mention)
        tiers: tuple[list[Span], ...] = [], [], []
        for start, end in self._alike(folded(mention)):
            own = _words(self._text[start:end])
            is_recased = list(map(folded, own)) == list(map(folded, words))
            tiers[0 if own == words else 1 if is_recased else 2].append((start, end))
        found: list[Span] = []
        for tier in tiers:
            found += tier if len(found) < wanted else []
        return sorted(found)

    def _exact(self, mention: str) -> list[Span]:
        text, found = self._text, []
        start = text.find(mention) if mention else -1
        while start >= 0:
            end = start + len(mention)
            if is_whole := not (is_inside_word(text, start) or is_inside_word(text, end)):
                found.append((start, end))
            start = text.find(mention, end if is_whole else start + 1)
        return found

    def _alike(self, key: str) -> list[Span]:
        origin, found = self._origin, []
        first = self._key.find(key) if key else -1
        while first >= 0:
            after = first + len(key)
            start, end = origin[first], origin[after - 1] + 1
            splits = origin[first - 1 : first] == [start] or origin[after : after + 1] == [end - 1]
            is_whole = not (splits or any(is_inside_word(self._text, at) for at in (start, end)))
            if is_whole:
                found.append((start, end))
            first = self._key.find(key, after if is_whole else first + 1)
        return found


def _words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFC", text).translate(_PLAIN_SIGNS))


def locate(finder: Finder, listed: Sequence[tuple[str, str]]) -> list[list[Span]]:
    """The places of each listed mention and label.

    A mention marks all its occurrences, except those inside a longer mention if there are others.
    One that is listed with several labels gets them in the order of the list.
    """
    rows: dict[str, list[int]] = defaultdict(list)
    for row, (mention, _) in enumerate(listed):
        rows[mention].append(row)
    found = {mention: finder.occurrences(mention, len(own)) for mention, own in rows.items()}
    covered = _covered({span for spans in found.values() for span in spans})
    places: list[list[Span]] = [[] for _ in listed]
    for mention, own in rows.items():
        free = [span for span in found[mention] if span not in covered]
        inner = [span for span in found[mention] if span in covered]
        spans = sorted(free + inner[: max(len(own) - len(free), 0)])
        if len({listed[row][1] for row in own}) == 1:
            for row in own:
                places[row] = spans
        else:
            for turn, row in enumerate(own):
                places[row] = spans[turn : turn + 1] or spans[-1:]
    return places


def _covered(spans: set[Span]) -> set[Span]:
    covered, reach = set(), 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if end <= reach:
            covered.add((start, end))
        reach = max(reach, end)
    return covered


def nearest_pair(heads: Sequence[Span], tails: Sequence[Span]) -> tuple[Span, Span] | None:
    """The closest two different spans, one from each list. Both lists are in order."""
    pairs = [
        (head, tail)
        for head in heads
        for place in [bisect_left(tails, head)]
        for tail in tails[max(place - 1, 0) : place + 2]
        if tail != head
    ]
    return min(pairs, key=lambda pair: max(pair)[0] - min(pair)[1], default=None)
