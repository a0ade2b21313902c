"""Records that speak for only a part of their text."""

from dataclasses import replace

import pytest
from cuts import articles, careless, marked, passage
from helpers import doc, jsonl, line, links, mentions, noticed
from hypothesis import given
from hypothesis import strategies as st

from spanvote import Corpus, InputError, agree, merge, read, score, train, write
from spanvote.methods.registry import NAMED

TEXT = "Ada joined Acme in May."
ADA, ACME, MAY = (0, 3, "PER"), (11, 15, "ORG"), (19, 22, "DATE")
TRUTH = articles(30)


def halves(documents):
    """Each covers its first two sentences."""
    ends = [own.text.index(".", own.text.index(".") + 1) + 1 for own in documents]
    return [
        replace(own, entities=passage(own, 0, end).entities, covers=[(0, end)])
        for own, end in zip(documents, ends, strict=True)
    ]


def test_a_source_abstains_outside_what_it_covers():
    partial = [doc(TEXT, ACME, covers=[(4, 15)])]
    (merged,) = merge(
        [[doc(TEXT, ADA, (4, 10, "X"), (11, 18, "Y"))], partial, partial], method="majority"
    )
    assert mentions(merged) == [("Ada", "PER"), ("Acme", "ORG"), ("Acme in", "Y")]


def test_what_it_lists_outside_is_counted():
    merged = merge([[doc(TEXT, ADA, ACME, covers=[(11, 15)])], [doc(TEXT, ACME)]], method="union")
    assert (mentions(merged[0]), noticed(merged.notices, "outside-covers")) == (
        [("Acme", "ORG")],
        1,
    )


@pytest.mark.parametrize("method", [name for name in NAMED if name != "search"])
def test_every_method_lets_partial_sources_abstain(method):
    sources = [TRUTH, *(halves(careless(TRUTH, seed)) for seed in range(3))]
    merged = merge(sources, gold=TRUTH[:12], method=method)
    assert score([merged[12:]], TRUTH[12:])[0].f1 > 0.9


def test_scores_and_agreement_count_only_what_is_covered():
    assert score([halves(TRUTH)], TRUTH, seen_only=True)[0].f1 == 1
    assert score([halves(TRUTH)], TRUTH)[0].recall < 0.5
    assert score([TRUTH], halves(TRUTH))[0].f1 == 1
    result = agree([TRUTH, halves(TRUTH)])
    assert (result.alpha, result.overall[0].exact, result.mean_agreement) == (1, 1, 1)


class TestGold:
    SOURCES = ([doc(TEXT, ADA, (11, 15, "LOC"), MAY, relations=[(0, 1, "at"), (0, 2, "in")])],) * 2

    def merged(self, files, *records):
        files({"gold.jsonl": jsonl(*records)})
        return merge(self.SOURCES, gold="gold.jsonl", method="majority")[0]

    def test_the_rest_is_merged_as_usual(self, files):
        merged = self.merged(files, line(TEXT, ACME, covers=[[11, 15]]))
        assert mentions(merged) == [("Ada", "PER"), ("Acme", "ORG"), ("May", "DATE")]
        assert sorted(links(merged)) == [("Ada", "at", "Acme"), ("Ada", "in", "May")]
        assert (merged.gold, merged.covers) == (False, None)

    def test_what_it_does_not_list_is_wrong(self, files):
        merged = self.merged(files, line(TEXT, covers=[[11, 15]]), line(TEXT, covers=[[19, 23]]))
        assert (mentions(merged), links(merged)) == ([("Ada", "PER")], [])

    def test_the_later_record_counts(self, files):
        first = line(TEXT, ADA, ACME, relations=[{"head": 0, "tail": 1, "label": "at"}])
        merged = self.merged(files, first, line(TEXT, ADA, covers=[[0, 3]]))
        assert (links(merged), merged.gold) == ([("Ada", "at", "Acme")], True)
        merged = self.merged(files, first, line(TEXT, (11, 15, "X"), covers=[[11, 15]]))
        assert mentions(merged) == [("Ada", "PER"), ("Acme", "X")]
        merged = self.merged(files, line(TEXT, MAY, covers=[[19, 22]]), first)
        assert mentions(merged) == [("Ada", "PER"), ("Acme", "ORG")]

    @pytest.mark.parametrize(("key", "kept"), [({}, ["at", "in"]), ({"relations": []}, ["at"])])
    def test_a_relation_is_covered_with_both_ends(self, files, key, kept):
        merged = self.merged(files, line(TEXT, ADA, MAY, covers=[[0, 3], [19, 22]], **key))
        assert sorted(own.label for own in merged.relations) == kept

    def test_a_later_file_decides_only_where_it_covers(self):
        gold = [[doc(TEXT, ADA, ACME, id="x")], [doc(TEXT, covers=[(0, 3)], id="y")]]
        assert mentions(merge(self.SOURCES, gold=gold)[0]) == [("Acme", "ORG")]

    def test_it_teaches_and_measures_the_merge(self):
        sources = [
            careless(TRUTH, seed, missed) for seed, missed in enumerate((0.05, 0.7, 0.7, 0.7))
        ]
        merged = merge(sources, gold=halves(TRUTH))
        assert merged.summary.quality.merged.f1 == pytest.approx(
            score([merged], TRUTH)[0].f1, abs=0.04
        )
        assert score([merged], TRUTH)[0].f1 > 0.95


RANGES = st.lists(st.tuples(st.integers(0, 22), st.integers(0, 22)).map(sorted), max_size=3)


@given(
    st.lists(st.tuples(RANGES, st.sets(st.sampled_from([ADA, ACME, MAY]))), min_size=1, max_size=4)
)
def test_each_place_has_the_last_decision_on_it(records):
    def holds(ranges, entity):
        return all(any(a <= n < b for a, b in ranges) for n in range(*entity[:2]))

    gold = [doc(TEXT, *sorted(listed), covers=ranges) for ranges, listed in records]
    expected = [
        entity
        for entity in (ADA, ACME, MAY)
        if [True, *(entity in own for ranges, own in records if holds(ranges, entity))][-1]
    ]
    merged = merge([[doc(TEXT, ADA, ACME, MAY)]] * 2, gold=gold, method="majority")
    assert marked(merged) == [(TEXT, expected)]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_it_is_stored(files, name):
    records = line(TEXT, ACME, covers=[[10, 15]]), line(TEXT, covers=[], relations=[]), line(TEXT)
    files({"in.jsonl": jsonl(*records)})
    assert write(read("in.jsonl"), name) == ()
    stored = read(name)
    assert [own.covers for own in stored] == [((11, 15),), (), None]
    assert stored.documents["covers_relations"].to_list() == [False, True, None]


def test_other_formats_count_its_loss(files):
    assert noticed(write([doc(TEXT, ACME, covers=[(11, 15)])], "a.ann"), "covers-not-written") == 1


def test_another_key_of_that_name_is_kept(files):
    files({"a.jsonl": jsonl(line(TEXT, ADA, covers=["sport", "music"]))})
    write(read("a.jsonl"), "b.jsonl")
    assert (read("b.jsonl")[0].covers, read("b.jsonl")[0].metadata) == (
        None,
        {"covers": ["sport", "music"]},
    )


@pytest.mark.parametrize("covers", [[[5, 99]], [[9, 2]], [[-1, 2]], [3, 9], [[1, 2, 3]]])
def test_bad_ranges_are_refused(files, covers):
    files({"a.jsonl": jsonl(line(TEXT, covers=covers))})
    with pytest.raises(InputError, match=r"^a\.jsonl"):
        read("a.jsonl")


def test_lines_share_it_out(files):
    files({"a.jsonl": jsonl(line("Ada\nBo met Cy\nDi", covers=[[1, 6]]))})
    assert [own.covers for own in read("a.jsonl", lines=True)] == [((1, 3),), ((0, 2),), ()]


def test_spacys_missing_tokens_are_not_covered(files):
    pytest.importorskip("spacy")
    write([doc(TEXT, ACME, covers=[(4, 15)]), doc(TEXT, ADA)], "a.spacy")
    assert [own.covers for own in read("a.spacy")] == [((4, 15),), None]


def test_a_tagger_learns_only_from_what_is_covered():
    assert train([Corpus(halves(TRUTH))], test=articles(5, seed=9)).summary.test.entities.f1 > 0.9


class TestStopList:
    WRONG = (4, 10, "ORG")

    @pytest.mark.parametrize("method", ["auto", "majority"])
    def test_it_votes_against_and_covers_nothing_else(self, method):
        sources = [*[[doc(TEXT, ADA, self.WRONG)]] * 2, [doc(TEXT, MAY)], [doc(TEXT, (4, 10, "O"))]]
        merged = merge(sources, method=method)
        assert (mentions(merged[0]), noticed(merged.notices, "label-synonyms")) == (
            [("Ada", "PER")],
            0,
        )

    def test_it_counts_where_the_sources_are_weighed(self):
        def with_firms(documents, label, keep=True):
            places = [(own, own.text.find("firm")) for own in documents]
            return [
                doc(d.text, *d.entities * keep, *[(at, at + 4, label)] * (at > 0))
                for d, at in places
            ]

        sources = {
            "a": with_firms(careless(TRUTH, 1), "ORG"),
            "b": with_firms(careless(TRUTH, 2), "ORG"),
        }
        sources["c"] = careless(TRUTH, 3)
        assert ("firm", "ORG") in mentions(merge(sources)[0])
        sources["stop"] = with_firms(TRUTH, "O", keep=False)
        merged = merge(sources, min_documents=1)
        assert score([merged], TRUTH)[0].precision == 1
        answers = {name: own[0] for name, own in sources.items()}
        assert merged.model.predict(TRUTH[0].text, answers).entities == merged[0].entities

    def test_o_among_single_letters_is_a_label(self):
        source = [doc(TEXT, (0, 3, "P"), (11, 15, "O"))]
        assert len(merge([source, source]).entities) == 2
