import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from batching import same_both_ways
from generated import Errors, annotate, as_documents, make_truth
from helpers import EXAMPLE, STORED, annotations, doc, mentions, noticed, resealed
from hypothesis import example, given, settings
from hypothesis import strategies as st
from simulation import specialists
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from spanvote import (
    Classifier,
    Consensus,
    Document,
    InputError,
    Method,
    Search,
    UsageError,
    Vote,
    load_model,
    merge,
    read,
    score,
    write,
)

TRUTH, SOURCES = specialists()
NEW = {name: documents[30:] for name, documents in SOURCES.items()}
FILES = sorted((EXAMPLE / "sources").iterdir())


def fit(method="logistic", sources=SOURCES, **options):
    return merge(sources, gold=TRUTH[:30], method=method, **options)


@pytest.mark.parametrize(
    "method",
    [
        "majority",
        "consensus",
        "stack",
        "auto",
        "svc",
        Vote(weights="expert", best=2, tally="non-binary", thresholds={"A": 0.5}, threshold=0.4),
        Classifier(classifier="forest", layout="one", weights="expert", best_per_group=True),
        Classifier(classifier=DecisionTreeClassifier(max_depth=2)),
        Search(among="rules", generations=3),
    ],
)
def test_a_saved_model_repeats_the_merge_on_new_text(files, method):
    merged = fit(method, groups="folder")
    merged.model.save("m.json")
    assert list(merge(NEW, model="m.json")) == list(merge(SOURCES, model=merged.model))[30:]
    merged = fit(method, groups="folder", min_documents=1)
    merged.model.save("all.json")
    assert list(merge(NEW, model="all.json")) == list(merged)[30:]


@pytest.mark.parametrize(
    "name",
    ["rule-v1", "logistic-v1", "consensus-v1", *(f"stack-v{n}" for n in range(1, 6))],
)
def test_stored_files_keep_their_annotations_and_scores(files, name):
    expected = read(STORED / f"{name}.jsonl")
    assert all(own.score is not None for document in expected for own in document.entities)
    assert merge(FILES, model=STORED / f"{name}.json") == expected
    load_model(STORED / f"{name}.json").save("again.json")
    assert merge(FILES, model="again.json") == expected


def test_prediction_takes_its_constants_from_the_file(files):
    def stricter(model):
        model["blocks"]["consensus"]["constants"]["threshold"] = 0.95

    load_model(STORED / "consensus-v1.json").save("m.json")
    files({"strict.json": resealed(stricter)(Path("m.json").read_text())})
    usual, strict = (merge(FILES, model=own).entities["score"] for own in ("m.json", "strict.json"))
    assert usual.min() < 0.95 <= strict.min()


@pytest.mark.parametrize(
    "block", ["propagation", "text_prior", "entity_prior", "entity_correction", "word_tagger"]
)
def test_a_model_works_without_an_optional_block(files, block):
    edit = resealed(lambda model: model["blocks"].pop(block))
    files({"m.json": edit((STORED / "stack-v2.json").read_text())})
    assert score(merge(FILES, model="m.json"), EXAMPLE / "gold.jsonl")[0].f1 > 0.8


PLAN = make_truth(60)
CROWD = {f"s{seed}": as_documents(annotate(PLAN, Errors(), seed)) for seed in range(3)}
CROWD["rare"] = [
    own if n % 5 == 0 else doc(own.text, id=own.id) for n, own in enumerate(CROWD["s0"])
]
CROWD["flaky"] = [
    own if n % 3 else replace(own, entities=None, relations=()) for n, own in enumerate(CROWD["s1"])
]


@cache
def model_and_result(method):
    gold = None if method in ("majority", "consensus") else as_documents(PLAN)[:20]
    model = merge(CROWD, gold=gold, method=method).model
    return model, merge(CROWD, model=model)


@pytest.mark.parametrize("method", ["majority", "consensus", "stack", "logistic"])
@settings(max_examples=15)
@given(st.lists(st.integers(0, 59), min_size=1, max_size=3, unique=True))
@example([3])
def test_any_batch_gives_what_the_whole_gives(method, rows):
    model, whole = model_and_result(method)
    batch = {name: [own[row] for row in rows] for name, own in CROWD.items()}
    assert list(merge(batch, model=model)) == [whole[row] for row in rows]


def test_a_batch_in_shards_keeps_the_facts_of_the_fit(files):
    model, whole = model_and_result("stack")
    model.save("m.json")
    for name, own in CROWD.items():
        write(
            [replace(each, relations=()) if name == "s2" else each for each in own[1:4]],
            f"{name}.jsonl",
        )
    merged = same_both_ways([f"{name}.jsonl" for name in CROWD], model="m.json")[0]
    assert list(map(mentions, merged)) == list(map(mentions, whole[1:4]))


def test_a_batch_that_nobody_answered():
    model, text = model_and_result("consensus")[0], "Nobody read this."
    assert merge({name: [Document(text, None)] for name in CROWD}, model=model)[0].entities is None


def test_labels_are_spelled_as_in_the_fit():
    model = merge({name: [doc("Bo ran", (0, 2, "PER"))] for name in "ab"}, method="majority").model
    merged = merge({name: [doc("Al ran", (0, 2, "per"))] for name in "ab"}, model=model)
    assert mentions(merged[0]) == [("Al", "PER")]


def test_a_model_remembers_not_to_propagate(files):
    merge(CROWD, model=model_and_result("consensus")[0], propagate=False).model.save("m.json")
    assert load_model("m.json").method.propagate is False
    assert model_and_result("consensus")[0].method.propagate is True


def test_a_subclass_is_refused_before_it_is_saved(files):
    class Mine(Consensus):
        pass

    with pytest.raises(UsageError, match="cannot hold a Mine"):
        merge(CROWD, method=Mine()).model.save("m.json")


def test_a_method_that_needs_no_gold_is_fitted_without():
    class Mine(Method):
        def fit(self, votes, gold=None):
            self.size_ = len(votes)
            return self

        def predict(self, votes):
            return Vote().predict(votes)

    assert merge(CROWD, method=Mine()).method.size_ > 0


class TestOtherSources:
    MODEL = fit().model
    EXPECTED = tuple(map(annotations, merge(NEW, model=MODEL)))

    def test_sources_are_found_by_a_unique_ending_in_any_order(self):
        renamed = {"2027/noise": NEW["noise"], "b": NEW["team/b"], "z/team/a": NEW["team/a"]}
        assert tuple(map(annotations, merge(renamed, model=self.MODEL))) == self.EXPECTED

    def test_an_unknown_source_is_left_out_with_a_notice(self):
        merged = merge({**NEW, "extra": [doc("elsewhere", (0, 4, "Z"))]}, model=self.MODEL)
        assert tuple(map(annotations, merged)) == self.EXPECTED
        assert [notice.first for notice in merged.notices if notice.code == "unknown-source"] == [
            "extra"
        ]

    @pytest.mark.parametrize(
        ("changes", "message"),
        [
            ({"noise": None}, "needs the source 'noise', which is not among"),
            ({"noise": None, "x/noise": NEW["noise"], "y/noise": NEW["noise"]}, "could be any of"),
            ({"noise": [doc(d.text, (0, 1, "Z")) for d in NEW["noise"]]}, "without the labels Z"),
        ],
    )
    def test_what_the_model_cannot_do_without_is_an_error(self, changes, message):
        sources = {name: corpus for name, corpus in (NEW | changes).items() if corpus}
        with pytest.raises(InputError, match=message):
            merge(sources, model=self.MODEL)

    def test_one_source_cannot_stand_for_two(self):
        model = merge({"a/run": TRUTH, "b/run": TRUTH}).model
        with pytest.raises(InputError, match="'run' could be 'a/run' or 'b/run'"):
            merge({"run": TRUTH}, model=model)

    def test_a_source_that_gives_less_than_it_did_is_noticed(self):
        assert (
            noticed(
                merge(NEW | {"noise": NEW["noise"][3:]}, model=self.MODEL).notices, "source-missing"
            )
            == 3
        )

    def test_a_failed_run_does_not_vote_no(self):
        flat = [replace(document, relations=()) for document in NEW["team/a"]]
        with pytest.raises(InputError, match="team/a has no relations in 30 documents"):
            merge(NEW | {"team/a": flat}, model=self.MODEL)
        silent = NEW | {"team/a": [doc(d.text) for d in NEW["team/a"]]}
        with pytest.raises(InputError, match=r'team/a has no annotations.*"entities": null'):
            merge(silent, model=self.MODEL)
        assert len(merge({name: own[:8] for name, own in silent.items()}, model=self.MODEL)) == 8
        meant = [doc(d.text, covers=[(0, len(d.text))]) for d in NEW["team/a"]]
        notices = merge(NEW | {"team/a": meant}, model=self.MODEL).notices
        assert noticed(notices, "source-silent: annotations") == 1

    def test_most_sources_may_give_only_entities(self):
        model = merge(dict.fromkeys("abc", TRUTH), method="majority").model
        flat = [replace(document, relations=()) for document in TRUTH]
        merged = merge({"a": TRUTH, "b": flat, "c": flat}, model=model)
        assert len(merged.entities) == sum(len(own.entities) for own in TRUTH)

    def test_one_failed_run_among_many_gives_a_notice(self):
        model = merge({f"s{n}": TRUTH for n in range(12)}, method="majority").model
        silent = {f"s{n}": TRUTH if n else [doc(own.text) for own in TRUTH] for n in range(12)}
        assert noticed(merge(silent, model=model).notices, "source-silent: annotations") == 1

    def test_a_sparse_source_may_find_nothing(self):
        rare = [own if n % 10 == 0 else doc(own.text) for n, own in enumerate(TRUTH)]
        model = fit("majority", SOURCES | {"rare": rare}).model
        assert len(merge(NEW | {"rare": [doc(own.text) for own in TRUTH[30:]]}, model=model)) == 30

    def test_sources_without_a_vote_are_not_needed(self):
        model = fit(Vote(best=1), {**SOURCES, "failed": []}).model
        assert len(merge({"team/a": NEW["team/a"]}, model=model)) == 30

    def test_a_document_that_no_voter_saw_stays_unanswered(self):
        merged = merge(NEW | {"team/a": NEW["team/a"][1:]}, model=fit(Vote(best=1)).model)
        assert [document.entities is None for document in merged][:2] == [True, False]


def test_the_label_map_and_scopes_travel_with_the_model(files):
    text = "Bo saw Oslo"
    sources = {"a[1]": [doc(text, (0, 2, "PERSON"))], "b": [doc(text, (7, 11, "LOC"))]}
    merge(sources, label_map={"PERSON": "PER"}, scopes={"a[1]": "PER", "b": "LOC"}).model.save(
        "m.json"
    )
    assert mentions(merge(sources, model="m.json")[0]) == [("Bo", "PER"), ("Oslo", "LOC")]
    assert mentions(merge({**sources, "b": [doc(text)]}, model="m.json")[0]) == [("Bo", "PER")]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:200], "is damaged"),
        (lambda text: "", "no spanvote model"),
        (lambda text: '{"text": "x"}', "this is no spanvote model"),
        (lambda text: text.replace("team/a", "team/c"), "has changed since it was saved"),
        (lambda text: text.replace('"version": 5', '"version": 6'), "version 6.*Upgrade"),
        (resealed(lambda model: model["blocks"].pop("vote_patterns")), "is damaged"),
        (
            resealed(
                lambda model: model["blocks"]["vote_patterns"]["rows"].append([0, [99], 1, 1])
            ),
            "is damaged",
        ),
        (
            resealed(
                lambda model: model["blocks"]["vote_patterns"]["rows"].append([99, [0], 1, 1])
            ),
            "is damaged",
        ),
        (resealed(lambda model: model["settings"].update(weights="expert")), "is damaged"),
        (
            resealed(
                lambda model: model["settings"].update(
                    classifier={"name": "os.system", "parameters": {}}
                )
            ),
            "is damaged",
        ),
    ],
)
def test_a_damaged_or_newer_file_gets_a_clear_error(files, edit, message):
    fit().model.save("m.json")
    files({"bad.json": edit(Path("m.json").read_text())})
    with pytest.raises(InputError, match=rf"^bad\.json: .*{message}"):
        load_model("bad.json")


def test_a_reformatted_file_still_loads(files):
    fit().model.save("m.json")
    pretty = json.dumps(json.loads(Path("m.json").read_text()), indent=2, sort_keys=True)
    files({"pretty.json": "\ufeff" + pretty.replace("\n", "\r\n")})
    assert merge(NEW, model="pretty.json") == merge(NEW, model="m.json")


@pytest.mark.parametrize(
    "method", ["oracle", Classifier(classifier=make_pipeline(LogisticRegression()))]
)
def test_what_a_file_cannot_hold_is_refused(files, method):
    with pytest.raises(UsageError, match="cannot be saved"):
        fit(method).model.save("m.json")
    assert not list(Path().iterdir())


def test_from_the_command_line(cli):
    gold = ["--gold", EXAMPLE / "gold.jsonl"]
    assert (
        cli(
            "merge", *FILES, *gold, "--method", "svc", "--save-model", "m/svc.json", "-o", "a.jsonl"
        ).status
        == 0
    )
    assert cli("merge", *FILES, "--model", "m/svc.json", "-o", "b.jsonl").status == 0
    assert list(read("a.jsonl"))[16:] == list(read("b.jsonl"))[16:]
    before = sorted(Path().rglob("*"))
    for arguments, status in (
        (["--model", "m/svc.json", *gold], 2),
        (["--save-model", "c.jsonl"], 2),
        (["--save-model", "c.json", "--method", "oracle", *gold], 2),
        (["--save-model", "a.jsonl", "--gold", "a.jsonl"], 1),
        (["--save-model", "a.jsonl/m.json"], 1),
    ):
        assert cli("merge", *FILES, *arguments, "-o", "c.jsonl").status == status
    assert sorted(Path().rglob("*")) == before
