"""A fitted method with what it assumes about its sources, and the file that stores it."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from spanvote.config import from_settings, to_settings
from spanvote.errors import InputError, SpanvoteError, UsageError
from spanvote.formats import StrPath
from spanvote.formats.base import Rendered
from spanvote.formats.files import read_text
from spanvote.formats.output import save
from spanvote.methods import Method, estimators
from spanvote.methods.base import Storable
from spanvote.metrics import Metric

FORMAT = "spanvote-model"
VERSION = 1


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
    method: Method
    metric: Metric
    sources: dict[str, FittedSource]
    label_map: dict[str, str | None]
    files: tuple[Path, ...] = ()
    """The inputs that `save` must not overwrite."""

    def save(self, path: StrPath) -> None:
        save(self.render(Path(path)), self.files)

    def render(self, path: Path) -> Rendered:
        if not isinstance(self.method, Storable):
            raise UsageError(f"the method {self.name} cannot be saved as a model")
        settings = to_settings(self.method)
        if not isinstance(settings.get("classifier", ""), str):
            settings["classifier"] = estimators.describe(settings["classifier"])
        stored = _Stored(
            self.name, settings, self.metric, self.sources, self.label_map, self.method.state()
        )
        body = json.loads(msgspec.json.encode(stored, enc_hook=_plain))
        content = {"format": FORMAT, "version": VERSION, "sha256": _checksum(body), "model": body}
        return Rendered({path: json.dumps(content, ensure_ascii=False) + "\n"}, frozenset())


class _Stored(msgspec.Struct):
    name: str
    settings: dict[str, Any]
    metric: Metric
    sources: dict[str, FittedSource]
    label_map: dict[str, str | None]
    learned: dict[str, Any]


def _plain(value: Any) -> Any:
    """NumPy's numbers, and mappings of any kind, as JSON can hold them."""
    return value.item() if hasattr(value, "item") else dict(value)


def _checksum(body: object) -> str:
    """Independent of the file's layout, so that new line ends or indents do no harm."""
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def load_model(path: StrPath) -> Model:
    """Read a file that `Model.save` or `--save-model` wrote. No code in it can run."""
    damaged = f"{path}: the model file is damaged"
    try:
        content = json.loads(read_text(Path(path)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{damaged}, or is no spanvote model: {error}.") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path}: this is no spanvote model. --save-model writes one.")
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path}: the model has format version {version}, and this spanvote reads up to "
            f"{VERSION}. Upgrade spanvote."
        )
    if version != VERSION or content.get("sha256") != _checksum(content.get("model")):
        raise InputError(f"{damaged}: its content has changed since it was saved. Fit it again.")
    try:
        stored = msgspec.convert(content["model"], _Stored)
        if isinstance(stored.settings.get("classifier"), dict):
            stored.settings["classifier"] = estimators.rebuild(stored.settings["classifier"])
        method = from_settings(stored.settings)
        if not isinstance(method, Storable):
            raise ValueError("its method cannot be stored")
        method.restore(stored.learned)
    except (ValueError, KeyError, TypeError, OverflowError, SpanvoteError) as error:
        raise InputError(f"{damaged}: {error}.") from error
    files = (Path(path).absolute(),)
    return Model(stored.name, method, stored.metric, stored.sources, stored.label_map, files)
