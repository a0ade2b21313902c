"""The default merge finds the right level for each kind of panel."""

from dataclasses import replace
from random import Random

import pytest
from generated import Errors, as_documents, make_truth
from helpers import doc, mentions
from simulation import FAIR, POOR, f1, panel
from stories import stories

from spanvote import Corpus, Document, load_model, merge

CAREFUL, PERFECT, EAGER = Errors(0.01, 0, 0, 0.01), Errors(0, 0, 0, 0), Errors(0.1, 0, 0, 0.7)


@pytest.mark.parametrize(
    "errors", [[CAREFUL, CAREFUL, EAGER], [PERFECT] * 9 + [POOR], [PERFECT] * 4 + [FAIR, POOR]]
)
def test_careful_sources_that_agree_are_no_copies(errors):
    truth, sources = panel(**{f"s{n}": own for n, own in enumerate(errors)})
    merged = merge(sources)
    assert f1(merged, truth) >= f1(merge(sources, method="majority"), truth) - 0.005
    assert min(own.weight for own in merged.summary.estimates) > 0.9


def test_narrow_rules_add_up():
    truth, random = list(Corpus(as_documents(make_truth(200, intricate=0)))), Random(0)
    rules = [
        [doc(d.text, *(e for e in d.entities if random.random() < 0.08)) for d in truth]
        for _ in range(8)
    ]
    assert (
        f1(merge(rules), truth, only="entities")
        > f1(merge(rules, method="union"), truth, only="entities") - 0.02
    )


def test_one_source_cannot_make_the_output_overlap():
    truth = list(Corpus(as_documents(make_truth(80, intricate=0))))
    flat = [
        [
            doc(d.text, *(e for e in d.entities if Random(f"{n}{d}{e}").random() < 0.8))
            for d in truth
        ]
        for n in range(4)
    ]
    nested = [
        doc(d.text, *d.entities, *((e.start - 3, e.end, "A") for e in d.entities)) for d in truth
    ]
    merged = merge([*flat, nested])
    assert not any(
        a.end > b.start for d in merged for a, b in zip(d.entities, d.entities[1:], strict=False)
    )


def test_labels_that_usually_nest_do_so_where_no_source_gave_both():
    whole, part = (0, 8, "Symptom"), (0, 3, "Part")
    sources = [
        [
            doc(f"hip pain {n}", whole, part, (9, 10, "N") if n % 3 == own else part)
            for n in range(30)
        ]
        for own in range(2)
    ]
    last = [[*own, doc("arm ache", mark)] for own, mark in zip(sources, (whole, part), strict=True)]
    assert mentions(merge(last)[-1]) == [("arm", "Part"), ("arm ache", "Symptom")]


STORIES = [replace(own, relations=()) for own in stories(200)]


def without(label, seed):
    random = Random(seed)
    return [
        doc(d.text, *(e for e in d.entities if e.label != label and random.random() < 0.8))
        for d in STORIES
    ]


def test_gold_teaches_what_every_source_missed(files):
    merged = merge([without("LOC", seed) for seed in range(3)], gold=STORIES[:60])
    assert f1(merged, STORIES[60:]) > 0.97
    assert all(not e.sources for d in merged[60:] for e in d.entities if e.label == "LOC")
    merged.model.save("m.json")
    new = stories(1, seed=5)[0]
    found = load_model("m.json").predict(new.text, {f"source{n}": [] for n in (1, 2, 3)})
    assert "LOC" in [own.label for own in found.entities]


def test_a_label_that_gold_lacks_is_left_to_the_merge_without_gold():
    sources = [without(None, seed) for seed in range(3)]
    gold = [doc(d.text, *(e for e in d.entities if e.label != "ORG")) for d in STORIES[:60]]
    aided, unaided = (
        [(e.text, round(e.score, 2)) for d in own[60:] for e in d.entities if e.label == "ORG"]
        for own in (merge(sources, gold=gold, method="stack"), merge(sources))
    )
    assert len(aided) > 50
    assert [text for text, _ in aided] == [text for text, _ in unaided]


def test_the_sources_own_scores_count_on_any_scale(files):
    random, words = Random(0), "a b c d e f g h"
    truth = [doc(f"{words} {n}", (at := 2 * random.randrange(8), at + 1, "X")) for n in range(200)]

    def source(scale):
        def guesses(own):
            at = 2 * random.randrange(8)
            wrong = replace(own, start=at, end=at + 1, score=scale * random.uniform(0, 0.4))
            return [replace(own, score=scale * random.uniform(0.6, 1))] * (
                random.random() < 0.6
            ) + [wrong] * (at != own.start)

        return [Document(d.text, guesses(d.entities[0])) for d in truth]

    sources = {"a": source(1.0), "b": source(100.0)}
    plain = {
        name: [doc(d.text, *(replace(e, score=None) for e in d.entities)) for d in own]
        for name, own in sources.items()
    }
    merged = merge(sources, gold=truth[:100], min_documents=1)
    assert f1(merged, truth[100:]) > f1(merge(plain, gold=truth[:100]), truth[100:]) + 0.2
    merged.model.save("m.json")
    given = {name: own[150] for name, own in sources.items()}
    assert load_model("m.json").predict(truth[150].text, given) == merged[150]
