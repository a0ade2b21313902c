"""The main jobs beside commit 06afa27, in one run. Name some to run only those."""

import sys
import tempfile
from pathlib import Path

import bulk
from data import EHEALTH, PUBLISHED_CORPUS, RUNS, TRAINING
from floor import floor_seconds
from processes import generate, process_cost
from release import released
from targets import check, finish

EXAMPLE = Path(__file__).parent.parent / "examples" / "clinic"


def with_gold(folder):
    sources = generate(bulk.write_systems, folder / "20k", 20_000)[:3]
    gold = generate(bulk.write_truth, folder / "gold.jsonl", 2000, bulk.GROUPS, 20_000)
    return ["merge", *sources, "--gold", gold]


def many(folder, size):
    return ["merge", *generate(bulk.write_systems, folder / str(size), size)]


# The arguments, and the targets: how many times as fast, and MB.
JOBS = {
    "runs": (lambda _: ["merge", *EHEALTH.sources], 2, 900),
    "majority": (lambda _: ["merge", *RUNS, "--method", "majority"], None, None),
    "gold": (with_gold, 1.5, 900),
    "example": (
        lambda _: ["merge", *(EXAMPLE / "sources").iterdir(), "--gold", EXAMPLE / "gold.jsonl"],
        1.3,
        None,
    ),
    "train": (lambda _: ["train", *TRAINING, PUBLISHED_CORPUS, "--metric", "ehealthkd"], 2, None),
    "million": (lambda folder: many(folder, 10**6), 2, 2000),
    "five-million": (lambda folder: many(folder, 5 * 10**6), None, 2000),
}
ROUNDS = {"example": 15, "majority": 5, "runs": 5, "gold": 5}
"""Of a short job, the quickest round counts on both sides."""
MAJORITY_FLOORS = 3.5


def main(names, folder, old):
    print("| Job | Old CPU s | Now | × as fast | Old MB | Now |\n|---|---|---|---|---|---|")
    for name in names:
        arguments, least, most = JOBS[name]
        command = [sys.executable, "-m", "spanvote", *arguments(folder), "-o"]
        sides = {"new": None} if name == "five-million" else {"new": None, "old": old}
        # The sides take turns, because a machine's speed drifts.
        rounds = [
            [
                process_cost([*command, folder / f"{name}-{tag}.jsonl"], env=env)
                for tag, env in sides.items()
            ]
            for _ in range(ROUNDS.get(name, 1))
        ]
        now, before, *_ = *map(min, zip(*rounds, strict=True)), (float("nan"),) * 2
        ratio = before[0] / now[0]
        print(
            f"| {name} | {before[0]:.1f} | {now[0]:.1f} | {ratio:.2f} | "
            f"{before[1]:,.0f} | {now[1]:,.0f} |",
            flush=True,
        )
        check(least is None or ratio >= least, f"{name} {least} × as fast")
        check(most is None or now[1] <= most, f"{name} in {most} MB")
        if name == "majority":
            floors = now[0] / min(floor_seconds() for _ in range(3))
            print(f"| | | {floors:.1f} × the floor | | | |")
            check(floors <= MAJORITY_FLOORS, f"majority within {MAJORITY_FLOORS} × the floor")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, released() as environment:
        main(sys.argv[1:] or JOBS, Path(temporary), environment)
    finish()
