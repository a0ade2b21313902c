"""What merging and searching cost on the eHealth-KD runs, as multiples of the floor."""

import tempfile
import time
from pathlib import Path
from random import Random

from data import EHEALTH, PAPER_RUNS, REFERENCE, RUNS
from floor import report
from processes import command_cost
from targets import finish
from trial import sample_of

from spanvote.methods.search.distributions import Distributions, Draw
from spanvote.methods.search.fitness import Evaluator
from spanvote.methods.search.space import Space


def evaluate_rules(count=5000):
    """Score this many different random rules, so that no cache of settings can help."""
    sample = sample_of(PAPER_RUNS, gold=REFERENCE, metric="ehealthkd", groups="folder")
    start = time.process_time()
    evaluate, space, random = (
        Evaluator(sample.votes, sample.scorer),
        Space.of(sample.votes, sample.scorer, "rules"),
        Random(0),
    )
    while len(evaluate) < count:
        evaluate(space.sample(Draw(Distributions(), random)))
    return time.process_time() - start, 0


def main():
    with tempfile.TemporaryDirectory() as folder:

        def merge(*arguments):
            return lambda: command_cost("merge", *arguments, "-o", Path(folder, "silver.jsonl"))

        search = ["--method", "search", "--gold", REFERENCE, "--metric", "ehealthkd"]
        gold = ["--gold", EHEALTH.fit, "--metric", "ehealthkd"]
        report("The default merge of 48 runs, with gold", merge(*RUNS, *gold), 3, 30)
        report("Default search, 32 runs", merge(*PAPER_RUNS, *search), 1, 80)
        report("The same with groups", merge(*PAPER_RUNS, *search, "--group-by-folder"), 1, 80)
    # Last, because a child process's peak memory would include what this one holds.
    report("5,000 rules on Reference", evaluate_rules, 1, 25)
    finish()


if __name__ == "__main__":
    main()
