"""Methods by name, and their settings as plain values or a TOML file."""

import re
import tomllib
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import tomli_w

from spanvote.errors import InputError, UsageError, check_choice
from spanvote.io import StrPath
from spanvote.io.files import read_text
from spanvote.methods import Classifier, Consensus, Method, Oracle, Stack, Vote
from spanvote.methods.auto import Auto
from spanvote.methods.search import Search

KINDS: dict[str, Any] = {
    "vote": Vote,
    "classifier": Classifier,
    "oracle": Oracle,
    "search": Search,
    "consensus": Consensus,
    "stack": Stack,
}
"""The ids that settings and model files know the methods by. They never change."""
NAMED: dict[str, Callable[[], Method]] = {
    "auto": Auto,
    "consensus": Consensus,
    "stack": Stack,
    "majority": Vote,
    "union": lambda: Vote(score="union"),
    "search": Search,
    "oracle": Oracle,
    # Each in the layout that the paper reports for it.
    "logistic": lambda: Classifier(classifier="logistic", layout="per-label"),
    "svc": lambda: Classifier(classifier="svc", layout="per-label"),
    "forest": lambda: Classifier(classifier="forest", layout="per-category"),
}


def resolve_method(method: str | Method) -> tuple[str, Method]:
    """A name for the summary, and a method that can be fitted without changing the caller's."""
    if isinstance(method, Method):
        return type(method).__name__.lower(), deepcopy(method)
    check_choice("method", method, NAMED)
    return method, NAMED[method]()


def from_settings(settings: Mapping[str, Any]) -> Method:
    settings = dict(settings)
    kind = settings.pop("method", "classifier" if "classifier" in settings else "vote")
    check_choice("method", kind, KINDS)
    known = [field.name for field in fields(KINDS[kind]) if field.init and field.name != "fitness"]
    for key in settings:
        if key not in known:
            raise UsageError(f"{key} is not a setting of {kind}. Those are {', '.join(known)}")
    return KINDS[kind](**settings)


def to_settings(method: Any) -> dict[str, Any]:
    """The settings that are in use, so that a later change of defaults cannot alter them."""
    values = {field: getattr(method, field.name) for field in fields(method) if field.init}
    used = {
        field.name: value
        for field, value in values.items()
        if value is not None and (value is not False or field.default is True)
    }
    return {"method": next(id for id, kind in KINDS.items() if kind is type(method)), **used}


def format_config(method: Method) -> str:
    """The text of a `--config` file."""
    return tomli_w.dumps(to_settings(method))


def read_config(path: StrPath) -> Method:
    """The method that a `--config` file describes.

    path: the TOML file.

    Returns: a `Method`, for `merge` or `compare`.
    Raises: `InputError`, with the line of a wrong setting.

    Example:
        with open("rule.toml", "w") as file:
            file.write('score = "union"')
        print(spanvote.read_config("rule.toml"))
    """
    text = read_text(Path(path))
    try:
        given = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from error
    settings = {
        key.lower().replace("-", "_"): value.lower() if isinstance(value, str) else value
        for key, value in given.items()
    }
    try:
        return from_settings(settings)
    except UsageError as error:
        setting = re.escape(str(error).split()[0]).replace("_", "[-_]")
        found = re.search(rf"(?im)^[ \t\[\"']*{setting}\b", text)
        line = text.count("\n", 0, found.start()) + 1 if found else 1
        raise InputError(f"{path}:{line}: {error}.") from error


def with_search_options(method: Any, **settings: Any) -> Any:
    given = {name: value for name, value in settings.items() if value is not None}
    if isinstance(method, Search):
        return replace(method, **given)
    if given:
        raise UsageError(f"--{next(iter(given))} applies only to --method search")
    return method


def choose_method(method: str | Method, config: StrPath | None, **search: Any) -> str | Method:
    """From a name or a file, and any settings of the search."""
    if config is not None and method != "auto":
        raise UsageError("give a method or a config, not both")
    if config is None and all(own is None for own in search.values()):
        return method
    return with_search_options(
        resolve_method(method)[1] if config is None else read_config(config), **search
    )
