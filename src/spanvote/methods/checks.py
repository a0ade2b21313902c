"""Checks of a method's settings. Each message starts with the setting's name."""

from collections.abc import Mapping, Sequence
from math import isfinite
from numbers import Integral, Real

from spanvote.errors import UsageError


def _require(holds: bool, name: str, allowed: str, value: object) -> None:
    if not holds:
        raise UsageError(f"{name} must be {allowed}; got {value!r}")


def flags(method: object, *names: str) -> None:
    for name in names:
        value = getattr(method, name)
        _require(isinstance(value, bool), name, "true or false", value)


def counts(method: object, *names: str, optional: bool = True) -> None:
    for name in names:
        value = getattr(method, name)
        is_whole = isinstance(value, Integral) and not isinstance(value, bool)
        is_valid = optional if value is None else is_whole and value >= 1
        _require(is_valid, name, "a whole number from 1 up", value)


def names(method: object, name: str) -> None:
    value = getattr(method, name)
    is_list = isinstance(value, Sequence) and not isinstance(value, str) and len(value) > 0
    is_names = is_list and all(isinstance(item, str) for item in value)
    _require(value is None or is_names, name, "a list of one or more names", value)


def thresholds(method: object, single: str, per_label: str) -> None:
    value, table = getattr(method, single), getattr(method, per_label)
    _require(value is None or _is_threshold(value), single, "a number from 0 up", value)
    is_table = isinstance(table, Mapping) and all(map(_is_threshold, table.values()))
    _require(table is None or is_table, per_label, "a table of labels and numbers from 0 up", table)


def _is_threshold(value: object) -> bool:
    return (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and isfinite(value)
        and float(value) >= 0
    )


def only_with(method: object, name: str, **condition: Sequence[str]) -> None:
    """Refuse a setting that the other settings would make void."""
    value = getattr(method, name)
    for other, allowed in condition.items():
        if value is not None and value is not False and getattr(method, other) not in allowed:
            raise UsageError(
                f"{name} applies only when {other} is {' or '.join(allowed)}; "
                f"got {other} = {getattr(method, other)!r}"
            )


def seed(method: object, name: str) -> None:
    value = getattr(method, name)
    _require(type(value) is int and value >= 0, name, "a whole number from 0 up", value)


def duration(method: object, name: str) -> None:
    value = getattr(method, name)
    _require(value is None or (_is_threshold(value) and value > 0), name, "a number over 0", value)
