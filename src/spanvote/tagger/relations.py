"""The relation model: a logistic regression that gives each pair of entities a label or none."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from spanvote.corpus.schema import RELATIONS, conform
from spanvote.learn.calibration import Calibration
from spanvote.learn.crf import CrfWeights
from spanvote.learn.network import Network
from spanvote.tagger.pairs import FARTHEST, Ends, Reach
from spanvote.tagger.vectors import combined, of_pairs

_BATCH = 20_000
LOWEST_CUT = 0.02


@dataclass(frozen=True)
class RelationThreshold:
    """The least confidence of a relation that is kept, and how confidence becomes a score."""

    least: float
    calibration: Calibration


@dataclass(frozen=True)
class RelationModel:
    """found, given: the thresholds for entities that the tagger found, and for given ones."""

    labels: tuple[str, ...]
    reach: Reach
    keys: np.ndarray
    weights: CrfWeights
    found: RelationThreshold
    given: RelationThreshold
    network: Network | None = None
    network_share: float = 0.35

    def check(self) -> None:
        within = 0 < self.reach.entities <= FARTHEST and 0 <= self.reach.sentences < 2**31
        if not (within and self.labels and self.keys.dtype == np.uint64 and self.keys.ndim == 1):
            raise ValueError("the relation model does not fit its labels")
        if self.network:
            self.network.check(len(self.labels) + 1)
        self.weights.check(len(self.keys), len(self.labels) + 1)

    def candidates(self, ends: Ends) -> pl.DataFrame:
        """The pairs that may be related, each with its likeliest label and that one's `score`."""
        heads, tails = ends.pairs(self.reach)
        tables = [RELATIONS.to_frame()]
        for start in range(0, len(heads), _BATCH):
            head, tail = heads[start : start + _BATCH], tails[start : start + _BATCH]
            features = ends.features(head, tail).present(self.keys)
            chances = self.weights.probabilities(features, len(self.labels) + 1, None)
            if self.network:
                chances = combined(
                    chances, self.network, of_pairs(ends, head, tail), self.network_share
                )
            chances = chances[:, 1:]
            columns = {
                "doc": ends.doc[head],
                "head": ends.row[head],
                "tail": ends.row[tail],
                "label": pl.Series(self.labels).gather(chances.argmax(axis=1)),
                "score": chances.max(axis=1),
            }
            table = pl.DataFrame(columns).filter(pl.col("score") >= LOWEST_CUT)
            tables.append(conform(table, RELATIONS))
        return pl.concat(tables).sort("doc", "head", "tail")


def discounted(candidates: pl.DataFrame, entities: pl.DataFrame) -> pl.DataFrame:
    """Lower each score by the doubt about the relation's ends."""
    head, tail = (entities["score"].gather(candidates[end]) for end in ("head", "tail"))
    return candidates.with_columns(pl.col("score") * (head * tail).sqrt())


def kept(candidates: pl.DataFrame, threshold: RelationThreshold) -> pl.DataFrame:
    relations = candidates.filter(pl.col("score") >= threshold.least)
    return relations.with_columns(score=threshold.calibration.apply(relations["score"].to_numpy()))
