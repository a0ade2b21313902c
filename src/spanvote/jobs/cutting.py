"""The least score that a merge keeps: as given, or chosen to reach a precision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanvote.decode import decode
from spanvote.errors import InputError, UsageError
from spanvote.validation import Attempt, joined_outcomes

_CUTS_TRIED = 100
_FEWEST_KEPT = 20
"""A precision that rests on fewer annotations is mostly luck."""


@dataclass(frozen=True)
class Cut:
    min_score: float | None = None
    precision: float | None = None

    def __post_init__(self) -> None:
        if self.min_score is not None and self.precision is not None:
            raise UsageError("give --min-score or --precision, not both")
        for name, value in vars(self).items():
            if value is not None and not 0 <= value <= 1:
                raise UsageError(f"{name} must be a number from 0 to 1; got {value!r}")


def lowest_cut(precision: float, attempts: Sequence[Attempt]) -> float:
    """The lowest cut at which these out-of-sample attempts reach the precision."""
    kept = [own.verdict.score[decode(own.verdict)] for own in attempts]
    scores = np.sort(np.concatenate([np.zeros(0), *kept]))
    if len(scores) < _FEWEST_KEPT:
        raise InputError(
            f"--precision needs more gold: enough to cross-validate {_FEWEST_KEPT} or more kept "
            "annotations. Add some, or give --min-score."
        )
    places = np.linspace(0, len(scores) - _FEWEST_KEPT, _CUTS_TRIED).astype(int)
    # Rounded down, so that the printed cut gives the same result as --min-score.
    cuts = np.unique(np.floor(scores[places] * 1000 + 1e-6) / 1000).tolist()
    metric, reached = attempts[0].judge.metric, []
    for cut in (0.0, *cuts[1:]):
        own, recall, _ = map(float, metric.overall(joined_outcomes(attempts, cut).total()))
        if own >= precision:
            return cut
        reached.append((own, recall, cut))
    best, recall, cut = max(reached)
    raise InputError(
        f"A precision of {precision:g} cannot be reached. On gold, the highest is {best:.3f}, with "
        f"a recall of {recall:.3f}, at --min-score {cut:g}. Nothing was written."
    )
