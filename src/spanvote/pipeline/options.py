"""What a user asks for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import fspath
from pathlib import Path
from typing import Any, Literal

from spanvote.align.conventions import Conventions
from spanvote.align.counting import check_empty_gold
from spanvote.align.labels import LabelMap, split_renames
from spanvote.align.scopes import Groups, Scopes
from spanvote.corpus import Corpus
from spanvote.errors import UsageError, check_count
from spanvote.evaluation import Metric
from spanvote.io import StrPath
from spanvote.io.gold import EmptyGold, load_gold
from spanvote.io.sources import Input, Loader, Reading, listed
from spanvote.learn.encoder import Encoder
from spanvote.methods import Method
from spanvote.methods.registry import resolve_method
from spanvote.pipeline.model import Model, load_model
from spanvote.pipeline.runners import check_runner
from spanvote.progress import Progress, quiet

MIN_DOCUMENTS = 5

Use = Literal["merge", "compare", "agree", "score", "test"]
"""What a dataset is for.

In the first two, sources vote, so answers that must not vote go. Only `merge` takes gold from the
sources' files. The last two accept sources that marked nothing. For `compare` and `test`, the
sample holds all gold.
"""


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `merge` and `merge_files` for each. What is wrong shows before any source is read."""

    loader: Loader = field(default_factory=Loader)
    gold: Input | Sequence[Input] | None = None
    method: str | Method = "auto"
    model: Model | StrPath | None = None
    encoder: StrPath | Encoder | None = None
    metric: str = "strict"
    macro: bool = False
    only: str | None = None
    propagate: bool = True
    min_score: float | None = None
    precision: float | None = None
    top: int | None = None
    exclude: Iterable[Input] = ()
    groups: Groups | None = None
    scopes: Scopes | None = None
    label_map: LabelMap | None = None
    keep_labels: bool = False
    conventions: Sequence[Conventions] | None = None
    """Those of an earlier dataset with the same sources, in place of finding them."""
    empty_gold: EmptyGold | None = None
    min_documents: int = MIN_DOCUMENTS
    gold_is_reference: bool = False
    """Nothing is fitted on it, so it may be a merge."""
    workers: int | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        check_runner(self.workers, self.cluster)
        check_empty_gold(self.empty_gold)
        Metric(self.metric, self.macro, self.only)
        for name in ("top", "min_documents"):
            check_count(name, getattr(self, name))
        for name in ("min_score", "precision"):
            if (value := getattr(self, name)) is not None and not 0 <= value <= 1:
                raise UsageError(f"{name} must be a number from 0 to 1; got {value!r}")
        if self.min_score is not None and self.precision is not None:
            raise UsageError("give --min-score or --precision, not both")
        if self.model is not None and (self.gold is not None or self.method != "auto"):
            raise UsageError("a model is fitted already, so give neither gold nor a method with it")
        if self.precision is not None and self.gold is None:
            raise UsageError("--precision needs --gold. Without it, give --min-score.")
        name, method = resolve_method(self.method)
        if self.gold is None and method.needs_gold:
            raise UsageError(f"the method {name} needs --gold")
        if self.encoder is not None and self.model is None and name not in ("auto", "stack"):
            raise UsageError(f"--encoder applies to the methods auto and stack, not to {name}")
        if self.precision is not None and not method.can_cross_validate:
            raise UsageError(f"--precision needs a method that is cross-validated, unlike {name}")

    @staticmethod
    def of(progress: Progress = quiet, **given: Any) -> "Options":
        """From a function's keywords, those for `Reading` among them."""
        reading = {name: given.pop(name) for name in Reading.__optional_keys__ & given.keys()}
        return Options(loader=Loader.of(progress, **reading), **given)

    @property
    def progress(self) -> Progress:
        return self.loader.progress

    @cached_property
    def loaded_model(self) -> Model | None:
        model = self.model
        return model if model is None or isinstance(model, Model) else load_model(model)

    @cached_property
    def loaded_encoder(self) -> Encoder | None:
        if self.encoder is None or isinstance(self.encoder, Encoder):
            return self.encoder
        wanted = self.loaded_model.needed_encoder() if self.loaded_model else None
        return Encoder(fspath(self.encoder), self.progress, wanted)

    @cached_property
    def loaded_gold(self) -> Corpus | None:
        if self.gold is None:
            return None
        return load_gold(self.gold, self.loader, self.empty_gold, self.gold_is_reference)

    @cached_property
    def excluded(self) -> list[Corpus]:
        return [self.loader.any_format().corpus(given) for given in listed(self.exclude)]

    @property
    def files(self) -> tuple[Path, ...]:
        """Those of all inputs but the sources."""
        model, corpora = self.loaded_model, (*filter(None, [self.loaded_gold]), *self.excluded)
        return *(file for own in corpora for file in own.origin.files), *(
            model.files if model else ()
        )

    @property
    def scoring(self) -> Metric:
        model = self.loaded_model
        return model.metric if model else Metric(self.metric, self.macro, self.only)

    @property
    def renames(self) -> dict[str, str | None]:
        return {
            **(self.loaded_model.label_map if self.loaded_model else {}),
            **(self.label_map or {}),
        }

    @property
    def first_renames(self) -> dict[str, str | None]:
        """Those that can be made before the sources are known."""
        return split_renames(self.renames)[0]
