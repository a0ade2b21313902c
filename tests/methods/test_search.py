from itertools import count
from pathlib import Path
from random import Random

import pytest
from helpers import EXAMPLE
from simulation import specialists

from spanvote import Classifier, InputError, Search, UsageError, Vote, merge, read, score
from spanvote.methods.search.distributions import Distributions, Draw
from spanvote.methods.search.fitness import Evaluator

TRUTH, SOURCES = specialists()
FILES = [*sorted((EXAMPLE / "sources").iterdir()), "--gold", EXAMPLE / "gold.jsonl"]


def search(sources=SOURCES, gold=TRUTH[:30], **settings):
    return merge(
        sources, gold=gold, method=Search(**{"among": "rules", "generations": 20, **settings})
    )


def test_it_finds_a_rule_that_works_on_new_text_and_labels_its_score():
    merged = search()
    assert isinstance(merged.method.best_, Vote)
    assert score(merged, TRUTH[30:])[0].f1 == 1
    quality = merged.summary.quality
    assert (quality.merged, quality.on_fitting_data) == (None, merged.method.fitness_)


def test_it_is_seeded_and_ignores_the_order_of_sources():
    def trials(sources, seed):
        seen = []
        search(
            sources,
            seed=seed,
            generations=5,
            fitness=lambda result: seen.append(result.f1) or result.f1,
        )
        return seen

    assert trials(SOURCES, 1) == trials(dict(reversed(SOURCES.items())), 1) != trials(SOURCES, 2)


def test_any_fitness_function_steers_it():
    def kept(fitness):
        return len(search(fitness=fitness).entities)

    assert (
        kept(lambda result: result.entities.spurious)
        > kept(None)
        > kept(lambda result: -result.recall)
    )


def test_classifiers_are_scored_out_of_fold():
    merged = search(among="classifiers", generations=1)
    winner = merged.method.best_
    assert isinstance(winner, Classifier)
    assert (
        merged.method.fitness_
        == merge(SOURCES, gold=TRUTH[:30], method=winner).summary.quality.merged.f1
    )
    with pytest.raises(InputError, match="two or more gold texts"):
        search(gold=TRUTH[:1], among="classifiers")


@pytest.mark.parametrize(
    ("settings", "stopped", "generations"),
    [
        ({}, "generations", 20),
        ({"patience": 3, "fitness": lambda _: 0}, "patience", 4),
        ({"seconds": 1e-9}, "seconds", 0),
    ],
)
def test_budgets(settings, stopped, generations):
    summary = search(**settings).summary.search
    assert (summary.stopped, summary.generations) == (stopped, generations)


def test_rules_get_a_head_start_and_then_classifiers_are_tried(monkeypatch):
    kinds = []
    monkeypatch.setattr(Evaluator, "__call__", lambda _, method: kinds.append(type(method)) or 0.0)
    search(among="all", generations=10)
    assert kinds.index(Classifier) >= 2 + 2 * 10


def test_an_interrupt_keeps_the_best_so_far():
    calls, seen = count(), []

    def fitness(result):
        if next(calls) == 5:
            raise KeyboardInterrupt
        seen.append(result.f1)
        return result.f1

    merged = search(fitness=fitness)
    assert (merged.method.stopped_, merged.summary.quality.on_fitting_data) == (
        "interrupt",
        max(seen),
    )
    assert len(merged) == len(TRUTH)


def test_distributions_move_five_percent_toward_the_draws():
    distributions = Distributions()
    draw = Draw(distributions, Random(0))
    picked, value = draw.category("c", "abcd"), draw.fraction("n")
    distributions.move_toward([draw])
    assert distributions.weights["c"] == pytest.approx(
        [0.2875 if o == picked else 0.2375 for o in "abcd"]
    )
    assert distributions.gaussian("n")[0] == pytest.approx(0.95 * 0.5 + 0.05 * value)


@pytest.mark.parametrize(
    "options", [["--seed", 1], ["--seed", 2, "--macro"], ["--among", "classifiers"]]
)
def test_the_printed_winner_is_a_config_that_gives_the_same_merge(cli, options):
    budget = (
        ["--generations", 1] if "--among" in options else ["--generations", 30, "--among", "rules"]
    )
    run = cli("merge", *FILES, "--method", "search", *options, *budget, "-o", "found.jsonl")
    assert "On the fitting data, which is optimistic" in run.out
    Path("winner.toml").write_text(run.out[run.out.index("# The winner") :])
    metric = [option for option in options if option == "--macro"]
    assert cli("merge", *FILES, *metric, "--config", "winner.toml", "-o", "again.jsonl").status == 0
    assert read("again.jsonl") == read("found.jsonl")


def test_search_options_need_a_search_and_a_search_needs_gold(cli):
    assert (
        "applies only to --method search" in cli("merge", *FILES, "--seed", 1, "-o", "x.jsonl").err
    )
    assert (
        "seconds must be"
        in cli("merge", *FILES, "--method", "search", "--seconds", 0, "-o", "x.jsonl").err
    )
    with pytest.raises(UsageError, match="needs --gold"):
        merge(SOURCES, method="search")
