"""Keeps track of the targets that a benchmark misses."""

import sys

_missed: list[str] = []


def check(met: bool, target: str) -> None:
    if not met:
        _missed.append(target)


def finish() -> None:
    if _missed:
        sys.exit("\nMissed: " + "; ".join(_missed))
