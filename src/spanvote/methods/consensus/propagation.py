"""Makes a string that is usually an entity a candidate wherever else it occurs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from spanvote.align import Marks, Spans
from spanvote.arrays import (
    Bools,
    Floats,
    Ints,
    expand,
    find_keys,
    mask_of,
    number_rows,
    row_numbers,
    run_starts,
)
from spanvote.methods.consensus.candidate_set import CandidateSet
from spanvote.text.fragments import Fragments
from spanvote.text.hashes import Hashes
from spanvote.text.words import Words
from spanvote.votes import Votes
from spanvote.votes.candidates import with_entities

MAX_WORDS = 8
_LIKELY = 0.5
# Below this share of its occurrences, a string is a common word that is an entity now and then.
_USUAL = 0.25
_UNUSED_BITS = np.uint64(44)
_ENTRY = ("string", "label", "length")

Proposals = tuple[Ints, Ints, Ints]
"""The first word, the last word and the label of each."""


@dataclass(frozen=True)
class Lexicon:
    """Hashes of strings in order, each with a label and the number of its words."""

    string: Hashes
    label: Ints
    length: Ints
    cased: bool

    def where(self, kept: Bools) -> "Lexicon":
        return Lexicon(self.string[kept], self.label[kept], self.length[kept], self.cased)

    def find(self, words: Words) -> tuple[Ints, Ints]:
        """Each occurrence, as the entry and its first word."""
        entries, firsts = [np.zeros(0, int)], [np.zeros(0, int)]
        distinct, bounds = self._distinct
        for length in self._lengths:
            ends = words.end[length - 1 :]
            string = words.hashes(words.start[: len(ends)], ends, self.cased)
            first = np.flatnonzero(self._prefixes[(string >> _UNUSED_BITS).view(np.int64)])
            known = find_keys(string[first], distinct)
            first, known = first[known >= 0], known[known >= 0]
            place, entry = expand(bounds[known], bounds[known + 1])
            first = first[place]
            fits = (self.length[entry] == length) & (
                words.doc[first] == words.doc[first + length - 1]
            )
            entries.append(entry[fits])
            firsts.append(first[fits])
        return np.concatenate(entries), np.concatenate(firsts)

    @cached_property
    def _prefixes(self) -> Bools:
        """A table that rules out nearly all strings far faster than a binary search."""
        return mask_of(self.string >> _UNUSED_BITS, 1 << 64 - int(_UNUSED_BITS))

    @cached_property
    def _distinct(self) -> tuple[Hashes, Ints]:
        """Each string once; and its first entry, and then their number."""
        starts = np.flatnonzero(run_starts(self.string))
        return self.string[starts], np.append(starts, len(self.string))

    @cached_property
    def _lengths(self) -> list[int]:
        return np.unique(self.length).tolist()


def collect_lexicon(candidates: CandidateSet, belief: Floats) -> Lexicon:
    """The strings that are likely entities in enough of their occurrences."""
    votes, places, length = candidates.votes, candidates.votes.entity_places, candidates.length
    assert length is not None
    has_no_gap = np.bincount(places.owner) == 1
    usable = has_no_gap & (belief >= _LIKELY) & (length <= MAX_WORDS)
    places = places.where(usable[places.owner])
    mentions = pl.DataFrame(
        {
            "string": votes.words.hashes(places.start, places.end, cased=True),
            "label": candidates.label[usable],
            "length": length[usable],
            "belief": belief[usable],
        }
    )
    entries = mentions.group_by(_ENTRY).agg(pl.col("belief").sum().round(6)).sort(_ENTRY)
    string, label, length = (entries[name].to_numpy() for name in _ENTRY)
    lexicon = Lexicon(string, label, length, cased=True)
    found = np.bincount(lexicon.find(votes.words)[0], minlength=len(string))
    return lexicon.where((found > 0) & (entries["belief"].to_numpy() >= _USUAL * found))


def occurrences(votes: Votes, lexicon: Lexicon, labels: Ints) -> Proposals:
    """`labels` has the tally's number for each of the lexicon's, or -1."""
    entry, first = lexicon.find(votes.words)
    label = labels[lexicon.label[entry]]
    known = label >= 0
    return first[known], (first + lexicon.length[entry] - 1)[known], label[known]


def with_proposals(votes: Votes, proposals: Proposals) -> Votes:
    """Add these stretches of words, where any source was asked about their label."""
    first, last, label = proposals
    doc, start, end = votes.words.spans(first, last)
    ballot, sample = number_rows(doc, label)
    if len(votes.coverage):
        rows, none = np.arange(len(doc)), np.zeros(0, int)
        spans = Spans(doc, start, end, Fragments(none, none, none))
        marks = Marks(rows, rows, label, none, none, none)
        seen = votes.seen[doc] > votes.coverage.abstentions(spans, marks, votes.seen)
        ballot = sample = rows
    else:
        seen = votes.seen[doc[sample]]
    row = row_numbers(seen)
    asked = mask_of(row[votes.label_coverage[seen.indices, label[sample][row]]], len(sample))[
        ballot
    ]
    return with_entities(votes, (doc[asked], start[asked], end[asked]), label[asked])
