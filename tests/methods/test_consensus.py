import json
from pathlib import Path
from random import Random

import pytest
from generated import intricate_only
from helpers import annotations, doc, links, mentions, noticed
from simulation import FAIR, GOOD, POOR, RANDOM, f1, panel

from spanvote import Consensus, Corpus, Document, InputError, load_model, merge, write
from spanvote.models.files import _checksum

TRUTH, SOURCES = panel(good=GOOD, fair=FAIR, other=FAIR, poor=POOR)
MERGED = merge(SOURCES, min_documents=1)


def same(first, second):
    return list(map(annotations, first)) == list(map(annotations, second))


class TestCommonSense:
    @pytest.mark.parametrize("copies", [1, 2, 5])
    @pytest.mark.parametrize("gold", [None, TRUTH[:40]])
    def test_one_source_or_unanimous_ones_come_back_as_they_are(self, copies, gold):
        merged = merge([SOURCES["poor"]] * copies, gold=gold)
        assert same(list(merged)[40:], list(Corpus(SOURCES["poor"]))[40:])

    def test_three_sources_on_three_sentences_act_like_a_majority(self):
        for start in range(0, 30, 3):
            few = [SOURCES[name][start : start + 3] for name in ("fair", "other", "poor")]
            ours, majority = merge(few), merge(few, method="majority")
            assert list(map(mentions, ours)) == list(map(mentions, majority))
            assert all(set(links(a)) >= set(links(b)) for a, b in zip(ours, majority, strict=True))

    def test_two_sources_that_disagree_give_one_answer_and_some_advice(self):
        text = "Bo saw New York"
        first = [doc(text, (0, 2, "PER"), (7, 15, "LOC"))]
        merged = merge([first, [doc(text, (11, 15, "LOC"))]])
        assert mentions(merged[0]) == [("Bo", "PER"), ("New York", "LOC")]
        assert all(entity.score < 0.5 for entity in merged[0].entities)
        assert noticed(merged.notices, "two-sources") == 3
        assert not merge([first, first]).notices

    def test_what_all_sources_agree_on_survives(self):
        each = [map(annotations, Corpus(source)) for source in SOURCES.values()]
        for kept, *given in zip(map(annotations, MERGED), *each, strict=True):
            assert set.intersection(*given) <= kept

    @pytest.mark.parametrize("labels", ["ABC", "AAA", "A" * 12])
    def test_rules_that_never_meet_add_up(self, labels):
        rules = [
            [
                doc(d.text, *[(0, 2, label)] * (place % len(labels) == rule))
                for place, d in enumerate(TRUTH)
            ]
            for rule, label in enumerate(labels)
        ]
        assert [len(d.entities) for d in merge(rules)] == [1] * len(TRUTH)

    def test_a_label_that_is_outvoted_by_silence_is_named(self):
        ids = [doc(d.text, *d.entities, (d.text.rindex("n"), len(d.text), "ID")) for d in TRUTH]
        merged = merge(SOURCES | {"ids": ids}, keep_labels=True)
        assert [n.first for n in merged.notices if n.code == "label-outvoted"] == ["ID"]
        merged = merge(SOURCES | {"ids": ids}, scopes={"[!i]*": ["A", "B", "C", "x", "y"]})
        assert all(d.entities[-1].label == "ID" for d in merged)


class TestQuality:
    def test_it_beats_majority_on_every_kind_of_annotation(self):
        majority = merge(SOURCES, method="majority")
        for only in ("entities", "relations"):
            assert f1(MERGED, TRUTH, only=only) > f1(majority, TRUTH, only=only) + 0.05
        ours, theirs, truth = map(intricate_only, (MERGED, majority, TRUTH))
        assert f1(ours, truth) > f1(theirs, truth) + 0.05

    def test_copies_of_the_worst_source_share_one_vote(self):
        merged = merge(SOURCES | {f"copy {n}": SOURCES["poor"] for n in range(10)})
        assert f1(merged, TRUTH) > f1(MERGED, TRUTH) - 0.01
        weights = {each.source: each.weight for each in merged.summary.estimates}
        assert weights["poor"] == pytest.approx(1 / 11, abs=0.02)
        assert weights["good"] > 0.9

    def test_random_sources_change_nothing(self):
        _, sources = panel(good=GOOD, fair=FAIR, other=FAIR, poor=POOR, r1=RANDOM, r2=RANDOM)
        merged = merge(sources)
        assert same(merged, MERGED)
        assert [(each.source[0], each.weight) for each in merged.summary.estimates[-2:]] == [
            ("r", 0)
        ] * 2
        assert noticed(merged.notices, "source-without-vote") == 2

    def test_a_declared_group_has_one_vote(self):
        estimates = merge(SOURCES, groups={"pair": ["fair", "other"]}).summary.estimates
        assert [round(each.weight, 1) for each in estimates] == [1, 0.5, 0.5, 1]

    def test_the_estimates_are_near_the_sources_true_quality(self):
        for each in MERGED.summary.estimates:
            source = SOURCES[each.source]
            assert each.f1 == pytest.approx(f1(source, TRUTH, only="entities"), abs=0.12)
        assert [each.source for each in MERGED.summary.estimates][::3] == ["good", "poor"]
        assert MERGED.summary.estimates[0].relation_f1 > MERGED.summary.estimates[-1].relation_f1

    def test_a_crowd_of_workers_who_saw_little(self):
        workers = {f"w{n}": [] for n in range(120)}
        random, names = Random(0), list(SOURCES)
        for place in range(len(TRUTH)):
            for kind, name in enumerate(names):
                workers[f"w{4 * random.randrange(30) + kind}"].append(SOURCES[name][place])
        workers = {name: documents for name, documents in workers.items() if documents}
        assert f1(merge(workers), TRUTH) > f1(merge(workers, method="majority"), TRUTH) + 0.05

    def test_the_order_of_the_input_never_matters(self):
        shuffled = {name: Random(name).sample(each, len(each)) for name, each in SOURCES.items()}
        assert sorted(merge(shuffled), key=lambda d: d.text) == sorted(MERGED, key=lambda d: d.text)


def forgetful(size=120):
    """Two careful sources, and one that misses most names and alone saw the last sentences."""
    random, names = Random(0), ["Ann", "Bob", "Cyd", "Dee"]
    texts = [f"{names[n % 4]} won race {n}" for n in range(size)]

    def marked(text, recall):
        chances = {(0, 3, "PER"): recall, (4, 7, "PER"): 0.03, (8, 12, "PER"): 0.03}
        return doc(text, *(each for each, chance in chances.items() if random.random() < chance))

    careful = {name: [marked(text, 0.95) for text in texts[:100]] for name in "ab"}
    return careful | {"c": [marked(text, 0.3) for text in texts]}


def test_propagated_entities_have_no_sources_are_counted_and_can_be_switched_off(cli):
    sources = forgetful()
    merged = merge(sources)
    added = [entity for d in merged for entity in d.entities if not entity.sources]
    assert {entity.label for entity in added} == {"PER"} and all(e.start == 0 for e in added)
    assert merged.summary.propagated == len(added)
    assert merge(sources, propagate=False).summary.propagated == 0
    assert merge(sources, model=merged.model, propagate=False).summary.propagated == 0
    assert merged.model.method.propagate

    for name, documents in sources.items():
        write(documents, f"{name}.jsonl")
    command = ["merge", "a.jsonl", "b.jsonl", "c.jsonl", "-o", "out.jsonl"]
    assert f"{len(added)} of them from no source" in cli(*command).out
    assert "no source" not in cli(*command, "--no-propagate", "--save-model", "m.json").out
    assert not load_model("m.json").method.propagate


def test_the_summary_gives_the_reason_and_the_sources(cli):
    for name, documents in SOURCES.items():
        write(documents, f"{name}.jsonl")
    command = ["merge", *(f"{name}.jsonl" for name in SOURCES), "-o", "out.jsonl"]
    printed = cli(*command).out
    assert "consensus, because there is no gold" in printed
    assert f"{MERGED.summary.estimates[0].f1:.2f}  good\n" in printed
    assert json.loads(cli(*command, "--json").out)["estimates"][-1]["source"] == "poor"


class TestSavedModel:
    def test_a_document_gets_the_same_result_alone(self, files):
        MERGED.model.save("m.json")
        model = load_model("m.json")
        assert list(merge(SOURCES, model=model)) == list(MERGED)
        assert (
            list(merge({n: s[7:11] for n, s in SOURCES.items()}, model=model)) == list(MERGED)[7:11]
        )

    def test_it_holds_no_words(self, files):
        merge(forgetful()).model.save("m.json")
        assert (
            '"Ann' not in Path("m.json").read_text() and " won " not in Path("m.json").read_text()
        )

    def test_a_new_label_is_judged_by_the_sources_general_rates(self):
        agreed, lone = (0, 1, "NEW"), (2, 3, "OTHER")
        sources = {name: [doc("x y z", agreed)] for name in SOURCES}
        sources["poor"] = [doc("x y z", lone)]
        assert mentions(merge(sources, model=MERGED.model)[0]) == [("x", "NEW")]

    def test_only_sources_that_saw_nearly_all_are_needed_again(self):
        model = merge(SOURCES | {"visitor": SOURCES["good"][:20]}).model
        assert f1(merge(SOURCES, model=model), TRUTH) > f1(MERGED, TRUTH) - 0.02
        with pytest.raises(InputError, match="needs the source 'good'"):
            merge({name: SOURCES[name] for name in ("fair", "other", "poor")}, model=model)

    def test_tables_that_do_not_fit_are_refused(self, files):
        MERGED.model.save("m.json")
        content = json.loads(Path("m.json").read_text())
        content["model"]["blocks"]["consensus"]["sources"].pop()
        files({"m.json": json.dumps(content | {"sha256": _checksum(content["model"])})})
        with pytest.raises(InputError, match="damaged: its tables do not fit together"):
            load_model("m.json")


def test_documents_that_nobody_answered_stay_unanswered():
    sources = {name: [*each, Document("w1 a1", None)] for name, each in SOURCES.items()}
    merged = merge(sources, method=Consensus())
    assert merged[-1].entities is None
    assert list(merged)[:-1] == list(MERGED)
