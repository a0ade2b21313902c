"""How fast input past a limit is refused, what extreme input within them costs, and `--help`."""

import gzip
import json
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from random import Random
from statistics import median

import polars as pl
from processes import command_cost, process_cost
from targets import check, finish

from spanvote import limits

CAP_BYTES, CAP_SECONDS = 2 << 30, 30
WORD = 5


def words(count):
    random = Random(0)
    return "".join(f"w{random.randrange(1000):03} " for _ in range(count))


def entity(first, after, label="A"):
    return {"start": first * WORD, "end": after * WORD - 1, "label": label}


def lines(*documents):
    return "".join(json.dumps(own) + "\n" for own in documents)


def one(size, entities):
    return lines({"text": words(size), "entities": entities})


def crowd(count, text, label=lambda _: "A"):
    marks = ({"source": n, "text": text(n), "entities": [entity(0, 1, label(n))]} for n in count)
    return lines(*marks)


def write_past_limits(folder):
    """The name of each file, with words that its refusal must have."""
    many = range(limits.ANNOTATIONS + 1)
    files = {
        "characters.jsonl": (one(limits.CHARACTERS, [entity(0, 1)]), "characters, and"),
        "annotations.jsonl": (one(len(many), [entity(n, n + 1) for n in many]), "annotations, and"),
        "marked.jsonl": (one(200_000, [entity(n, 200_000) for n in range(50_000)]), "together"),
        "overlaps.jsonl": (
            one(400, [entity(a, b) for a in range(200) for b in range(201, 400)]),
            "overlap",
        ),
        "sources-of-document.jsonl": (
            crowd(range(limits.SOURCES_OF_DOCUMENT + 1), lambda _: "word"),
            "sources, and",
        ),
        "sources.jsonl": (
            crowd(range(limits.SOURCES + 1), lambda n: f"word {n // 2}"),
            "sources, and",
        ),
        "labels.jsonl": (crowd(range(4000), lambda _: "word", str), "a source and a label"),
        "nesting.jsonl": ('{"text": "a", "x": ' + "[" * 10**7, "nests more"),
        "nesting.xml": ("<collection>" + "<a>" * 10**7, "nests more"),
    }
    for name, (content, _) in files.items():
        Path(folder, name).write_text(content)
    block = (lines({"text": "a " * 500, "label": []}) * 1000).encode()
    with zipfile.ZipFile(
        folder / "archive.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as file:
        for number in range(1100):
            file.writestr(f"{number}.jsonl", block)
    Path(folder, "archive.jsonl.gz").write_bytes(gzip.compress(block) * 1100)
    Path(folder, "line.jsonl.gz").write_bytes(
        gzip.compress(b'{"text": "a"}\n{"text": "') + gzip.compress(b"a" * 10**7) * 1500
    )
    repeated = pl.DataFrame({"text": [words(200_000)]})[[0] * 2000]
    repeated.write_parquet(folder / "repeats.parquet", statistics=False)
    packed = {"archive.zip": "unpacks", "archive.jsonl.gz": "unpacks", "line.jsonl.gz": "a line"}
    packed["repeats.parquet"] = "unpacks"
    return {name: message for name, (_, message) in files.items()} | packed


def write_extreme(folder, name, count):
    """Three sources, each of which has another edge or label for a quarter of the entities."""
    paths = [folder / f"{name}{count}-{seed}.jsonl" for seed in range(3)]
    for seed, path in enumerate(paths):
        random, entities = Random(seed), []
        for n in range(count):
            first, after = (4 * n, 4 * n + 1) if name == "long" else (n, 2 * count - n)
            label = "AB"[(n + (random.random() < 0.1)) % 2]
            entities.append(entity(first, after + (random.random() < 0.15), label))
        path.write_text(one(4 * count, entities))
    return paths


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS))


def seconds(*arguments):
    start = time.perf_counter()
    subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main():
    script = Path(sys.executable).with_name("spanvote")
    rounds = [seconds(script, "--help") / seconds(sys.executable, "-c", "pass") for _ in range(15)]
    print(f"--help takes {median(rounds):.1f} × the time of an empty Python (at most 20)")
    check(median(rounds) <= 20, "the time of --help")

    # Inputs are made elsewhere, because a child's peak memory would include what this one holds.
    with tempfile.TemporaryDirectory() as name, multiprocessing.Pool(1) as maker:
        folder, output = Path(name), Path(name, "out.jsonl")
        for file, message in maker.apply(write_past_limits, [folder]).items():
            command = [script, "merge", folder / file, "-o", output]
            cpu, megabytes = process_cost(command, refusal=message, preexec_fn=cap)
            print(f"Refusing {file}: {cpu:.1f} CPU s, {megabytes:.0f} MB", flush=True)
        for kind, count, most in (("long", 50_000, 2.5), ("nested", 2000, 5)):
            costs = [
                command_cost(
                    "merge", *maker.apply(write_extreme, [folder, kind, own]), "-o", output
                )
                for own in (count // 2, count)
            ]
            (cpu, megabytes), growth = costs[1], costs[1][0] / costs[0][0]
            print(
                f"One {kind} document with {count:,} entities: {cpu:.1f} CPU s, "
                f"{megabytes:.0f} MB, {growth:.1f} × one half as large (at most {most})"
            )
            check(growth <= most, f"the growth of a {kind} document")
    finish()


if __name__ == "__main__":
    main()
