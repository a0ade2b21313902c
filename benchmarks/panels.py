"""The default merge on panels of 2, 3 and 5 sources, each from another team or family of rules."""

import numpy as np
from data import EHEALTH, RULES
from targets import check, finish
from trial import Trial, corpora, shown_mean

from spanvote import Vote

SIZES, PANELS, GOLD = (2, 3, 5), 20, 50


def team(name):
    return name.split("/")[0]


def rule_family(name):
    return name.removeprefix("multitoken_").split("_")[0]


def draw_panel(sources, family, size, random):
    families = {}
    for name, corpus in sorted(sources.items()):
        if len(corpus.entities):
            families.setdefault(family(name), []).append(name)
    names = [random.choice(families[each]) for each in random.choice(list(families), size, False)]
    return {str(name): sources[name] for name in names}


def measure(trial, random):
    members = trial.test.scorer.source_f1()
    return {
        "majority": trial.score(Vote()).f1,
        "average member": members.mean(),
        "best member": members.max(),
        "no gold": trial.score(trial.without_gold()).f1,
        "with gold": trial.score(trial.with_gold(trial.draw(GOLD, random))).f1,
    }


def main():
    random = np.random.default_rng(2027)
    for data, family in ((RULES, rule_family), (EHEALTH, team)):
        sources = corpora(*data.sources)
        for size in SIZES:
            rows = [
                measure(Trial(data, draw_panel(sources, family, size, random)), random)
                for _ in range(PANELS)
            ]
            f1 = {key: np.array([row[key] for row in rows]) for key in rows[0]}
            print(f"\n{data.name}, {PANELS} panels of {size}, mean test F1")
            print("  " + ", ".join(f"{key} {values.mean():.3f}" for key, values in f1.items()))
            for ours, other in (
                ("no gold", "majority"),
                ("no gold", "average member"),
                ("with gold", "best member"),
            ):
                gain = f1[ours] - f1[other]
                print(f"  {ours} against the {other}: {shown_mean(gain, '+')}", flush=True)
                check(gain.mean() >= 0, f"{data.name}, panels of {size}, against the {other}")
    finish()


if __name__ == "__main__":
    main()
