"""The wrapping of every stored model: JSON with its kind, format version and a checksum."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from spanvote.corpus.bounds import TOO_DEEP, is_too_deep
from spanvote.errors import InputError, SpanvoteError
from spanvote.io.base import Rendered
from spanvote.io.files import read_text
from spanvote.models.migrations import model_2, model_3, model_5, only_more

T = TypeVar("T")

_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    MemoryError,
    SpanvoteError,
)


@dataclass(frozen=True)
class FileKind:
    """A kind of model file, with the command that writes it and the one that reads it."""

    noun: str
    writer: str
    reader: str
    migrations: tuple[Callable[[Any], Any], ...] = ()
    """One from each earlier version to the next."""

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    @property
    def format(self) -> str:
        return f"spanvote-{self.noun}"

    def render(self, body: Any, path: Path) -> Rendered:
        head = {"format": self.format, "version": self.version, "sha256": _checksum(body)}
        text = json.dumps({**head, "model": body}, ensure_ascii=False)
        return Rendered({path: text + "\n"}, frozenset())

    def load(self, path: Path, build: Callable[[Any], T]) -> T:
        """Check the file, and give its body to `build`."""
        noun, damaged = self.noun, f"{path}: the {self.noun} file is damaged"
        try:
            content = json.loads(read_text(path))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{damaged}, or is no spanvote {noun}: {error}.") from error
        if is_too_deep(content):
            raise InputError(f"{damaged}: {TOO_DEEP}.")
        format = content.get("format") if isinstance(content, dict) else None
        if format != self.format:
            other = [kind.reader for kind in (MERGE, TAGGER) if kind.format == format]
            advice = f" This file is for {other[0]}." if other else ""
            raise InputError(
                f"{path}: this is no spanvote {noun}. {self.writer} writes one.{advice}"
            )
        version = content.get("version")
        if isinstance(version, int) and version > self.version:
            raise InputError(
                f"{path}: the {noun} has format version {version}, and this spanvote reads up to "
                f"{self.version}. Upgrade spanvote."
            )
        if version not in range(1, self.version + 1) or content.get("sha256") != _checksum(
            content.get("model")
        ):
            raise InputError(
                f"{damaged}: its content has changed since it was saved. Fit it again."
            )
        try:
            body = content["model"]
            for migrate in self.migrations[int(version) - 1 :]:
                body = migrate(body)
            return build(body)
        except _DAMAGE as error:
            raise InputError(f"{damaged}: {error}.") from error


MERGE = FileKind(
    "model", "--save-model", "`spanvote merge --model`", (model_2, model_3, only_more, model_5)
)
TAGGER = FileKind("tagger", "`spanvote train`", "`spanvote tag`", (only_more,))


def _checksum(body: object) -> str:
    """Independent of the file's layout, so that new line ends or indents do no harm."""
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
