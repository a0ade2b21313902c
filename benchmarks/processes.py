"""Measures the CPU time and the peak memory of a command."""

import multiprocessing
import os
import subprocess
import sys
import tempfile


def generate(write, *arguments, **options):
    """In a process of its own, because a child's peak memory would include what this one holds."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(write, arguments, options)


def command_cost(*arguments):
    return process_cost([sys.executable, "-m", "spanvote", *arguments])


def process_cost(command, refusal=None, **options):
    """The CPU seconds of all threads of one process, and its peak memory in MB.

    refusal: words of the error that it must end with.
    """
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        printed = log.read().decode()
        if process.returncode != bool(refusal) or (refusal or "") not in printed:
            sys.exit(f"Exit status {process.returncode}: {printed}")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6
