"""Each source's rates of hits and errors, and the odds that they give a candidate."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from spanvote.arrays import Floats, Ints, ratio, values_at
from spanvote.methods.consensus.answers import Answer
from spanvote.methods.consensus.dependence import VoteWeights

# How many annotations it takes before a rate leaves the broader one that it starts from.
_PER_SOURCE = 10
_PER_LABEL = 30
# More of it lets weak sources that are much alike take a label over.
_LABEL_PART_OF_SILENCE = 0.25
_FALSE_MARKS = 0.25
_LEAST_FOUND = 0.1
_STEPS_TO_SETTLE = 30


@dataclass(frozen=True)
class Rates:
    """answer: sources × labels × answers, the chance of each answer on a true annotation.
    false: sources × labels, false marks for each word.
    confusion: labels × labels, how often each is given in place of the true one.
    confusion_total: the sum of each row, plus 1 for every label that could be given.
    prior: for each label, true annotations for each word.
    length, distance: the means of a true entity's words, and of the words that a shift changes.
    """

    answer: Floats
    false: Floats
    confusion: sparse.csr_array
    confusion_total: Floats
    prior: Floats
    length: float
    distance: float

    def take(self, sources: Ints, labels: Ints) -> "Rates":
        cells = np.ix_(sources, labels)
        return replace(
            self,
            answer=self.answer[cells],
            false=self.false[cells],
            confusion=self.confusion[labels][:, labels],
            confusion_total=self.confusion_total[labels],
            prior=self.prior[labels],
        )


class RateEstimator:
    """The two halves of a round: rates from beliefs, and odds from rates."""

    def __init__(self, weights: VoteWeights) -> None:
        self.weights, self._candidates = weights, weights.candidates
        self._cells = weights.candidates.answers.cells

    def estimate(self, belief: Floats) -> Rates:
        """The rates, if each candidate is true with the probability `belief`."""
        candidates, cells = self._candidates, self._cells
        nothing_there = np.maximum(1 - belief - candidates.rivals.total(belief), 0)
        voted = belief * (candidates.support > 0)
        by_cell, for_nothing, for_voted = (
            candidates.answer_counter @ np.column_stack([belief, nothing_there, voted])
        ).T
        false = np.zeros(candidates.shape)
        exact = cells.answer == Answer.EXACT
        false[cells.source[exact], cells.label[exact]] = for_nothing[exact]

        differs = cells.label != cells.given_label
        confused = (by_cell * self.weights.by_source[cells.source])[differs]
        pairs = cells.label[differs], cells.given_label[differs]
        confusion = sparse.csr_array((confused, pairs), shape=(candidates.shape[1],) * 2)

        counts = self._answer_counts(voted, for_voted)
        found = self._share_found(counts, voted.sum())
        counts[..., Answer.SILENT] += counts.sum(axis=2) * (1 / found - 1)

        length = distance = 2.0
        if candidates.length is not None:
            length = float((belief @ candidates.length + 2) / (belief.sum() + 1))
            words, shifts = (belief @ self._sums[name] for name in ("distance", "shifts"))
            distance = float((words + 2) / (shifts + 1))
        return Rates(
            self._answer_rates(counts),
            (false + _FALSE_MARKS) / (candidates.room_seen + 1)[:, None],
            confusion,
            confusion.sum(axis=1) + candidates.of_kind.sum() - 1,
            (candidates.by_label(voted) / found + 1) / (candidates.room.sum() + 1),
            length,
            distance,
        )

    def log_odds(self, rates: Rates) -> Floats:
        """Of each candidate being true, against there being nothing and all votes being false."""
        candidates, cells = self._candidates, self._cells
        confused = values_at(rates.confusion, cells.label, cells.given_label)
        confusion = (confused + 1) / rates.confusion_total[cells.label]
        if_true = rates.answer[cells.source, cells.label, cells.answer]
        if_true = if_true * np.where(cells.label == cells.given_label, 1, confusion)
        answered = np.log(if_true / rates.false[cells.source, cells.given_label])
        result = np.log(rates.prior)[candidates.label]
        result += self.weights.total(answered, np.log(rates.answer[..., Answer.SILENT]))
        if candidates.length is not None:
            sums = self._sums
            result += _log_geometric(rates.length, 1, candidates.length)
            result -= _log_geometric(rates.length, sums["marks"], sums["words"])
            result += _log_geometric(rates.distance, sums["shifts"], sums["distance"])
            result -= sums["ways to shift"]
        return result

    def _answer_counts(self, belief: Floats, by_cell: Floats) -> Floats:
        candidates, cells = self._candidates, self._cells
        counts = np.zeros((*candidates.shape, len(Answer)))
        asked = candidates.label_coverage[cells.source, cells.label]
        np.add.at(counts, (cells.source, cells.label, cells.answer), by_cell * asked)
        counts[..., Answer.SILENT] = np.maximum(candidates.put_to(belief) - counts.sum(axis=2), 0)
        return counts

    def _share_found(self, counts: Floats, total: float) -> float:
        """The share of true annotations that any source marks, judging by how often they meet.

        Leaving out the rest would overrate every source's recall, and so the weight of silence.
        """
        asked = counts.sum(axis=(1, 2))
        recall = np.minimum(1 - ratio(counts[..., Answer.SILENT].sum(axis=1), asked), 1 - 1e-9)
        presence = self.weights.by_source * ratio(asked, total)
        found = 1.0
        for _ in range(_STEPS_TO_SETTLE):
            found = max(-float(np.expm1(presence @ np.log1p(-found * recall))), _LEAST_FOUND)
        return found

    def _answer_rates(self, counts: Floats) -> Floats:
        by_source = counts.sum(axis=1)
        overall = _normalised(self.weights.by_source @ by_source + 1)
        by_source = _normalised(by_source + _PER_SOURCE * overall)[:, None]
        rates = _normalised(counts + _PER_LABEL * by_source)
        silent = Answer.SILENT
        rates[..., silent] *= _LABEL_PART_OF_SILENCE
        rates[..., silent] += (1 - _LABEL_PART_OF_SILENCE) * by_source[..., silent]
        return rates

    @cached_property
    def _sums(self) -> dict[str, Floats]:
        """For each entity, weighted sums over the marks that the sources gave for it."""
        answers, length = self._candidates.answers, self._candidates.length
        assert length is not None
        weight, distance = answers.by_pair(self.weights.by_answer), answers.distance
        values: dict[str, Any] = {
            "marks": 1,
            "shifts": distance > 0,
            "distance": distance,
            # About 4d spans differ from a given one by d words.
            "ways to shift": np.log(np.maximum(4 * distance, 1)),
            "words": length[answers.given],
        }
        return {
            name: np.bincount(answers.own, weight * own, len(length)).astype(float)
            for name, own in values.items()
        }


def _normalised(counts: Floats) -> Floats:
    return counts / counts.sum(axis=-1, keepdims=True)


def _log_geometric(mean: float, draws: Floats | int, total: Floats | Ints) -> Floats:
    """The log probability of so many draws from 1 up with this total."""
    return (total - draws) * np.log1p(-1 / mean) - draws * np.log(mean)
