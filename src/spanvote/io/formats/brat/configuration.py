"""`annotation.conf`, without which brat offers no labels and flags each annotation as unknown."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

NAME = "annotation.conf"
_ANY = "<ENTITY>|<EVENT>"


@dataclass
class Configuration:
    """roles: those of each type of event. owners, values: those of each attribute."""

    entities: set[str] = field(default_factory=set)
    relations: dict[str, tuple[str, str]] = field(default_factory=dict)
    roles: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    owners: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    values: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add_entities(self, entities: pl.DataFrame, triggers: list[int]) -> None:
        for label in entities["label"].gather(pl.Series(triggers, dtype=pl.Int64)).unique():
            self.roles.setdefault(label, set())
        self.entities = set(entities["label"].unique()) - self.roles.keys()

    def add_attribute(self, name: str, owner: str, value: str) -> None:
        self.owners[name].add(owner)
        self.values[name].add(value)

    def text(self) -> str:
        lines = ["[entities]", *_names(self.entities), "", "[relations]"]
        lines.append("<OVERLAP>\tArg1:<ANY>, Arg2:<ANY>, <OVL-TYPE>:<ANY>")
        for label in _names(self.relations):
            head, tail = self.relations[label]
            lines.append(f"{label}\t{head}:{_ANY}, {tail}:{_ANY}")
        lines += ["", "[events]"]
        for label in _names(self.roles):
            # Theme2 is a second Theme.
            roles = _names(role[0] + role[1:].rstrip("0123456789") for role in self.roles[label])
            lines.append(f"{label}\t{', '.join(f'{role}*:{_ANY}' for role in roles)}".rstrip())
        lines += ["", "[attributes]"]
        for name in _names(self.owners):
            owners, values = ("|".join(_names(own[name])) for own in (self.owners, self.values))
            lines += [f"{name}\tArg:{owners}{f', Value:{values}' * bool(values)}"] * bool(owners)
        return "\n".join([*lines, ""])


def _names(names: Iterable[str]) -> list[str]:
    """Other signs have a meaning in this file."""
    return sorted({name for name in names if re.fullmatch(r"\w[\w-]*", name)})
