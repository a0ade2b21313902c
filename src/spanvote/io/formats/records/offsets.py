"""Finds what a file's offsets count: characters or tokens, with the end outside or inside."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from spanvote.io.fields import OFFSETS
from spanvote.io.formats.locate import Span, folded
from spanvote.io.formats.records.items import Item
from spanvote.text import units
from spanvote.text.texts import WORD
from spanvote.text.words import is_inside_word

_UNITS: dict[str, units.Unit] = {
    "CRLF as one character": units.single_line_ends,
    "UTF-16 units": units.utf16,
    "bytes": units.utf8,
}
SAMPLE = 1000
_CLEARLY = 0.2
_ENOUGH = 20


@dataclass
class Text:
    """`tokens` are the record's own, if it has any. `is_joined`: the text was made of them."""

    text: str
    tokens: Sequence[str] | None = None
    is_joined: bool = False

    @cached_property
    def places(self) -> list[Span]:
        """Of the tokens, as far as they are in the text, or else of its words."""
        if self.tokens is None:
            return [own.span() for own in WORD.finditer(self.text)]
        places, end = [], 0
        for token in self.tokens:
            if (start := self.text.find(token, end)) < 0:
                break
            places.append((start, end := start + len(token)))
        return places

    @cached_property
    def rulers(self) -> dict[str, units.Ruler]:
        return {name: unit(self.text) for name, unit in _UNITS.items()}

    def span(self, item: Item, reading: str) -> Span | None:
        """In characters. `None` if it has tokens that the text lacks."""
        assert item.start is not None
        start, end = item.start, item.end
        if end is None:
            starts = (start, *(own.to_points(start) for own in self.rulers.values()))
            start = next(
                (own for own in starts if self.text.startswith(item.mention or "", own)), start
            )
            return start, start + len(item.mention or "")
        if reading in _UNITS:
            return self.rulers[reading].to_points(start), self.rulers[reading].to_points(end)
        end += reading.endswith("inclusive")
        if not (item.in_tokens or reading.startswith("tokens")):
            return start, end
        return (
            (self.places[start][0], self.places[end - 1][1])
            if start < end <= len(self.places)
            else None
        )

    def fits(self, item: Item, span: Span | None) -> bool:
        if span is None or not span[0] < span[1] <= len(self.text):
            return False
        own = self.text[span[0] : span[1]]
        if item.mention is not None and not item.fragments:
            return own == item.mention or folded(own) == folded(item.mention)
        return own == own.strip() and not any(is_inside_word(self.text, edge) for edge in span)


def choose_reading(texts: Sequence[Text], listed: Sequence[Sequence[Item]]) -> str:
    """One of `OFFSETS`, or another unit. Characters stay unless another reading fits better."""
    every = ((text, own) for text, items in zip(texts, listed, strict=True) for own in items)
    pairs = [*islice((pair for pair in every if pair[1].end is not None), SAMPLE)]
    if not pairs:
        return OFFSETS[0]
    # Lists of numbers mostly have the last token inside, and objects mostly do not.
    items, by_tokens = [item for _, item in pairs], [*OFFSETS[2:]]
    is_long = len(items) >= _ENOUGH and all(own.start != own.end for own in items)
    by_tokens = by_tokens[:: -1 if items[0].is_bare and not is_long else 1]
    has_tokens = any(text.tokens is not None for text, _ in pairs)
    readings = [*OFFSETS[:2], *_UNITS]
    if has_tokens and pairs[0][0].is_joined:
        readings = by_tokens + readings
    elif has_tokens or all(own.mention is not None or own.in_tokens for own in items):
        readings += by_tokens
    best, most = readings[0], -1.0
    for reading in readings:
        share = sum(text.fits(own, text.span(own, reading)) for text, own in pairs) / len(pairs)
        if share == 1:
            return reading
        best, most = (reading, share) if share > most + _CLEARLY else (best, most)
    return best
