"""Real processes: local workers, a Dask scheduler, and runs that are killed."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from batching import sharded
from cluster import dask_cluster, wait_for
from simulation import FAIR, GOOD, POOR, panel

from spanvote import InputError, merge_files, write
from spanvote.io.scratch import scratch_folder
from spanvote.pipeline import runners

NAMES = ["a.jsonl", "b.jsonl", "c.jsonl"]


@pytest.fixture
def expected(files):
    for name, corpus in panel(300, a=GOOD, b=FAIR, c=POOR)[1].items():
        write(corpus, f"{name}.jsonl")
    merge_files(NAMES, "alone/out.jsonl")
    return Path("alone/out.jsonl").read_bytes()


def killing(process, step):
    """A progress function that kills a worker once the step is under way."""

    def progress(name, done, total):
        if (name, done) == (step, 1):
            assert total > 10
            process().kill()
            progress.has_killed = True

    return progress


def test_local_workers_listen_on_loopback_and_survive_a_kill(expected):
    pytest.importorskip("distributed", reason="needs the dask extra")
    import psutil

    earlier = set(psutil.Process().children())

    def a_worker():
        own = [psutil.Process(), *(set(psutil.Process().children()) - earlier)]
        listening = [
            (p, c.laddr.ip) for p in own for c in p.net_connections() if c.status == "LISTEN"
        ]
        assert {address for _, address in listening} == {"127.0.0.1"}
        return listening[-1][0]

    progress = killing(a_worker, "Merging")
    with sharded(weight=1200):
        merge_files(NAMES, "out/out.jsonl", workers=2, progress=progress)
    assert progress.has_killed
    assert [path.read_bytes() for path in Path("out").iterdir()] == [expected]


def test_local_workers_talk_only_to_the_holder_of_their_keys(tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    with ExitStack() as cleanup:
        client = runners._connect(distributed, 2, None, tmp_path, cleanup)
        addresses = [client.scheduler.address, *client.nthreads()]
        assert [own.partition(":")[0] for own in addresses] == ["tls"] * 3
        with pytest.raises(OSError):
            distributed.Client(addresses[0], security=distributed.Security.temporary(), timeout=1)


def test_a_dask_scheduler_gives_the_same_when_a_worker_dies(expected, files, tmp_path):
    pytest.importorskip("distributed", reason="needs the dask extra")
    files({"elsewhere/.keep": "", "bad.jsonl": '{"text": 5}'})
    with dask_cluster(tmp_path / "elsewhere") as (cluster, workers):
        progress = killing(lambda: workers[0], "Merging")
        with sharded(weight=1200):
            merge_files(NAMES, "out/out.jsonl", cluster=cluster, progress=progress)
        assert workers[0].wait(10) == -signal.SIGKILL
        assert [path.read_bytes() for path in Path("out").iterdir()] == [expected]
        with pytest.raises(InputError, match=r"^bad\.jsonl:1: Expected `str"):
            merge_files(["bad.jsonl"], "out/out.jsonl", cluster=cluster)


@pytest.mark.parametrize(
    ("how", "workers"),
    [(signal.SIGKILL, "1"), (signal.SIGTERM, "1"), (signal.SIGINT, "1"), (signal.SIGINT, "2")],
)
def test_a_killed_run_leaves_no_output_and_its_files_do_not_pile_up(expected, how, workers):
    if workers != "1":
        pytest.importorskip("distributed", reason="needs the dask extra")
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from spanvote import cli; from spanvote.pipeline import planning;"
        "from spanvote.io import chunks;"
        "chunks.IN_MEMORY_BYTES, planning.BATCH_COST = 0, 100; cli.main()"
    )
    command = [sys.executable, "-c", script, "merge", *NAMES, "-o", "out/out.jsonl"]
    command += ["--workers", workers]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        wait_for(lambda: any(Path("out").glob(".*/input*")))
        os.killpg(process.pid, how)
        assert b"Traceback" not in process.communicate()[1]
    left = [path.name for path in Path("out").iterdir()]
    assert [name.startswith(".spanvote-") for name in left] == [True] * (how == signal.SIGKILL)
    with scratch_folder(Path("out")) as in_use:
        merge_files(NAMES, "out/out.jsonl", method="majority")
        assert {path.name for path in Path("out").iterdir()} == {"out.jsonl", in_use.name}


def test_a_scheduler_without_workers_or_without_spanvote_is_named(expected, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    monkeypatch.setattr(runners, "_PATIENCE", 2)
    with dask_cluster(tmp_path, workers=0) as (cluster, _):
        with pytest.raises(InputError, match=f"No worker is connected.*dask worker {cluster}"):
            merge_files(NAMES, "out.jsonl", cluster=cluster)
        with distributed.Client(cluster) as client:
            hide = (
                "import sys; sys.modules.update({k: None for k in sys.modules if 'spanvote' in k})"
            )
            client.run_on_scheduler(lambda: exec(hide + "; sys.modules['spanvote'] = None"))
        with pytest.raises(InputError, match=r"The scheduler at .* needs spanvote"):
            merge_files(NAMES, "out.jsonl", cluster=cluster)
