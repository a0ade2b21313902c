"""A real Dask scheduler and its workers, on loopback only."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def dask_cluster(folder, workers=2):
    """Gives the scheduler's address and the workers' processes, which all run in `folder`."""
    from distributed import Client

    file = folder / "scheduler.json"
    with ExitStack() as cleanup:

        def start(*arguments):
            local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            command = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", file]
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            cleanup.callback(process.wait)
            cleanup.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        options = "--nthreads", "1", "--no-nanny", "--local-directory", folder
        processes = [start("worker", *options) for _ in range(workers)]
        wait_for(lambda: file.exists() and file.read_text().strip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with Client(address) as client:
            wait_for(lambda: len(client.nthreads()) == workers)
        yield address, processes
