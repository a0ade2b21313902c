"""What merging the 48 eHealth-KD runs costs, as a multiple of just reading them.

The floor is the CPU time that plain Python takes to open the runs' files and split each line at its
tabs. Each merge is timed as a whole process, between two timings of the floor, because a machine's
speed drifts.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

from data import RUNS

ROUNDS = 7
MAX_RATIO = 7
MAX_MEGABYTES = 700


def floor_seconds() -> float:
    start = time.process_time()
    for run in RUNS:
        for path in run.iterdir():
            with path.open(encoding="utf-8") as file:
                for line in file:
                    line.split("\t")
    return time.process_time() - start


def command_cost(*arguments: str | Path) -> tuple[float, float]:
    """The CPU seconds of all threads, and the peak memory in MB."""
    with tempfile.TemporaryFile() as log:
        command = [sys.executable, "-m", "spanvote", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read().decode())
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6


def main() -> None:
    floors, seconds, megabytes = [floor_seconds()], [], []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(ROUNDS):
            output = Path(folder, "silver.jsonl")
            cpu, memory = command_cost("merge", *RUNS, "--method", "majority", "-o", output)
            seconds.append(cpu)
            megabytes.append(memory)
            floors.append(floor_seconds())
    ratios = [cpu / mean(floors[place : place + 2]) for place, cpu in enumerate(seconds)]
    print(f"floor    {median(floors):.2f} CPU s (median of {len(floors)})")
    print(f"merge    {median(seconds):.2f} CPU s (median of {ROUNDS})")
    spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
    print(f"ratio    {median(ratios):.1f} × ({spread}); at most {MAX_RATIO}")
    print(f"memory   {max(megabytes):.0f} MB (highest); at most {MAX_MEGABYTES}")
    if median(ratios) > MAX_RATIO or max(megabytes) > MAX_MEGABYTES:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
