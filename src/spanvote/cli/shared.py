"""Sets of options that several commands take whole, and hand to the library as keywords."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spanvote.cli import options as opt
from spanvote.cli import values
from spanvote.cli.piping import standard_output
from spanvote.errors import UsageError
from spanvote.progress import Progress

if TYPE_CHECKING:
    from spanvote.io.base import Target
    from spanvote.io.sources import Loader


@dataclass(frozen=True)
class ReadingOptions:
    source_format: opt.From = None
    lines: opt.Lines = False
    text: opt.Text = None
    encoding: opt.Encoding = None
    names: opt.Names = None
    fields: opt.Fields = None

    def keywords(self) -> dict[str, Any]:
        if "" in (names := values.renames("--name", self.names)).values():
            raise UsageError("--name must look like OLD=NEW. To drop a source, give --without.")
        return vars(self) | {"names": names, "fields": values.renames("--field", self.fields)}

    def loader(self, progress: Progress) -> "Loader":
        from spanvote.io.sources import Loader

        return Loader.of(progress, **self.keywords())


@dataclass(frozen=True)
class WritingOptions:
    output_format: opt.To = None
    scheme: opt.Scheme = None
    tokenizer: opt.Tokenizer = None
    sentences: opt.Sentences = False

    def target(self, path: Path, lines: bool, force: bool) -> "Target":
        from spanvote.io.base import Target

        return Target(path, lines, self.scheme, force, self.tokenizer, self.sentences)


@dataclass(frozen=True)
class SourceOptions:
    scope: opt.Scope = None
    without: opt.Without = None
    rename: opt.SourceMap = None
    keep_labels: opt.KeepLabels = False

    def keywords(self) -> dict[str, Any]:
        label_map, scopes = values.renames("--map", self.rename), values.scopes(self.scope)
        return {
            "scopes": scopes,
            "without": self.without or (),
            "label_map": label_map,
            "keep_labels": self.keep_labels,
        }


@dataclass(frozen=True)
class VoterOptions(SourceOptions):
    group: opt.Group = None
    group_by_folder: opt.GroupByFolder = False

    def keywords(self) -> dict[str, Any]:
        values.at_most_one(group=self.group, group_by_folder=self.group_by_folder)
        groups = values.pairs("--group", "NAME=GLOB", self.group)
        return super().keywords() | {"groups": "folder" if self.group_by_folder else groups}


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """The command for Typer, with the fields of each such set in place of its parameter."""
    own = inspect.signature(command).parameters.values()
    sets: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}

    @wraps(command, assigned=("__name__", "__doc__"))
    def run(**given: Any) -> None:
        with standard_output(given) if given.get("output") == Path("-") else nullcontext():
            for name, kind in sets.items():
                given[name] = kind(**{field.name: given.pop(field.name) for field in fields(kind)})
            command(**given)

    parameters = [
        field.replace(kind=field.KEYWORD_ONLY)
        for p in own
        for field in (
            inspect.signature(sets[p.name]).parameters.values() if p.name in sets else [p]
        )
    ]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    return run
