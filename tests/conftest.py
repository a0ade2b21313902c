import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from spanvote.cli import main

# As in the command. Idle threads would take the processors from the other tests.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "deep", settings.get_profile("quick"), max_examples=600, derandomize=False
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def state_folder(tmp_path_factory):
    """The manifests of the tests' outputs stay out of the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SPANVOTE_DATA"):
        pytest.skip("needs the real data: set SPANVOTE_DATA (see docs/benchmarks.md)")
    return Path(os.environ["SPANVOTE_DATA"])


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Creates files, byte for byte, in a fresh working folder."""
    monkeypatch.chdir(tmp_path)

    def create(contents):
        for name, content in contents.items():
            path = Path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    return create


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, files):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the dev extra")
    if not (program := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("needs Chromium: put it on the PATH, or name it in CHROMIUM")
    quiet = "--disable-background-networking", "--disable-component-update", "--disable-sync"
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=[*quiet, "--disable-quic"])
