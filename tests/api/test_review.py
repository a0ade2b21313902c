"""`review`, the cut on scores, and gold from several files."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from generated import Errors, annotate, as_documents, make_truth
from helpers import annotations, doc

from spanvote import Corpus, InputError, UsageError, merge, read, review, score, write

PLAN = make_truth(300)
TRUTH = Corpus(as_documents(PLAN))
SOURCES = {f"s{seed}": as_documents(annotate(PLAN, Errors(), seed)) for seed in range(1, 4)}
GOLD = list(TRUTH)[:150]


def errors(documents):
    true = {own.text: annotations(own) for own in TRUTH}
    return sum(len(annotations(own) ^ true[own.text]) for own in documents)


def test_the_first_documents_hold_the_most_errors_and_the_merged_annotations():
    chosen, merged = review(SOURCES, 30), merge(SOURCES)
    assert errors(chosen) > 2 * errors(merged) / 10
    assert chosen.expected_errors == sorted(chosen.expected_errors, reverse=True)
    assert set(chosen) <= set(merged)


def test_gold_and_excluded_documents_are_left_out():
    chosen = review(SOURCES, 1000, gold=GOLD[:20], exclude=[GOLD[20:]])
    assert {own.text for own in chosen} == {own.text for own in list(TRUTH)[150:]}
    with pytest.raises(InputError, match="nothing to review"):
        review(SOURCES, gold=GOLD[:5], exclude=[TRUTH])


@pytest.mark.parametrize("random", [False, True])
def test_the_choice_ignores_the_order_of_the_input(random):
    backwards = {name: list(corpus)[::-1] for name, corpus in SOURCES.items()}
    assert review(backwards, 10, random=random) == review(SOURCES, 10, random=random)


def test_a_random_sample_is_fair_and_follows_its_seed():
    one, other = (review(SOURCES, 100, random=True, seed=seed) for seed in (1, 2))
    assert one != other
    assert sum(one.expected_errors) == pytest.approx(one.all_expected_errors / 3, rel=0.25)


def test_a_repeated_text_comes_last():
    def source(label):
        return [*(doc("Bo ran", (0, 2, label), id=n) for n in (1, 2)), doc("Al", (0, 2, "A"), id=3)]

    assert [own.id for own in review([source("A"), source("B"), source("C")])] == [1, 3, 2]


def test_only_submitted_tasks_come_back_as_gold(cli):
    write(
        [replace(own, source=name) for name, corpus in SOURCES.items() for own in corpus], "s.jsonl"
    )
    run = cli("review", "s.jsonl", "-n", 5, "-o", "tasks.json", "--to", "label-studio")
    assert "5 of 300 documents" in run.out
    assert cli("merge", "s.jsonl", "--gold", "tasks.json", "-o", "out.jsonl").status == 1
    tasks = json.loads(Path("tasks.json").read_text())
    tasks[1]["annotations"] = [
        {"completed_by": 1, "result": tasks[1]["predictions"][0]["result"][:1]}
    ]
    Path("export.json").write_text(json.dumps(tasks))
    write(GOLD[:1], "earlier.jsonl")
    gold = "--gold", "earlier.jsonl", "--gold", "export.json"
    assert cli("merge", "s.jsonl", *gold, "-o", "out.jsonl").status == 0
    kept = {own.text: len(own.entities) for own in read("out.jsonl") if own.gold}
    assert kept == {GOLD[0].text: len(GOLD[0].entities), tasks[1]["data"]["text"]: 1}


def test_of_two_gold_files_the_later_counts(cli):
    write([doc("Bo ran", (0, 2, "A")), doc("Al", (0, 2, "A"))], "first.jsonl")
    write([doc("Bo  ran", (0, 2, "B"), id=17)], "second.jsonl")
    run = cli("score", "second.jsonl", "--gold", "first.jsonl", "--gold", "second.jsonl", "--json")
    assert (json.loads(run.out)[0]["precision"], json.loads(run.out)[0]["recall"]) == (1, 0.5)
    assert "later file holds too" in run.err


class TestCut:
    def test_a_least_score_trades_recall_for_precision(self):
        plain, strict = merge(SOURCES), merge(SOURCES, min_score=0.75)
        assert min(strict.entities["score"].min(), strict.relations["score"].min()) >= 0.75
        assert len(strict.entities) == (plain.entities["score"] >= 0.75).sum()
        before, after = score([plain, strict], TRUTH)
        assert (after.precision > before.precision, after.recall < before.recall) == (True, True)

    def test_a_precision_is_reached_on_new_documents_and_stays_with_the_model(self, files):
        merged = merge(SOURCES, gold=GOLD, precision=0.97, min_documents=1)
        cut, quality = merged.summary.min_score, merged.summary.quality
        assert quality.precision >= 0.97 > merge(SOURCES, gold=GOLD).summary.quality.precision
        rest = list(TRUTH)[150:]
        assert score([merged], rest)[0].precision == pytest.approx(0.97, abs=0.025)
        assert merge(SOURCES, gold=GOLD, min_score=cut) == merged
        merged.model.save("m.json")
        assert list(merge(SOURCES, model="m.json"))[150:] == list(merged)[150:]
        assert len(merge(SOURCES, model="m.json", min_score=0).entities) > len(
            merge(SOURCES, model="m.json").entities
        )

    def test_a_precision_that_is_already_met_needs_no_cut(self):
        assert merge(SOURCES, gold=GOLD, method="majority", precision=0.5).summary.min_score is None

    def test_a_precision_out_of_reach_names_the_best_one(self):
        halved = [replace(own, entities=own.entities[:1], relations=()) for own in GOLD]
        with pytest.raises(
            InputError, match=r"0\.99 cannot be reached.*highest is 0\.\d+.*--min-score"
        ):
            merge(SOURCES, gold=halved, method="majority", precision=0.99)
        with pytest.raises(InputError, match="needs more gold"):
            merge(SOURCES, gold=GOLD[:2], precision=0.9)

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"precision": 0.9}, "needs --gold"),
            ({"min_score": 90}, "from 0 to 1"),
            ({"min_score": 0.5, "precision": 0.9, "gold": GOLD}, "not both"),
            ({"precision": 0.9, "gold": GOLD, "method": "search"}, "cross-validated"),
        ],
    )
    def test_bad_options_are_named(self, options, message):
        with pytest.raises(UsageError, match=message):
            merge(SOURCES, **options)
