import itertools
import json
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import EXAMPLE, annotations, doc, jsonl, line, mentions, noticed
from hypothesis import given
from stories import PARTS, ache, stories
from strategies import corpora

import spanvote
from spanvote import Corpus, Document, InputError, UsageError, tag, train

TRAINING, NEW = stories(40), stories(15, seed=1)


def flat(documents):
    return [replace(document, relations=()) for document in documents]


def contents(documents):
    return [annotations(document) for document in documents]


def test_a_tagger_finds_new_names_and_their_relations():
    tagger = train(TRAINING, test=NEW)
    assert contents(tag(tagger, [document.text for document in NEW])) == contents(NEW)
    summary = tagger.summary
    assert (summary.scheme, summary.members, summary.spread) == ("BIESO", 1, None)
    assert summary.held_out == summary.entities
    assert summary.test.overall.f1 == summary.test.relations_given_entities.f1 == 1


@pytest.mark.parametrize(
    ("options", "members"),
    [({}, 5), ({"all_merged": True}, 6), ({"spread": "even", "o_weight": 1}, 5)],
)
def test_the_ensemble_has_two_more_members_than_labels(options, members):
    tagger = train(flat(TRAINING), ensemble=True, **options)
    assert tagger.summary.members == members
    assert tagger.summary.o_weight == options.get("o_weight", tagger.summary.o_weight)
    assert tagger.summary.spread == options.get("spread", "proportional")
    assert contents(tag(tagger, NEW)) == contents(flat(NEW))


def test_overlaps_and_gaps_are_learned():
    tagger = train([ache(*pair) for pair in itertools.permutations(PARTS[:5], 2)])
    assert tagger.summary.scheme == "BILOUV"
    found = tag(tagger, [ache("chest", "hip").text])[0]
    assert mentions(found) == [("chest pain", "Symptom"), ("hip pain", "Symptom")]


def test_the_weight_of_o_and_the_scores_are_tuned_on_held_out_documents():
    # Under half of the codes are marked, at random. The best F1 comes from keeping them all.
    documents = [doc(f"{'and ' * (n % 7)}see code {n} now".lstrip(), id=n) for n in range(100, 400)]
    for place in range(0, 300, 3):
        start = documents[place].text.index("code")
        documents[place] = doc(documents[place].text, (start, start + 4, "X"))
    tuned, plain = train(documents), train(documents, o_weight=1)
    new = [f"and see code {number} now" for number in range(500, 600)]
    assert tuned.summary.o_weight < 0.5
    assert len(tag(plain, new).entities) < 50 < len(tag(tuned, new).entities)
    assert tag(tuned, new).entities["score"].mean() == pytest.approx(1 / 3, abs=0.1)


def test_one_long_text_can_be_tuned_on():
    text, entities = "", []
    for story in stories(200):
        entities += [(len(text) + e.start, len(text) + e.end, e.label) for e in story.entities]
        text += story.text + "\n"
    tagger = train([doc(text, *entities)])
    assert tagger.summary.held_out == len(entities)
    assert contents(tag(tagger, NEW)) == contents(flat(NEW))


def test_the_tagger_depends_on_neither_order_nor_workers(files):
    train([TRAINING[:25], TRAINING[25:]], workers=1).save("a.json")
    train(TRAINING[::-1], workers=2).save("b.json")
    assert Path("a.json").read_text() == Path("b.json").read_text()


@given(corpora(), corpora())
def test_any_corpus_gives_a_tagger_whose_output_is_a_sound_corpus(corpus, text):
    if not len(corpus.entities):
        with pytest.raises(InputError, match="no entity to learn"):
            train(corpus)
        return
    tagged = tag(train(corpus, ensemble=True, o_weight=0.05), text)
    rebuilt = Corpus(tagged)
    assert (rebuilt, rebuilt.notices) == (tagged, ())
    assert set(tagged.entities["label"]) <= set(corpus.entities["label"])
    assert all(0 <= score <= 1 for score in [*tagged.entities["score"], *tagged.relations["score"]])


class TestWhatIsLearnedFrom:
    def test_gold_outranks_a_merge_and_alone_is_held_out(self):
        silver = [replace(document, agreement=0.5) for document in [*TRAINING[:5], *NEW]]
        summary = train([silver, TRAINING]).summary
        assert (summary.documents, summary.silver) == (55, 15)
        assert noticed(summary.notices, "silver-with-gold") == 5
        assert summary.held_out == len(Corpus(TRAINING).entities)

    def test_a_corpus_without_relations_does_not_vote_against_them(self):
        tagger = train([TRAINING[:10], flat(stories(100, seed=2))])
        assert contents(tag(tagger, NEW)) == contents(NEW)

    def test_documents_that_nobody_annotated_are_left_out(self):
        summary = train([*TRAINING[:5], Document("Unread.", None), doc("Nothing.")]).summary
        assert (summary.documents, summary.held_out) == (6, 0)
        assert noticed(summary.notices, "unanswered-left-out") == 1

    def test_labels_are_joined_across_letter_cases_and_can_be_renamed(self):
        corpus = [doc("Bo ran", (0, 2, "per")), doc("Al ran", (0, 2, "PER")), TRAINING[0]]
        summary = train(corpus, label_map={"LOC": "GPE", "ORG": None}).summary
        assert summary.entity_labels == ("GPE", "PER")

    def test_what_cannot_be_learned_is_counted(self):
        twice = doc("Bo saw Oslo", (0, 2, "A"), (0, 2, "B"), (7, 9, "A"), relations=[(2, 2, "is")])
        summary = train([twice]).summary
        kinds = ["entity-not-learned", "entity-widened", "relation-not-learned"]
        assert [noticed(summary.notices, kind) for kind in kinds] == [1, 1, 1]
        assert summary.relation_labels == ()


class TestTheTest:
    SEEN = TRAINING[0]

    @pytest.mark.parametrize(
        "training",
        [
            [SEEN],
            [doc(SEEN.text.replace(" ", "\u00a0 "))],
            [doc(f"A title\n{SEEN.text} And more after it.")],
            [doc(f"a list\n{SEEN.text}\nof lines")],
            [doc(SEEN.text[:-1] + "!", id="same")],
        ],
        ids=["equal", "spacing", "sentence", "line", "version"],
    )
    def test_a_document_in_the_training_data_does_not_count(self, training):
        trial = train([TRAINING[1:6], training], test=[replace(self.SEEN, id="same"), *NEW])
        assert (trial.summary.test.documents, trial.summary.test.in_training) == (15, 1)

    def test_a_long_document_counts_unless_most_of_it_was_seen(self):
        first, second, third = (document.text for document in TRAINING[:3])
        mostly = doc(f"{first} {second} Hi.", (0, 2, "PER"))
        partly = doc(f"{third} {NEW[0].text} {NEW[1].text} {NEW[2].text}", (0, 2, "PER"))
        trial = train(TRAINING[:5], test=[mostly, partly]).summary.test
        assert (trial.documents, trial.in_training) == (1, 1)

    def test_a_test_with_nothing_new_is_refused(self):
        with pytest.raises(InputError, match="all 3 test documents are also in the training data"):
            train(TRAINING, test=TRAINING[:3])

    def test_its_score_is_that_of_score(self):
        gold = list(spanvote.read(EXAMPLE / "gold.jsonl"))
        tagger = train(gold[:12], test=gold[12:], metric="overlap")
        (result,) = spanvote.score([tag(tagger, gold[12:])], gold[12:], metric="overlap")
        trial = tagger.summary.test
        assert 0 < trial.overall.f1 == result.f1 < 1
        assert (trial.precision, trial.entities.f1) == (result.precision, result.entities.f1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spread": "even"}, "only to --ensemble"),
        ({"all_merged": True}, "only to --ensemble"),
        ({"ensemble": True, "spread": "wide"}, "one of proportional, even"),
        ({"o_weight": 0}, "above 0"),
        ({"workers": 0}, "from 1 up"),
        ({"empty_gold": "maybe"}, "one of skip, keep"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(UsageError, match=message):
        train(TRAINING, **options)


class TestCommand:
    def test_it_prints_the_score_and_what_did_not_count(self, cli):
        spanvote.write(TRAINING, "gold.jsonl")
        spanvote.write([*NEW, *TRAINING[:2]], "test.jsonl")
        run = cli("train", "gold.jsonl", "-o", "m.json", "--test", "test.jsonl")
        assert "strict F1 on 15 gold documents" in run.out
        assert " to 1.000)  relations, given the true entities" in run.out
        assert "2 more did not count" in run.out
        run = cli("train", "gold.jsonl", "-o", "m.json", "--test", "test.jsonl", "--json")
        assert json.loads(run.out)["test"]["in_training"] == 2

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            (["plain.txt", "-o", "m.json"], "plain.txt has no annotated document"),
            (["crowd.jsonl", "-o", "m.json"], "Merge them first, or pick one"),
            (["crowd.jsonl#kim", "-o", "crowd.jsonl"], "is also an input"),
            (["crowd.jsonl#kim", "-o", "."], "not a plain file"),
            (["many.jsonl", "-o", "m.json"], "201 entity labels"),
        ],
    )
    def test_bad_input_writes_nothing(self, cli, files, arguments, message):
        crowd = [line("Bo ran", (0, 2, "PER"), source=name) for name in ("kim", "lee")]
        many = [line("Bo ran", (0, 2, f"L{number}")) for number in range(201)]
        files({"plain.txt": "Bo ran", "crowd.jsonl": jsonl(*crowd), "many.jsonl": jsonl(*many)})
        run = cli("train", *arguments)
        assert (run.status, message in run.err) == (1, True)
        assert not Path("m.json").exists()
