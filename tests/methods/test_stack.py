"""`stack`, and how `auto` chooses."""

from random import Random

import numpy as np
import pytest
from generated import intricate_only
from helpers import annotations, doc, mentions
from scipy import sparse
from simulation import FAIR, GOOD, POOR, f1, panel

from spanvote import UsageError, compare, merge
from spanvote.learn.features import SparseFeatures
from spanvote.methods.stack.correction import Correction, Features

TRUTH, SOURCES = panel(300, good=GOOD, fair=FAIR, poor=POOR)
GOLD, TEST = TRUTH[:100], TRUTH[100:]
MERGED = merge(SOURCES, gold=GOLD)
UNAIDED = merge(SOURCES)


def test_it_beats_consensus_majority_and_every_source():
    rows = compare(SOURCES, GOLD, test=TEST, methods=["stack", "consensus", "majority"]).rows
    assert max(rows, key=lambda row: row.f1).name == "stack"
    assert rows[3].f1 == pytest.approx(f1(MERGED, TEST))
    majority = merge(SOURCES, method="majority")
    ours, theirs, truth = map(intricate_only, (MERGED, majority, TEST))
    assert f1(ours, truth) > f1(theirs, truth) + 0.05


@pytest.mark.parametrize("size", [1, 3, 10])
def test_a_little_gold_does_no_harm(size):
    assert f1(merge(SOURCES, gold=GOLD[:size]), TEST) > f1(UNAIDED, TEST) - 0.005


def test_scores_are_probabilities():
    scores, right = [], []
    for ours, true in zip(list(MERGED)[100:], TEST, strict=True):
        scores += [entity.score for entity in ours.entities]
        right += [annotations(doc(ours.text, e)) <= annotations(true) for e in ours.entities]
    assert np.mean(scores) == pytest.approx(np.mean(right), abs=0.03)


def test_gold_overrules_a_mistake_that_most_sources_share():
    def with_label(documents, label):
        return [
            doc(d.text, *d.entities, (d.text.rindex("n"), len(d.text), label)) for d in documents
        ]

    sources = {n: with_label(s, "A" if n == "poor" else "B") for n, s in SOURCES.items()}
    assert merge(sources)[-1].entities[-1].label == "B"
    merged = merge(sources, gold=with_label(GOLD, "A"), method="stack")
    assert [d.entities[-1].label for d in merged] == ["A"] * len(TRUTH)


def test_gold_without_relations_leaves_them_to_consensus():
    merged = merge(SOURCES, gold=[doc(d.text, *d.entities) for d in GOLD], method="stack")
    assert merged.method.parameters_.relations is None
    assert f1(merged, TEST, only="relations") > f1(UNAIDED, TEST, only="relations") - 0.03


def test_with_given_entities_it_learns_whose_relations_to_trust():
    def linked(links):
        return [doc(d.text, *d.entities, relations=links(d)) for d in TRUTH]

    right = linked(lambda d: [(r.head, r.tail, r.label) for r in d.relations])
    wrong = linked(lambda d: [(r.tail, r.head, r.label) for r in d.relations])
    merged = merge([right, wrong, wrong], gold=GOLD, method="stack")
    assert f1(merged, TEST, only="entities") == 1
    assert f1(merged, TEST, only="relations") > 0.95


def test_it_finds_names_that_every_source_missed():
    random, truth = Random(0), []
    for number in range(300):
        name = "".join(random.choices("abcdefgh", k=5)).title()
        truth.append(doc(f"we met {name} on day {number}", (7, 12, "PER")))
    sources = [[d if random.random() < 0.4 else doc(d.text) for d in truth] for _ in range(3)]
    merged = merge(sources, gold=truth[:100])
    assert list(map(mentions, merged)) == list(map(mentions, merge([truth])))
    assert merged.summary.propagated > 30
    assert merge(sources, gold=truth[:100], propagate=False).summary.propagated == 0


def test_macro_gives_each_label_its_own_threshold():
    assert len(set(MERGED.method.parameters_.thresholds)) == 2  # one for each kind
    assert (
        len(
            set(merge(SOURCES, gold=GOLD, method="stack", macro=True).method.parameters_.thresholds)
        )
        == 6
    )


def test_the_order_of_the_input_never_matters():
    shuffled = {name: Random(name).sample(each, len(each)) for name, each in SOURCES.items()}
    merged = merge(shuffled, gold=GOLD[::-1])
    assert sorted(merged, key=lambda d: d.text) == sorted(MERGED, key=lambda d: d.text)
    assert merged.summary.quality == MERGED.summary.quality


def test_a_fold_learns_nothing_from_its_own_gold():
    noise = [
        doc(d.text, *(e for e in d.entities if Random(f"{d.text}{e}").random() < 0.5)) for d in GOLD
    ]
    quality = merge(SOURCES, gold=noise, method="stack", empty_gold="keep").summary.quality
    assert quality.merged.f1 < 0.68 < quality.on_fitting_data


def test_it_needs_gold_once():
    with pytest.raises(UsageError, match="stack needs --gold"):
        merge(SOURCES, method="stack")
    assert list(merge(SOURCES, method=MERGED.method))[100:] == list(MERGED)[100:]


def test_a_correction_moves_only_what_it_has_evidence_on():
    kind = np.repeat([0, 1, 2], 200)
    nothing = sparse.csr_array((600, 1)), SparseFeatures.of(1, {"unused": np.zeros(1, int)})
    start = np.full(600, np.log(0.3 / 0.7))
    features = Features(SparseFeatures.of(600, {"kind": kind}), *nothing, start)
    correction = Correction.fit(features, kind == 0, np.arange(400))
    assert correction.apply(features)[::200] == pytest.approx([1, 0, 0.3], abs=0.04)


class TestAuto:
    def test_with_gold_it_is_stack_and_says_why(self):
        summary = MERGED.summary
        assert (summary.method, summary.quality.folds) == ("stack", 5)
        assert "nothing simpler" in summary.reason
        assert summary.quality == merge(SOURCES, gold=GOLD, method="stack").summary.quality

    def test_with_very_little_gold_it_does_not_compare(self):
        assert "too little" in merge(SOURCES, gold=GOLD[:9]).summary.reason

    def perfect_but_outvoted(self):
        _, sources = panel(300, a=POOR, b=POOR, c=POOR, d=POOR, e=POOR, f=POOR)
        return sources | {"perfect": TRUTH}

    def test_a_source_that_is_clearly_best_is_used_alone(self):
        merged = merge(self.perfect_but_outvoted(), gold=GOLD[:40])
        assert merged.summary.method == "best source"
        assert "beat stack by" in merged.summary.reason
        assert f1(merged, TEST) == 1

    def test_but_not_if_it_lacks_documents(self):
        merged = merge(self.perfect_but_outvoted() | {"perfect": GOLD}, gold=GOLD[:40])
        assert merged.summary.method != "best source"
        assert all(d.entities is not None for d in merged)
