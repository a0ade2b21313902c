"""Cuts texts into tokens, sentences, and chains that are short enough to tag in bulk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from spanvote.arrays import Bools, Floats, Ints, offsets, run_starts
from spanvote.text.fragments import Fragments
from spanvote.text.hashes import Hashes
from spanvote.text.texts import LINE_FEED, Texts
from spanvote.text.words import Words

LONGEST_SENTENCE = 500
_CHAIN = 250
_STOPS = [".", "!", "?", "\u0964", "\u061f"]
_WIDE_STOPS = ["\u3002", "\uff01", "\uff1f"]


@dataclass(frozen=True)
class Tokens:
    """One row for each token. `start` and `end` are offsets in the text numbered `doc`.

    word: a place in `words`, which has each distinct token once.
    joined: whether it is one word with the token before it, as in `5-HT3`. Signs at a word's edge
        are not, so that tokenised and raw text look alike.
    sentence, chain: ascending numbers. A chain is a run of a document's sentences. Sentences are a
        guess and only shape the features, so an entity may run over the end of one.
    parse: what a spaCy pipeline says of it, in columns; and `governor`, the distance to its head.
    vectors: those of a pretrained encoder, if there is one.
    """

    words: pl.Series
    doc: Ints
    start: Ints
    end: Ints
    word: Ints
    joined: Bools
    sentence: Ints
    chain: Ints
    parse: Hashes
    governor: Ints
    vectors: Floats

    def __len__(self) -> int:
        return len(self.doc)

    def take(self, rows: Ints | Bools | slice) -> "Tokens":
        """Some whole chains."""
        used, word = np.unique(self.word[rows], return_inverse=True)
        columns = ("doc", "start", "end", "joined", "sentence", "chain", "parse", "governor")
        taken = {name: getattr(self, name)[rows] for name in (*columns, "vectors")}
        return replace(self, words=self.words.gather(used), word=word, **taken)

    def batches(self, size: int) -> Iterator[slice]:
        """Runs of whole chains with about so many tokens."""
        starts = np.flatnonzero(run_starts(self.chain))
        edges = [*starts[run_starts(starts // size)], len(self)]
        return (slice(*pair) for pair in pairwise(edges))

    @cached_property
    def chain_lengths(self) -> Ints:
        return np.diff(np.flatnonzero(run_starts(self.chain)), append=len(self))

    def beside(self, values: Ints | Hashes, step: int) -> Hashes:
        """For each token, the value so many tokens on, or 0 if that is outside its sentence."""
        there = np.arange(len(self)) + step
        inside = (there >= 0) & (there < len(self))
        inside &= self.sentence[there * inside] == self.sentence
        return values.astype(np.uint64)[there * inside] * inside

    def touched(self, spans: pl.DataFrame) -> Fragments:
        """The ranges of tokens that a table of spans touches."""
        ranges, origin = Fragments.apart(spans), self.doc.astype(np.int64) << 32
        first = (origin + self.end).searchsorted(ranges.start, "right")
        return Fragments(ranges.owner, first, (origin + self.start).searchsorted(ranges.end))

    def edges(self, spans: pl.DataFrame) -> tuple[Ints, Ints]:
        """The first and the last token of each span."""
        ranges = self.touched(spans)
        opens = run_starts(ranges.owner)
        return ranges.start[opens], ranges.end[np.roll(opens, -1)] - 1

    def spans(self, ranges: Fragments) -> pl.DataFrame:
        """The `doc`, `start`, `end` and `fragments` of each owner of these ranges of tokens."""
        spans = Fragments(ranges.owner, self.start[ranges.start], self.end[ranges.end - 1])
        doc = self.doc[ranges.start[run_starts(ranges.owner)]]
        return spans.to_spans().drop("owner").with_columns(doc=doc)


def tokenise(series: pl.Series) -> Tokens:
    """Split at every change between letters, digits and other signs."""
    texts, rows = Texts(series), Words(series, fine=True)
    start, end = texts.visible_positions[rows.start], texts.visible_positions[rows.end - 1] + 1
    strings = texts.slices(start, end).str.normalize("NFC")
    words, word = strings.unique().sort(), strings.rank("dense").to_numpy().astype(np.int64) - 1

    def matching(pattern: str) -> Bools:
        return words.str.contains(pattern).to_numpy()[word]

    spaced = start > np.append(-1, end)[:-1]
    joined = _joined(spaced, matching(r"^[\p{L}\p{N}]"))
    lower, short_name = matching(r"^\p{Ll}"), matching(r"^\p{Lu}\p{Ll}{0,2}$")
    stop, wide_stop = (words.is_in(stops).to_numpy()[word] for stops in (_STOPS, _WIDE_STOPS))
    stop = stop & ~joined & ~np.roll(short_name, 1)
    breaks = np.diff(np.flatnonzero(texts.codes == LINE_FEED).searchsorted(start), prepend=0)
    # A line that goes on in lower case was only wrapped.
    opens = (breaks > 1) | (~lower & ((breaks > 0) | (np.roll(stop, 1) & spaced)))
    opens |= np.roll(wide_stop, 1) | run_starts(rows.doc)
    opens |= _place_in_run(opens) % LONGEST_SENTENCE == 0
    joined &= ~opens
    sentence = np.cumsum(opens) - 1
    stretch = _place_in_run(run_starts(rows.doc))[opens][sentence] // _CHAIN
    chain = np.cumsum(run_starts(rows.doc) | run_starts(stretch)) - 1
    origin, size = texts.starts[rows.doc], len(word)
    no_parse = np.zeros((size, 0), np.uint64), np.zeros(size, np.int32), np.zeros((size, 0))
    return Tokens(
        words, rows.doc, start - origin, end - origin, word, joined, sentence, chain, *no_parse
    )


def _joined(spaced: Bools, is_word: Bools) -> Bools:
    """Whether a letter or digit lies before each token and from it on, with no blank between."""
    before, run = offsets(is_word), np.cumsum(spaced) - 1
    edges = before[np.append(np.flatnonzero(spaced), len(spaced))]
    return (before[:-1] > edges[run]) & (before[:-1] < edges[run + 1])


def _place_in_run(opens: Bools) -> Ints:
    return np.arange(len(opens)) - np.flatnonzero(opens)[np.cumsum(opens) - 1]
