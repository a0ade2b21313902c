"""`-o -`: the result goes to standard output, and all else to standard error."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from spanvote.errors import UsageError

NAME = "standard output"


@contextmanager
def standard_output(options: dict[str, Any]) -> Iterator[None]:
    """Gives a command's `options` a temporary file, so that a failed run prints no part of it."""
    from spanvote.io.registry import named

    chosen = named(options.get("output_format") or "jsonl")
    if chosen.is_folder:
        raise UsageError(f"{chosen.name} is written as several files, so it cannot go to -o -")
    if "output_format" in options:
        options["output_format"] = chosen.name
    with tempfile.TemporaryDirectory() as folder:
        options["output"] = path = Path(folder, NAME)
        with redirect_stdout(sys.stderr):
            yield
        if any(own.name.startswith(f"{NAME}.relations") for own in path.parent.iterdir()):
            raise UsageError("relations need a second table, so give -o a file, or give --to xlsx")
        sys.stdout.flush()
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
