"""Failed calls, repeated calls, and what is only silence."""

from dataclasses import replace
from random import Random

import pytest
from batching import same_both_ways
from cuts import articles, careless, marked, passage
from helpers import doc, jsonl, mentions, noticed, zipped
from stories import stories

from spanvote import load_model, merge, score, write

TRUTH = [replace(own, id=number, relations=()) for number, own in enumerate(stories(120))]
FAILED = "empty-taken-as-failed"


def emptied(documents, rows, entities=()):
    return [
        replace(own, entities=entities) if n in rows else own for n, own in enumerate(documents)
    ]


@pytest.mark.parametrize("rows", [range(60, 120), range(30), [*range(10, 35), *range(70, 100)]])
def test_a_run_of_empty_answers_abstains(rows):
    good, *others = (careless(TRUTH, seed) for seed in range(3))
    merged = merge([good, *(emptied(own, rows) for own in others)])
    assert marked(merged) == marked(merge([good, *(emptied(own, rows, None) for own in others)]))
    assert noticed(merged.notices, FAILED) >= 2 * len(rows)


@pytest.mark.parametrize("missed", [0.5, 0.8, 0.95, 0.99])
@pytest.mark.parametrize("seed", range(3))
def test_a_sparse_source_keeps_its_votes(missed, seed):
    assert not noticed(merge([TRUTH, TRUTH, careless(TRUTH, seed, missed)]).notices, FAILED)


def test_a_stretch_with_nothing_in_it_is_believed():
    rows = range(60, 120)
    eager = [*TRUTH[:60], *careless(TRUTH[60:], 0, 0.7)]
    merged = merge([eager, emptied(TRUTH, rows), emptied(TRUTH, rows)], method="majority")
    assert marked(merged) == marked(emptied(TRUTH, rows))


def test_covers_is_taken_at_its_word():
    stated = [replace(own, covers=[(0, len(own.text))]) for own in emptied(TRUTH, range(60, 120))]
    assert not noticed(merge([TRUTH, stated]).notices, FAILED)


def test_a_source_that_stops_at_one_length_abstains_beyond(files):
    truth = articles(10, 30)
    cut = [replace(own, entities=passage(own, 0, 500).entities) for own in truth]
    cut = [replace(own, entities=[e for e in own.entities if e.end < 500]) for own in cut]
    sources = {"a": cut, "b": careless(cut, 1), "c": truth}
    merged = merge(sources, method="majority")
    assert (marked(merged), noticed(merged.notices, "source-stops-early")) == (marked(truth), 2)
    merged.model.save("model.json")
    answers = {name: own[0] for name, own in sources.items()}
    assert load_model("model.json").predict(truth[0].text, answers) == merged[0]


class TestDoccano:
    TEXTS = emptied(TRUTH, range(0, 120, 10))

    def merged(self, files, **members):
        def lines(documents):
            labels = ([[e.start, e.end, e.label] for e in own.entities] for own in documents)
            pairs = zip(documents, labels, strict=True)
            return jsonl(
                *({"id": d.id, "text": d.text, "label": own, "Comments": []} for d, own in pairs)
            )

        files({"a.zip": zipped({f"{name}.jsonl": lines(own) for name, own in members.items()})})
        return merge("a.zip", method="majority")

    def test_members_who_saw_everything_vote_no(self, files):
        merged = self.merged(files, a=TRUTH, b=self.TEXTS, c=self.TEXTS, d=self.TEXTS)
        assert marked(merged) == marked(self.TEXTS)

    @pytest.mark.parametrize("unseen", [range(50, 120), Random(0).sample(range(120), 60)])
    def test_others_abstain(self, files, unseen):
        merged = self.merged(files, a=TRUTH, b=emptied(TRUTH, unseen), c=emptied(TRUTH, unseen))
        assert marked(merged) == marked(TRUTH)


class TestRepeats:
    def samples(self, **keys):
        runs = [careless(TRUTH, seed, 0.3) for seed in range(5)]
        return [
            replace(
                own,
                metadata=dict.fromkeys(keys.get("numbered", ()), turn),
                id=keys.get("id", own.id),
            )
            for documents in zip(*runs, strict=True)
            for turn, own in enumerate(documents)
        ]

    @pytest.mark.parametrize(
        "keys", [{}, {"numbered": ["sample"]}, {"numbered": ["run"], "id": None}]
    )
    def test_samples_are_a_group_of_voters(self, files, keys):
        write(self.samples(**keys), "llm.jsonl")
        write(careless(TRUTH, 9), "b.jsonl")
        merged, written = same_both_ways(["llm.jsonl", "b.jsonl"], min_documents=1)
        assert written.summary.sources == (*(f"llm/sample{n}" for n in range(5)), "b")
        assert {own.weight for own in written.summary.estimates if own.source != "b"} == {0.2}
        assert (len(merged), merged[0].metadata) == (len(TRUTH), {})
        assert merge(["llm.jsonl", "b.jsonl"], model=written.model) == merged

    def test_a_list_of_replies_is_samples(self, files):
        replies = ['{"PER": ["Ada"]}', '{"PER": ["Ada", "Bo"]}', '{"PER": ["Ada", "met"]}']
        files({"a.jsonl": jsonl({"text": "Ada met Bo.", "response": replies})})
        assert mentions(merge("a.jsonl", method="majority")[0]) == [("Ada", "PER")]

    @pytest.mark.parametrize("first", [None, []])
    def test_a_retry_replaces_a_failed_call(self, first):
        retried = [*emptied(TRUTH, [3, 40], first), TRUTH[3], TRUTH[40]]
        merged = merge([retried, TRUTH], method="majority")
        assert (marked(merged), noticed(merged.notices, "answer-retried")) == (marked(TRUTH), 2)

    def test_a_failed_retry_replaces_nothing(self):
        assert score([[*TRUTH, replace(TRUTH[0], entities=None)]], TRUTH)[0].f1 == 1

    def test_a_text_that_every_source_repeats_is_two_documents(self):
        twice = [*TRUTH, doc(TRUTH[0].text, id=0)]
        assert len(merge([twice, twice])) == len(twice)
