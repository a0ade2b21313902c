"""The paper's figures on its 32 eHealth-KD runs beside ours, for all three scenarios."""

from pathlib import Path

from data import PAPER_RUNS, PUBLISHED_CORPUS, REFERENCE, VALIDATION, scenario, submission
from targets import check, finish

import spanvote
from spanvote import Classifier, Oracle, Vote


def rule(name):
    return spanvote.read_config(Path(__file__).parent / "rules" / f"{name}.toml")


# Each method, its published F1 on Reference and on Validation, and how close each must be.
METHODS = {
    "Majority": (rule("majority"), (0.426, 0.486), (0.005, 0.005)),
    "Union": (Vote(score="union"), (0.286, 0.304), (None, None)),
    "Union, non-binary": (Vote(score="union", tally="non-binary"), (0.357, 0.377), (None, None)),
    "Best rule for F1": (rule("best-f1"), (0.619, 0.650), (0.005, 0.005)),
    "15-run rule": (rule("best-macro-f1"), (0.616, 0.647), (0.005, 0.005)),
    "Forest, one model": (
        Classifier(classifier="forest", layout="one"),
        (0.672, 0.622),
        (None, 0.012),
    ),
    "Forest, per category": (
        Classifier(classifier="forest", layout="per-category"),
        (0.675, 0.626),
        (None, 0.012),
    ),
    "SVC, per label": (Classifier(classifier="svc"), (0.635, 0.623), (None, 0.006)),
    "Logistic, per label": (Classifier(classifier="logistic"), (0.607, 0.640), (None, 0.006)),
    "Oracle, teams' best": (
        Oracle(best_per_group=True, count="all"),
        (0.810, 0.843),
        (None, 0.006),
    ),
    "Oracle, all runs": (Oracle(count="all"), (0.834, 0.873), (None, 0.006)),
}
# F1 and macro-F1 on the 2019 test, in scenarios 1 to 3.
SCENARIOS = {
    "baseline": ((0.431, 0.182), (0.546, 0.461), (0.123, 0.095)),
    "all/talp/576647": ((0.639, 0.451), (0.820, 0.792), (0.627, 0.520)),
    "15-run rule": ((0.647, 0.455), (0.823, 0.792), (0.610, 0.491)),
    "human/jp": ((0.727, 0.592), (0.861, 0.830), (0.735, 0.666)),
}
OPTIONS = {"metric": "ehealthkd", "groups": "folder"}


def f1_on(gold, runs, fit):
    if isinstance(fit.method, Oracle):
        # It keeps the sources that it picked on Reference, and reads this gold's answers.
        oracle = Oracle(sources=fit.method.sources_, count="all")
        return spanvote.merge(
            runs, gold=gold, method=oracle, **OPTIONS
        ).summary.quality.on_fitting_data
    # Merged again without gold, since a merge would copy the gold into its output.
    return spanvote.score(spanvote.merge(runs, model=fit.model), gold, metric="ehealthkd")[0].f1


def print_methods(runs, golds):
    print(f"{'Scenario 1':23}{'Reference (paper)':20}{'cross-validated':18}Validation (paper)")
    fits = {}
    for name, (method, published, tolerances) in METHODS.items():
        fit = fits[name] = spanvote.merge(runs, gold=golds[0], method=method, **OPTIONS)
        cells = []
        for gold, theirs, tolerance in zip(golds, published, tolerances, strict=True):
            own = f1_on(gold, runs, fit)
            check(tolerance is None or abs(own - theirs) <= tolerance, f"{name}: {own:.4f}")
            cells.append(f"{own:.4f} ({theirs:.3f})")
        quality = fit.summary.quality
        validated = f"{quality.merged.f1:.4f}" if quality.folds else ""
        print(f"{name:23}{cells[0]:20}{validated:18}{cells[1]}", flush=True)
    return fits


def print_scenarios(model):
    print(f"\n{'2019 test':18}{'Scenario':10}{'F1 (paper)':18}Macro-F1 (paper)")
    for name, published in SCENARIOS.items():
        for number, only in enumerate((None, "entities", "relations"), 1):
            if name == "15-run rule":
                source = spanvote.merge([scenario(number, run) for run in PAPER_RUNS], model=model)
            else:
                source = scenario(number, submission(name))
            gold = scenario(number, VALIDATION)
            (own,) = spanvote.score(source, gold, metric="ehealthkd", only=only)
            f1, macro_f1 = published[number - 1]
            check(abs(own.f1 - f1) <= 0.006, f"{name} in scenario {number}: {own.f1:.4f}")
            cells = f"{own.f1:.4f} ({f1:.3f})    {own.macro_f1:.4f} ({macro_f1:.3f})"
            print(f"{name:18}{number:<10}{cells}")


def main():
    runs = [spanvote.read(run) for run in PAPER_RUNS]
    golds = [spanvote.read(REFERENCE), spanvote.read(VALIDATION)]
    model = print_methods(runs, golds)["15-run rule"].model
    print_scenarios(model)
    # The published ranking counts every run's agreement, and the model only one of each team.
    alone = {own.name: own.name for own in model.sources}
    rebuilt = spanvote.merge(runs, model=model, groups=alone, exclude=golds, top=8000)
    (result,) = spanvote.score(rebuilt, PUBLISHED_CORPUS)
    print(
        f"\nThe top 8,000 of the 15-run rule have {result.documents:,} of the published corpus's "
        f"sentences, and strict F1 {result.f1:.4f} against it."
    )
    check(result.f1 >= 0.98, "F1 against the published corpus")
    finish()


if __name__ == "__main__":
    main()
