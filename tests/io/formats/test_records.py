"""JSON records of any maker, and columns of tokens with names."""

import json
from typing import ClassVar

import pytest
from helpers import jsonl, line, links, mentions, noticed, said, spans
from hypothesis import given
from hypothesis import strategies as st

from spanvote import Corpus, Document, InputError, UsageError, read
from spanvote.io.base import ReadOptions
from spanvote.io.formats import records
from spanvote.io.json_records import Record
from spanvote.io.sources import Loader

TEXT = "May left in May with Bo Lund."
BOTH = [(0, 3, "PER"), (21, 28, "NAME")]
TOKENS = ["May", "left", "in", "May", "with", "Bo", "Lund", "."]


def one(files, value, **options):
    files({"a.json": json.dumps(value, indent=1)})
    return read("a.json", **options)


def each(make):
    return [make(start, end, label, TEXT[start:end]) for start, end, label in BOTH]


SHAPES = {
    "AWS": {"Entities": each(lambda s, e, n, m: {"BeginOffset": s, "EndOffset": e, "Type": n})},
    "Azure": {
        "entities": each(
            lambda s, e, n, m: {"text": m, "category": n, "offset": s, "length": e - s}
        )
    },
    "Google": {
        "entities": each(
            lambda s, e, n, m: {
                "name": m,
                "type": n,
                "mentions": [{"text": {"content": m, "beginOffset": s}}],
            }
        )
    },
    "Watson": {
        "entities": each(
            lambda s, e, n, m: {"type": n, "mentions": [{"text": m, "location": [s, e]}]}
        )
    },
    "Presidio": {
        "results": each(lambda s, e, n, m: {"entity_type": n, "start": s, "end": e, "score": 1})
    },
    "Flair": {
        "entities": each(
            lambda s, e, n, m: {"start_pos": s, "end_pos": e, "labels": [{"value": n}]}
        )
    },
    "Stanza": {
        "ents": each(lambda s, e, n, m: {"text": m, "type": n, "start_char": s, "end_char": e})
    },
    "spaCy": {"ents": each(lambda s, e, n, m: {"start": s, "end": e, "label": n})},
    "Argilla 1": {
        "annotation": each(lambda s, e, n, m: [n, s, e]),
        "prediction": [["X", 4, 8, 0.5]],
    },
    "Argilla 2": {
        "responses": {"q": [{"value": each(lambda s, e, n, m: {"start": s, "end": e, "label": n})}]}
    },
    "end inside": {
        "entities": each(lambda s, e, n, m: {"entity": n, "startPos": s, "endPos": e - 1})
    },
    "a table": {"label": {n: {TEXT[s:e]: [[s, e - 1]]} for s, e, n in BOTH}},
    "any list": {"findings": each(lambda s, e, n, m: {"begin": s, "end": e, "class": n})},
    "any offsets": {"entities": each(lambda s, e, n, m: {"text": m, "label": n, "b": s, "e": e})},
    "tokens": {
        "tokens": TOKENS,
        "entities": [
            {"label": "PER", "start": 0, "end": 1},
            {"label": "NAME", "start": 5, "end": 7},
        ],
    },
}


@pytest.mark.parametrize("record", SHAPES.values(), ids=SHAPES)
def test_offsets_are_used_under_any_key(files, record):
    files({"a.jsonl": jsonl({"text": TEXT, **record})})
    assert spans(read("a.jsonl")[0]) == BOTH


@pytest.mark.parametrize(
    "value",
    [
        [[TEXT, {"entities": BOTH}]],
        [TEXT, {"entities": BOTH}],
        {"classes": ["PER"], "annotations": [[TEXT, {"entities": BOTH}], None]},
        {"projects": [{"name": "p", "documents": [{"Text": TEXT, "annotations": BOTH}]}]},
        {"entities": [{"name": "PER"}], "utterances": [{"text": TEXT, "entities": BOTH}]},
        [{"fields": {"text": TEXT}, **SHAPES["Argilla 2"]}],
    ],
)
def test_documents_are_found_in_their_container(files, value):
    assert [spans(own) for own in one(files, value)] == [BOTH]


def test_results_without_texts_are_joined_by_their_ids_or_lines(files):
    texts = [Document("Hi", None, id="a"), Document(TEXT, None, id="b")]
    results = [{"id": "b", **SHAPES["Azure"]}, {"id": "a", "entities": []}]
    files({"a.json": json.dumps({"kind": "NER", "results": {"documents": results, "errors": []}})})
    files(
        {
            "b.jsonl": jsonl(
                {"File": "t", "Line": 1, **SHAPES["AWS"]}, {"File": "t", "Line": 0, "Entities": []}
            )
        }
    )
    for name in ("a.json", "b.jsonl"):
        found = read(name, text=Corpus(texts))
        assert {own.text: spans(own) for own in found} == {"Hi": [], TEXT: BOTH}


@pytest.mark.parametrize(
    "record",
    [
        {
            "tokens": TOKENS,
            "entities": [
                {"type": "PER", "start": 0, "end": 1},
                {"type": "NAME", "start": 5, "end": 7},
            ],
            "relations": [{"type": "with", "head": 0, "tail": 1}],
        },
        {
            "sentences": [TOKENS[:4], TOKENS[4:]],
            "ner": [[[0, 0, "PER"]], [[5, 6, "NAME"]]],
            "relations": [[], [[0, 0, 5, 6, "with"]]],
        },
        {
            "tokens": TOKENS,
            "tags": ["U-PER", "O", "O", "O", "O", "B-NAME", "L-NAME", "O"],
            "relations": [{"type": "with", "head": 0, "tail": 1}],
        },
    ],
    ids=["SpERT", "DyGIE", "tags"],
)
def test_research_corpora_count_tokens(files, record):
    (document,) = one(files, [record])
    assert (spans(document), links(document)) == (BOTH, [("May", "with", "Bo Lund")])


@given(
    st.lists(st.tuples(st.integers(0, 7), st.integers(1, 3)), max_size=4),
    st.sampled_from(["characters", "tokens"]),
    st.booleans(),
)
def test_any_unit_is_found_from_the_mentions(ranges, unit, is_inside):
    text, items, expected = " ".join(TOKENS), [], []
    for first, size in [(5, 2), *ranges]:
        mention, start = (
            " ".join(TOKENS[first : first + size]),
            len(" ".join([*TOKENS[:first], ""])),
        )
        expected.append((start, start + len(mention), "X"))
        edges = expected[-1][:2] if unit == "characters" else (first, min(first + size, 8))
        items.append({"begin": edges[0], "end": edges[1] - is_inside, "type": "X", "text": mention})
    draft = records.FORMAT.parse(
        [Record("a", {"text": text, "words": TOKENS, "ents": items})], ReadOptions()
    )
    assert spans(Corpus.from_draft(draft, "a", None, ReadOptions().recent)[0]) == expected


def test_offsets_in_bytes_with_only_a_start(files):
    mention = {"text": {"content": "Bo", "beginOffset": 13}, "type": "PROPER"}
    record = {
        "text": "Bo så Zoë, Bo",
        "entities": [{"type": "PER", "name": "Bo", "mentions": [mention]}],
    }
    assert spans(one(files, record)[0]) == [(11, 13, "PER")]


def test_stanzas_words_and_gliners_training_files(files):
    words = [[{"id": 1, "text": "Bo", "ner": "S-PER"}, {"id": 2, "text": "ran", "ner": "O"}]]
    assert mentions(one(files, words)[0]) == [("Bo", "PER")]
    assert spans(one(files, [{"tokenized_text": TOKENS, "ner": [[5, 6, "NAME"]]}])[0]) == BOTH[1:]


class TestFields:
    RECORD: ClassVar = {
        "doc": {"raw": TEXT},
        "hits": each(lambda s, e, n, m: {"at": {"a": s, "z": e}, "kind": n}),
    }
    FIELDS = ("text=doc.raw", "entities=hits", "start=at.a", "end=at.z", "label=kind")

    def test_they_name_what_the_table_lacks(self, files, cli):
        files({"a.jsonl": jsonl(self.RECORD), "gold.jsonl": jsonl(line(TEXT, *BOTH))})
        options = [part for own in self.FIELDS for part in ("--field", own)]
        assert "1.000" in cli("score", "a.jsonl", "--gold", "gold.jsonl", *options).out

    def test_the_message_lists_the_keys_and_the_option(self, files):
        with pytest.raises(
            InputError, match=r"a.json:1: the text is missing.*'doc', 'hits'.*--field text="
        ):
            one(files, self.RECORD)
        with pytest.raises(InputError, match=r"a.json:1: .*'at', 'kind'.*--field start="):
            one(files, {"text": TEXT, "entities": self.RECORD["hits"]})

    def test_the_unit_can_be_given(self, files):
        record = {"tokens": TOKENS, "ner": [[5, 6, "X"]]}
        assert mentions(one(files, record, fields={"offsets": "tokens"})[0]) == [("Bo", "X")]
        with pytest.raises(UsageError, match="field"):
            one(files, record, fields={"begin": "x"})


def test_rows_of_entities_in_json_lines(files):
    rows = each(lambda s, e, n, m: {"id": "b", "start": s, "end": e, "label": n, "score": 0.5})
    files({"a.jsonl": jsonl(*rows), "b.jsonl": jsonl(*(own | {"text": TEXT} for own in rows))})
    assert spans(read("a.jsonl", text=read("b.jsonl"))[0]) == spans(read("b.jsonl")[0]) == BOTH


def test_a_text_file_with_tags(files):
    files({"a.txt": '<ORG>Bank of <LOC>Chad</LOC></ORG> & 1 < 2 <e type="PER">Bo</e>'})
    (document,) = read("a.txt")
    assert document.text == "Bank of Chad & 1 < 2 Bo"
    assert mentions(document) == [("Bank of Chad", "ORG"), ("Chad", "LOC"), ("Bo", "PER")]


class TestNamedColumns:
    def test_conll_u(self, files):
        rows = [
            ("1", "Bo", "NE=B-PER|SpaceAfter=No"),
            ("2", ",", "_"),
            ("3-4", "zum", "_"),
            ("3", "zu", "_"),
            ("4", "dem", "NE=O"),
            ("4.1", "x", "_"),
            ("5", "Zoo", "NE=B-LOC"),
        ]
        lines = [f"{n}\t{word}\t_\tX\t_\t_\t0\tdep\t_\t{misc}" for n, word, misc in rows]
        files({"a.conllu": "\n".join(["# sent_id = s1", *lines, ""])})
        (document,) = read("a.conllu")
        assert (document.id, document.text) == ("s1", "Bo, zu dem Zoo")
        assert mentions(document) == [("Bo", "PER"), ("Zoo", "LOC")]
        files({"a.conllu": "1\tBo\t_\tX\t_\t_\t0\tdep\t_\t_\n"})
        assert said(read("a.conllu")) == {None: [None]}

    def test_conll_u_plus(self, files):
        files({"a.txt": "# global.columns = ID FORM X:NE UPOS\n1\tBo\tB-PER\tX\n2\tran\t*\tX\n"})
        assert said(read("a.txt")) == {None: [[("Bo", "PER")]]}

    def test_hipe(self, files):
        rows = [
            "TOKEN NE-COARSE-LIT NE-FINE-LIT MISC",
            "à O O _",
            "Bern B-loc B-town NoSpaceAfter",
            ". O O _",
        ]
        header, *rows = (own.replace(" ", "\t") for own in rows)
        files(
            {"a.tsv": "\n".join([header, "# document_id = n1", rows[0], "# page = 2", *rows[1:]])}
        )
        corpus = read("a.tsv")
        assert (corpus[0].id, corpus[0].text, mentions(corpus[0])) == (
            "n1",
            "à Bern.",
            [("Bern", "loc")],
        )
        assert noticed(corpus.notices, "column-not-read") == 1
        assert mentions(Loader().corpus("a.tsv#NE-FINE-LIT")[0]) == [("Bern", "town")]


@pytest.mark.parametrize(
    ("name", "entities", "relations"),
    [
        ("real/spert.json", 893, 343),
        ("real/germeval.tsv", 2674 + 212, 0),
        ("real/dygie.json", 154, 65),
        ("real/gliner-training.json", 236, 0),
        ("real/ner-annotator.json", 28, 0),
        ("real/norne.conllu", 66, 0),
        ("real/word-per-row.csv", 91, 0),
        ("label-studio/news.csv", 126, 0),
    ],
)
def test_real_files(data, name, entities, relations):
    corpus = read(data / "cases" / name)
    assert (len(corpus.entities), len(corpus.relations)) == (entities, relations)
