"""Memory, growth and speed-up of large merges. Needs the dask extra and 5 GB of disk."""

import filecmp
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from unittest import mock

import bulk
from cluster import dask_cluster
from processes import command_cost, generate
from targets import check, finish

import spanvote

MOST_MEGABYTES = 2000
ABSTRACTS, ABSTRACT_GROUPS = 36_000_000, 50


def temporary_bytes(folder):
    with suppress(FileNotFoundError):
        return sum(path.stat().st_size for path in folder.glob(".spanvote-*/**/*"))
    return 0


def merge(name, sources, output, *options):
    start, disk = time.monotonic(), 0
    with ThreadPoolExecutor() as pool:
        running = pool.submit(command_cost, "merge", *sources, "-o", output, *options)
        while wait([running], timeout=0.5).not_done:
            if not options:
                disk = max(disk, temporary_bytes(output.parent))
    (cpu, megabytes), wall = running.result(), time.monotonic() - start
    disk /= sum(path.stat().st_size for path in sources)
    cost = f", {cpu:.0f} CPU s, {megabytes:.0f} MB, temporary files of {disk:.2f} × the input"
    print(f"{name}: {wall:.0f} s{'' if options else cost}", flush=True)
    check(megabytes <= MOST_MEGABYTES, f"the memory of {name}")
    return cpu, wall


def same(name, output, expected):
    is_same = filecmp.cmp(output, expected, shallow=False)
    print(f"{name}: {'the same bytes' if is_same else 'ANOTHER OUTPUT'}", flush=True)
    check(is_same, f"the output of {name}")
    output.unlink()


def merge_on_failing_cluster(sources, output):
    """One of two workers is killed when a third of the batches are merged."""
    with dask_cluster(output.parent) as (cluster, workers):

        def progress(step, done, total):
            if step == "Merging" and 3 * done >= total:
                workers[0].kill()

        spanvote.merge_files(sources, output, cluster=cluster, progress=progress)
        check(workers[0].poll() is not None, "killing a worker")


def print_quality(folder, source, merged):
    truth = folder / "truth.jsonl"
    bulk.write_truth(truth, bulk.BLOCK)
    one, all_five = (spanvote.score(own, truth)[0].f1 for own in (source, merged))
    print(f"F1 against the truth: {one:.3f} for one source, {all_five:.3f} merged")
    check(all_five > one, "a merge that beats its sources")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        few, many = (generate(bulk.write_systems, folder / str(n), n) for n in (10**5, 10**6))
        small, large, other = (folder / f"{own}.jsonl" for own in ("small", "large", "other"))
        before, _ = merge("100,000 documents × 5 sources", few, small)
        cpu, _ = merge("1,000,000 documents × 5 sources", many, large)
        after, _ = merge("100,000 again", few, small)
        growth = 2 * cpu / (before + after)
        print(f"CPU time grows {growth:.1f} × (at most 11)")
        check(growth <= 11, "the growth of CPU time")

        with mock.patch.dict(os.environ, POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1"):
            _, alone = merge("1,000,000 in one thread", many, other, "--workers", "1")
            same("One thread", other, large)
            _, shared = merge("1,000,000 on two workers", many, other, "--workers", "2")
            same("Two workers", other, large)
        print(f"Two workers are {alone / shared:.2f} × as fast (at least 1.5)")
        check(alone / shared >= 1.5, "the speed of two workers")
        for path in (*many, large):
            path.unlink()

        crowd = generate(bulk.write_crowd, folder, 10**5, 5000)
        merge("5,000 workers × 100,000 documents", [crowd], other)
        long = generate(bulk.write_systems, folder / "long", bulk.BLOCK, groups=ABSTRACT_GROUPS)
        cpu, _ = merge(f"{bulk.BLOCK:,} abstracts × 5 sources", long, other)
        hours = cpu * ABSTRACTS / bulk.BLOCK / 3600
        gigabytes = sum(path.stat().st_size for path in long) * ABSTRACTS / bulk.BLOCK / 1e9
        print(f"Estimate for {ABSTRACTS:,}: {hours:.0f} CPU hours, {gigabytes:.0f} GB of input")

        merge_on_failing_cluster(few, other)
        same("100,000 on a scheduler that loses a worker", other, small)
        print_quality(folder, few[0], small)
    finish()


if __name__ == "__main__":
    main()
