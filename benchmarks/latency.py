"""One short document from five sources: `Model.predict` against the release's `merge(model=...)`.

Both use the same file, which the release wrote, and must give the same annotations and scores.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import bulk
from release import COMMIT, released
from targets import check, finish

import spanvote

FITTED, TIMED, GOLD = 2000, 60, 200
LEAST_RATIO = 8


def run(how, folder, method):
    """Prints the median seconds for a document, and the results."""
    paths, file = sorted(Path(folder).glob("sources/*")), Path(folder, f"{method}.json")
    sources = {path.stem: {own.id: own for own in spanvote.read(path)} for path in paths}
    if not file.exists():
        gold = {"gold": Path(folder, "gold.jsonl")} if method == "stack" else {}
        fitting = {name: [own[f"d{n}"] for n in range(FITTED)] for name, own in sources.items()}
        spanvote.merge(fitting, method=method, **gold).model.save(file)
    model, seconds, results = spanvote.load_model(file), [], []
    for number in range(FITTED, len(sources[paths[0].stem])):
        given = {name: own[f"d{number}"] for name, own in sources.items()}
        # The release fails on a document in which a source finds no relation.
        if len(seconds) == TIMED or not all(own.relations for own in given.values()):
            continue
        start = time.perf_counter()
        if how == "predict":
            merged = model.predict(given[paths[0].stem].text, given)
        else:
            merged = spanvote.merge({name: [own] for name, own in given.items()}, model=model)[0]
        seconds.append(time.perf_counter() - start)
        results.append([(own.start, own.end, own.label, own.score) for own in merged.entities])
        results.append([(own.head, own.tail, own.label, own.score) for own in merged.relations])
    print(json.dumps([median(seconds), results]))


def main():
    with tempfile.TemporaryDirectory() as folder, released() as environment:
        bulk.write_systems(Path(folder, "sources"), 2 * FITTED)
        bulk.write_truth(Path(folder, "gold.jsonl"), GOLD, among=2 * FITTED)
        for method in ("majority", "consensus", "stack"):
            (before, expected), (now, found) = (
                json.loads(
                    subprocess.check_output(
                        [sys.executable, __file__, how, folder, method], env=own
                    )
                )
                for how, own in (("merge", environment), ("predict", None))
            )
            print(
                f"{method}: {1000 * now:.1f} ms, and {1000 * before:.0f} ms at {COMMIT}: "
                f"{before / now:.0f} × as fast (at least {LEAST_RATIO})"
            )
            check(before >= LEAST_RATIO * now, f"the speed of {method}")
            check(found == expected, f"the results of {method}")
    finish()


if __name__ == "__main__":
    run(*sys.argv[1:]) if sys.argv[1:] else main()
