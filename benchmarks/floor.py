"""Measures CPU time as a multiple of the floor.

The floor is the CPU time that plain Python takes to open the 48 runs' files and split each line at
its tabs. It is timed before and after each measurement, because a machine's speed drifts.
"""

import time
from statistics import median

from data import RUNS
from targets import check


def floor_seconds():
    start = time.process_time()
    for run in RUNS:
        for path in run.iterdir():
            with path.open(encoding="utf-8") as file:
                for line in file:
                    line.split("\t")
    return time.process_time() - start


def report(name, cost, rounds, max_ratio, max_megabytes=None):
    """Print the median of `cost`, a function that gives CPU seconds and MB, against the floor."""
    floors, ratios, costs = [floor_seconds()], [], []
    for _ in range(rounds):
        costs.append(cost())
        floors.append(floor_seconds())
        ratios.append(2 * costs[-1][0] / sum(floors[-2:]))
    seconds, megabytes = median(cpu for cpu, _ in costs), max(memory for _, memory in costs)
    print(
        f"{name}: {seconds:.1f} CPU s, {median(ratios):.1f} × the floor of {median(floors):.2f} s "
        f"({min(ratios):.1f} to {max(ratios):.1f} in {rounds} rounds; at most {max_ratio})"
        + (f", {megabytes:.0f} MB" if megabytes else ""),
        flush=True,
    )
    check(median(ratios) <= max_ratio, f"the time of {name}")
    check(max_megabytes is None or megabytes <= max_megabytes, f"the memory of {name}")
