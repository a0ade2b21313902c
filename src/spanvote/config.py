"""Reads a method's settings from a TOML file."""

import re
import tomllib
from dataclasses import fields
from pathlib import Path

from spanvote.errors import InputError, UsageError, check_choice
from spanvote.formats import StrPath
from spanvote.formats.files import read_text
from spanvote.methods import Method, Vote

_METHODS = {"vote": Vote}


def read_config(path: StrPath) -> Method:
    """The method that a `--config` file describes."""
    text = read_text(Path(path))
    try:
        given = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from error
    settings = {key.lower().replace("-", "_"): value for key, value in given.items()}
    settings = {
        key: value.lower() if isinstance(value, str) else value for key, value in settings.items()
    }
    try:
        name = settings.pop("method", "vote")
        check_choice("method", name, _METHODS)
        known = [field.name for field in fields(_METHODS[name]) if field.init]
        for key in settings:
            if key not in known:
                raise UsageError(f"{key} is not a setting. The settings are {', '.join(known)}")
        return _METHODS[name](**settings)
    except UsageError as error:
        setting = re.escape(str(error).split()[0]).replace("_", "[-_]")
        found = re.search(rf"(?im)^[ \t\[\"']*{setting}\b", text)
        line = text.count("\n", 0, found.start()) + 1 if found else 1
        raise InputError(f"{path}:{line}: {error}.") from error
