"""The paper's voting rules on its 32 eHealth-KD runs: its figures beside ours."""

import sys
from pathlib import Path

from data import PAPER_RUNS, PUBLISHED_CORPUS, REFERENCE, VALIDATION

import spanvote

# Each rule's published F1 on Reference, which it is fitted on, and on Validation.
PUBLISHED = {"majority": (0.426, 0.486), "best-f1": (0.619, 0.650), "best-macro-f1": (0.616, 0.647)}
TOLERANCE = 0.005
MIN_CORPUS_F1 = 0.98


def main() -> None:
    runs = [spanvote.read(run) for run in PAPER_RUNS]
    golds = [spanvote.read(REFERENCE), spanvote.read(VALIDATION)]
    fitted, met = {}, True
    print(f"{'rule':15}{'Reference (paper)':20}{'cross-validated':18}Validation (paper)")
    for name, published in PUBLISHED.items():
        rule = spanvote.read_config(Path(__file__).parent / "rules" / f"{name}.toml")
        fit = spanvote.merge(runs, gold=golds[0], method=rule, metric="ehealthkd")
        fitted[name] = fit.method
        # Merged again without gold, since a merge would copy the gold into its output.
        merged = spanvote.merge(runs, method=fit.method)
        ours = [spanvote.score(merged, gold, metric="ehealthkd")[0].f1 for gold in golds]
        pairs = list(zip(ours, published, strict=True))
        met &= all(abs(own - theirs) <= TOLERANCE for own, theirs in pairs)
        reference, validation = (f"{own:.4f} ({theirs:.3f})" for own, theirs in pairs)
        print(f"{name:15}{reference:20}{fit.summary.quality.merged.f1:<18.4f}{validation}")

    rebuilt = spanvote.merge(runs, method=fitted["best-macro-f1"], exclude=golds, top=8000)
    (result,) = spanvote.score(rebuilt, PUBLISHED_CORPUS)
    print(
        f"\nThe top 8,000 of best-macro-f1 have {result.documents:,} of the published corpus's "
        f"sentences, and strict F1 {result.f1:.4f} against it; at least {MIN_CORPUS_F1}"
    )
    if not met or result.f1 < MIN_CORPUS_F1:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
