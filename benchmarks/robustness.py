"""The default merge with bad sources added, and on nested and discontinuous entities."""

import re
from random import Random

import numpy as np
from data import CROWD, EHEALTH, RULES
from generated import Errors, annotate, as_documents, intricate_only, make_truth
from targets import check, finish
from trial import Trial, corpora, shown

import spanvote
from spanvote import Document, Entity

MAX_COST = 0.01


def worst_source(trial):
    """By F1 on the fitting documents that it saw."""
    scorer, votes = trial.fitting.scorer, trial.fitting.votes
    totals = scorer.source_totals(seen_only=True)
    was_scored = totals.sum(axis=(1, 2)) > 0
    return votes.sources[np.argmin(np.where(was_scored, scorer.metric.f1(totals), np.inf))]


def random_source(trial, seed):
    """It marks one to three words in every document, about as often as the real sources do."""
    votes, random = trial.fitting.votes, Random(seed)
    documents = trial.fitting.alignment.documents
    marks_per_word = votes.matrix[: votes.entity_count].sum() / (
        (votes.seen.T @ np.diff(votes.words.first)).sum()
    )
    result = []
    for name, text in documents.select("id", "text").iter_rows():
        words, entities = [word.span() for word in re.finditer(r"\w+|\S", text)], []
        for first in range(len(words)):
            if random.random() < marks_per_word:
                last = min(first + random.randrange(3), len(words) - 1)
                label = random.choice(votes.labels.entities)
                entities.append(Entity(words[first][0], words[last][1], label))
        result.append(Document(text, entities, id=name))
    return result


def bad_sources(data):
    sources = corpora(*data.sources)
    trial = Trial(data, sources)
    worst = worst_source(trial)
    added = {
        f"ten copies of {worst}": {f"copy {number}": sources[worst] for number in range(10)},
        "three random sources": {f"random {n}": random_source(trial, n) for n in range(3)},
    }

    def scores(each):
        return each.score(each.without_gold()), each.score(each.with_gold())

    before = scores(trial)
    print(f"\n{data.name}: test F1 without gold, and with it")
    print(f"  as it is: {shown(before[0])}, {shown(before[1])}")
    for name, more in added.items():
        after = scores(Trial(data, sources | more))
        costs = [old.f1 - new.f1 for old, new in zip(before, after, strict=True)]
        print(f"  {name}: {shown(after[0])}, {shown(after[1])}; costs", np.round(costs, 3))
        check(max(costs) <= MAX_COST, f"{data.name} with {name}")


def intricate_entities(count):
    truth = make_truth(1200, seed=2027)
    errors = [Errors(), Errors(0.3, 0.08, 0.12, 0.15), Errors(0.2, 0.1, 0.2, 0.3)] * 2
    sources = {
        f"source {number}": as_documents(annotate(truth, errors[number], seed=100 + number))
        for number in range(count)
    }
    gold = as_documents(truth)
    fit, test = gold[:200], gold[200:]
    merges = {
        "majority": spanvote.merge(sources, method="majority"),
        "consensus": spanvote.merge(sources, method="consensus"),
        "stack": spanvote.merge(sources, method="stack", gold=fit),
    }
    share = sum(len(each.entities) for each in intricate_only(test)) / sum(
        len(each.entities) for each in test
    )
    print(f"\n{count} generated sources: F1 on all, and on the {share:.0%} that nest or have gaps")
    f1 = {}
    for name, merged in merges.items():
        every, f1[name] = (
            spanvote.compare(
                {name: narrow(list(merged))}, narrow(test), methods=(), empty_gold="keep"
            ).rows[0]
            for narrow in (list, intricate_only)
        )
        print(f"  {name:10} {shown(every)}  {shown(f1[name])}", flush=True)
    for name in ("consensus", "stack"):
        check(f1[name].f1 > f1["majority"].f1, f"{name} on intricate entities of {count} sources")


def main():
    for count in (3, 5):
        intricate_entities(count)
    for data in (RULES, CROWD, EHEALTH):
        bad_sources(data)
    finish()


if __name__ == "__main__":
    main()
