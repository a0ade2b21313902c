"""The ways to judge candidates. Each method is one module."""

from collections.abc import Callable
from copy import deepcopy

from spanvote.errors import check_choice
from spanvote.methods.base import Method
from spanvote.methods.vote import Vote

__all__ = ["NAMED", "Method", "Vote", "resolve_method"]

NAMED: dict[str, Callable[[], Method]] = {
    "majority": Vote,
    "union": lambda: Vote(score="union"),
}


def resolve_method(method: str | Method) -> tuple[str, Method]:
    """A name for the summary, and a method that can be fitted without changing the caller's."""
    if isinstance(method, Method):
        return type(method).__name__.lower(), deepcopy(method)
    check_choice("method", method, ("auto", *NAMED))
    name = "majority" if method == "auto" else method
    return name, NAMED[name]()
