"""How long `agree` takes for 1,000 sources, against merging them."""

import tempfile
from dataclasses import replace
from pathlib import Path
from random import Random

from generated import Errors, annotate, as_documents, make_truth
from processes import command_cost
from targets import check, finish

import spanvote

SOURCES = 1000

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "sources.jsonl")
    for name, size, each in (("a crowd", 20_000, 100), ("all on the same documents", 100, 100)):
        truth = make_truth(size)
        documents = (
            replace(document, source=f"s{seed}")
            for seed in range(1, SOURCES + 1)
            for document in as_documents(annotate(Random(seed).sample(truth, each), Errors(), seed))
        )
        spanvote.write(documents, path)
        merging, _ = command_cost("merge", path, "-o", Path(folder, "merged.jsonl"))
        agreeing, megabytes = command_cost("agree", path)
        ratio = agreeing / merging
        print(
            f"{name}: {agreeing:.1f} CPU s, {ratio:.1f} × the merge (at most 2), {megabytes:.0f} MB"
        )
        check(ratio <= 2, f"the time of agree on {name}")
finish()
