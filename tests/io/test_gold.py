"""Gold is what a person checked, and whoever is the gold has no vote."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from batching import same_both_ways
from generated import Errors, annotate, as_documents, make_truth
from helpers import annotations, doc, jsonl, line, links, mentions, noticed, zipped
from samples import answer, region, task, tasks, xmi

from spanvote import Entity, InputError, agree, compare, merge, read, review, score, train, write

PLAN = make_truth(120)
TRUTH = {own.text: own for own in as_documents(PLAN)}
SOURCES = {f"s{seed}": as_documents(annotate(PLAN, Errors(), seed)) for seed in range(1, 4)}
CHOSEN = review(SOURCES, 30)
WRONG = [own for own in CHOSEN if annotations(own) != annotations(TRUTH[own.text])]
FORMATS = {
    "brat": "r",
    "jsonl": "r.jsonl",
    "parquet": "r.parquet",
    "conll": "r.conll",
    "doccano": "r.jsonl",
    "prodigy": "r.jsonl",
    "bioc-xml": "r.xml",
    "pubtator": "r.pubtator",
    "ehealthkd": "r",
    "label-studio-annotations": "r.json",
}


def gold_count(gold):
    return score(SOURCES, gold).gold_documents


def corrected(document):
    return replace(TRUTH[document.text], id=document.id, metadata=document.metadata)


def correct_in_brat(count):
    """A person corrects the first documents, which are the hardest."""
    write([replace(TRUTH[own.text], id=own.id) for own in CHOSEN], "true", format="brat")
    pairs = zip(CHOSEN, sorted(Path("r").glob("*.ann")), strict=True)
    wrong = [path for own, path in pairs if annotations(own) != annotations(TRUTH[own.text])]
    assert len(wrong) >= count
    for written in wrong[:count]:
        written.write_bytes(Path("true", written.name).read_bytes())


class TestReview:
    @pytest.mark.parametrize("format", FORMATS)
    def test_an_untouched_one_is_no_gold_until_it_is_said_to_be_checked(self, files, format):
        write(CHOSEN, name := FORMATS[format], format=format)
        with pytest.raises(InputError, match=rf"0 of 30 documents changed.*{name}#checked"):
            merge(SOURCES, gold=name)
        assert gold_count(f"{name}#checked") == 30

    def test_every_verb_asks(self, files):
        write(CHOSEN, "r.ann")
        for verb in (
            score,
            compare,
            lambda _, gold: train(gold),
            lambda own, gold: review(own, gold=gold),
        ):
            with pytest.raises(InputError, match="Which did a person check"):
                verb(SOURCES, gold="r.txt")

    @pytest.mark.parametrize("count", [1, 8])
    def test_a_few_edits_are_too_few_and_can_be_taken_alone(self, files, count):
        write(CHOSEN, "r", format="brat")
        correct_in_brat(count)
        with pytest.raises(InputError, match=f"{count} of 30 documents changed"):
            gold_count("r")
        assert gold_count("r#changed") == count

    @pytest.mark.parametrize("skipped", [range(0, 30, 3), range(22, 30)])
    def test_a_partly_corrected_one_is_questioned(self, files, skipped):
        write(CHOSEN, "r.jsonl")
        rows = enumerate(read("r.jsonl"))
        done = [own if n in skipped else corrected(own) for n, own in rows]
        with pytest.raises(InputError, match="Which did a person check"):
            gold_count(done)

    def test_a_corrected_one_is_gold(self, files):
        write(CHOSEN, "r", format="brat")
        correct_in_brat(len(WRONG))
        merged = merge(SOURCES, gold="r")
        assert merged.summary.gold_documents == 30
        assert noticed(merged.notices, "review-taken-as-checked") == 30 - len(WRONG)
        assert not merged.documents["metadata"].count()

    def test_only_a_fair_sample_is_scored(self, files):
        write(CHOSEN, "r.jsonl")
        hard = list(map(corrected, read("r.jsonl")))
        merged = merge(SOURCES, gold=hard)
        assert (merged.summary.gold_documents, merged.summary.quality) == (30, None)
        write(review(SOURCES, 20, random=True, gold=hard), "fair", format="brat")
        assert merge(SOURCES, gold=[hard, "fair#checked"]).summary.quality.documents == 20
        write(review(SOURCES, 120), "all.jsonl")
        assert merge(SOURCES, gold="all.jsonl#checked").summary.quality.documents == 120

    def test_saving_in_a_tool_or_converting_is_no_correction(self, files):
        write(CHOSEN, "r", format="brat")
        for path in Path("r").glob("*.ann"):
            path.write_text("\r\n".join(reversed(path.read_text().splitlines())))
        write(read("r"), "r.conll")
        write(read("r"), "r.jsonl", format="doccano")
        files({"export.zip": zipped({"kim.jsonl": Path("r.jsonl").read_text()})})
        for name in ("r", "r.conll", "export.zip"):
            with pytest.raises(InputError, match="0 of 30"):
                gold_count(name)

    def test_json_lines_can_say_which_were_checked(self, files):
        write(CHOSEN, "r.jsonl")
        rows = list(map(json.loads, Path("r.jsonl").read_text().splitlines()))
        rows[0]["gold"], rows[1]["entities"], rows[1]["relations"] = True, [], []
        files({"r.jsonl": jsonl(*rows)})
        assert gold_count("r.jsonl") == 2

    def test_prodigy_shows_what_was_accepted(self, files):
        write(CHOSEN, "r.jsonl", format="prodigy")
        rows = list(map(json.loads, Path("r.jsonl").read_text().splitlines()))
        files({"out.jsonl": jsonl(*(own | {"_input_hash": n} for n, own in enumerate(rows[:4])))})
        assert gold_count("out.jsonl") == 4


class TestMergedGold:
    @pytest.mark.parametrize("format", ["jsonl", "brat", "conll"])
    def test_a_merge_is_no_gold_until_it_is_said_to_be_checked(self, files, format):
        write(CHOSEN[:], name := FORMATS[format], format=format)
        for verb in (merge, compare):
            with pytest.raises(InputError, match=f"comes from a merge.*{name}#checked"):
                verb(SOURCES, gold=name)
        merged = merge(SOURCES, gold=f"{name}#checked", method="majority")
        assert merged.summary.gold_documents == gold_count(name) == 30

    def test_nor_is_a_review_without_its_manifest(self, files):
        write(CHOSEN, "r", format="brat")
        Path("r/.spanvote").unlink()
        with pytest.raises(InputError, match="comes from a merge"):
            merge(SOURCES, gold="r")

    def test_only_the_gold_in_a_merge_is_gold_again(self):
        first = merge(SOURCES, gold=[*TRUTH.values()][:10], method="majority")
        again = merge(SOURCES, gold=first, method="majority")
        assert again.summary.quality == first.summary.quality
        assert noticed(again.notices, "merged-not-gold") == 110


TEXTS = [f"Ada Ng left {place}" for place in ("Rome", "Oslo", "Bath")]
SHORT, LONG = region(0, 3, "PER"), region(0, 6, "PER")


class TestAuthors:
    def test_a_reviewer_in_the_same_project_has_no_vote(self, files):
        crowd = [task(text, answer(2, SHORT), answer(3, SHORT), answer(4, LONG)) for text in TEXTS]
        files({"p.json": tasks(*crowd, *(task(text, answer(1, LONG)) for text in TEXTS[:2]))})
        merged, written = same_both_ways(["p.json"], gold="p.json#1", method="majority")
        quality = written.summary.quality
        assert (quality.merged.f1, quality.best_source) == (0, "4")
        assert [own.entities[0].sources for own in merged] == [("4",), ("4",), ("2", "3")]
        assert compare("p.json", "p.json#1", methods=["majority"]).rows[-1].f1 == 0

    def test_nor_has_she_through_another_export_or_her_own_folder(self, files):
        marks = {"kim": (0, 6, "PER"), "lee": (0, 3, "PER"), "max": (0, 3, "PER")}
        write(
            [doc(TEXTS[0], own, id="d", source=name) for name, own in marks.items()],
            "all",
            format="brat",
        )
        files({"later.json": tasks(task(TEXTS[0], answer("kim", LONG)))})
        for sources, gold in (
            ("all", "later.json"),
            ("all", "all/kim"),
            (Path("all").glob("*"), "all/kim"),
        ):
            merged = merge(sources, gold=gold)
            assert (merged[0].entities[0].sources, merged.summary.quality.merged.f1) == ((), 0)

    def test_a_document_that_only_she_holds_stays(self):
        kim = [doc(text, (0, 6, "PER")) for text in TEXTS]
        merged = merge({"kim": kim, "lee": [doc(TEXTS[0], (0, 6, "PER"))]}, gold=kim)
        assert (len(merged), merged.summary.quality.documents) == (3, 1)

    def test_a_source_that_merely_equals_gold_keeps_its_vote(self, files):
        rows = jsonl(line(TEXTS[0], (0, 6, "PER"), source="wiki"))
        files({"a.jsonl": rows, "b.jsonl": rows, "gold.jsonl": rows})
        assert merge(["a.jsonl", "b.jsonl"], gold="gold.jsonl")[0].entities[0].sources == ("a", "b")

    def test_people_may_share_the_work(self, files):
        files({"a.json": tasks(*(task(text, answer(n, LONG)) for n, text in enumerate(TEXTS)))})
        assert score([[doc(TEXTS[0], (0, 6, "PER"))]], "a.json").gold_documents == 3


class TestMarksOfTruth:
    STARRED = tasks(
        task(TEXTS[0], answer(2, SHORT), answer(3, LONG, ground_truth=True), answer(4, SHORT)),
        task(TEXTS[1], answer(2, SHORT), answer(3, LONG), answer(4, SHORT)),
    )

    def test_a_starred_answer_is_gold(self, files):
        files({"p.json": self.STARRED})
        merged, written = same_both_ways(["p.json"])
        assert [(own.gold, mentions(own)[0][0]) for own in merged] == [
            (True, "Ada Ng"),
            (False, "Ada"),
        ]
        assert merge("p.json", model=written.model) == merged
        assert score("p.json", "p.json").gold_documents == 1
        assert not merge("p.json", gold=[doc(TEXTS[0], (7, 11, "X"))])[0].entities[0].sources
        assert agree("p.json").sources[0].documents == 2

    def test_it_goes_with_its_annotator(self, files, cli):
        files({"p.json": self.STARRED})
        assert cli("merge", "p.json", "--without", "3", "-o", "a.jsonl").status == 0
        assert not read("a.jsonl").documents["gold"].any()

    @pytest.fixture
    def inception(self, files):
        states = {"a": "CURATION_FINISHED", "b": "CURATION_IN_PROGRESS", "c": "CURATION_FINISHED"}
        work = {"a": "FINISHED", "b": "IN_PROGRESS", "c": "FINISHED"}
        project = {
            "source_documents": [{"name": name, "state": own} for name, own in states.items()],
            "annotation_documents": [
                {"name": n, "user": "kim", "state": own} for n, own in work.items()
            ],
        }
        members = {"exportedproject.json": json.dumps(project)}
        for name, text in zip(states, TEXTS, strict=True):
            members[f"annotation/{name}/kim.xmi"] = xmi(text, 'c:S begin="0" end="3" label="PER"')
            marks = ['c:S begin="0" end="6" label="PER"'] * (name != "c")
            members[f"curation/{name}/CURATION_USER.xmi"] = xmi(text, *marks)
        files({"p.zip": zipped(members)})

    @pytest.mark.parametrize("gold", [None, "p.zip#curation"])
    def test_a_finished_curation_is_gold_even_if_empty(self, inception, gold):
        merged, _ = same_both_ways(["p.zip"], gold=gold)
        assert [(own.gold, mentions(own)) for own in merged] == [
            (True, [("Ada Ng", "PER")]),
            (False, [("Ada", "PER")]),
            (True, []),
        ]

    def test_an_annotators_unfinished_document_is_no_gold(self, inception):
        assert score("p.zip", "p.zip#kim").gold_documents == 2


class TestPredictions:
    WRONG = region(7, 11, "PER")

    def export(self, files, *results, **more):
        guess = [{"model_version": "m", "result": [SHORT, self.WRONG]}]
        done = task(TEXTS[0], answer(1, *results, **more), predictions=guess)
        files({"p.json": tasks(done, task(TEXTS[1], predictions=guess))})
        return same_both_ways(["p.json"], method="union")[0]

    @pytest.mark.parametrize(
        ("result", "more"),
        [
            (SHORT, {}),
            (SHORT | {"origin": "prediction"}, {}),
            (SHORT | {"origin": "manual"}, {"parent_prediction": 4}),
        ],
    )
    def test_those_that_a_person_corrected_do_not_vote_against_her(self, files, result, more):
        assert [len(own.entities) for own in self.export(files, result, **more)] == [1, 2]
        assert score("p.json", "p.json#1")[1].precision == 0.5

    def test_those_that_she_never_used_do(self, files):
        assert len(self.export(files, SHORT | {"origin": "manual"})[0].entities) == 2

    def test_our_own_never_vote_again(self, files):
        ours = [{"model_version": "spanvote", "result": [self.WRONG]}]
        files({"p.json": tasks(task(TEXTS[0], answer(1, SHORT)), task(TEXTS[0], predictions=ours))})
        assert noticed(merge("p.json").notices, "prediction-superseded") == 1


ADA = Entity(0, 3, "PER", attributes={"sure": True})
LINKED = [doc(text, ADA, (12, 16, "LOC"), relations=[(0, 1, "left")]) for text in TEXTS]


class TestWhatGoldCannotHold:
    PAIR = ({"start": 0, "end": 6, "labels": ["PER"]}, {"start": 12, "end": 16, "labels": ["CITY"]})

    def test_relations_and_attributes_are_left_to_the_merge(self, files):
        write([replace(LINKED[0], relations=())], "gold.conll")
        write(LINKED, "a.jsonl")
        write(LINKED, "b.jsonl")
        merged, _ = same_both_ways(["a.jsonl", "b.jsonl"], gold="gold.conll")
        assert (merged[0].gold, links(merged[0])) == (True, [("Ada", "left", "Rome")])
        assert merged[0].entities[0].attributes == {"sure": True}
        assert merged[0].relations[0].score < 1

    def test_a_relation_follows_its_corrected_ends(self, files):
        row = {"text": TEXTS[0], "label": self.PAIR, "annotator": 1, "annotation_id": 5}
        files({"min.json": json.dumps([row])})
        assert links(merge([LINKED] * 2, gold="min.json")[0]) == [("Ada Ng", "left", "Rome")]

    def test_such_documents_do_not_call_a_relation_wrong(self, files, cli):
        write([replace(LINKED[0], relations=())], "first.conll")
        write(LINKED[1:], "second.jsonl")
        write(LINKED, "a.jsonl")
        run = cli("score", "a.jsonl", "--gold", "first.conll", "--gold", "second.jsonl", "--json")
        assert json.loads(run.out)[0]["f1"] == 1

    @pytest.mark.parametrize(("keys", "left"), [({}, 1), ({"relations": []}, 0)])
    def test_json_lines_speak_for_relations_by_their_key(self, files, keys, left):
        files({"gold.jsonl": jsonl(line(TEXTS[0], (0, 3, "PER"), (12, 16, "LOC"), **keys))})
        assert len(merge([LINKED] * 2, gold="gold.jsonl")[0].relations) == left

    def test_much_gold_without_any_relation_was_not_annotated_for_them(self):
        gold = [replace(own, relations=()) for own in list(TRUTH.values())[:40]]
        assert sum(len(own.relations) for own in merge(SOURCES, gold=gold) if own.gold) > 10

    def test_what_a_reviewer_removed_stays_away(self, files):
        write(review([LINKED] * 2, 1), "r", format="brat")
        (path,) = Path("r").glob("*.ann")
        path.write_text("".join(own for own in path.read_text().splitlines(True) if own[0] == "T"))
        (checked,) = (own for own in merge([LINKED] * 2, gold="r") if own.gold)
        assert (checked.relations, checked.entities[0].attributes) == ((), {})


class TestEmptyGold:
    MARKED = tuple(doc(f"Bo ran {n} km", (0, 2, "PER")) for n in range(40))
    PLAIN = tuple(doc(f"It rained {n} mm") for n in range(40))

    def gold(self, empty):
        return [doc(own.text) if n in empty else own for n, own in enumerate(self.MARKED)]

    @pytest.mark.parametrize("empty", [range(33, 40), range(0, 40, 8)])
    def test_a_minority_that_nobody_annotated_is_questioned(self, empty):
        with pytest.raises(InputError, match=f"{len(empty)} of 40 gold documents are empty"):
            score([self.MARKED], self.gold(empty))
        assert score([self.MARKED], self.gold(empty), empty_gold="skip")[0].f1 == 1

    def test_so_is_a_run_of_them_among_rightly_empty_ones(self):
        with pytest.raises(InputError, match="--empty-gold skip"):
            score([self.PLAIN + self.MARKED], [*self.PLAIN, *self.gold(range(33, 40))])

    def test_false_marks_in_empty_documents_are_no_reason_to_ask(self):
        found = [doc(own.text, *[(0, 2, "PER")] * (n % 4 == 0)) for n, own in enumerate(self.PLAIN)]
        assert score([[*found, *self.MARKED]], self.PLAIN + self.MARKED)[0].precision == 40 / 50

    def lines(self, files, empty):
        texts = ["Bo ran home.", *(f"It rained for {n} days." for n in range(empty))]
        files({"test.txt": "\n".join(texts), "test.ann": "T1\tPER 0 2\tBo\n"})
        return [[doc(text, (0, 2, "PER")) for text in (*texts, "Al sat down.")]] * 2

    def test_a_line_without_entities_is_scored_and_excluded(self, files):
        sources = self.lines(files, 1)
        assert score(sources, "test.ann", lines=True)[0].f1 == pytest.approx(2 / 3)
        kept = merge(sources, exclude=["test.ann"], lines=True)
        assert [own.text for own in kept] == ["Al sat down."]

    @pytest.mark.parametrize(("empty", "kept"), [(6, 1), (200, 201)])
    def test_lines_that_nobody_annotated_are_no_gold(self, files, empty, kept):
        sources = self.lines(files, empty)
        assert score(sources, "test.ann", lines=True).gold_documents == 1
        assert len(merge(sources, exclude=["test.ann"], lines=True)) == kept


def test_a_source_that_marks_something_everywhere_does_not_discredit_gold():
    true = [(0, 2, "PER"), (7, 9, "PER")]
    gold = [doc(f"Bo met Al {n}", *true * (n % 3 > 0)) for n in range(30)]
    noisy = [doc(f"Bo met Al {n}", (3, 6, "PER"), *true * (n % 3 > 0)) for n in range(30)]
    assert score({"noisy": noisy}, gold)[0].precision == pytest.approx(40 / 70)


def test_a_short_empty_run_in_large_gold_is_believed():
    gold = [doc(f"Bo {n}", *[(0, 2, "PER")] * (n > 5 and n % 4 > 0)) for n in range(400)]
    found = [doc(own.text, *[(0, 2, "PER")] * (n <= 5 or n % 4 > 0)) for n, own in enumerate(gold)]
    assert score({"found": found}, gold)[0].recall == 1
