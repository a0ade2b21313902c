"""Many texts as one array of code points, so that offsets can be handled in bulk."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spanvote.arrays import Bools, Ints, offsets, stretches_between

# Zero-width spaces and stray byte-order marks are as invisible as any other blank.
_BLANK_CODES = [code for code in range(0x3001) if chr(code).isspace()] + [0x200B, 0xFEFF]
_IS_BLANK = np.zeros(0x110000, bool)
_IS_BLANK[_BLANK_CODES] = True

BLANKS = "".join(map(chr, _BLANK_CODES))
BLANK_RUN = r"[\s\x1c-\x1f\u200b\ufeff]+"
WORD = re.compile(f"[^{BLANKS}]+")
LINE = r"[^\r\n]*\S[^\r\n]*"
LINE_FEED, CARRIAGE_RETURN, SPACE = 10, 13, 32


def text_key(text: pl.Expr) -> pl.Expr:
    """What is left of a text once blanks and Unicode composition are set aside."""
    # Most blanks are spaces and most text is ASCII, and both are several times as quick.
    bare = text.str.replace_all(" ", "", literal=True)
    return bare.map_batches(_rest_of_key, pl.String, is_elementwise=True)


def _rest_of_key(texts: pl.Series) -> pl.Series:
    codes = np.frombuffer(texts.str.join("").cast(pl.Binary).item(), np.uint8)
    is_ascii = codes.max(initial=0) < 128
    if not is_ascii or codes.min(initial=SPACE) < SPACE:
        texts = texts.str.replace_all(BLANK_RUN, "")
    return texts if is_ascii else texts.str.normalize("NFD")


def folded_key(text: pl.Expr) -> pl.Expr:
    """The key without letter case, which is just as long."""
    return text_key(text).str.to_lowercase().str.replace_all("\u03c2", "\u03c3", literal=True)


def code_points_of(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


class Texts:
    """Texts laid end to end, each followed by a line feed.

    A *position* counts from the start of the whole; an *offset*, from the start of one text.
    """

    def __init__(self, texts: pl.Series) -> None:
        joined = texts.str.join("\n").item() + "\n"
        self.series = texts
        self._encoded = joined.encode()
        self.codes: NDArray[np.unsignedinteger[Any]] = (
            np.frombuffer(self._encoded, np.uint8) if joined.isascii() else code_points_of(joined)
        )
        self.lengths = texts.str.len_chars().to_numpy().astype(np.int64)
        self.starts = offsets(self.lengths + 1)[:-1]

    @property
    def joined(self) -> str:
        return self._encoded.decode()

    @cached_property
    def visible(self) -> Bools:
        # A comparison settles most characters, far faster than the table.
        visible = self.codes > SPACE
        rest = np.flatnonzero((self.codes < SPACE) | (self.codes > 127))
        visible[rest] = self.are_visible(rest)
        return visible

    def are_visible(self, positions: Ints) -> Bools:
        return ~_IS_BLANK[self.codes[positions]]

    @cached_property
    def visible_positions(self) -> Ints:
        return np.flatnonzero(self.visible)

    @cached_property
    def visible_before(self) -> Ints:
        """How many non-blank characters lie before each position."""
        return offsets(self.visible)

    @cached_property
    def line_breaks(self) -> Bools:
        return (self.codes == LINE_FEED) | (self.codes == CARRIAGE_RETURN)

    @cached_property
    def lines(self) -> tuple[Ints, Ints, pl.Series]:
        """The start, end and text of each line that is not blank."""
        starts, ends = stretches_between(self.line_breaks)
        filled = self.visible_before[starts] < self.visible_before[ends]
        return starts[filled], ends[filled], self.slices(starts[filled], ends[filled])

    @cached_property
    def _utf8(self) -> pl.Series:
        return pl.Series([self._encoded])

    @cached_property
    def _bytes_before(self) -> Ints:
        """How many bytes of UTF-8 lie before each position."""
        data = np.frombuffer(self._encoded, np.uint8)
        return np.append(np.flatnonzero((data & 0xC0) != 0x80), len(data))

    def slices(self, starts: Ints, ends: Ints) -> pl.Series:
        """The text between each pair of positions."""
        return self.encoded_slices(starts, ends).cast(pl.String)

    def encoded_slices(self, starts: Ints, ends: Ints) -> pl.Series:
        # Cutting by characters would scan the text again for every slice.
        if len(self._encoded) > len(self.codes):
            starts, ends = self._bytes_before[starts], self._bytes_before[ends]
        bounds = pl.DataFrame({"first": starts, "size": ends - starts})
        cut = pl.lit(self._utf8).first().bin.slice(pl.col("first"), pl.col("size"))
        return bounds.select(cut.alias("text")).to_series()

    def text_at(self, positions: Ints) -> Ints:
        """Which text each position lies in."""
        return self.starts.searchsorted(positions, "right") - 1


class RecentTexts:
    """Remembers the last `Texts`, because the next source often holds the very same ones."""

    def __init__(self) -> None:
        self._last: Texts | None = None

    def clear(self) -> None:
        self._last = None

    def index(self, texts: pl.Series) -> Texts:
        if self._last is None or not self._last.series.equals(texts):
            self._last = Texts(texts)
        return self._last
