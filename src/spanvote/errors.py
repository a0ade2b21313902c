"""The errors that spanvote raises on purpose."""

from collections.abc import Collection, Iterable
from importlib import import_module
from typing import Any


class SpanvoteError(Exception):
    """A problem that the user can mend. The message says where it is and what to do.

    Example:
        print(issubclass(spanvote.InputError, spanvote.SpanvoteError))
    """


class InputError(SpanvoteError):
    """A file or corpus cannot be used as it is.

    Example:
        try:
            spanvote.read("missing.jsonl")
        except spanvote.InputError as error:
            print(error)
    """


class UsageError(SpanvoteError, ValueError):
    """An option or setting is wrong.

    Example:
        try:
            spanvote.merge("examples/clinic/export.json", method="best")
        except spanvote.UsageError as error:
            print(error)
    """


def check_choice(name: str, value: object, allowed: Collection[str]) -> None:
    if not isinstance(value, str) or value not in allowed:
        raise UsageError(f"{name} must be one of {', '.join(allowed)}; got {value!r}")


def check_count(name: str, value: int | None) -> None:
    if value is not None and value < 1:
        raise UsageError(f"{name} must be a whole number from 1 up; got {value!r}")


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise UsageError(f"{module} is missing. Run: pip install 'spanvote[{extra}]'") from error


def some_of(names: Iterable[str], limit: int = 8) -> str:
    """List names in a message without flooding it."""
    listed = list(names)
    rest = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest


def excerpt(text: str, limit: int = 60) -> str:
    return repr(text if len(text) <= limit else text[: limit - 1] + "…")
