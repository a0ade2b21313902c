from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from helpers import annotations, covered, doc, noticed
from hypothesis import given
from hypothesis import strategies as st
from strategies import panels

from spanvote import Corpus, InputError, UsageError, score
from spanvote.evaluation.pairing import pair_greedily

OUTCOMES = ("correct", "incorrect", "partial", "spurious", "missing")
TEXT = "aa bb cc dd ee ff"
GOLD = [
    doc(
        TEXT,
        (0, 2, "A"),
        (3, 5, "A"),
        (6, 11, "A"),
        (12, 14, "B"),
        relations=[(0, 2, "r"), (0, 1, "r")],
    )
]
GUESS = [
    doc(
        TEXT,
        (0, 2, "A"),
        (3, 5, "B"),
        (6, 8, "A"),
        (12, 17, "A"),
        relations=[(0, 2, "r"), (0, 1, "r")],
    )
]


def counts(result):
    return tuple(getattr(result, outcome) for outcome in OUTCOMES)


@pytest.mark.parametrize(
    ("metric", "entities", "relations", "f1"),
    [
        ("strict", (1, 0, 0, 3, 3), (0, 0, 0, 2, 2), 1 / 6),
        ("overlap", (1, 0, 1, 2, 2), (1, 0, 0, 1, 1), 3 / 6),
        ("ehealthkd", (1, 1, 2, 0, 0), (1, 0, 0, 1, 1), 3 / 6),
        ("ehealthkd-2020", (1, 1, 1, 1, 1), (1, 0, 0, 1, 1), 2.5 / 6),
    ],
)
def test_each_metric_on_a_worked_example(metric, entities, relations, f1):
    (result,) = score([GUESS], GOLD, metric=metric)
    assert (counts(result.entities), counts(result.relations)) == (entities, relations)
    assert result.f1 == pytest.approx(f1)


def test_macro_and_only():
    (result,) = score([GUESS], GOLD, macro=True)
    assert result.labels["entities"]["A"].f1 == pytest.approx(1 / 3)
    assert (result.f1, result.micro_f1) == pytest.approx((1 / 9, 1 / 6))
    (result,) = score([GUESS], GOLD, only="entities")
    assert (result.f1, result.relations) == (0.25, None)
    (result,) = score([GUESS], GOLD, only="relations", metric="overlap")
    assert (result.f1, result.entities) == (0.5, None)
    with pytest.raises(UsageError, match="metric must be one of strict, overlap"):
        score([GUESS], GOLD, metric="exact")


def test_overlap_pairs_one_to_one_with_exact_matches_first():
    (result,) = score(
        [[doc(TEXT, (0, 5, "A"), (3, 5, "A"))]], [doc(TEXT, (3, 5, "A"))], metric="overlap"
    )
    assert counts(result.entities) == (1, 0, 0, 1, 0)


def test_missing_documents_are_misses_unless_seen_only():
    gold = [doc("Bo ran", (0, 2, "PER")), doc("Al sat", (0, 2, "PER"), (3, 6, "ACT"))]
    sources = {"half": gold[:1], "empty": [doc("Bo ran"), doc("Al sat")], "all": gold}
    assert [(s.source, s.f1, s.coverage) for s in score(sources, gold)] == [
        ("half", 0.5, 0.5),
        ("empty", 0, 0),
        ("all", 1, 1),
    ]
    assert score([sources["empty"]], gold)[0].entities.missing == 3
    assert score({"none": Corpus()}, gold)[0].entities.missing == 3
    narrowed = score(sources, gold, seen_only=True, scopes={"all": "PER"})
    assert [s.f1 for s in narrowed] == [1, None, 1]


def test_gold_without_relations_cannot_judge_them():
    gold = [replace(GOLD[0], relations=())]
    scores = score([GOLD], gold)
    assert (scores[0].f1, scores[0].relations) == (1, None)
    assert noticed(scores.notices, "gold-without-relations") == 1
    with pytest.raises(InputError, match="gold has no relations"):
        score([GOLD], gold, only="relations")


def test_a_score_on_copied_gold_is_labelled():
    assert noticed(score([[replace(GOLD[0], gold=True)]], GOLD).notices, "copied-from-gold") == 1


def challenge_outcomes(guess, gold, same_label):
    """The eHealth-KD metric as docs/metrics.md words it, one annotation at a time."""
    found = Counter()
    own, other = ([(covered(d, e), e.label) for e in d.entities or ()] for d in (guess, gold))
    waiting, free, partner = list(range(len(own))), list(range(len(other))), {}
    for outcome, fits in (
        ("correct", lambda a, b: a == b),
        ("incorrect", lambda a, b: a[0] == b[0]),
        ("partial", lambda a, b: a[0] & b[0] and (a[1] == b[1] or not same_label)),
    ):
        for mine in list(waiting):
            theirs = next((place for place in free if fits(own[mine], other[place])), None)
            if theirs is not None:
                waiting.remove(mine)
                free.remove(theirs)
                found[own[mine][1], outcome] += 1
                partner[mine] = None if outcome == "incorrect" else theirs
    found.update(
        [(own[n][1], "spurious") for n in waiting] + [(other[n][1], "missing") for n in free]
    )

    alias = {place: {place} for place in range(len(other))}
    for link in gold.relations:
        if link.label == "same-as":
            joined = alias[link.head] | alias[link.tail]
            alias.update(dict.fromkeys(joined, joined))
    left = [(link.head, link.tail, link.label) for link in gold.relations]
    for link in guess.relations:
        head, tail = partner.get(link.head), partner.get(link.tail)
        options = [
            (head, tail, link.label),
            *([(tail, head, link.label)] if link.label == "same-as" else []),
        ]
        direct = [option for option in options if option in left]
        aliased = [
            g for g in left if g[2] == link.label and head in alias[g[0]] and tail in alias[g[1]]
        ]
        if direct or aliased:
            left.remove((direct + aliased)[0])
        found[link.label, "correct" if direct or aliased else "spurious"] += 1
    found.update((label, "missing") for *_, label in left)
    return found


def strict_outcomes(guess, gold):
    own, other = annotations(guess), annotations(gold)
    sets = {"correct": own & other, "spurious": own - other, "missing": other - own}
    return Counter((item[-1], outcome) for outcome, items in sets.items() for item in items)


@given(panels(), st.sampled_from(["strict", "ehealthkd", "ehealthkd-2020"]))
def test_counts_equal_those_of_a_plain_implementation(sources, metric):
    gold = sources.pop("s0")
    for result in score(sources, gold, metric=metric, empty_gold="keep"):
        guesses = {document.id: document for document in sources[result.source]}
        expected = Counter()
        for truth in gold:
            guess = guesses.get(truth.id, doc(truth.text))
            guess = guess if len(gold.relations) else replace(guess, relations=())
            if metric == "strict" and truth.entities is not None:
                expected += strict_outcomes(guess, truth)
            elif truth.entities:
                expected += challenge_outcomes(guess, truth, metric == "ehealthkd-2020")
        found = {
            (label, outcome): getattr(scores, outcome)
            for labels in result.labels.values()
            for label, scores in labels.items()
            for outcome in OUTCOMES
        }
        assert +Counter(found) == expected


CHAIN = [(n // 2 + n % 2, n // 2) for n in range(200)]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9))) | st.just(CHAIN))
def test_greedy_pairing_equals_taking_pairs_one_by_one(pairs):
    taken = []
    for place, (left, right) in enumerate(pairs):
        if all(left != pairs[other][0] and right != pairs[other][1] for other in taken):
            taken.append(place)
    assert sorted(pair_greedily(*np.array(pairs, int).reshape(-1, 2).T)) == taken
