"""Runs the released commit beside today's code. It needs the repository's history."""

import compileall
import os
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

COMMIT = "06afa27"


@contextmanager
def released():
    """The environment in which a Python process imports that commit's package."""
    command = ["git", "-C", Path(__file__).parent.parent, "archive", COMMIT, "src"]
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=BytesIO(subprocess.check_output(command))) as archive:
            archive.extractall(folder, filter="data")
        # As an installation does, so that neither side is timed compiling its source.
        for source in (Path(folder, "src"), Path(__file__).parent.parent / "src"):
            compileall.compile_dir(source, quiet=1)
        yield os.environ | {"PYTHONPATH": str(Path(folder, "src"))}
