"""Tokens that give no label away, sentences, and the parts of a split."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import doc, links, mentions, noticed
from hypothesis import given
from hypothesis import strategies as st
from strategies import corpora

from spanvote import Corpus, Document, InputError, read, split, write
from spanvote.corpus.passages import by_sentence
from spanvote.io.base import Target
from spanvote.io.formats.tags import tag_tokens
from spanvote.notices import Notices


def tokens_of(path):
    return [json.loads(line)["tokens"] for line in Path(path).read_text().splitlines()]


@given(corpora())
def test_tokens_do_not_depend_on_the_annotations(corpus):
    bare = Corpus(Document(own.text) for own in corpus)
    target = Target(Path("a"), False, None)
    one, other = (tag_tokens(own, "iob2", target).drop("tag") for own in (corpus, bare))
    assert one.equals(other)


@pytest.mark.parametrize(
    ("text", "tokenizer", "expected"),
    [
        ("Ask Bo, not Al.", None, "Ask|Bo|,|not|Al|."),
        ("Ask Bo, not Alma.", "spaces", "Ask|Bo,|not|Alma."),
        ("Ask Bo , not U.S. men .", None, "Ask|Bo|,|not|U.S.|men|."),
        ("Ask Bo, don't  wait.", "blank:en", "Ask|Bo|,|do|n't|wait|."),
    ],
)
def test_tokenizers(files, text, tokenizer, expected):
    if tokenizer == "blank:en":
        pytest.importorskip("spacy", reason="needs the spacy extra")
    losses = write([doc(text, (4, 6, "P"))], "a.jsonl", format="tokens", tokenizer=tokenizer)
    assert tokens_of("a.jsonl") == [expected.split("|")]
    assert noticed(losses, "misfit-not-written") == (tokenizer == "spaces")


def test_gliner_gets_the_last_token_inside(files, cli):
    write([doc("Bank of Chad, Inc", (0, 12, "ORG"), (8, 12, "LOC"))], "a.jsonl")
    assert cli("convert", "a.jsonl", "-o", "a.json", "--to", "gliner").status == 0
    assert json.loads(Path("a.json").read_text()) == [
        {
            "tokenized_text": ["Bank", "of", "Chad", ",", "Inc"],
            "ner": [[0, 2, "ORG"], [2, 2, "LOC"]],
        }
    ]


def test_sentences_keep_their_annotations(files):
    whole = replace(
        doc(
            "Bo met Alma. Yahoo! Japan grew.\nNothing.",
            (0, 2, "P"),
            (7, 11, "P"),
            (13, 25, "C"),
            relations=[(0, 1, "met"), (0, 2, "at")],
        ),
        id="d",
    )
    losses = write([whole], "a.jsonl", sentences=True)
    found = read("a.jsonl")
    assert [(own.id, own.text) for own in found] == [
        ("d-1", "Bo met Alma."),
        ("d-2", "Yahoo! Japan grew."),
        ("d-3", "Nothing."),
    ]
    assert (links(found[0]), mentions(found[1])) == (
        [("Bo", "met", "Alma")],
        [("Yahoo! Japan", "C")],
    )
    assert noticed(losses, "relation-across-sentences") == 1


@given(corpora())
def test_no_sentence_cuts_an_entity(corpus):
    def all_mentions(documents):
        return sorted(mention for own in documents for mention in mentions(own))

    assert all_mentions(by_sentence(corpus, Notices())) == all_mentions(corpus)


ARTICLES = [
    Document(
        f"Text {n // 2 if n % 25 < 2 else n}.",
        id=n,
        gold=n in (50, 51, 97),
        metadata={"document": n // 4},
    )
    for n in range(200)
]


@given(st.integers(0, 99), st.randoms())
def test_a_split_keeps_articles_and_equal_texts_together(seed, random):
    parts = split(ARTICLES, seed=seed)
    for key in (lambda own: own.text, lambda own: own.metadata["document"]):
        train, dev, test = ({key(own) for own in part} for part in parts)
        assert not (train & dev or train & test or dev & test)
    assert sum(map(len, parts)) == 200
    assert 16 <= len(parts.test) <= 24
    assert sum(own.gold for own in parts.test) == 3
    shuffled = split(random.sample(ARTICLES, 200), seed=seed)
    assert {own.id for own in shuffled.dev} == {own.id for own in parts.dev}


@pytest.mark.parametrize(
    ("more", "name"),
    [([], "test.jsonl"), (["--to", "conll"], "test.conll"), (["--to", "brat"], "test")],
)
def test_the_command_writes_three_parts(files, cli, more, name):
    write(ARTICLES, "a.jsonl")
    for _ in range(2):
        assert "3 with gold" in cli("split", "a.jsonl", "-o", "parts", *more).out
    assert len(read(Path("parts", name))) == len(split("a.jsonl").test)


def test_one_text_cannot_be_split():
    with pytest.raises(InputError, match="too few"):
        split([Document("a"), Document("a")])


@pytest.mark.parametrize("format", ["conll", "tokens", "gliner-training", "pubtator", "bioc-json"])
def test_text_that_nobody_annotated_is_no_negative_example(files, format):
    text, marks = "Ada joined Acme in May", [(0, 3, "PER"), (11, 15, "ORG")]
    corpus = [
        doc(text, *marks, covers=[(0, 3), (11, 18)], relations=[(0, 1, "in")]),
        Document("Cy left", None),
        doc("Bo ran", (0, 2, "PER"), covers=[(0, 6)]),
    ]
    notices = write(corpus, "out", format=format)
    assert [(own.text, mentions(own)) for own in read("out") if own.entities is not None] == [
        ("Ada", [("Ada", "PER")]),
        ("Acme in", [("Acme", "ORG")]),
        ("Bo ran", [("Bo", "PER")]),
    ]
    assert (
        noticed(notices, "uncovered-left-out") == noticed(notices, "relation-across-passages") == 1
    )


def test_a_split_counts_only_what_its_parts_hold(cli):
    marks = (0, 2, "PER"), (7, 9, "PER"), (0, 9, "EVENT")
    write([doc(f"Bo met Al {n}", *marks, relations=[(0, 1, "met")]) for n in range(10)], "a.jsonl")
    out = cli("split", "a.jsonl", "-o", "parts", "--to", "conll").out
    assert "8 documents, 8 entities, 0 relations" in out
