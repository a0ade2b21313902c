"""Makes a string that is usually an entity a candidate wherever else it occurs."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from spanvote.arrays import Floats, Ints
from spanvote.corpus.words import Prints
from spanvote.extension import with_entities
from spanvote.methods.consensus.contest import Contest
from spanvote.votes import Votes

MAX_WORDS = 8
_LIKELY = 0.5
# Below this share of its occurrences, a string is a common word that is an entity now and then.
_USUAL = 0.25


@dataclass(frozen=True)
class Lexicon:
    """Fingerprints of strings in their own letter case, each with a label and its words."""

    string: Prints
    label: Ints
    length: Ints


def collect_lexicon(contest: Contest, belief: Floats) -> Lexicon:
    votes, places, length = contest.votes, contest.votes.entity_places, contest.length
    assert length is not None
    has_no_gap = np.bincount(places.owner) == 1
    usable = has_no_gap & (belief >= _LIKELY) & (length <= MAX_WORDS)
    places = places.where(usable[places.owner])
    mentions = pl.DataFrame(
        {
            "string": votes.words.prints(places.start, places.end, cased=True),
            "label": contest.label[usable],
            "length": length[usable],
            "belief": belief[usable],
        }
    )
    entries = mentions.group_by("string", "label", "length").agg(pl.col("belief").sum())
    counts = _occurrences(votes, entries).group_by("string", "label", "length").len()
    entries = entries.join(counts, on=["string", "label", "length"])
    entries = entries.filter(pl.col("belief").round(6) >= _USUAL * pl.col("len"))
    entries = entries.sort("string", "label", "length")
    return Lexicon(*(entries[name].to_numpy() for name in ("string", "label", "length")))


def propagate(votes: Votes, lexicon: Lexicon, labels: Ints) -> Votes:
    """`labels` has the tally's number for each of the lexicon's, or -1."""
    columns = {"string": lexicon.string, "label": labels[lexicon.label], "length": lexicon.length}
    found = _occurrences(votes, pl.DataFrame(columns).filter(pl.col("label") >= 0))
    first, label = found["first"].to_numpy(), found["label"].to_numpy()
    spans = votes.words.spans(first, first + found["length"].to_numpy() - 1)
    doc = votes.words.doc[first]
    asked = votes.seen[doc].multiply(votes.speaks.T[label]).sum(axis=1) > 0
    return with_entities(votes, spans.filter(asked), label[asked])


def _occurrences(votes: Votes, entries: pl.DataFrame) -> pl.DataFrame:
    """The entries, once for each `first` word at which they occur."""
    words = votes.words
    found = [entries.clear().with_columns(first=pl.lit(0, pl.Int64))]
    for (length,), some in entries.partition_by("length", as_dict=True).items():
        first = np.arange(len(words) - length + 1)
        first = first[words.doc[first] == words.doc[first + length - 1]]
        string = words.prints(words.start[first], words.end[first + length - 1], cased=True)
        found.append(some.join(pl.DataFrame({"string": string, "first": first}), on="string"))
    return pl.concat(found)
