"""What a report is made from, whichever command asks for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from spanvote.arrays import Bools, Floats
from spanvote.corpus import Corpus
from spanvote.evaluation import Counts
from spanvote.evaluation.agreement import Agreement
from spanvote.evaluation.comparison import Row
from spanvote.evaluation.gold_scorer import ScoredFold
from spanvote.methods.validation import joined_outcomes
from spanvote.notices import Notice
from spanvote.pipeline.dataset import Batch
from spanvote.votes import CandidateScores


@dataclass(frozen=True)
class Figure:
    """One of the large numbers at the top."""

    value: str
    name: str
    detail: str = ""


@dataclass(frozen=True)
class Findings:
    """scores: on all documents. `scored_folds` replace it on those that have gold.

    are_fair: whether those are out of sample.
    shown: the documents that the viewer may quote.
    """

    title: str
    figures: list[Figure]
    sentences: list[str]
    batch: Batch
    agreement: Agreement
    by_document: Floats
    scores: CandidateScores | None
    shown: Bools
    files: tuple[Path, ...]
    notices: Sequence[Notice]
    scored_folds: Sequence[ScoredFold] = ()
    are_fair: bool = True
    min_score: float = 0.0
    history: Sequence[float] = ()
    rows: Sequence[Row] = ()
    output: Corpus | None = None

    @cached_property
    def outcomes(self) -> Counts | None:
        return joined_outcomes(self.scored_folds, self.min_score) if self.scored_folds else None
