"""Sources that cut the same texts in different ways."""

from dataclasses import replace
from random import Random

import pytest
from batching import same_both_ways
from cuts import articles, careless, marked, passage, sentences, windows
from helpers import doc, links, mentions, noticed
from hypothesis import given
from hypothesis import strategies as st

from spanvote import Document, agree, merge, score, write

TRUTH = articles()
NAMES = {
    "no ids": lambda own, turn: {},
    "numbered ids": lambda own, turn: {"id": f"{own.id}#s{turn}"},
    "one id": lambda own, turn: {"id": own.id},
    "a key": lambda own, turn: {"metadata": {"doc_id": own.id, "sentence": turn}},
}


def voters(corpus):
    return {len(entity.sources) for own in corpus for entity in own.entities}


@pytest.mark.parametrize("named", NAMES.values(), ids=NAMES)
def test_sentences_vote_in_their_documents(named):
    merged = merge([TRUTH, sentences(TRUTH, named), windows(TRUTH)])
    assert (marked(merged), voters(merged)) == (marked(TRUTH), {3})
    assert [own.id for own in merged] == [own.id for own in TRUTH]
    assert {own.covers for own in merged} == {None}
    assert all("sentence" not in own.metadata for own in merged)


@given(st.integers(30, 90), st.integers(0, 25), st.integers(0, 5), st.booleans())
def test_any_cut_gives_the_merge_of_the_whole(size, overlap, seed, is_shuffled):
    sources = [careless(TRUTH[:4], seed + turn, 0.3) for turn in range(3)]
    parts = sentences(sources[1])
    if is_shuffled:
        Random(seed).shuffle(parts)
    cut = [sources[0], parts, windows(TRUTH[:4], size, size - overlap)]
    expected = merge([*sources[:2], TRUTH[:4]], method="majority")
    found = merge(cut, method="majority")
    # Only an entity across a cut that one source alone saw whole may be decided otherwise.
    for (text, own), (other, theirs) in zip(marked(found), marked(expected), strict=True):
        edges = range(0, len(text), size - overlap)
        assert text == other
        assert all(
            any(start <= at + more <= end for at in edges for more in (0, size))
            for start, end, _ in set(own) ^ set(theirs)
        )


@pytest.mark.parametrize("others", [sentences(TRUTH), windows(TRUTH, 70, 70), windows(TRUTH)])
def test_windows_are_chained_where_nobody_has_the_whole(others):
    merged = merge([windows(TRUTH), others, windows(TRUTH, 90, 55)])
    assert marked(merged) == marked(TRUTH)


def test_chunks_are_chained_by_those_that_go_across_their_joints():
    merged = merge([windows(TRUTH, 71, 71), windows(TRUTH, 97, 97), sentences(TRUTH)])
    assert [own.text for own in merged] == [own.text for own in TRUTH]


def test_a_chain_has_the_id_that_its_passages_name():
    parts = [
        passage(own, start, start + 100, id=f"{own.id}-{turn}")
        for own in TRUTH
        for turn, start in enumerate(range(0, len(own.text) - 40, 60))
    ]
    assert [(own.id, own.text) for own in merge([parts, parts])] == [(d.id, d.text) for d in TRUTH]


def test_overlapping_documents_with_ids_of_their_own_stay_apart():
    own = [replace(part, id=f"example{n}") for n, part in enumerate(windows(TRUTH))]
    assert len(merge([own, own])) == len(own)


def test_text_supplies_the_whole():
    texts = [Document(own.text, None, id=own.id) for own in articles(20)]
    merged = merge([sentences(TRUTH), sentences(TRUTH)[1:]], text=texts)
    assert (marked(merged), merged[0].id) == (marked(TRUTH), "a0")


def test_the_output_covers_only_what_some_source_does():
    first = sentences(TRUTH[:1])[0]
    (merged,) = merge([[first], [first]], text=[Document(TRUTH[0].text, None)])
    assert (merged.text, merged.covers) == (TRUTH[0].text, ((0, len(first.text)),))


@pytest.mark.parametrize("edit", [str, str.lower, lambda text: text.replace("moved", "mowed", 1)])
def test_a_text_that_was_cut_off_leaves_the_longest(edit):
    cut = [passage(own, 0, own.text.rindex(".", 0, -1) + 1, id=own.id) for own in TRUTH]
    cut = [replace(own, text=edit(own.text)) for own in cut]
    assert marked(merge([cut, cut, TRUTH], method="majority")) == marked(TRUTH)


def test_an_entity_that_windows_cut_does_not_outvote_the_whole():
    text = "Yesterday the board of Acme Steel Works met in the town of Bergen."
    whole = [doc(text, (23, 39, "ORG"))]
    halves = [passage(whole[0], 0, 33), doc(text[34:])]
    (merged,) = merge([whole, halves, halves], method="majority")
    assert mentions(merged) == [("Acme Steel Works", "ORG")]


def test_overlapping_windows_are_one_vote_by_the_one_with_more_context():
    text = "After a long day of talks, Jordan left the city by the last train of the night."
    parts = [doc(text[:36], (27, 33, "LOC")), doc(text[6:], (21, 27, "PER"))]
    (merged,) = merge({"a": [doc(text, (0, 5, "X"))], "b": parts}, method="union")
    assert mentions(merged) == [("After", "X"), ("Jordan", "PER")]


def test_a_sentence_abstains_on_a_relation_that_leaves_it():
    text = "Ada Moss founded the firm in 1990. Today Acme has many workers."
    whole = [doc(text, (0, 8, "PER"), (41, 45, "ORG"), (29, 33, "DATE"), relations=[(0, 1, "of")])]
    parts = [doc(text[:34], (0, 8, "PER"), (29, 33, "DATE"), relations=[(0, 1, "in")])]
    parts.append(doc(text[35:], (6, 10, "ORG")))
    (merged,) = merge([whole, parts, parts], method="majority")
    assert sorted(links(merged)) == [("Ada Moss", "in", "1990"), ("Ada Moss", "of", "Acme")]


class TestRepeatedSentences:
    SAME = "Nobody from Acme would comment."
    WHOLE = tuple(
        doc(f"{own.text} Nobody from Acme would comment. No.", *own.entities) for own in TRUTH[:3]
    )

    def test_they_go_by_their_neighbours(self):
        parts = sentences(self.WHOLE)
        parts[-2] = doc(self.SAME, (12, 16, "ORG"))
        merged = merge([self.WHOLE, parts[5:]], method="union")
        assert [("Acme", "ORG") in mentions(own) for own in merged] == [False, False, True]

    def test_without_any_they_are_counted_and_left_apart(self):
        parts = [*sentences(self.WHOLE)[:1], doc("Something else entirely."), doc(self.SAME)]
        merged = merge([self.WHOLE, [*parts, parts[1], *sentences(TRUTH[1:2])[:3]]])
        assert noticed(merged.notices, "passage-ambiguous") == 1
        assert self.SAME in [own.text for own in merged]

    def test_a_key_names_the_document(self):
        whole = [replace(own, id=number) for number, own in enumerate(self.WHOLE)]
        part = doc(self.SAME, (12, 16, "ORG"), metadata={"doc_id": 1})
        merged = merge([whole, [part]], method="union")
        assert [("Acme", "ORG") in mentions(own) for own in merged] == [False, True, False]


def test_a_sentence_inside_another_workers_by_chance_stays_a_document():
    own = [doc(f"Worker one has sentence number {n}.", (0, 6, "X")) for n in range(9)]
    other = [doc(f"The second worker has text {n} here.", (0, 3, "X")) for n in range(9)]
    short, long = "Results of the second round", "Results of the second round played on Friday"
    assert len(merge([[*own, *other[:2], doc(short)], [*other, doc(long)]])) == 20


def test_notes_from_one_template_stay_apart():
    def notes(drug, dose):
        text = "Discharged in a good state on {} {} mg twice a day, to be seen again in March."
        return [doc(text.format(drug, dose + n), (30, 37, "Drug"), id=n) for n in range(5)]

    for other in (notes("aspirin", 310), notes("heparin", 520)):
        assert len(merge([notes("heparin", 100), other])) == 10


def test_gold_may_be_cut_in_another_way():
    sources = [careless(TRUTH, seed, 0.3) for seed in range(3)]
    expected = [own.f1 for own in score(sources, TRUTH)]
    for gold in (sentences(TRUTH), windows(TRUTH)):
        assert [own.f1 for own in score(sources, gold)] == expected
        merged = merge(sources, gold=gold, method="majority")
        assert (marked(merged), merged.summary.gold_documents) == (marked(TRUTH), len(TRUTH))
    assert [own.f1 for own in score([*map(sentences, sources)], TRUTH)] == expected


def test_agreement_is_that_of_the_whole_texts():
    sources = [careless(TRUTH, seed, 0.3) for seed in range(3)]
    whole, cut = agree(sources), agree([sources[0], *map(sentences, sources[1:])])
    assert (cut.alpha, cut.overall) == (pytest.approx(whole.alpha), whole.overall)


class TestExclusion:
    def test_a_test_sentence_cannot_hide_in_a_longer_document(self):
        merged = merge([TRUTH, TRUTH], exclude=[sentences(TRUTH)[7:8]])
        assert [own.id for own in merged] == [own.id for own in TRUTH if own.id != "a1"]

    def test_nor_across_two_windows(self):
        merged = merge([windows(TRUTH, 45, 25)] * 2, exclude=[sentences(TRUTH)[:10:3]])
        assert [own.text for own in merged] == [own.text for own in TRUTH[2:]]

    def test_the_sentences_of_a_test_document_go(self):
        assert len(merge([sentences(TRUTH)] * 2, exclude=[TRUTH[:2]])) == 50

    def test_a_word_or_two_excludes_only_itself(self):
        assert len(merge([TRUTH, TRUTH], exclude=[[doc("moved to"), doc(".")]])) == len(TRUTH)


@pytest.mark.parametrize("has_whole", [True, False])
def test_shards_give_the_same(files, has_whole):
    sources = [careless(articles(40), seed) for seed in range(3)]
    cut = sources[0] if has_whole else windows(sources[0]), sentences(sources[1], NAMES["a key"])
    for name, own in zip("abc", (*cut, windows(sources[2], 80, 50)), strict=True):
        write(own, f"{name}.jsonl")
    write(sentences(articles(40))[3:40], "gold.jsonl")
    options = {"gold": "gold.jsonl", "exclude": [sentences(articles(40))[-1:]]}
    assert len(same_both_ways(["a.jsonl", "b.jsonl", "c.jsonl"], weight=900, **options)[0]) == 39


def test_a_model_takes_a_passage_for_a_source():
    model = merge({name: careless(TRUTH, seed) for seed, name in enumerate("abc")}).model
    whole, first = TRUTH[0], sentences(TRUTH)[0]
    merged = model.predict(whole.text, {"a": whole, "b": first, "c": first})
    assert marked([merged]) == marked([whole])
