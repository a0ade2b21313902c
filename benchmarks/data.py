"""Where the benchmarks find their data. docs/benchmarks.md says how to get it."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

if "SPANVOTE_DATA" not in os.environ:
    sys.exit("Set SPANVOTE_DATA to the folder with the data; see docs/benchmarks.md.")

ROOT = Path(os.environ["SPANVOTE_DATA"])
_CHALLENGE = ROOT / "ensemble-kd2019" / "data"

RUNS = sorted(_CHALLENGE.glob("ehealth2019/submissions/all/*/*/scenario1-main"))
REFERENCE = _CHALLENGE / "ehealth2020" / "testing" / "scenario1-main"
VALIDATION = _CHALLENGE / "ehealth2019" / "testing" / "scenario1-main"
PUBLISHED_CORPUS = ROOT / "ehealthkd-2019-ensembled-corpus" / "data"
TRAINING = [ROOT / "ehealthkd-2019" / "data" / part for part in ("training", "development")]
CEMP_FOLDS = [ROOT / "cemp" / f"fold-{letter}.jsonl" for letter in "ab"]

if len(RUNS) != 48:
    sys.exit(f"Expected the 48 runs under {_CHALLENGE}, and found {len(RUNS)}.")

# The paper used the runs that also exist cut down to Reference.
PAPER_RUNS = [
    run
    for run in RUNS
    if (_CHALLENGE / "ehealth2020/submissions").joinpath(*run.parts[-3:]).exists()
]


def scenario(number: int, path: Path) -> Path:
    """The folder beside this one that holds another scenario."""
    return path.with_name(("scenario1-main", "scenario2-taskA", "scenario3-taskB")[number - 1])


def submission(name: str) -> Path:
    return _CHALLENGE / "ehealth2019" / "submissions" / name / "scenario1-main"


@dataclass(frozen=True)
class DataSet:
    """Sources, gold to fit on, and gold to test on. Nothing is ever chosen by `test`."""

    name: str
    sources: list[Path]
    fit: Path
    test: Path
    metric: str = "strict"


def _flat(name: str) -> DataSet:
    folder = ROOT / name
    gold = folder / "gold-dev.jsonl", folder / "gold-test.jsonl"
    return DataSet(name, [folder / "sources.jsonl"], *gold)


_REFERENCE_WITHOUT_TEST = ROOT / "ehealthkd-gold" / "reference-without-test.jsonl"
EHEALTH = DataSet("eHealth-KD", RUNS, _REFERENCE_WITHOUT_TEST, VALIDATION, "ehealthkd")
CROWD, RULES = _flat("conll-crowd"), _flat("wikigold-rules")

FAMILIES = {
    "ade-llm-rel": "ade",
    "biodivner-llm": "ecology",
    "ccner-llm": "ecology",
    "measeval-llm": "measeval",
    "pet-llm": "pet",
    "conll03-systems": "systems",
    "hipe2020-fr": "hipe",
    "noisebench-mixed": "crowd",
    "conll-crowd": "crowd",
    "redewiedergabe-human": "speech",
    "bc5cdr-weak": "chmm",
    "conll03-weak": "skweak",
    "laptop-weak": "chmm",
    "restaurants-weak": "restaurants",
    "wikigold-rules": "skweak",
    "pet-llm-rel": "pet",
    "eHealth-KD": "ehealth",
}
"""Sets of one family share texts or sources, so they are held out together."""
SETS = {name: EHEALTH if name == EHEALTH.name else _flat(name) for name in FAMILIES}
WIDE = list(FAMILIES)[:15]
