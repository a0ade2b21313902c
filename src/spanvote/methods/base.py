"""What every method provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from spanvote.arrays import Bools, Ints
from spanvote.errors import InputError, some_of
from spanvote.evaluation import GoldScorer
from spanvote.evaluation.gold_scorer import ScoredFold
from spanvote.evaluation.scores import SourceEstimate
from spanvote.learn.encoder import Encoder, EncoderName
from spanvote.methods.rarity import Rarity
from spanvote.progress import Progress
from spanvote.votes import CandidateScores, Votes


class Method(ABC):
    """Scores candidates. To write your own, subclass it; docs/python.md has an example.

    Settings go into the constructor, and `fit` learns values whose names end in `_`. The
    properties declare what a method can do, and a subclass may set them as plain attributes.
    Only `predict` is required.

    Example:
        class Unanimous(spanvote.Method):
            def predict(self, votes):
                share = votes.support(votes.active) / votes.present(votes.active)
                return spanvote.CandidateScores(votes, share, accepted=share == 1)

        print(spanvote.merge("examples/clinic/export.json", method=Unanimous()))
    """

    selection_: "Selection | None" = None
    """Set by a method that only picks another one."""
    history_: Sequence[float] = ()
    """The best fitness after each generation of a search."""

    def fit(self, votes: Votes, gold: GoldScorer | None = None) -> Self:
        """Learn from all the votes, and from `gold` if there is any.

        In cross-validation, `gold` is masked: it answers only for `gold.documents`.
        """
        return self

    @abstractmethod
    def predict(self, votes: Votes) -> CandidateScores:
        """Score every candidate. One document's scores must not depend on the others."""

    @property
    def learns_from_gold(self) -> bool:
        """Whether gold changes its result, so that its quality must be cross-validated."""
        return False

    @property
    def needs_gold(self) -> bool:
        """Whether a merge without gold is refused before any source is read."""
        return False

    @property
    def can_cross_validate(self) -> bool:
        """Whether `merge` repeats its fit in every fold. `compare` always does."""
        return True

    @property
    def reads_answers(self) -> bool:
        """Whether `predict` needs `with_answers`. Its score is then only a bound."""
        return False

    @property
    def needs_all_sources(self) -> bool:
        """If not, a source that saw only some documents in the fit may be missing later."""
        return True

    @property
    def holds_wording(self) -> bool:
        """Whether it learns words, of which `without_rare_wording` can take some out."""
        return False

    @property
    def estimates_(self) -> tuple[SourceEstimate, ...]:
        """Each source's quality as estimated without gold, the best first."""
        return ()

    @property
    def predictor(self) -> "Method":
        """What a model holds: the method itself, or the winner of its search."""
        return self

    def fit_with_progress(self, votes: Votes, gold: GoldScorer | None, progress: Progress) -> Self:
        return self.fit(votes, gold=gold)

    def refit(self, votes: Votes, gold: GoldScorer) -> Self:
        """A copy, fitted on the same votes and other gold. It may keep what gold had no part in."""
        return deepcopy(self).fit(votes, gold=gold)

    @property
    def encoder_name(self) -> EncoderName | None:
        """The pretrained encoder that its predictions need."""
        return None

    def with_encoder(self, encoder: Encoder) -> Self:
        """A copy that uses it, or else the method itself."""
        return self

    def with_answers(self, gold: GoldScorer) -> Self:
        return self

    def without_propagation(self) -> Self:
        """A copy that marks only what some source marked."""
        result = copy(self)
        if hasattr(result, "propagate"):
            result.propagate = False
        return result

    def without_rare_wording(
        self, votes: Votes, gold: GoldScorer | None, allowed: Bools, rarity: Rarity
    ) -> Self:
        """A copy with only the wording that is common among the `allowed` documents.

        `votes` and `gold` are what it was fitted on.
        """
        return copy(self)


@dataclass(frozen=True)
class Selection:
    """A fitted method, and why it was picked. `held_out` are its folds, if they were needed."""

    name: str
    reason: str | None
    method: Method
    held_out: Sequence[ScoredFold] = ()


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
