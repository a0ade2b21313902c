import json
from itertools import count

import pytest
from helpers import EXAMPLE, doc, noticed
from simulation import specialists

from spanvote import InputError, Search, UsageError, Vote, compare, merge, score

TRUTH, SOURCES = specialists()
FILES = sorted((EXAMPLE / "sources").iterdir())
GOLD = ["--gold", EXAMPLE / "gold.jsonl"]
EXPERT = Vote(weights="expert", score="expert")


def rows(comparison):
    return {row.name: row for row in comparison.rows}


def test_cross_validated_rows_agree_with_score_and_merge():
    comparison = compare(SOURCES, TRUTH, methods=["majority", "logistic", "oracle"])
    found = rows(comparison)
    for result in score(SOURCES, TRUTH):
        assert (found[result.source].f1, found[result.source].kind) == (result.f1, "source")
    for name in ("majority", "logistic"):
        quality = merge(SOURCES, gold=TRUTH, method=name).summary.quality
        assert (found[name].f1, found[name].gain_low) == (quality.merged.f1, quality.gain.low)
    assert (comparison.best_source, comparison.folds, found["oracle"].kind) == (
        "team/a",
        5,
        "bound",
    )
    assert found["majority"].gain_high < 0 < found["logistic"].gain_low
    assert found["oracle"].recall == 1


def test_intervals_are_paired():
    same = rows(compare(SOURCES, TRUTH, methods={"same": Vote(best=1)}))["same"]
    assert same.low < same.f1 < same.high
    assert same.gain == 0 < same.gain_high == -same.gain_low < 0.005


def test_copies_of_a_source_take_one_row():
    comparison = compare({**SOURCES, "zcopy": SOURCES["team/a"]}, TRUTH, methods=[])
    assert list(rows(comparison)) == ["team/a", "team/b", "noise"]


@pytest.mark.parametrize("folds", [2, "loo"])
def test_the_search_is_run_again_in_every_fold(folds):
    # Each source is right on one document, so whatever fits the other documents fails on this one.
    texts = [f"w{n} x" for n in range(6)]
    sources = [
        [doc(t, (0, 2, "X") if n == own else (3, 4, "X")) for n, t in enumerate(texts)]
        for own in range(6)
    ]
    search = Search(
        among="rules", generations=1, fitness=lambda result: result.f1 * (result.recall < 0.4)
    )
    comparison = compare(
        sources, [doc(text, (0, 2, "X")) for text in texts], methods=[search], folds=folds
    )
    assert comparison.folds == (6 if folds == "loo" else 2)
    assert rows(comparison)["search"].f1 == 0


def test_a_test_set_is_never_fitted_on():
    comparison = compare(
        SOURCES, TRUTH[:35], test=TRUTH[30:], methods={"expert": EXPERT, "bound": "oracle"}
    )
    assert (comparison.documents, comparison.fitting_documents, comparison.folds) == (30, 30, 0)
    assert noticed(comparison.notices, "gold-in-test") == 5
    model = merge(SOURCES, gold=TRUTH[:30], method=EXPERT).model
    assert rows(comparison)["expert"].f1 == score(merge(SOURCES, model=model), TRUTH[30:])[0].f1
    assert rows(comparison)["bound"].recall == 1
    with pytest.raises(InputError, match="Every gold document is also in the test"):
        compare(SOURCES, TRUTH[:5], test=TRUTH)


def test_an_interrupt_stops_the_comparison():
    calls = count()

    def fitness(result):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return result.f1

    with pytest.raises(KeyboardInterrupt):
        compare(SOURCES, TRUTH, methods=[Search(among="rules", fitness=fitness)])


def test_too_few_folds_or_too_little_gold():
    with pytest.raises(UsageError, match="folds must be"):
        compare(SOURCES, TRUTH, folds=1)
    with pytest.raises(InputError, match="two or more gold texts"):
        compare(SOURCES, TRUTH[:1])


def test_text_json_and_markdown_hold_the_same_table(cli):
    sources = [f"<b>|x={FILES[1]}", *FILES[2:]]
    command = [
        "compare",
        *sources,
        *GOLD,
        "--generations",
        2,
        "--folds",
        2,
        "--config",
        EXAMPLE / "rule.toml",
    ]
    found = json.loads(cli(*command, "--json").out)["rows"]
    text, markdown = cli(*command).out, cli(*command, "--markdown").out
    assert {"majority", "union", "search", "logistic", "svc", "forest", "oracle"} < {
        row["name"] for row in found
    }
    for row in found:
        assert f"{row['f1']:.3f}  {row['low']:.3f} to {row['high']:.3f}" in text
        assert f"| {row['f1']:.3f} | {row['low']:.3f} to {row['high']:.3f} |" in markdown
    assert r"| source \<b\>\|x |" in markdown
