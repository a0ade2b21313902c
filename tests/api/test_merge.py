import pytest
from helpers import doc, links, mentions, noticed

from spanvote import Corpus, Document, Entity, InputError, UsageError, merge

BO = doc("Bo ran", (0, 2, "PER"))
OWNS = doc("Bo owns Zed", (0, 2, "PER"), (8, 11, "ORG"), relations=[(0, 1, "owns")])


def scores(merged, place=0):
    return [entity.score for entity in merged[place].entities]


class TestSilence:
    def test_a_skipped_document_is_no_vote_but_an_empty_one_is(self):
        skipped = [Document("Bo ran", None), OWNS]
        assert scores(merge([[BO, OWNS], skipped, [OWNS]], method="union")) == [1]
        assert scores(merge([[BO], *[[doc("Bo ran")]] * 4], method="union")) == [0.2]
        assert scores(merge([[BO], [doc("Bo ran")], [doc("Bo ran")]])) == []

    def test_a_source_with_nothing_at_all_is_left_out(self):
        blank = [doc("Bo ran"), doc("Bo owns Zed"), doc("only here")]
        merged = merge({"a": [BO, OWNS], "blank": blank, "none": Corpus()}, method="majority")
        assert (len(merged), scores(merged)) == (2, [1])
        assert merged.summary.empty_sources == ("blank", "none")
        assert noticed(merged.notices, "empty-source-left-out") == 2

    def test_only_empty_sources_are_an_error(self):
        with pytest.raises(InputError, match="No source has any annotation"):
            merge([[Document("Bo ran", None)], Corpus()])

    def test_a_source_without_any_relation_abstains_on_them(self):
        flat = [doc(OWNS.text, *OWNS.entities)]
        assert links(merge([[OWNS], flat, flat])[0]) == [("Bo", "owns", "Zed")]

    def test_a_source_that_lacks_a_relations_ends_votes_no(self):
        other = [doc(OWNS.text, (3, 7, "ACT"), relations=[(0, 0, "self")])]
        merged = merge([[OWNS], [OWNS], other], method="majority")
        assert merged[0].relations[0].score == pytest.approx(2 / 3, abs=1e-6)

    def test_a_source_abstains_outside_its_scope(self):
        text = "Bo saw Oslo"
        sources = {"a": [doc(text, (0, 2, "PER"), (3, 6, "LOC"))], "b": [doc(text, (7, 11, "LOC"))]}
        assert mentions(merge(sources, method="majority")[0]) == []
        merged = merge(sources, scopes={"a": "per", "b": ["LOC"]}, method="majority")
        assert (mentions(merged[0]), scores(merged)) == ([("Bo", "PER"), ("Oslo", "LOC")], [1, 1])
        assert noticed(merged.notices, "out-of-scope") == 1
        with pytest.raises(UsageError, match="names none of the labels: LOC, PER"):
            merge(sources, scopes={"a": "PERSON"})

    def test_a_document_that_nobody_answered_stays_unanswered(self):
        merged = merge([[BO, Document("Hm", None)]] * 2)
        assert merged[1].entities is None
        assert noticed(merged.notices, "all-abstain") == 1


def test_nested_entities_survive_whole():
    nested = [doc("Bank of England", (0, 15, "ORG"), (8, 15, "LOC"))]
    assert mentions(merge([nested] * 3)[0]) == [("Bank of England", "ORG"), ("England", "LOC")]


def test_a_repeat_is_no_second_vote():
    twice = [doc("Bo ran", (0, 2, "PER"), (0, 2, "PER"))]
    assert scores(merge([twice, [doc("Bo ran", (3, 6, "ACT"))]], method="union")) == [0.5, 0.5]


def test_gold_is_kept_and_marked():
    gold = doc(
        "Bo owns Zed",
        (8, 11, "ORG"),
        Entity(0, 2, "GOD", attributes={"a": 1}),
        relations=[(1, 0, "owns")],
    )
    merged = merge({"a": [BO, OWNS]}, gold=[gold])
    assert [document.gold for document in merged] == [False, True]
    assert [(e.label, e.score, e.sources, e.attributes) for e in merged[1].entities] == [
        ("ORG", 1, ("a",), {}),
        ("GOD", 1, (), {"a": 1}),
    ]
    assert links(merged[1]) == [("Bo", "owns", "Zed")]


def test_attributes_need_most_of_the_voters_and_other_keys_pass_through():
    given = [
        ({"neg": True, "time": "past"}, {"year": 1, "url": "u"}),
        ({"neg": True, "time": "now"}, {"year": 2}),
        ({}, {"year": 2}),
    ]
    merged = merge([[doc("Bo", Entity(0, 2, "X", attributes=a), metadata=m)] for a, m in given])
    assert merged[0].entities[0].attributes == {"neg": True}
    assert merged[0].metadata == {"year": 2, "url": "u"}
    assert noticed(merged.notices, "attribute-outvoted", "attribute-tie") == 2
    assert noticed(merged.notices, "metadata-conflict") == 1


def test_labels_are_mapped_in_sources_and_gold():
    sources = [[doc("Bo ran", (0, 2, label), (3, 6, "MISC"))] for label in ("PERSON", "PER")]
    renames = {"PERSON": "PER", "MISC": None, "TYPO": "X"}
    merged = merge(sources, label_map=renames, method="majority")
    assert (mentions(merged[0]), scores(merged)) == ([("Bo", "PER")], [1])
    assert [notice.first for notice in merged.notices] == ["TYPO"]
    assert merge(sources, gold=sources[0], label_map=renames).summary.quality.merged.f1 == 1


class TestAgreement:
    SOURCES = {  # noqa: RUF012
        "x/1": [
            doc("empty"),
            doc("Al sat", (0, 2, "PER"), (3, 6, "A")),
            BO,
            doc("alone", (0, 5, "A")),
        ],
        "x/2": [doc("empty"), doc("Al sat", (0, 2, "PER")), BO],
        "y/1": [doc("empty"), doc("Al sat", (0, 2, "LOC")), Document("Bo ran", None), OWNS],
    }

    def test_votes_over_sources_times_candidates(self):
        expected = [None, pytest.approx(4 / 9, abs=1e-6), 1, None, None]
        assert [document.agreement for document in merge(self.SOURCES)] == expected

    def test_top_sorts_by_agreement_with_null_last(self):
        merged = merge(self.SOURCES, top=3)
        assert [(d.text, d.agreement is None) for d in merged][:2] == [
            ("Bo ran", False),
            ("Al sat", False),
        ]
        assert (len(merged), merged.summary.documents_below_top) == (3, 2)
        assert len(merge(self.SOURCES, top=99)) == 5

    @pytest.mark.parametrize("groups", ["folder", {"team": "x/*"}, {"team": ["x/1", "x/2"]}])
    def test_a_group_counts_through_its_member_that_agrees_most_or_is_best(self, groups):
        words = [(0, 1, "X"), (2, 3, "X"), (4, 5, "X")]
        sources = {
            name: [doc("a b c", *words[:n])] for name, n in (("x/1", 3), ("x/2", 1), ("y", 1))
        }
        assert merge(sources, groups=groups)[0].agreement == 1
        with_gold = merge(sources, groups=groups, gold=[doc("a b c", *words)])
        assert with_gold[0].agreement == pytest.approx(4 / 6, abs=1e-6)

    def test_a_source_is_in_one_group(self):
        with pytest.raises(UsageError, match="x/1 is in two groups"):
            merge(self.SOURCES, groups={"a": "x/*", "b": "*/1"})


class TestExclude:
    SOURCE = Corpus(
        doc(text, (0, 2, "PER"), id=n)
        for n, text in enumerate(
            ["Bo ran far away.", "Al sat.", "Bo ran far away.", "Zoë met Al in Oslo."]
        )
    )

    def kept(self, *excluded, **options):
        return [document.id for document in merge(self.SOURCE, exclude=excluded, **options)]

    def test_every_copy_of_a_text_goes_whatever_its_id_or_spacing(self):
        assert self.kept([doc("Bo ran far away .", id=0)]) == [1, 3]

    def test_a_slightly_different_text_with_the_same_id_goes(self):
        assert self.kept([doc("Zo? met Al in Oslo.", id=3)], [doc("Al sat.")]) == [0, 2]

    def test_it_wins_over_gold_and_comes_before_top(self):
        assert self.kept([self.SOURCE[0]], gold=[self.SOURCE[0]], top=2) == [1, 3]

    def test_a_plain_list_of_sentences_works(self, files):
        files({"test.txt": "Al sat.\nZoë met Al in Oslo.\n"})
        assert self.kept("test.txt") == [0, 2]

    def test_a_line_file_excludes_its_annotated_lines(self, files):
        files(
            {"g/input_x.txt": "Al sat.\nBo ran far away.\n", "g/output_a_x.txt": "1\t0 2\tX\tAl\n"}
        )
        assert self.kept("g") == [0, 2, 3]

    def test_excluding_nothing_is_noticed(self):
        merged = merge(self.SOURCE, exclude=[[doc("Other")], Corpus()])
        assert noticed(merged.notices, "exclude-unused") == 2


def test_a_list_of_documents_can_be_excluded():
    documents = [doc("Bo ran", (0, 2, "PER")), doc("Al sat down", (0, 2, "PER"))]
    merged = merge({"a": documents, "b": documents}, exclude=documents[:1])
    assert [own.text for own in merged] == ["Al sat down"]
