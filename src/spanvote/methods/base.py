"""What every method provides."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import field
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from spanvote.arrays import Ints
from spanvote.errors import InputError, some_of
from spanvote.votes import CandidateScores, Votes


@runtime_checkable
class Method(Protocol):
    """Settings go into the constructor. `fit` learns values whose names end in `_`."""

    @property
    def learns(self) -> bool:
        """Whether the method needs gold, so that its score must be cross-validated."""

    def fit(self, votes: Votes, scorer: Any) -> Self:
        """Learn from the judge's documents alone. Without gold it is `None`, unless it `learns`."""

    def predict(self, votes: Votes) -> CandidateScores:
        """Give a verdict on every candidate."""


@runtime_checkable
class Storable(Protocol):
    """A method that a model file can hold."""

    def state(self) -> dict[str, Any]:
        """What `fit` learned, as plain values."""

    def restore(self, state: dict[str, Any]) -> None:
        """Take over a `state`. A `ValueError` or `KeyError` means that it is damaged."""


def learned(default: Any) -> Any:
    """A dataclass field that is no setting, such as one that `fit` sets."""
    return field(default_factory=lambda: copy(default), init=False, repr=False, compare=False)


def find_sources(
    names: Sequence[str], sources: Sequence[str], not_these: Collection[str] = ()
) -> Ints:
    """The place of the source with each name, or else of the only one whose name ends alike."""
    places = {source: place for place, source in enumerate(sources)}
    taken = {*names, *not_these}
    found: dict[str, str] = {}
    for name in dict.fromkeys(names):
        alike = (
            [name]
            if name in places
            else [s for s in sources if s not in taken and end_alike(name, s)]
        )
        if len(alike) != 1:
            problem = "could be any of" if alike else "is not among"
            raise InputError(
                f"The method needs the source {name!r}, which {problem} "
                f"{some_of(alike or sources)}. Name it with {name}=PATH."
            )
        if found.setdefault(alike[0], name) != name:
            raise InputError(
                f"The source {alike[0]!r} could be {found[alike[0]]!r} or {name!r}. "
                "Name it with NAME=PATH."
            )
    return np.array([places[source] for source in found], int)


def end_alike(first: str, second: str) -> bool:
    return first.endswith(f"/{second}") or second.endswith(f"/{first}")
