"""How long jobs report their progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a step, the parts of it that are done, and their total."""


def quiet(step: str, done: int, total: int) -> None:
    """Report nothing."""
