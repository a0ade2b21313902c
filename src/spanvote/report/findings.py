"""What a report is made from, whichever command asks for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from spanvote.arrays import Bools, Floats
from spanvote.corpus import Corpus
from spanvote.decode import Verdict
from spanvote.jobs.job import Job
from spanvote.metrics import Counts
from spanvote.notices import Notice
from spanvote.results.comparison import Row
from spanvote.results.concord import Agreement
from spanvote.validation import Attempt, joined_outcomes


@dataclass(frozen=True)
class Figure:
    """One of the large numbers at the top."""

    value: str
    name: str
    detail: str = ""


@dataclass(frozen=True)
class Findings:
    """verdict: on all documents. `attempts` replace it on those that have gold.

    are_fair: whether the attempts are out of sample.
    shown: the documents that the viewer may quote.
    """

    title: str
    figures: list[Figure]
    sentences: list[str]
    job: Job
    concord: Agreement
    agreement: Floats
    verdict: Verdict | None
    shown: Bools
    files: tuple[Path, ...]
    notices: Sequence[Notice]
    attempts: Sequence[Attempt] = ()
    are_fair: bool = True
    min_score: float = 0.0
    history: Sequence[float] = ()
    rows: Sequence[Row] = ()
    output: Corpus | None = None

    @cached_property
    def outcomes(self) -> Counts | None:
        return joined_outcomes(self.attempts, self.min_score) if self.attempts else None
