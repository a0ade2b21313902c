"""The default merge on 15 data sets and eHealth-KD, beside the best source and two counts of votes.

    wide.py [none] [little] [all]     on the fitting parts, to choose by
    wide.py --test [--peers PYTHON]   on the test parts, with the targets

`none`, `little` and `all` say how much gold the merge gets. The prior of `consensus` is always one
that was fitted without the set's family. PYTHON has `peers/requirements.txt` installed.
"""

import argparse
import multiprocessing
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from data import EHEALTH, SETS, WIDE
from fit_prior import held_out
from targets import check, finish
from trial import sample_of

import spanvote
from spanvote import CandidateScores
from spanvote.arrays import mask_of
from spanvote.methods.auto import Auto
from spanvote.methods.consensus.candidate_set import Constants, entity_candidates
from spanvote.methods.validation import cross_validate, joined_outcomes, make_folds, outcomes

LITTLE_GOLD, DRAWS = 50, 5
LLMS, NESTED = WIDE[:5], "redewiedergabe-human"

TARGETS = {
    ("All 15", "none"): 0.70,
    ("The five LLM sets", "none"): 0.645,
    ("All 15", "little"): 0.725,
    ("All 15", "all"): 0.77,
    (EHEALTH.name, "none"): 0.66,
    (EHEALTH.name, "all"): 0.675,
}
MOST_CALIBRATION_ERROR = 0.11
_OF_ENTITIES = (
    "0.823 0.480 0.477 0.585 0.734 0.922 0.805 0.810 0.758 0.704 0.663 0.681 0.605 0.240 0.661"
)
RELEASED = (
    dict(zip(WIDE, map(float, _OF_ENTITIES.split()), strict=True)),
    {"ade-llm-rel": 0.711, "pet-llm-rel": 0.904, NESTED: 0.583},
)
"""Test F1 without gold at commit 06afa27. No set may fall 0.02 below it, or below `half`."""


class Count(spanvote.Method):
    """Keeps what this share of the sources marked. Of overlapping entities, the most-voted."""

    def __init__(self, share, is_flat):
        self.share, self.is_flat = share, is_flat

    def predict(self, votes):
        score = votes.support(votes.active) / np.maximum(votes.present(votes.active), 1)
        kept, size = score >= self.share, votes.entity_count
        if self.is_flat:
            every_overlap = Constants(nesting=(2, 2, 0))
            kept[:size] = entity_candidates(votes, every_overlap).rivals.choose(
                score[:size], kept[:size]
            )
        return CandidateScores(votes, score, kept)


def f1(counts, gold):
    """On entities and on relations, or by the set's own metric."""
    total, is_relation = counts.total(), gold.alignment.labels.is_relation
    if gold.metric.rules.challenge:
        return np.array([gold.metric.f1(total), np.nan])
    parts = total[~is_relation], total[is_relation]
    return np.array([gold.metric.f1(own) if own.any() else np.nan for own in parts])


def score(method, votes, gold):
    return f1(outcomes(method, votes, gold), gold)


def calibration_error(method, votes, gold):
    """The mean distance between score and share of right entities, in ten bins."""
    scores = method.predict(votes.on(gold.documents))
    size = scores.votes.entity_count
    own, right = scores.score[:size], gold.holds(scores.votes)[:size]
    return np.abs(np.bincount(np.minimum((own * 10).astype(int), 9), own - right)).sum() / size


def little_gold(gold, random):
    """Documents that together hold about 50 entities."""
    docs = random.permutation(np.flatnonzero(gold.documents))
    sizes = np.bincount(
        gold.alignment.spans.doc[gold.alignment.gold.span], minlength=len(gold.documents)
    )
    before = np.cumsum(sizes[docs]) - sizes[docs] / 2
    return mask_of(docs[: max((before < LITTLE_GOLD).sum(), 1)], len(sizes))


def peer_f1(python, peer, data):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "out.jsonl")
        script = Path(__file__).parent / "peers" / "run.py"
        subprocess.run(
            [python, script, peer, *data.sources, output], check=True, capture_output=True
        )
        return np.array([spanvote.score(output, data.test, only="entities")[0].f1, np.nan])


def measure(options, name):
    data, row, random = SETS[name], {}, np.random.default_rng(0)
    fitting = sample_of(data.sources, gold=data.fit, metric=data.metric)
    test = sample_of(data.sources, gold=data.test, metric=data.metric) if options.test else fitting
    votes, gold = fitting.votes, fitting.scorer
    counts = [Count(share, name not in (NESTED, EHEALTH.name)) for share in np.arange(1, 20) / 20]
    sources = [f1(test.scorer.source_counts(own), test.scorer) for own in range(len(votes.sources))]
    row["best"] = np.fmax.reduce(sources)
    row["half"] = score(counts[9], test.votes, test.scorer)
    row["tuned"] = score(
        max(counts, key=lambda own: np.nansum(score(own, votes, gold))), test.votes, test.scorer
    )
    if options.peers and name in WIDE:
        row |= {peer: peer_f1(options.peers, peer, data) for peer in ("crowd-kit", "skweak")}
    with held_out(name):
        if "none" in options.gold:
            method = Auto().fit(votes)
            row["none"] = score(method, test.votes, test.scorer)
            row["calibration"] = np.array(
                [calibration_error(method, test.votes, test.scorer), np.nan]
            )
        if "little" in options.gold:
            method, results = None, []
            for drawn in (little_gold(gold, random) for _ in range(DRAWS)):
                method = (method.refit if method else Auto().fit)(votes, gold.on(drawn))
                results.append(
                    score(method, test.votes, test.scorer if options.test else gold.on(~drawn))
                )
            row["little"] = np.mean(results, axis=0)
        if "all" in options.gold and options.test:
            row["all"] = score(Auto().fit(votes, gold), test.votes, test.scorer)
        elif "all" in options.gold:
            folds = cross_validate(spanvote.Stack().fit(votes, gold), votes, gold, make_folds(gold))
            row["all"] = f1(joined_outcomes(folds), gold)
    return row


def print_table(title, rows):
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    print(f"\n| {title:22} |", " | ".join(f"{own:>6}" for own in columns), "|")
    for name, row in rows.items():
        cells = (f"{row.get(own, np.nan):{max(len(own), 6)}.3f}" for own in columns)
        print(f"| {name:22} |", " | ".join(cells), "|")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("gold", nargs="*", default=["none", "little", "all"])
    parser.add_argument("--test", action="store_true")
    parser.add_argument("--peers")
    options = parser.parse_args()
    os.environ.update(OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")
    with multiprocessing.get_context("spawn").Pool() as pool:
        results = dict(zip(SETS, pool.map(partial(measure, options), SETS, 1), strict=True))
    entities, relations = (
        {name: {column: own[kind] for column, own in row.items()} for name, row in results.items()}
        for kind in (0, 1)
    )
    del entities["pet-llm-rel"]
    for title, names in (("The five LLM sets", LLMS), ("All 15", WIDE)):
        entities[title] = {
            own: np.mean([entities[name][own] for name in names]) for own in entities[names[0]]
        }
    relations = {name: row for name, row in relations.items() if not np.isnan(row["best"])}
    print_table("Entities", entities)
    print_table("Relations", relations)
    if options.test:
        check_targets(entities, relations)
    finish()


def check_targets(entities, relations):
    for (name, column), least in TARGETS.items():
        check(entities[name].get(column, 1) >= least, f"{least} for {name} with gold {column}")
    check(entities["All 15"].get("calibration", 0) <= MOST_CALIBRATION_ERROR, "the calibration")
    for kind, rows in enumerate((entities, relations)):
        for name, released in RELEASED[kind].items():
            row = {"none": np.inf} | rows[name]
            check(row["none"] >= max(released, row["half"]) - 0.02, f"{name} without gold")
            for column in row.keys() & {"little", "all"} if "none" in rows[name] else ():
                check(row[column] >= row["none"] - 0.01, f"{name} with gold {column}")


if __name__ == "__main__":
    main()
