"""How well the search over rules does on the paper's 32 eHealth-KD runs, for five seeds."""

from statistics import median

from data import PAPER_RUNS, REFERENCE, VALIDATION
from targets import check, finish

import spanvote

SEEDS = range(5)
PUBLISHED = {False: 0.619, True: 0.414}  # on Reference: F1, and macro-F1 when tuned for that
MIN_VALIDATION_F1 = 0.645


def main():
    runs = [spanvote.read(run) for run in PAPER_RUNS]
    reference, validation = spanvote.read(REFERENCE), spanvote.read(VALIDATION)
    for macro, published in PUBLISHED.items():
        options = {"metric": "ehealthkd", "macro": macro}
        measure = "macro-F1" if macro else "F1"
        print(f"\nSeed  Reference  Validation   ({measure}; paper: {published} on Reference)")
        fitted, tested = [], []
        for seed in SEEDS:
            search = spanvote.Search(among="rules", seed=seed)
            fit = spanvote.merge(runs, gold=reference, method=search, **options)
            fitted.append(fit.summary.search.fitness)
            tested.append(
                spanvote.score(spanvote.merge(runs, model=fit.model), validation, **options)[0].f1
            )
            print(f"{seed:<6}{fitted[-1]:<11.4f}{tested[-1]:.4f}", flush=True)
        reached = sum(score >= published for score in fitted)
        print(f"{reached} of 5 reach the paper's score. Validation's median: {median(tested):.4f}")
        check(reached >= 4, f"{published} on Reference")
        check(macro or median(tested) >= MIN_VALIDATION_F1, "the median on Validation")
    finish()


if __name__ == "__main__":
    main()
