"""A fitted method with what it assumes about its sources, and the file that stores it."""

import json
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

import msgspec

from spanvote.align import Labels
from spanvote.errors import UsageError
from spanvote.evaluation import Metric
from spanvote.io import StrPath
from spanvote.io.base import Rendered
from spanvote.io.output import save
from spanvote.learn import estimators
from spanvote.methods import Method
from spanvote.methods.base import Storable
from spanvote.methods.registry import KINDS, from_settings, to_settings
from spanvote.models.files import MERGE


@dataclass(frozen=True)
class FittedSource:
    """What one source was like when the model was fitted."""

    votes: bool
    """Whether the method needs it."""
    coverage: float
    """The share of the documents that it answered."""
    has_relations: bool
    scope: tuple[str, ...] | None


@dataclass(frozen=True)
class Model:
    """A merge that can be repeated on new text: give it to `merge` as `model`."""

    name: str
    make_method: Callable[[], Method] = field(repr=False)
    """Called once, and late: most merges never need to sort out the rare wording."""
    metric: Metric
    sources: dict[str, FittedSource]
    label_map: dict[str, str | None]
    files: tuple[Path, ...] = ()
    """The inputs that `save` must not overwrite."""
    min_score: float = 0.0

    @cached_property
    def method(self) -> Method:
        return self.make_method()

    @property
    def labels(self) -> Labels:
        """Those of the fit. A rule that was saved by an earlier release may have none."""
        labels = getattr(self.method, "labels_", None)
        return labels if isinstance(labels, Labels) else Labels((), ())

    def save(self, path: StrPath, *, force: bool = False) -> None:
        save(self.render(Path(path)), self.files, force=force)

    def render(self, path: Path) -> Rendered:
        if not isinstance(self.method, Storable):
            raise UsageError(f"the method {self.name} cannot be saved as a model")
        if type(self.method) not in KINDS.values():
            raise UsageError(
                f"a model file holds no code, so it cannot hold a {type(self.method).__name__}"
            )
        settings = to_settings(self.method)
        if not isinstance(settings.get("classifier", ""), str):
            settings["classifier"] = estimators.describe(settings["classifier"])
        stored = _Stored(
            self.name,
            settings,
            self.metric,
            self.sources,
            self.label_map,
            self.method.state(),
            self.min_score,
        )
        return MERGE.render(json.loads(msgspec.json.encode(stored, enc_hook=_plain)), path)


class _Stored(msgspec.Struct, omit_defaults=True):
    name: str
    settings: dict[str, Any]
    metric: Metric
    sources: dict[str, FittedSource]
    label_map: dict[str, str | None]
    learned: dict[str, Any]
    min_score: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0


def _plain(value: Any) -> Any:
    """NumPy's numbers, and mappings of any kind, as JSON can hold them."""
    return value.item() if hasattr(value, "item") else dict(value)


def load_model(path: StrPath) -> Model:
    """Read a file that `Model.save` or `--save-model` wrote. No code in it can run."""

    def build(body: Any) -> Model:
        stored = msgspec.convert(body, _Stored)
        if isinstance(stored.settings.get("classifier"), dict):
            stored.settings["classifier"] = estimators.rebuild(stored.settings["classifier"])
        method = from_settings(stored.settings)
        if not isinstance(method, Storable):
            raise ValueError("its method cannot be stored")
        method.restore(stored.learned)
        files = (Path(path).absolute(),)
        return Model(
            stored.name,
            partial(copy, method),
            stored.metric,
            stored.sources,
            stored.label_map,
            files,
            stored.min_score,
        )

    return MERGE.load(Path(path), build)
