"""Turns the options' values into what the library takes."""

from collections.abc import Iterable
from pathlib import Path

from spanvote.errors import UsageError


def pairs(name: str, form: str, given: Iterable[str] | None) -> dict[str, list[str]]:
    """The right sides of repeated `LEFT=RIGHT` options, by their left sides."""
    result: dict[str, list[str]] = {}
    for value in given or ():
        left, equals, right = value.partition("=")
        if not (left.strip() and equals):
            raise UsageError(f"{name} must look like {form}; got {value!r}")
        result.setdefault(left.strip(), []).append(right.strip())
    return result


def at_most_one(**given: object) -> None:
    names = [f"--{name.replace('_', '-')}" for name, value in given.items() if value]
    if len(names) > 1:
        raise UsageError(f"give {names[0]} or {names[1]}, not both")


def renames(name: str, given: list[str] | None) -> dict[str, str]:
    result = pairs(name, "OLD=NEW", given)
    for old, new in result.items():
        if len(set(new)) > 1:
            raise UsageError(f"{name} gives {old} several new names: {', '.join(new)}")
    return {old: new[0] for old, new in result.items()}


def scopes(given: list[str] | None) -> dict[str, list[str]]:
    if any(value.rstrip(" ,").endswith("=") for value in given or ()):
        raise UsageError("--scope must look like SOURCE=LABEL,LABEL, with at least one label")
    return {
        source: [label.strip() for label in ",".join(lists).split(",") if label.strip()]
        for source, lists in pairs("--scope", "SOURCE=LABEL,LABEL", given).items()
    }


def paths(*inputs: str | Path | None) -> list[Path]:
    """Where these inputs lie."""
    from spanvote.io.sources import split_name, split_pick

    return [Path(split_pick(split_name(str(own))[1])[0]) for own in inputs if own]


def check_report(path: Path | None, force: bool) -> None:
    # A forgotten name would otherwise take the next argument, and overwrite that source.
    if path and (path.suffix.lower() not in (".html", ".htm") or path.is_dir()):
        raise UsageError(f"--report must name a file that ends in .html; got {path}")
    if path:
        from spanvote.io.replacing import check_place

        check_place(path, (), force)
