"""Makes a string that is usually an entity a candidate wherever else it occurs."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from spanvote.arrays import Floats, Ints, mask_of, number_rows, row_numbers
from spanvote.methods.consensus.candidate_set import CandidateSet
from spanvote.text.hashes import Hashes
from spanvote.votes import Votes
from spanvote.votes.candidates import with_entities

MAX_WORDS = 8
_LIKELY = 0.5
# Below this share of its occurrences, a string is a common word that is an entity now and then.
_USUAL = 0.25
_ENTRY = ("string", "label", "length")
_STRING = ("string", "length")


@dataclass(frozen=True)
class Lexicon:
    """Fingerprints of strings, each with a label and the number of its words."""

    string: Hashes
    label: Ints
    length: Ints
    cased: bool

    def check(self, labels: int) -> None:
        is_known = np.isin(self.label, range(labels)) & np.isin(
            self.length, range(1, MAX_WORDS + 1)
        )
        if self.string.shape != (is_known.sum(),):
            raise ValueError("its strings do not fit their labels")


def collect_lexicon(
    candidates: CandidateSet,
    belief: Floats,
    likely: float = _LIKELY,
    usual: float = _USUAL,
    cased: bool = True,
) -> Lexicon:
    """The strings that are `likely` entities in the share `usual` of their occurrences."""
    votes, places, length = candidates.votes, candidates.votes.entity_places, candidates.length
    assert length is not None
    has_no_gap = np.bincount(places.owner) == 1
    usable = has_no_gap & (belief >= likely) & (length <= MAX_WORDS)
    places = places.where(usable[places.owner])
    mentions = pl.DataFrame(
        {
            "string": votes.words.hashes(places.start, places.end, cased),
            "label": candidates.label[usable],
            "length": length[usable],
            "belief": belief[usable],
        }
    )
    entries = mentions.group_by(_ENTRY).agg(pl.col("belief").sum())
    found = find_strings(votes, entries.select(_STRING).unique(), cased)
    entries = entries.join(found.group_by(_STRING).len(), on=_STRING)
    entries = entries.filter(pl.col("belief").round(6) >= usual * pl.col("len")).sort(_ENTRY)
    string, label, length = (entries[name].to_numpy() for name in _ENTRY)
    return Lexicon(string, label, length, cased)


def occurrences(votes: Votes, lexicon: Lexicon, labels: Ints) -> pl.DataFrame:
    """The `first` word, `last` word and `label` of each.

    `labels` has the tally's number for each of the lexicon's, or -1.
    """
    columns = {"string": lexicon.string, "label": labels[lexicon.label], "length": lexicon.length}
    found = find_strings(votes, pl.DataFrame(columns).filter(pl.col("label") >= 0), lexicon.cased)
    return found.select("first", "label", last=pl.col("first") + pl.col("length") - 1)


def with_proposals(votes: Votes, proposals: pl.DataFrame) -> Votes:
    """Add these stretches of words, where any source was asked about their label."""
    first, last, label = (proposals[name].to_numpy() for name in ("first", "last", "label"))
    ballot, sample = number_rows(votes.words.doc[first], label)
    seen = votes.seen[votes.words.doc[first[sample]]]
    row = row_numbers(seen)
    asked = mask_of(row[votes.label_coverage[seen.indices, label[sample][row]]], len(sample))[
        ballot
    ]
    return with_entities(votes, votes.words.spans(first[asked], last[asked]), label[asked])


def find_strings(votes: Votes, entries: pl.DataFrame, cased: bool) -> pl.DataFrame:
    """The entries, once for each `first` word at which they occur."""
    words = votes.words
    found = [entries.clear().with_columns(first=pl.Series([], dtype=pl.Int64))]
    for (length,), some in entries.partition_by("length", as_dict=True).items():
        first = np.arange(len(words) - length + 1)
        first = first[words.doc[first] == words.doc[first + length - 1]]
        string = words.hashes(words.start[first], words.end[first + length - 1], cased)
        found.append(some.join(pl.DataFrame({"string": string, "first": first}), on="string"))
    return pl.concat(found)
