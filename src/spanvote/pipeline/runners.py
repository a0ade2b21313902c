"""Runs the tasks of a step: one after another, or on Dask, which also runs lost ones again."""

import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, Protocol, TypeVar

import polars as pl

from spanvote.errors import InputError, SpanvoteError, UsageError, check_count, import_extra
from spanvote.progress import Progress
from spanvote.text.hashes import quick_hashes
from spanvote.version import __version__

T = TypeVar("T")
R = TypeVar("R")

_PATIENCE = 10  # seconds
_LOCAL_SETTINGS = {
    # Dask's low default makes each large array fetch its pages from the system again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,
}


class Runner(Protocol):
    def __call__(self, step: str, task: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """The task's result for each item, in order."""


def in_turn(progress: Progress, step: str, task: Callable[[T], R], items: Sequence[T]) -> list[R]:
    results: list[R] = []
    for item in items:
        progress(step, len(results), len(items))
        results.append(task(item))
    progress(step, len(items), len(items))
    return results


def needs_dask(workers: int | None, cluster: str | None) -> bool:
    return cluster is not None or (workers or 1) > 1


def check_runner(workers: int | None, cluster: str | None) -> None:
    if workers is not None and cluster is not None:
        raise UsageError("give --workers or --cluster, not both")
    check_count("workers", workers)
    if needs_dask(workers, cluster):
        import_extra("distributed", "dask")
    if (workers or 1) > 1:
        import_extra("cryptography", "dask")


@contextmanager
def start_runner(
    workers: int | None, cluster: str | None, scratch: Path, progress: Progress
) -> Iterator[Runner]:
    if not needs_dask(workers, cluster):
        yield partial(in_turn, progress)
        return
    distributed = import_extra("distributed", "dask")
    with ExitStack() as cleanup:
        client = _connect(distributed, workers or 1, cluster, scratch, cleanup)

        def on_dask(step: str, task: Callable[[T], R], items: Sequence[T]) -> list[R]:
            # Scattered data would be lost with its worker, while a task's result can be made again.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                common = client.submit(_Sealed(task).open, pure=False)
                futures = [client.submit(_run, common, _Sealed(item), pure=False) for item in items]
            results = {}
            try:
                progress(step, 0, len(items))
                for future in distributed.as_completed(futures, loop=client.loop):
                    results[future.key] = future.result()
                    progress(step, len(results), len(items))
                    if isinstance(results[future.key], _Failure):
                        raise results[future.key].error
            except (distributed.KilledWorker, distributed.CancelledError) as error:
                raise InputError(
                    "The workers died again and again, or the scheduler is gone. Each worker "
                    f"needs about 1 GB of memory. Dask says: {error}"
                ) from error
            finally:
                client.cancel(futures)
            return [results[future.key] for future in futures]

        _check_workers(on_dask, scratch)
        yield on_dask


def _connect(
    distributed: Any, workers: int, cluster: str | None, scratch: Path, cleanup: ExitStack
) -> Any:
    if cluster is not None:
        try:
            client = cleanup.enter_context(
                distributed.Client(cluster, set_as_default=False, timeout=_PATIENCE)
            )
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {cluster}: {error}") from error
        _check_cluster(client, cluster)
        return client
    from joblib import cpu_count  # late, since every merge imports this module

    threads = os.environ.get("POLARS_MAX_THREADS", str(max(cpu_count() // workers, 1)))
    cleanup.enter_context(import_extra("dask", "dask").config.set(_LOCAL_SETTINGS))
    with _interrupts_held():
        local = distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False, "local_directory": str(scratch)},
            worker_dashboard_address="127.0.0.1:0",
            memory_limit=0,
            security=True,  # temporary keys, or any user of the machine could run code as this one
            local_directory=str(scratch),
            silence_logs=logging.CRITICAL,
            env={"POLARS_MAX_THREADS": threads},
        )
        cleanup.enter_context(local)
    return cleanup.enter_context(distributed.Client(local, set_as_default=False))


def _check_cluster(client: Any, address: str) -> None:
    """Without these checks, the first task would wait for ever or fail in Dask's own words."""
    try:
        client.run_on_scheduler(find_spec, "spanvote.pipeline.runners")
    except ImportError as error:
        raise InputError(
            f"The scheduler at {address} needs spanvote {__version__} too: {error}."
        ) from error
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
    except TimeoutError as error:
        raise InputError(
            f"No worker is connected to the scheduler at {address}. Start one with: "
            f"dask worker {address}"
        ) from error


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Workers started in here inherit this. Otherwise, Ctrl-C would make each print a traceback."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it later would let the signal through again
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


class _Sealed:
    """Keeps Dask from looking inside a value for tasks and keys."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def open(self) -> Any:
        return self._value


class _Failure:
    """An error that the user can fix is a result, so that workers do not log it as a crash."""

    def __init__(self, error: Exception) -> None:
        self.error = error


def _run(task: Callable[[Any], Any], item: _Sealed) -> Any:
    try:
        return task(item.open())
    except (SpanvoteError, OSError) as error:
        return _Failure(error)


def _check_workers(run: Runner, scratch: Path) -> None:
    try:
        (problem,) = run("Connecting", partial(_worker_problem, __version__, _probe()), [scratch])
    except ImportError as error:
        raise InputError(f"The workers need spanvote {__version__}: {error}.") from error
    if problem:
        raise InputError(problem)


def _probe() -> int:
    """Ids are compared by Polars' hashes, which another release of it may make differently."""
    return quick_hashes(pl.Series([__name__])).item()


def _worker_problem(version: str, probe: int, scratch: Path) -> str | None:
    if version != __version__:
        return f"The workers have spanvote {__version__}, and need {version}."
    if probe != _probe():
        return f"The workers have Polars {pl.__version__}, and need the same release as here."
    if not os.access(scratch, os.W_OK):
        return (
            f"The workers cannot write to {scratch.parent}. They need the same files at the same "
            "paths, and must run as the same user."
        )
    return None
