"""LLM answers, LangExtract, Hugging Face pipelines, GLiNER, and rows of tokens."""

import json

import polars as pl
import pytest
from helpers import jsonl, links, mentions, noticed, said, spans
from hypothesis import given
from hypothesis import strategies as st
from strategies import WORDS, texts

from spanvote import InputError, read
from spanvote.io.formats.locate import Finder, folded, locate

TEXT = "Ada joined Acme."
BOTH = [("Ada", "PER"), ("Acme", "ORG")]


def lines(files, *rows, **options):
    files({"a.jsonl": jsonl(*rows)})
    return read("a.jsonl", **options)


class TestLocating:
    @pytest.mark.parametrize(
        ("text", "listed", "expected"),
        [
            ("Bo, Bob and Bo's", ["Bo"], "[Bo], Bob and [Bo]'s"),
            ("The US told us", ["US"], "The [US] told us"),
            ("ACME or Acme", ["Acme", "Acme"], "[ACME] or [Acme]"),
            ("in NEW\r\n YORK", ["New York"], "in [NEW\r\n YORK]"),
            ("at AT&T", ["AT & T"], "at [AT&T]"),
            ("a part apart", ["apart"], "a part [apart]"),
            ("O\u2019Neil, Straße", ["O'Neil", "STRASSE"], "[O\u2019Neil], [Straße]"),
            ("Jose\u0301 or Jose", ["José"], "[Jose\u0301] or Jose"),
            ("José or Jose\u0301", ["Jose"], "José or Jose\u0301"),
            ("我住在北京市的Bo家", ["北京", "Bo"], "我住在[北京]市的[Bo]家"),
            ("서울에서 ❤\ufe0fBo", ["서울", "Bo"], "[서울]에서 ❤\ufe0f[Bo]"),
            ("Bank of Chad in Chad", ["Bank of Chad", "Chad"], "[Bank of Chad] in [Chad]"),
            ("Bank of Chad", ["Bank of Chad", "Chad"], "[Bank of [Chad]]"),
            ("Bob", ["Bo", "", " ", "Al"], "Bob"),
        ],
    )
    def test_places(self, text, listed, expected):
        found = locate(Finder(text), [(mention, "X") for mention in listed])
        edges = [edge for span in set().union(*found) for edge in zip(span, "[]", strict=True)]
        for place, bracket in sorted(edges, reverse=True):
            text = text[:place] + bracket + text[place:]
        assert text == expected

    def test_several_labels_go_in_order(self):
        listed = [("Jordan", "PER"), ("Jordan", "LOC")]
        assert locate(Finder("Jordan saw Jordan"), listed) == [[(0, 6)], [(11, 17)]]

    @given(texts(), st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=4))
    def test_a_place_always_holds_its_mention_and_every_word_is_found(self, text, listed):
        listed = listed + text.split()
        for mention, own in zip(
            listed, locate(Finder(text), [(m, "X") for m in listed]), strict=True
        ):
            assert all(folded(text[start:end]) == folded(mention) for start, end in own)
            assert own or mention not in text.split()


class TestLlm:
    @pytest.mark.parametrize(
        "reply",
        [
            {"entities": [{"text": "Ada", "label": "PER"}, {"text": "Acme", "label": "ORG"}]},
            {"entities": [{"Entity": "Ada", "Type": "PER"}, {"name": "Acme", "type": "ORG"}]},
            {"entities": {"PER": ["Ada"], "ORG": "Acme", "LOC": [], "DATE": None}},
            {"entities": {"Ada": "PER", "Acme": "ORG"}},
            {"entities": [["Ada", "PER"], ["ORG", "Acme"]]},
            {"response": 'Sure!\n```json\n{"entities": {"PER": ["Ada"], "ORG": ["Acme"]}}\n```'},
            {"output": {"PER": ["Ada"], "ORG": ["Acme"]}},
        ],
    )
    def test_shapes(self, files, reply):
        corpus = lines(files, {"text": "Hi", "entities": []}, {"text": TEXT, "run": 3} | reply)
        assert said(corpus) == {None: [[], BOTH]}
        assert (corpus[1].metadata, corpus.notices) == ({"run": 3}, ())

    @pytest.mark.parametrize(
        "content",
        [
            '```json\n{\n "PER": ["Ada"],\n "ORG": ["Acme"]\n}\n```',
            '{"entities": {"PER": ["Ada"], "ORG": ["Acme"]}}',
            '[{"text": "Ada", "label": "PER"}, {"text": "Acme", "label": "ORG"}]',
        ],
    )
    def test_a_bare_answer_takes_its_text_from_elsewhere(self, files, content):
        files({"answer.txt": content, "text.txt": TEXT})
        corpus = read("answer.txt", format="llm", text=read("text.txt"))
        assert said(corpus) == {None: [BOTH]}

    def test_what_cannot_be_placed_is_counted_and_a_failed_call_abstains(self, files):
        listed = [{"text": "Ada", "label": "PER"}, {"text": "Zed", "label": "ORG"}, 5]
        link = {"head": "Ada", "tail": "Zed", "label": "at"}
        failures = [{"text": TEXT, "response": reply} for reply in ("I cannot.", '{"entit', None)]
        corpus = lines(files, {"text": TEXT, "entities": listed, "relations": [link]}, *failures)
        assert said(corpus) == {None: [[("Ada", "PER")], None, None, None]}
        kinds = "mention-not-in-text", "not-a-mention", "relation-ends-not-found", "failed-answer"
        assert [noticed(corpus.notices, kind) for kind in kinds] == [1, 1, 1, 3]

    @pytest.mark.parametrize(
        "link",
        [
            {"head": "ada", "tail": "Acme", "label": "at"},
            {"subject": {"text": "Ada"}, "predicate": "at", "object": {"text": "Acme"}},
            {"head": 0, "tail": 1, "type": "at"},
            ["Ada", "at", "Acme"],
            ["Ada", "Acme", "at"],
        ],
    )
    def test_a_relation_joins_the_nearest_pair(self, files, link):
        row = {"text": "Ada was glad when Ada joined Acme.", "entities": BOTH, "relations": [link]}
        (document,) = lines(files, row)
        (relation,) = document.relations
        assert (document.entities[relation.head].start, links(document)) == (
            18,
            [("Ada", "at", "Acme")],
        )

    def test_made_up_offsets_are_set_aside(self, files):
        listed = [{"text": "Bo", "label": "A", "start": 7, "end": 9}]
        listed += [{"text": "met", "label": "B", "start": 40, "end": 43}]
        corpus = lines(files, {"text": "Bo met Bo", "entities": listed}, format="llm")
        assert spans(corpus[0]) == [(7, 9, "A"), (3, 6, "B")]


def test_langextract_places_what_it_can_and_drops_random_ids(files):
    found = [{"extraction_class": "ORG", "extraction_text": name} for name in ("Acme", "Zed")]
    corpus = lines(files, {"document_id": "doc_1a2b3c4d", "text": TEXT, "extractions": found})
    assert (mentions(corpus[0]), corpus[0].id) == ([("Acme", "ORG")], None)
    assert noticed(corpus.notices, "mention-without-place") == 1


class TestPipeline:
    def pieces(self, text, tags):
        starts = [text.index(word) for word in text.split()]
        return [
            {
                "entity": tag,
                "word": "▁" + word.lower(),
                "start": max(start - 1, 0),
                "end": start + len(word),
                "score": 0.5,
            }
            for word, start, tag in zip(text.split(), starts, tags.split(), strict=True)
            if tag != "-"
        ]

    @pytest.mark.parametrize(
        ("tags", "expected"),
        [
            ("B-X I-X - I-X", ["Zoë Ann", "Lu"]),
            ("B-X B-X O I-Y", ["Zoë", "Ann", "Lu"]),
            ("S-X B-X E-X I-X", ["Zoë", "Ann met", "Lu"]),
            ("X X - -", ["Zoë Ann"]),
        ],
    )
    def test_tags_join_words(self, files, tags, expected):
        text = "Zoë Ann met Lu"
        corpus = lines(files, {"text": text, "entities": self.pieces(text, tags)})
        assert [entity.text for entity in corpus[0].entities] == expected
        assert not noticed(corpus.notices, "mention-mismatch", "offset-unit")

    @pytest.mark.parametrize("save", [json.dumps, lambda lists: jsonl(*lists)])
    def test_bare_lists_go_with_a_file_of_texts(self, files, save):
        found = [{"start": 0, "end": 3, "text": "Ada", "label": "person", "score": 0.9}]
        files({"a.json": save([[], found]), "texts.txt": f"Hi\n{TEXT}\n"})
        assert said(read("a.json", text=read("texts.txt"))) == {None: [[], [("Ada", "person")]]}

    def test_gliners_relations(self, files):
        ada, acme = {"start": 0, "end": 3, "text": "Ada"}, {"start": 11, "end": 15, "text": "Acme"}
        row = {"text": TEXT, "entities": [ada | {"label": "PER"}, acme | {"label": "ORG"}]}
        link = {"head": ada | {"type": "PER"}, "tail": acme | {"type": "ORG"}, "relation": "at"}
        corpus = lines(files, row, row | {"relations": [link]})
        assert (mentions(corpus[1]), links(corpus[1])) == (BOTH, [("Ada", "at", "Acme")])

    def test_missing_offsets_and_a_cut_off_text_are_named(self, files):
        slow = {"entity_group": "PER", "word": "Ada", "start": None, "end": None}
        with pytest.raises(InputError, match="fast tokenizer"):
            lines(files, {"text": TEXT, "entities": [slow]})
        assert mentions(read("a.jsonl", format="llm")[0]) == [("Ada", "PER")]
        early = [slow | {"start": start, "end": start + 3} for start in (0, 4, 8)]
        assert (
            noticed(lines(files, {"text": "Ada " * 900, "entities": early}).notices, "cut-off") == 1
        )


class TestTokenRows:
    NAMES = ("O", "B-PER", "B-ORG")
    COLUMN = (("ner_tags", {"feature": {"names": NAMES, "_type": "ClassLabel"}}),)

    def row(self):
        return {"id": "0", "tokens": ["Ada", "joined", "Acme"], "ner_tags": [1, 0, 2]}

    def test_numbers_need_their_names(self, files):
        with pytest.raises(InputError, match=r"a\.jsonl:1: the tag 1 has no name.*labels\.txt"):
            lines(files, self.row())
        files({"labels.txt": "\r\n".join(self.NAMES)})
        assert mentions(read("a.jsonl")[0]) == BOTH

    def test_a_data_sets_own_description_names_them(self, files):
        info = {"features": dict(self.COLUMN)}
        pl.DataFrame([self.row()]).write_parquet(
            "a.parquet", metadata={"huggingface": json.dumps({"info": info})}
        )
        assert mentions(read("a.parquet")[0]) == BOTH
        files({"dataset_info.json": json.dumps(info, indent=2)})
        assert mentions(lines(files, self.row())[0]) == BOTH

    def test_parquet_may_be_named_as_tokens(self, files):
        files({"labels.txt": "O\nB-PER\n"})
        row = {"tokens": ["Ada", "ran"], "ner_tags": [1, 0], "entities": ["a column of its own"]}
        pl.DataFrame([row]).write_parquet("a.parquet")
        assert read("a.parquet", format="tokens")[0].entities[0].text == "Ada"

    @pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
    def test_the_file_of_names_is_never_overwritten(self, files, cli, name):
        row = {"tokens": ["Ada", "ran"], "ner_tags": [1, 0]}
        files({"labels.txt": "O\nB-PER\n", "a.jsonl": json.dumps(row)})
        pl.DataFrame([row]).write_parquet("a.parquet")
        assert (
            "also an input"
            in cli("convert", name, "-o", "labels.txt", "--to", "conll", "--force").err
        )

    @pytest.mark.parametrize(
        ("tags", "message"), [(["O"], "3 tokens and 1 tags"), (["B-PER", "O", "?"], "is no tag")]
    )
    def test_bad_rows(self, files, tags, message):
        with pytest.raises(InputError, match=rf"a\.jsonl:1: .*{message}"):
            lines(files, self.row() | {"ner_tags": tags})


def test_an_llms_further_keys_are_attributes_and_its_confidence_a_score(files):
    mention = {"name": "Bo", "type": "PER", "wikidata": "Q7", "confidence": 0.5, "id": "e1"}
    link = {"subject": "Bo", "object": "Al", "relation": "met", "negated": True}
    reply = {"entities": [mention, ["Al", "PER"]], "relations": [link], "topic": "people"}
    files({"a.jsonl": jsonl({"text": "Bo met Al", "response": json.dumps(reply)})})
    (document,) = read("a.jsonl")
    assert (document.entities[0].attributes, document.entities[0].score) == (
        {"wikidata": "Q7"},
        0.5,
    )
    assert (document.relations[0].attributes, document.metadata) == (
        {"negated": True},
        {"topic": "people"},
    )


@pytest.mark.parametrize("key", ["entity", "entity_group"])
def test_pieces_of_one_character_are_one_entity(files, key):
    label = "B-LOC" if key == "entity" else "LOC"
    pieces = [{key: label, "word": "\ufffd", "start": 3, "end": end} for end in (4, 4, 7)]
    files({"a.jsonl": jsonl({"text": "In Łódź", "entities": pieces})})
    assert mentions(read("a.jsonl")[0]) == [("Łódź", "LOC")]


def test_a_tags_name_may_have_a_space(files):
    row = {"tokens": ["Emma", "Bath"], "ner_tags": [1, 2]}
    files({"a.jsonl": jsonl(row), "labels.txt": "O\r\nB-book title\r\n\r\nB-city\r\n"})
    assert mentions(read("a.jsonl")[0]) == [("Emma", "book title"), ("Bath", "city")]


@pytest.mark.parametrize(
    ("given", "score", "attributes"),
    [(0.8, 0.8, {}), ("0.8", 0.8, {}), ("high", None, {"confidence": "high"})],
)
def test_an_llms_confidence_is_a_score_if_it_is_a_number(files, given, score, attributes):
    item = {"text": "Ada", "label": "PER", "confidence": given}
    files({"a.jsonl": json.dumps({"text": "Ada ran.", "entities": [item]})})
    (entity,) = read("a.jsonl")[0].entities
    assert (entity.score, entity.attributes) == (score, attributes)
