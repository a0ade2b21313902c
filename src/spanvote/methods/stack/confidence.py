"""The scores that sources give their own entities, on one scale."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from spanvote.arrays import Floats, Ints, find_rows, first_rows, ratio
from spanvote.learn.features import SparseFeatures
from spanvote.votes import Votes

_QUANTILES = 21


@dataclass(frozen=True)
class Confidence:
    """quantiles: sources × evenly spaced quantiles of each one's scores. All 0 if it has none."""

    quantiles: Floats

    @staticmethod
    def fit(votes: Votes) -> "Confidence | None":
        if votes.scored is None or votes.scored.score is None:
            return None
        table = pl.DataFrame({"source": votes.scored.source, "score": votes.scored.score})
        quantiles = np.zeros((len(votes.sources), _QUANTILES))
        for (source,), own in table.group_by("source"):
            quantiles[source] = np.quantile(
                own["score"].clip(-1e9, 1e9), np.linspace(0, 1, _QUANTILES)
            )
        return Confidence(quantiles) if np.ptp(quantiles, axis=1).any() else None

    def features(self, votes: Votes, sources: Ints) -> SparseFeatures:
        """Each score's rank within its source, from -1 to 1: by source, and on average.

        sources: the fit's number for each of the tally's.
        """
        size, marks, own = votes.entity_count, votes.scored, votes.candidates
        row = source = np.zeros(0, int)
        score: Floats = np.zeros(0)
        if marks is not None and marks.score is not None:
            found = find_rows((marks.span, marks.label), (own.span, own.label))
            # A source that repeats an entity counts once, with its highest score.
            order = np.flatnonzero(found >= 0)[np.argsort(-marks.score[found >= 0], kind="stable")]
            order = order[first_rows(found[order], sources[marks.source[order]])]
            row, source, score = found[order], sources[marks.source[order]], marks.score[order]
        rank = np.sign(score[:, None] - self.quantiles[source]).mean(axis=1)
        rank *= np.ptp(self.quantiles, axis=1)[source] > 0
        voters = np.bincount(row, minlength=size)[row]
        return SparseFeatures.joined(
            SparseFeatures.some(size, "confidence of source", row, source, rank),
            SparseFeatures.some(size, "confidence", row, 0 * row, 2 * ratio(rank, voters)),
        )
