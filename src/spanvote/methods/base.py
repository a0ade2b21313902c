"""What every method provides."""

from collections.abc import Sequence
from typing import Protocol, Self, runtime_checkable

from spanvote.decode import Verdict
from spanvote.errors import InputError, some_of
from spanvote.metrics import Judge
from spanvote.votes import Votes


@runtime_checkable
class Method(Protocol):
    """Settings go into the constructor. `fit` learns values whose names end in `_`."""

    @property
    def learns(self) -> bool:
        """Whether the method needs gold, so that its score must be cross-validated."""

    def fit(self, votes: Votes, judge: Judge) -> Self:
        """Learn from the judge's documents alone."""

    def predict(self, votes: Votes) -> Verdict:
        """Give a verdict on every candidate."""


def find_source(name: str, sources: Sequence[str]) -> int:
    """The place of the source with this name, or else of the only one whose name ends alike."""
    if name in sources:
        return sources.index(name)
    found = [s for s in sources if s.endswith(f"/{name}") or name.endswith(f"/{s}")]
    if len(found) != 1:
        problem = (
            f"could be any of {some_of(found)}" if found else f"is not among {some_of(sources)}"
        )
        raise InputError(f"The method needs the source {name!r}, which {problem}.")
    return sources.index(found[0])
