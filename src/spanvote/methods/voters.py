"""What the paper's methods share: picking the sources that vote, and weighing them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from spanvote.align import Labels
from spanvote.arrays import Bools, Floats, Ints, mask_of
from spanvote.errors import InputError, UsageError, some_of
from spanvote.evaluation import GoldScorer
from spanvote.evaluation.document_agreement import best_of_groups
from spanvote.methods import checks
from spanvote.methods.base import Method, find_sources, learned
from spanvote.votes import Votes

WEIGHTS = ("uniform", "expert")
_NEEDS_GOLD = "this method learns from gold, so it needs --gold"


@dataclass(kw_only=True)
class Voters(Method):
    """The settings that pick sources.

    sources: the names of the sources that vote; all by default.
    best_per_group: of those, only each group's best on gold.
    best: of those, only the n best on gold.

    `fit` sets `sources_`, the chosen sources. With expert weights, `weights_` maps `"entities"`
    and `"relations"` to each label's weight for each of `sources_`.
    """

    sources: Sequence[str] | None = None
    best_per_group: bool = False
    best: int | None = None

    sources_: tuple[str, ...] = learned(())
    labels_: Labels = learned(Labels((), ()))
    weights_: dict[str, dict[str, list[float]]] = learned({})

    def __post_init__(self) -> None:
        checks.flags(self, "best_per_group")
        checks.counts(self, "best")
        checks.names(self, "sources")

    @property
    def counts_empty_sources(self) -> bool:
        return False

    @property
    def is_weighted(self) -> bool:
        return False

    @property
    def learns_from_gold(self) -> bool:
        return self.is_weighted or self.best_per_group or self.best is not None

    def fit(self, votes: Votes, gold: GoldScorer | None = None) -> Self:
        """Without gold, it keeps what it has learned from any before."""
        if gold is None:
            self._voters(votes)
            return self
        chosen = self._named(votes)
        if self.best_per_group:
            chosen = best_of_groups(votes, gold.source_f1(), chosen)
        rows = np.flatnonzero(chosen)
        if self.best is not None:
            rows = np.sort(rows[np.argsort(-gold.source_f1()[rows], kind="stable")[: self.best]])
        self.sources_, self.labels_ = tuple(votes.sources[row] for row in rows), votes.labels
        if self.is_weighted:
            by_label = iter(gold.label_f1()[rows].T.tolist())
            self.weights_ = {
                kind: {label: next(by_label) for label in labels}
                for kind, labels in votes.labels.by_kind.items()
            }
        return self

    def _named(self, votes: Votes) -> Bools:
        named = np.ones(len(votes.sources), bool)
        if self.sources is not None:
            named = mask_of(find_sources(self.sources, votes.sources), len(named))
        if not (named & votes.active).any():
            raise InputError(f"No source has any annotation: {some_of(self.sources or ())}.")
        return named if self.counts_empty_sources else named & votes.active

    def _voters(self, votes: Votes) -> Ints:
        """The places of the sources that vote."""
        if not self.learns_from_gold:
            return np.flatnonzero(self._named(votes))
        if not self.sources_:
            raise UsageError(_NEEDS_GOLD)
        return find_sources(self.sources_, votes.sources)

    def _label_places(self, votes: Votes) -> Ints:
        """The place in `labels_` of each of the tally's labels; -1 for one without candidates."""
        places = self.labels_.find(votes.labels)
        if unknown := [votes.labels.names[n] for n in votes.used_labels if places[n] < 0]:
            raise InputError(
                f"The method was fitted without the labels {some_of(unknown)}. Fit it again, or "
                "rename or drop them with --map."
            )
        return places

    def weight_table(self) -> Floats:
        """`sources_` × `labels_`."""
        shape = len(self.labels_), len(self.sources_)
        if not self.is_weighted:
            return np.ones(shape).T
        by_kind = self.labels_.by_kind.items()
        columns = [self.weights_[kind][label] for kind, labels in by_kind for label in labels]
        return np.array(columns).reshape(shape).T
