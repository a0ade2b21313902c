"""The default merge without gold on small panels: real sub-panels, and careful generated ones."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from random import Random

import numpy as np
from data import SETS, WIDE
from release import COMMIT, released
from targets import check, finish

import spanvote

SIZES, LEAST_GAIN = (2, 3, 4, 5, 2, 3, 4, 5), 0.015
CAREFUL_SEEDS, MOST_LOSS = range(1000, 1080), 0.005


def sub_panels(name):
    """Each further source is drawn by the documents that it shares with the first."""
    random, sources = Random(name), {}
    for document in spanvote.read(SETS[name].sources[0]):
        sources.setdefault(document.source, []).append(document)
    ids = {
        own: {each.id for each in documents}
        for own, documents in sorted(sources.items())
        if any(each.entities for each in documents)
    }
    for size in SIZES:
        chosen = random.choices([*ids], [len(own) for own in ids.values()])
        while len(chosen) < size:
            shared = [len(ids[own] & ids[chosen[0]]) * (own not in chosen) for own in ids]
            if not any(shared):
                break
            chosen += random.choices([*ids], shared)
        yield {own: [each for each in sources[own] if each.id in ids[chosen[0]]] for own in chosen}


def print_scores(is_current):
    """Test F1 on entities, for each data set's sub-panels. It uses only released names."""
    if is_current:
        from fit_prior import held_out
    scores = {}
    for name in WIDE:
        gold = spanvote.read(SETS[name].test)
        with held_out(name) if is_current else nullcontext():
            merged = [spanvote.merge(own) for own in sub_panels(name)]
        results = (
            spanvote.score([own], gold, only="entities", seen_only=True)[0] for own in merged
        )
        scores[name] = np.mean([own.f1 for own in results])
    print(json.dumps(scores))


def against_release():
    with released() as environment, ThreadPoolExecutor() as pool:
        before, now = pool.map(
            lambda how, own: json.loads(
                subprocess.check_output([sys.executable, __file__, how], env=own)
            ),
            ("released", "current"),
            (environment, None),
        )
    for name in WIDE:
        print(f"  {name:22} {now[name]:.3f} ({now[name] - before[name]:+.3f})")
    before, now = (np.mean([*own.values()]) for own in (before, now))
    print(f"Sub-panels: {now:.3f}, and {before:.3f} at {COMMIT} (at least {LEAST_GAIN} more)")
    check(now - before >= LEAST_GAIN, "the gain on sub-panels")


def against_majority():
    from training_panels import careful_sources

    gains = []
    for truth, sources in map(careful_sources, CAREFUL_SEEDS):
        merged = [spanvote.merge(sources, method=own) for own in ("auto", "majority")]
        default, majority = spanvote.score(merged, truth)
        gains.append(default.f1 - majority.f1)
    print(f"Careful panels against majority: {np.mean(gains):+.3f}, at worst {min(gains):+.3f}")
    check(min(gains) >= -MOST_LOSS, "careful panels")


if __name__ == "__main__":
    if sys.argv[1:]:
        print_scores(sys.argv[1] == "current")
    else:
        against_majority()
        against_release()
        finish()
