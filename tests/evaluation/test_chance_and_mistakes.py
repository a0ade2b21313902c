"""Kappa and alpha beside other implementations, and each kind of mistake."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import doc
from sklearn.metrics import cohen_kappa_score

from spanvote import Entity, agree, score, write
from spanvote.evaluation.mistakes import Confusion, Example

LABELS = None, "A", "B"
TAGS = np.random.default_rng(0).choice(3, (3, 40, 5), p=[0.6, 0.3, 0.1])
TAGS[1:, :, :3] = TAGS[0, :, :3]


def panel():
    def document(number, tags):
        spans = ((4 * at, 4 * at + 3, LABELS[own]) for at, own in enumerate(tags) if own)
        return doc(" ".join(f"{letter}{number:02}" for letter in "abcde"), *spans)

    return {
        name: [document(*own) for own in enumerate(tags)]
        for name, tags in zip("xyz", TAGS, strict=True)
    }


def test_cohens_kappa_is_on_the_words_that_both_saw():
    sources = panel()
    sources["y"] = sources["y"][:30]
    sources["z"] = [
        replace(own, covers=[(8, 19)], entities=[each for each in own.entities if each.start >= 8])
        for own in sources["z"]
    ]
    x, y, z = TAGS
    pairs = (x[:30], y[:30]), (x[:, 2:], z[:, 2:]), (y[:30, 2:], z[:30, 2:])
    expected = [cohen_kappa_score(one.ravel(), other.ravel()) for one, other in pairs]
    assert agree(sources).pairs["kappa"].to_list() == pytest.approx(expected)


def test_fleiss_kappa_and_alpha_for_a_label():
    krippendorff = pytest.importorskip("krippendorff", reason="needs the dev extra")
    tags = TAGS.reshape(3, -1)
    counts = np.array([(tags == own).sum(axis=0) for own in range(3)])
    observed, chance = (
        (counts * (counts - 1)).sum(axis=0).mean() / 6,
        ((counts.mean(axis=1) / 3) ** 2).sum(),
    )
    found = {(own.name, own.label): own for own in agree(panel()).coefficients}
    assert found["fleiss_kappa", None].value == pytest.approx((observed - chance) / (1 - chance))
    expected = krippendorff.alpha(1.0 * (tags == 2), level_of_measurement="nominal")
    assert found["alpha", "B"].value == pytest.approx(expected)
    assert all(own.low < own.value < own.high < 1 for own in found.values())


TEXT = "aa bb cc dd ee ff gg hh ii jj kk"
GOLD = doc(
    TEXT, (0, 2, "A"), (3, 5, "A"), (6, 8, "A"), (12, 17, "A"), (18, 23, "A"), (30, 32, "A"), id="d"
)
GIVEN = doc(
    TEXT,
    (0, 2, "A"),
    (3, 5, "B"),
    (6, 11, "A"),
    (12, 14, "A"),
    (21, 26, "A"),
    (27, 29, "B"),
    id="d",
)


def test_each_kind_of_mistake():
    unseen = doc("zz", (0, 2, "A"))
    own = score({"kim": [GIVEN]}, [GOLD, unseen])[0].mistakes
    kinds = own.correct, own.wrong_label, own.too_long, own.too_short, own.shifted, own.false_marks
    assert (*kinds, own.missed) == (1,) * 7
    assert (own.precision, own.recall) == pytest.approx((1 / 6, 1 / 6))
    assert own.confusions == (Confusion("B", "A", 1),)
    assert Example("too_long", "d", "cc dd (A)", "cc (A)") in own.examples
    assert Example("missed", "d", None, "kk (A)") in own.examples


def test_without_gold_mistakes_are_against_the_merge(files, cli):
    for name, own in {"a|b": GOLD, "c": GOLD, "d": GIVEN}.items():
        write([own], f"{name}.jsonl")
    names = ["a|b.jsonl", "c.jsonl", "d.jsonl"]
    assert {own.source: own.missed for own in agree(names).mistakes} == {"a|b": 0, "c": 0, "d": 1}
    out = cli("agree", *names, "--markdown", "--mistakes").out
    assert "| d | Too long | d | cc dd " in out
    assert "| a\\|b |" in out


def test_annotators_who_shared_the_work_are_also_scored_on_what_they_saw(cli):
    gold = [doc(f"Bo ran {n} km", (0, 2, "PER")) for n in range(6)]
    (own,) = score([gold[:4]], gold)
    assert (own.f1, own.seen_f1) == (pytest.approx(0.8), 1)
    write(gold, "gold.jsonl")
    write(gold[:4], "kim.jsonl")
    assert "F1 on seen" in cli("score", "kim.jsonl", "--gold", "gold.jsonl").out


def test_an_example_shows_the_gap_in_an_entity():
    gapped = Entity(0, 16, "SYM", fragments=[(0, 3), (12, 16)])
    (own,) = score([[doc("hip and arm pain", (0, 16, "SYM"))]], [doc("hip and arm pain", gapped)])
    (example,) = own.mistakes.examples
    assert (example.given, example.expected) == ("hip and arm pain (SYM)", "hip … pain (SYM)")
