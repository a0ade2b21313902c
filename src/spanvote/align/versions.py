"""Compares two versions of one text, and moves spans from one to the other."""

import re
import unicodedata
from itertools import accumulate, groupby, pairwise

import numpy as np
import polars as pl
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from spanvote.arrays import Ints, offsets
from spanvote.text.fragments import Fragments
from spanvote.text.texts import WORD, Texts, text_key

_MAX_DIFFERENCE = 0.2
_MOST_EDITS = 10_000  # the time grows with the length times this
# Starting from a small distance keeps long, nearly equal texts close to linear time.
_LIKELY_DISTANCE = 32
_MOST_IN_PART = 0.08
_MOST_REPLACED, _MOST_RESPELLED = 0.02, 0.5
_SHORTEST_CUT = 3
_ANCHOR, _ANCHORS_TRIED, _EDGE = 12, 8, 60
_CONTENT = re.compile(r"\w+")
_PLACEHOLDER = re.compile(r"|0+|x+|unk|num|(?:[lr][rsc]b|quot|amp|apos|[lg]t)+")

Block = tuple[int, int, int, int]
"""A stretch of one text, and the stretch of the other that stands for it."""


def words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFD", text))


def are_versions(first: str, second: str, slips: int = 0) -> bool:
    """Whether they are one text, nearly equal and with neither cut off.

    slips: how many words may have been replaced by others, beyond 2% of all.
    """
    short, long = sorted(("".join(words(text)).lower() for text in (first, second)), key=len)
    if not are_close(short, long):
        return False
    start, end = find_part(short, long) or (0, len(long))
    lacking = sum(map(str.isalnum, long[:start] + long[end:]))
    if lacking >= (_SHORTEST_CUT if short in long else _ANCHOR):
        return False
    own, other = (_CONTENT.findall(" ".join(words(text)).lower()) for text in (first, second))
    return _replaced_words(own, other) <= slips + len(own) * _MOST_REPLACED


def are_close(first: str, second: str, share: float = _MAX_DIFFERENCE) -> bool:
    """Whether at most this share of the characters differ, or one."""
    first, second = (unicodedata.normalize("NFC", text) for text in (first, second))
    length = max(len(first), len(second))
    allowed = min(max(int(length * share), length > 2), _MOST_EDITS)
    distance = Levenshtein.distance(
        first, second, score_cutoff=allowed, score_hint=_LIKELY_DISTANCE
    )
    return distance <= allowed


def _replaced_words(own: list[str], other: list[str]) -> int:
    """Other words and numbers, as in two notes from one template. Another spelling is none."""
    steps, count = Levenshtein.opcodes(own, other, score_hint=_LIKELY_DISTANCE), 0
    for is_equal, run in groupby(steps, lambda step: step.tag == "equal"):
        if not is_equal:
            parts = list(run)
            old = own[parts[0].src_start : parts[-1].src_end]
            new = other[parts[0].dest_start : parts[-1].dest_end]
            first, second = "".join(old), "".join(new)
            if first != second and not any(map(_PLACEHOLDER.fullmatch, (first, second))):
                digits = {re.sub(r"\D", "", text) for text in (first, second)} - {""}
                if len(digits) > 1 or not are_close(first, second, _MOST_RESPELLED):
                    count += min(len(old), len(new))
    return count


def find_part(part: str, whole: str) -> tuple[int, int] | None:
    """Where one key lies in another, also if a few characters differ."""
    if (start := whole.find(part)) >= 0:
        return start, start + len(part)
    size = min(_ANCHOR, len(part) // 3)
    skips = range(0, min(len(part) - size, _ANCHORS_TRIED * size), size) if size > 3 else ()
    starts = (whole.find(part[skip : skip + size]) for skip in skips)
    start, skip = next((own for own in zip(starts, skips, strict=True) if own[0] >= 0), (-1, 0))
    if start < 0:
        return None
    # Each edge is aligned alone, with some room beside it.
    room = _ANCHOR + len(part) // 10
    first = max(start - skip - room, 0)
    near = whole[first : start - skip + len(part) + room]
    size = min(len(part), _EDGE)
    head = fuzz.partial_ratio_alignment(part[:size], near[: size + 2 * room])
    before = max(len(near) - size - 2 * room, 0)
    tail = fuzz.partial_ratio_alignment(part[-size:], near[before:])
    assert head is not None and tail is not None
    start, end = first + head.dest_start, first + before + tail.dest_end
    return (
        (start, end) if start < end and are_close(part, whole[start:end], _MOST_IN_PART) else None
    )


def character_map(text: str, target: str, by_word: bool) -> tuple[Ints, Ints]:
    """Where each character of `text` starts and ends in `target`, counting as `text_key` does."""
    own, other = words(text), words(target)
    if by_word and len(own) == len(other):
        blocks = [
            (*a, *b) for a, b in zip(pairwise(_edges(own)), pairwise(_edges(other)), strict=True)
        ]
    else:
        blocks = _edit_blocks(own, other)
    starts, ends = np.zeros((2, sum(map(len, own))), np.int64)
    for start, end, target_start, target_end in blocks:
        if end - start == target_end - target_start:
            starts[start:end] = np.arange(target_start, target_end)
            ends[start:end] = starts[start:end] + 1
        else:
            starts[start:end], ends[start:end] = target_start, target_end
    # Letters that `text` lacks belong to the word that they are part of.
    characters, edges = "".join(other), set(_edges(other))
    for start, end, target_start, target_end in blocks:
        if start == end and _in_one_word(characters, edges, target_start - 1, target_end) and start:
            ends[start - 1] = target_end
        elif start == end < len(starts) and _in_one_word(
            characters, edges, target_start, target_end + 1
        ):
            starts[start] = target_start
    return starts, ends


def _edges(words: list[str]) -> list[int]:
    return list(accumulate(map(len, words), initial=0))


def _in_one_word(characters: str, edges: set[int], start: int, end: int) -> bool:
    letters = all(
        unicodedata.category(character)[0] in "LMN" for character in characters[start:end]
    )
    return letters and edges.isdisjoint(range(start + 1, end))


def _edit_blocks(own: list[str], other: list[str]) -> list[Block]:
    steps = Levenshtein.opcodes(_lower(own), _lower(other), score_hint=_LIKELY_DISTANCE)
    runs = (list(run) for _, run in groupby(steps, lambda step: step.tag == "equal"))
    return [
        (run[0].src_start, run[-1].src_end, run[0].dest_start, run[-1].dest_end) for run in runs
    ]


def _lower(words: list[str]) -> str:
    # In decomposed text, lowering the case never changes the length.
    return "".join(words).lower()


class KeyOffsets:
    """Finds places in texts from offsets into their keys, which `text_key` gives."""

    def __init__(self, texts: pl.Series) -> None:
        self.texts = Texts(texts)
        self._before = _key_positions(self.texts)
        self._origins = self._before[self.texts.starts]
        self.lengths = np.diff(self._origins, append=self._before[-1])

    def positions(self, row: Ints, start: Ints, end: Ints) -> tuple[Ints, Ints]:
        """Where each stretch starts and ends, without blanks at its edges."""
        start, end = (self._origins[row] + edge.clip(0, self.lengths[row]) for edge in (start, end))
        last = self._before.searchsorted(end)
        return np.minimum(self._before.searchsorted(start, "right") - 1, last), last

    def between(self, row: Ints, start: Ints, end: Ints) -> pl.Series:
        return self.texts.slices(*self.positions(row, start, end))


def carry(entities: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """The spans of `entities` in the target texts, as `Fragments.to_spans` gives them.

    Each entity's `pair` is a row of `pairs`, which has `text`, `target` and `by_word`.
    A span whose characters the target lacks drops out.
    """
    texts, targets = Texts(pairs["text"]), Texts(pairs["target"])
    before, target_before = _key_positions(texts), _key_positions(targets)
    origin, target_origin = before[texts.starts], target_before[targets.starts]
    starts = np.arange(before[-1]) + np.repeat(
        target_origin - origin, np.diff(origin, append=before[-1])
    )
    ends = starts + 1
    edited = pairs.with_row_index().filter(text_key(pl.col("text")) != text_key(pl.col("target")))
    for row, *versions in edited.select("index", "text", "target", "by_word").iter_rows():
        for mapped, own in zip((starts, ends), character_map(*versions), strict=True):
            mapped[origin[row] : origin[row] + len(own)] = own + target_origin[row]

    pair = entities["pair"].to_numpy()
    spans = Fragments.of(entities).shifted(texts.starts[pair])
    start, end = starts[before[spans.start]], ends[before[spans.end] - 1]
    carried = Fragments(
        spans.owner, target_before.searchsorted(start, "right") - 1, target_before.searchsorted(end)
    )
    return carried.where(start < end).canonical(targets).shifted(-targets.starts[pair]).to_spans()


def _key_positions(texts: Texts) -> Ints:
    """How many characters of the texts' keys lie before each position."""
    widths = texts.visible.astype(np.int8)
    wide = np.flatnonzero(texts.codes > 127)
    characters = texts.slices(wide, wide + 1).to_frame("character")
    widths[wide] = characters.select(text_key(pl.col("character")).str.len_chars()).to_series()
    return offsets(widths)
