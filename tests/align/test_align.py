"""Which documents and spans are the same, seen through `merge`."""

import unicodedata

import pytest
from helpers import doc, jsonl, line, links, mentions, noticed, spans

from spanvote import Corpus, Document, Entity, InputError, merge, score


def support(merged):
    return [[(entity.text, len(entity.sources)) for entity in d.entities] for d in merged]


def union(*sources, **options):
    return merge(list(sources), method="union", **options)


def first_word(text, **fields):
    return doc(text, (0, len(text.split()[0]), "X"), **fields)


def test_blanks_at_the_edge_do_not_matter():
    merged = merge([[doc("See Oslo now", (*edges, "LOC"))] for edges in ((4, 8), (4, 9), (3, 8))])
    assert support(merged) == [[("Oslo", 3)]]


def test_spacing_and_composition_do_not_matter():
    raw = "Zoë (New York) left."
    decomposed = unicodedata.normalize("NFD", raw)
    merged = union(
        [doc(raw, (0, 3, "PER"), (5, 13, "LOC"))],
        [
            doc(
                "Zoë ( New York ) left .",
                (0, 3, "PER"),
                Entity(6, 14, "LOC", fragments=[(6, 9), (10, 14)]),
            )
        ],
        [doc(decomposed.replace("w Y", "w\r\nY"), (0, 4, "PER"), (6, 15, "LOC"))],
        [doc(raw.replace(" ", "\u00a0") + "\u200b", (0, 3, "PER"), (5, 13, "LOC"))],
    )
    assert merged[0].text == raw
    assert support(merged) == [[("Zoë", 4), ("New York", 4)]]
    assert not merged.notices


def test_a_span_with_a_gap_differs_from_its_hull():
    gapped = Entity(0, 16, "S", fragments=[(0, 3), (12, 16)])
    other = Entity(0, 16, "S", fragments=[(0, 3), (8, 16)])
    merged = union(
        *([doc("hip and arm pain", entity)] for entity in (gapped, (0, 16, "S"), other, gapped))
    )
    assert sorted(*support(merged)) == [
        ("hip and arm pain", 1),
        ("hip arm pain", 1),
        ("hip pain", 2),
    ]


def test_shared_ids_keep_equal_texts_apart_in_gold_too():
    def source(*ids):
        return [doc("Bo ran", (0, 2, name), id=name) for name in ids]

    merged = union(source("a", "b"), source("b", "c"), gold=[doc("Bo ran", (3, 6, "ACT"), id="b")])
    assert [(d.id, mentions(d)) for d in merged] == [
        ("a", [("Bo", "a")]),
        ("b", [("ran", "ACT")]),
        ("c", [("Bo", "c")]),
    ]


@pytest.mark.parametrize("ids", [(None, None), ("r7", "r3")])
def test_without_shared_ids_repeats_match_in_order(ids):
    ours = [doc("Bo ran", (0, 2, "A"), id="1"), doc("Bo ran", (0, 2, "B"), id="2")]
    theirs = [doc("Bo ran", (0, 2, label), id=name) for label, name in zip("AB", ids, strict=True)]
    assert support(union(ours, ours, theirs)) == [[("Bo", 3)], [("Bo", 3)]]


@pytest.mark.parametrize("order", [(2, 1, 0, 3), (0, 1, 3), (1, 2, 3)])
def test_files_that_each_number_their_own_documents_match_by_text(order):
    texts = [f"Patient{n} has the flu" for n in range(4)]
    ours = [first_word(text, id=n) for n, text in enumerate(texts)]
    theirs = [first_word(texts[old], id=new) for new, old in enumerate(order)]
    assert support(union(ours, theirs)) == [[(f"Patient{n}", 1 + (n in order))] for n in range(4)]


def test_two_families_of_ids_match_by_text():
    families = [
        [first_word(text, id=f"{prefix}{n}") for n, text in enumerate(["Bo ran", "Al sat"])]
        for prefix in "aabb"
    ]
    assert support(union(*families)) == [[("Bo", 4)], [("Al", 4)]]


@pytest.mark.parametrize(
    ("text", "zoe", "oslo"),
    [
        ("Zo? met Bo in Oslo today.", (0, 3), (14, 18)),
        ("ZoÃ« met Bo in Oslo today.", (0, 4), (15, 19)),
        ("Zo met Bo in Oslo today.", (0, 2), (13, 17)),
        ("zoe met bo in oslo today", (0, 3), (14, 18)),
        ('"Zoë" met Bo in Oslo today.', (1, 4), (16, 20)),
    ],
)
def test_one_odd_character_never_costs_a_vote(text, zoe, oslo):
    clean = [
        doc(
            "Zoë met Bo in Oslo today.",
            (0, 3, "PER"),
            (14, 18, "LOC"),
            relations=[(0, 1, "in")],
            id="d",
        )
    ]
    merged = union(
        clean, clean, [doc(text, (*zoe, "PER"), (*oslo, "LOC"), relations=[(0, 1, "in")], id="d")]
    )
    assert support(merged) == [[("Zoë", 3), ("Oslo", 3)]]
    assert merged[0].relations[0].score == 1
    assert noticed(merged.notices, "text-differs") == 1


@pytest.mark.parametrize("odd_first", [False, True])
def test_without_ids_an_odd_text_is_found_between_its_neighbours(odd_first):
    clean = [first_word(text) for text in ("Bo ran", "Zoë met Bo", "Al sat", "Cy hid")]
    odd = [
        clean[0],
        first_word("Zo? met Bo"),
        clean[2],
        *([clean[3], first_word("Di")] if odd_first else []),
    ]
    assert support(union(clean, clean, odd))[1] == [("Zoë", 3)]


def test_similar_batches_without_ids_stay_apart():
    batches = [
        [first_word(f"Patient{n} has the flu") for n in numbers] for numbers in ((1, 2), (3, 4))
    ]
    assert support(union(*batches, *batches)) == [[(f"Patient{n}", 2)] for n in (1, 2, 3, 4)]


def test_a_span_on_text_that_the_output_lacks_is_counted():
    body = "Bo ran all the way to the old mill."
    longer = doc(f"{body} Ad", (0, 2, "PER"), (36, 38, "ORG"), relations=[(0, 1, "r")], id="d")
    merged = union([first_word(body, id="d")], [first_word(body, id="d")], [longer])
    assert mentions(merged[0]) == [("Bo", "PER"), ("Bo", "X")]
    assert links(merged[0]) == []
    assert noticed(merged.notices, "entity-off-text") == 1


def test_one_id_for_two_different_texts_is_counted():
    shared = first_word("Bo ran", id="a")
    merged = union(
        [shared, first_word("Al sat down", id="b")], [shared, first_word("Cy hid it", id="b")]
    )
    assert support(merged) == [[("Bo", 2)], [("Al", 1)], [("Cy", 1)]]
    assert noticed(merged.notices, "id-conflict") == 1


def test_conll_files_with_rewritten_tokens_match_by_position(files):
    clean = "( O\nZoë B-PER\n) O\n\nBo B-PER\nran O\nfar O\n"
    odd = clean.replace("(", "-LRB-").replace(")", "-RRB-").replace("Zoë", "<unk>")
    files({"a.conll": odd, "b.conll": clean, "c.conll": clean})
    assert support(union("a.conll", "b.conll", "c.conll")) == [[("Zoë", 3)], [("Bo", 3)]]


def test_output_has_golds_text_the_commonest_id_and_the_largest_sources_order():
    small = [first_word("Al sat .", id="x"), first_word("Bo ran .", id="y")]
    large = [
        first_word("Cy hid", id="c"),
        first_word("Bo  ran.", id="b"),
        first_word("Al sat.", id="a"),
    ]
    merged = union(small, large, small, gold=[doc("Bo ran.", (3, 6, "ACT"))])
    assert [(d.id, d.text) for d in merged] == [
        ("c", "Cy hid"),
        ("y", "Bo ran."),
        ("x", "Al sat ."),
    ]
    assert spans(merged[1]) == [(3, 6, "ACT")]


def test_a_source_that_shares_nothing_is_an_error_that_names_it():
    sources = {
        "a": [first_word("Bo ran")],
        "b": [first_word("Bo ran")],
        "stray": [first_word("Al\nsat")],
    }
    with pytest.raises(InputError, match=r"^stray .*shares no document.*--lines"):
        merge(sources)
    with pytest.raises(InputError, match=r"^gold .*shares no document"):
        score([sources["a"], sources["b"]], sources["stray"])


def test_a_lone_worker_in_a_file_of_many_is_a_notice(files):
    rows = [("kim", "1", "Bo ran"), ("lee", "1", "Bo ran"), ("max", "2", "Bo ran")]
    files(
        {
            "crowd.jsonl": jsonl(
                *(line(text, (0, 2, "X"), id=name, source=who) for who, name, text in rows)
            )
        }
    )
    merged = merge("crowd.jsonl")
    assert support(merged) == [[("Bo", 2)], [("Bo", 1)]]
    assert [notice.first for notice in merged.notices] == ["max"]


def test_labels_that_differ_in_case_are_one():
    merged = merge(
        [[doc("Bo", (0, 2, label))] for label in ("per", "PER", "PER")], method="majority"
    )
    assert [(entity.label, entity.score) for entity in merged[0].entities] == [("PER", 1)]
    assert noticed(merged.notices, "label-case") == 1


class TestGold:
    SOURCE = Corpus(first_word(text) for text in ("Bo ran", "Al sat", "Cy hid"))
    MOSTLY_EMPTY = (first_word("Bo ran"), doc("Al sat"), doc("Cy hid"))

    def test_an_empty_document_says_nothing_is_there_and_an_unanswered_one_is_not_gold(self):
        merged = merge(
            self.SOURCE, gold=[first_word("Bo ran"), doc("Al sat"), Document("Cy hid", None)]
        )
        assert [(d.gold, len(d.entities)) for d in merged] == [(True, 1), (True, 0), (False, 1)]

    def test_mostly_empty_gold_needs_a_decision(self):
        with pytest.raises(InputError, match=r"2 of 3 gold documents are empty.*--empty-gold"):
            merge(self.SOURCE, gold=self.MOSTLY_EMPTY)
        for choice, expected in (("skip", 1), ("keep", 3)):
            merged = merge(self.SOURCE, gold=self.MOSTLY_EMPTY, empty_gold=choice)
            assert merged.summary.gold_documents == expected

    def test_mostly_empty_gold_is_fine_where_the_sources_are_empty_too(self):
        assert merge([self.MOSTLY_EMPTY], gold=self.MOSTLY_EMPTY).summary.gold_documents == 3

    def test_an_unannotated_line_is_not_gold(self, files):
        files({"g/input_x.txt": "Bo ran\nAl sat\nCy hid\n", "g/output_a_x.txt": "1\t7 9\tY\tAl\n"})
        assert [document.gold for document in merge(self.SOURCE, gold="g")] == [False, True, False]

    def test_several_annotators_need_a_choice(self, files):
        files(
            {"g.jsonl": jsonl(*(line("Bo ran", (0, 2, who), source=who) for who in ("kim", "lee")))}
        )
        with pytest.raises(InputError, match=r"several annotators: kim, lee.*g\.jsonl#kim"):
            merge(self.SOURCE, gold="g.jsonl")
        assert mentions(merge(self.SOURCE, gold="g.jsonl#lee")[0]) == [("Bo", "lee")]

    def test_gold_that_no_source_holds_is_counted_and_left_out(self):
        merged = merge(self.SOURCE, gold=[first_word("Bo ran"), first_word("Elsewhere")])
        assert (len(merged), merged.summary.quality.documents) == (3, 1)
        assert noticed(merged.notices, "gold-not-in-sources") == 1
