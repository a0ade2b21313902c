"""The candidates of one kind, entities or relations, in the form that every step works on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from spanvote.arrays import (
    Bools,
    Floats,
    Ints,
    find_rows,
    matches,
    number_rows,
    offsets,
    ratio,
    row_numbers,
    take_rows,
)
from spanvote.methods.consensus.answers import Answers, find_answers
from spanvote.methods.consensus.rivals import Rivals, count_voters, find_rivals
from spanvote.text.fragments import Fragments
from spanvote.votes import Votes


@dataclass(frozen=True)
class Constants:
    """What prediction needs beside the learned tables. A model holds those of its fit.

    threshold: the least probability that is kept, where there is no `Prior` with its own.
    pseudo_votes: votes against every candidate, so that a few sources never make it certain.
    damping: log odds are divided by this power of the effective sources. No two are wholly
        independent, so their evidence grows slower than their number.
    nesting: see `find_rivals`.
    nested_labels: pairs of labels, in lower case, whose different spans are never rivals.
    text_weight, max_text_weight: how much the wording counts. longest, suffix: see `wording`.
    denial: what each stop list that covers a candidate takes from its log odds.
    """

    threshold: float = 0.35
    pseudo_votes: float = 0.4
    damping: float = 0.5
    nesting: tuple[float, float, float] = (0.5, 0.7, 1.0)
    nested_labels: tuple[tuple[str, str], ...] = ()
    text_weight: float = 4.5
    max_text_weight: float = 3.0
    longest: int = 6
    suffix: int = 3
    denial: float = 2.0


DEFAULTS = Constants()
_FEWEST_NESTED = 10


@dataclass(frozen=True)
class CandidateSet:
    """Some `rows` of a tally.

    Tables by label have one column more than the tally has labels. It stands for a label that a
    fitted model meets for the first time.

    length: each entity's words; `None` for relations.
    room: for each document, how many places an annotation could have.
    """

    votes: Votes
    rows: Ints
    matrix: sparse.csr_array
    rivals: Rivals
    length: Ints | None
    room: Ints
    constants: Constants

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def doc(self) -> Ints:
        return self.votes.doc[self.rows]

    @cached_property
    def region(self) -> Ints:
        return self.votes.regions.of_candidate[self.rows]

    @cached_property
    def label(self) -> Ints:
        return self.votes.label[self.rows]

    @cached_property
    def support(self) -> Ints:
        return np.diff(self.matrix.indptr)

    @cached_property
    def present(self) -> Ints:
        return np.diff(self.asked.indptr)[self.ballot]

    @cached_property
    def denials(self) -> Ints:
        """How many stop lists cover each candidate."""
        votes = self.votes
        return (
            votes.present(votes.stop_lists)[self.rows] if votes.stop_lists.any() else 0 * self.rows
        )

    @property
    def ends(self) -> tuple[Ints, Ints]:
        """Each relation's head and tail."""
        links = self.rows - self.votes.entity_count
        return self.votes.candidates.head[links], self.votes.candidates.tail[links]

    @cached_property
    def unanimous(self) -> Bools:
        return self.support == self.present

    @cached_property
    def answers(self) -> Answers:
        is_partial = len(self.votes.coverage) > 0
        asked = self.seen[self.region] if is_partial else None
        return find_answers(self.matrix, self.label, self.rivals, asked)

    @cached_property
    def answer_counter(self) -> sparse.csc_array:
        """Cells × candidates, with 1 for each answer."""
        return self.answers.by_cell(np.ones(len(self.answers.cell))).T

    @property
    def shape(self) -> tuple[int, int]:
        """That of a table of sources × labels."""
        return len(self.votes.sources), len(self.votes.labels) + 1

    @cached_property
    def of_kind(self) -> Bools:
        """The labels that can occur here."""
        return np.append(self.votes.labels.is_relation == (self.length is None), True)

    @cached_property
    def label_coverage(self) -> Bools:
        return np.pad(self.votes.label_coverage, ((0, 0), (0, 1))) & self.of_kind

    @cached_property
    def seen(self) -> sparse.csr_array:
        """Regions × sources: 1 where a source answered, unless it abstains on this kind."""
        regions = self.votes.regions
        seen = regions.seen.astype(float).sorted_indices()
        seen.data *= (self.label_coverage.sum(axis=1) > 0)[seen.indices]
        seen.data *= (self.room > 0)[regions.doc][
            row_numbers(seen)
        ]  # most documents, within one fold
        seen.eliminate_zeros()
        return seen

    @cached_property
    def answered(self) -> sparse.csr_array:
        """The same for the documents."""
        return take_rows(self.seen, np.arange(len(self.room)))

    @cached_property
    def room_seen(self) -> Floats:
        """For each source, the room in all that it covers."""
        room = self.answered.T @ self.room
        if len(self.votes.coverage):
            words = self.votes.words
            per_word = ratio(self.room, np.diff(words.first))[words.doc]
            room = np.maximum(room - per_word @ self.votes.uncovered_words, 0)
        return room

    @cached_property
    def _ballots(self) -> tuple[Ints, Ints]:
        return number_rows(self.region, self.label)

    @property
    def ballot(self) -> Ints:
        """A number shared by the candidates with one label in one region."""
        return self._ballots[0]

    @cached_property
    def _seen_entries(self) -> sparse.csr_array:
        """Ballots × (sources × labels): unless the source abstains, its entry's place in `seen`."""
        first, seen = self._ballots[1], self.seen
        places = np.arange(seen.nnz, dtype=seen.indptr.dtype)
        rows = sparse.csr_array((places, seen.indices, seen.indptr), seen.shape)[self.region[first]]
        shape = len(first), self.label_coverage.size
        cell = rows.indices  # the limit on sources × labels keeps this within 32 bits
        cell *= self.shape[1]
        cell += self.label[first].astype(np.int32).repeat(np.diff(rows.indptr))
        if self.label_coverage[np.ix_(seen.sum(axis=0) > 0, np.unique(self.label))].all():
            return sparse.csr_array((rows.data, cell, rows.indptr), shape)
        kept = self.label_coverage.ravel()[cell]
        bounds = offsets(kept)[rows.indptr].astype(cell.dtype)
        return sparse.csr_array((rows.data[kept], cell[kept], bounds), shape)

    @cached_property
    def asked(self) -> sparse.csr_array:
        return self._on_ballots(np.ones(self._seen_entries.nnz))

    def on_ballots(self, by_region: sparse.csr_array) -> sparse.csr_array:
        """Ballots × (sources × labels), with the values of the sources that do not abstain.

        `by_region` has the entries of `seen`.
        """
        return self._on_ballots(by_region.data[self._seen_entries.data])

    def _on_ballots(self, values: Floats) -> sparse.csr_array:
        entries = self._seen_entries
        return sparse.csr_array((values, entries.indices, entries.indptr), entries.shape)

    def put_to(self, values: Floats) -> Floats:
        """Sources × labels: the sum of the values of the candidates that it was asked about."""
        by_ballot = np.bincount(self.ballot, values, self.asked.shape[0])
        return (self.asked.T @ by_ballot).reshape(self.shape)

    def voted_by(self, values: Floats) -> Floats:
        """Sources × labels: the sum of the values of the candidates that it voted for."""
        by_label = values, (self.label.astype(np.int32), np.arange(len(self), dtype=np.int32))
        return (sparse.csr_array(by_label, (self.shape[1], len(self))) @ self.matrix).toarray().T

    def by_label(self, values: Floats) -> Floats:
        return np.bincount(self.label, values, self.shape[1]).astype(float)


def _overlaps(votes: Votes) -> tuple[Ints, Ints, Ints, Ints]:
    """Each entity's length; and the pairs that share a character, with their distances."""
    rows, span = np.arange(votes.entity_count), votes.candidates.span
    places, words = votes.entity_places, votes.word_ranges
    length = np.bincount(words.owner, words.end - words.start, len(rows)).astype(np.int32)
    ranges = Fragments(np.arange(len(places.owner)), places.start, places.end)
    one, other = ranges.overlaps(ranges)
    ordered = places.owner[one] < places.owner[other]
    one, other = one[ordered], other[ordered]
    pair, sample = number_rows(places.owner[one], places.owner[other])
    common = np.minimum(words.end[one], words.end[other])
    common -= np.maximum(words.start[one], words.start[other])
    first, second = places.owner[one[sample]], places.owner[other[sample]]
    differing = length[first] + length[second] - 2 * np.bincount(pair, common).astype(np.int32)
    distance = np.where(span[first] == span[second], 0, np.maximum(differing, 1))
    return length, first, second, distance


def find_nested_labels(votes: Votes, shares: Floats) -> tuple[tuple[str, str], ...]:
    """The pairs of different labels whose overlapping spans most of their voters give together."""
    _, first, second, distance = _overlaps(votes)
    first, second = (
        own[(distance > 0) & (votes.label[first] != votes.label[second])] for own in (first, second)
    )
    labels = np.sort(votes.label[np.array([first, second])], axis=0)
    pair, sample = number_rows(*labels)
    both, _, either = (
        np.bincount(pair, own) for own in count_voters(votes.matrix, first, second, shares)
    )
    nested = labels[:, sample[both >= np.maximum(either / 2, _FEWEST_NESTED)]].T
    return tuple((votes.labels.names[a].lower(), votes.labels.names[b].lower()) for a, b in nested)


def entity_candidates(
    votes: Votes, constants: Constants = DEFAULTS, shares: Floats | None = None
) -> CandidateSet:
    rows, (length, *pairs) = np.arange(votes.entity_count), _overlaps(votes)
    if constants.nested_labels:
        number = {name.lower(): place for place, name in enumerate(votes.labels.entities)}
        known = [
            [number[a], number[b]]
            for a, b in constants.nested_labels
            if a in number and b in number
        ]
        nested, labels = (
            np.sort(np.array(known, int).reshape(-1, 2).T, axis=0),
            np.sort(votes.label[np.array(pairs[:2])], axis=0),
        )
        pairs = [
            own[(find_rows(tuple(labels), tuple(nested)) < 0) | (pairs[2] == 0)] for own in pairs
        ]
    matrix, (first, second, distance) = take_rows(votes.matrix, rows), pairs
    rivals = find_rivals(
        matrix, votes.label[rows], first, second, distance, constants.nesting, shares
    )
    return CandidateSet(votes, rows, matrix, rivals, length, np.diff(votes.words.first), constants)


def relation_candidates(votes: Votes, kept: Bools, constants: Constants) -> CandidateSet:
    """The relations between the kept entities. They overlap if they link the same two."""
    own = votes.candidates
    links = np.flatnonzero(kept[own.head] & kept[own.tail])
    head, tail, rows = own.head[links], own.tail[links], links + len(kept)
    pair = number_rows(np.minimum(head, tail), np.maximum(head, tail))[0]
    first, second = matches(pair, pair)
    first, second = first[first < second], second[first < second]
    distance = (head[first] != head[second]).astype(np.int32)
    matrix = take_rows(votes.matrix, rows)
    rivals = find_rivals(matrix, votes.label[rows], first, second, distance, constants.nesting)
    room = 2 * np.bincount(votes.doc[: len(kept)][kept], minlength=len(votes.texts))
    return CandidateSet(votes, rows, matrix, rivals, None, room, constants)
