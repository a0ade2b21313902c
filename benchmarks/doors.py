"""Every Python verb, command and format, on 2,000 generated documents and on ten times as many."""

import tempfile
import time
import warnings
from pathlib import Path

import bulk
from processes import command_cost
from targets import check, finish

import spanvote
from spanvote.io.registry import WRITTEN

SIZES = 2000, 20_000
ENDINGS = {"parquet": ".parquet", "spacy": ".spacy", "csv": ".csv", "tsv": ".tsv", "xlsx": ".xlsx"}
MOST_GROWTH = 15


def seconds(work, *arguments, **options):
    start = time.process_time()
    work(*arguments, **options)
    return time.process_time() - start


def measure(folder, size):
    folder.mkdir()
    sources = bulk.write_systems(folder / "sources", size)
    gold, out = bulk.write_truth(folder / "gold.jsonl", 200, bulk.GROUPS, size), folder / "out"
    corpus, tagger = spanvote.read(sources[0]), folder / "tagger.json"
    spanvote.train([gold], workers=1).save(tagger)
    verbs = {
        "merge": (sources, {}),
        "score": (sources, {"gold": sources[0]}),
        "compare": (sources, {"gold": gold}),
        "agree": (sources, {}),
        "review": (sources, {}),
        "split": (sources[:1], {}),
        "stats": (sources[:1], {}),
    }
    for verb, (given, options) in verbs.items():
        yield (
            f"{verb}()",
            seconds(getattr(spanvote, verb), given if given[1:] else given[0], **options),
        )
        flags = [part for name, own in options.items() for part in (f"--{name}", own)]
        flags += ["-o", f"{out}-{verb}.jsonl"] * (verb in ("merge", "review", "split"))
        yield f"`{verb}`", command_cost(verb, *given, *flags)[0]
    yield "tag()", seconds(spanvote.tag, tagger, corpus)
    yield "`tag`", command_cost("tag", tagger, sources[0], "-o", f"{out}-tag.jsonl")[0]
    yield "`convert`", command_cost("convert", sources[0], "-o", f"{out}-convert.jsonl")[0]
    for rows in ("entities", "documents"):
        yield f"to_frame() of {rows}", seconds(spanvote.to_frame, corpus, rows=rows)
        for kind in ("Polars", "pandas"):
            frame = spanvote.to_frame(corpus, rows=rows, pandas=kind == "pandas")
            yield f"from_frame() of {rows}, {kind}", seconds(spanvote.from_frame, frame)
    for format in WRITTEN:
        path = folder / (format + ENDINGS.get(format, ".csv" * format.endswith("table")))
        yield f"write() {format}", seconds(spanvote.write, corpus, path, format=format)
        yield f"read() {format}", seconds(spanvote.read, path)


def main(folder):
    warnings.simplefilter("ignore")
    dict(measure(folder / "imports", 300))
    small, large = (dict(measure(folder / str(size), size)) for size in SIZES)
    print("| CPU s | {:,} documents | {:,} |\n|---|---|---|".format(*SIZES))
    for name, own in small.items():
        print(f"| {name} | {own:.2f} | {large[name]:.2f} |")
        check(large[name] <= MOST_GROWTH * own + 0.1, f"{name} grows in step")
    finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
