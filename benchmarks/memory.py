"""The peak memory of every command, on many short documents and on a few long ones."""

import sys
import tempfile
from pathlib import Path

import bulk
from processes import command_cost, generate
from targets import check, finish

MOST_MEGABYTES = 2000
# Documents, groups of 30 characters in each, and how many have gold.
SHAPES = {
    "many": (10**6, bulk.GROUPS, 500),
    "long": (100, 1667, 100),
    "long-few-gold": (100, 1667, 10),
    "49MB": (38_000, bulk.GROUPS, 500),
}


def measure(shape, folder):
    size, groups, with_gold = SHAPES[shape]
    sources = generate(bulk.write_systems, folder / "sources", size, groups=groups)
    gold = generate(bulk.write_truth, folder / "gold.jsonl", with_gold, groups, size)
    merged, other = folder / "merged.jsonl", ["-o", folder / "other.jsonl"]
    model, tagger, few = folder / "model.json", folder / "tagger.json", folder / "few.jsonl"
    command_cost("train", generate(bulk.write_truth, few, 500), "-o", tagger)
    commands = {
        "merge --gold": [*sources, "--gold", gold, "-o", merged, "--save-model", model],
        "merge --model": [*sources, "--model", model, *other],
        "merge --top": [*sources, "--top", 1000, *other],
        "score": [*sources, "--gold", merged],
        "agree": sources,
        "review": [*sources, "-o", folder / "review.jsonl"],
        "compare": [*sources, "--gold", gold, "--method", "stack", "--method", "majority"],
        "convert": [merged, "-o", folder / "merged.parquet"],
        "stats": [merged],
        "tag": [tagger, sources[0], *other],
    }
    megabytes = sum(path.stat().st_size for path in sources) / 1e6
    print(f"{size:,} documents of {30 * groups:,} characters × 5 sources, {megabytes:,.0f} MB")
    for name, arguments in commands.items():
        cpu, peak = command_cost(name.split()[0], *arguments)
        print(f"  {name:14} {peak:5,.0f} MB {cpu:5,.0f} CPU s", flush=True)
        check(peak <= MOST_MEGABYTES, f"the memory of {name} on {shape}")


def main():
    for shape in sys.argv[1:] or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            measure(shape, Path(folder))
    finish()


if __name__ == "__main__":
    main()
