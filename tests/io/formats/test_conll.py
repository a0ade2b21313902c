from pathlib import Path

import pytest
from helpers import doc, mentions, noticed

from spanvote import Document, Entity, InputError, read, score, stats, write

TOKENS = ["New", "York", "Rome", "or", "a", "b", "c"]
EXPECTED = [("New York", "x-y"), ("Rome", "x-y"), ("a b c", "x-y")]
TAGS = {
    "iob1": "IIBOIII",
    "iob2": "BIBOBII",
    "ioe1": "IEIOIII",
    "ioe2": "IEEOIIE",
    "bioes": "BESOBIE",
    "bilou": "BLUOBIL",
    "bmes": "BESOBME",
}


def columns(prefixes):
    tags = [prefix if prefix == "O" else f"{prefix}-x-y" for prefix in prefixes]
    return "".join(f"{token}\t{tag}\n" for token, tag in zip(TOKENS, tags, strict=True)) + "\n"


@pytest.mark.parametrize("scheme", TAGS)
def test_every_scheme_is_read_and_written(files, scheme):
    files({"a.conll": columns(TAGS[scheme])})
    corpus = read("a.conll")
    assert mentions(corpus[0]) == EXPECTED
    assert not corpus.notices
    assert not write(corpus, "b.conll", scheme=scheme)
    write(corpus, f"c.{scheme}")
    assert Path("b.conll").read_text() == Path(f"c.{scheme}").read_text() == columns(TAGS[scheme])


def test_io_tags_join_neighbours_and_say_so(files):
    files({"a.conll": columns(TAGS["iob2"]), "bare.conll": "New LOC\nYork LOC\nor O\nBo PER\n"})
    assert noticed(write(read("a.conll"), "b.io"), "entities-joined") == 1
    assert mentions(read("b.io")[0]) == [("New York Rome", "x-y"), ("a b c", "x-y")]
    assert mentions(read("bare.conll")[0]) == [("New York", "LOC"), ("Bo", "PER")]


def test_a_tag_that_continues_nothing_starts_an_entity(files):
    files({"a.conll": "Bo B-PER\nto O\nNew I-LOC\nYork I-LOC\n\nOslo I-LOC\n"})
    corpus = read("a.conll")
    assert [mentions(d) for d in corpus] == [
        [("Bo", "PER"), ("New York", "LOC")],
        [("Oslo", "LOC")],
    ]
    assert (corpus.notices[0].count, corpus.notices[0].first) == (2, "a.conll:3")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\t", "   "),
        lambda text: "\n\n" + text.replace("\n\n", "\n\t\n \n"),
        lambda text: text.replace("\n", "\t\n"),
        lambda text: text.replace("\t", "\tNN\t"),
        lambda text: text.replace("\tB", "\tb").replace("\tO", "\to"),
        lambda text: "# made by a tagger\n" + text,
        str.rstrip,
    ],
)
@pytest.mark.parametrize("name", ["b.conll", "b.txt"])
def test_files_as_people_save_them(files, save, name):
    clean = columns(TAGS["iob2"]) + "#\tO\n#tag\tB-X\n1\tO\n\n"
    files({"a.conll": clean, name: save(clean)})
    assert read("a.conll")[1].text == "# #tag 1"
    assert read(name) == read("a.conll")


def test_markers_comments_and_numbered_tokens(files):
    universal = (
        "# newdoc id = n1\n# sent_id = s1\n# text = Bo ran\n1\tBo\tB-PER\t-\tkim\n2\tran\tO\t-\t-\n"
    )
    classic = "-DOCSTART- -X- -X- O\n\nBo NNP B-NP I-PER\n\n-DOCSTART- -X- -X- O\nran VBD B-VP O\n"
    files({"u.iob2": universal, "c.conll": classic})
    assert list(read("u.iob2")) == [
        doc("Bo ran", (0, 2, "PER"), id="s1", metadata={"document": "n1"})
    ]
    assert list(read("c.conll")) == [
        doc("Bo", (0, 2, "PER"), metadata={"document": "1"}),
        doc("ran", metadata={"document": "2"}),
    ]
    assert not write(read("c.conll"), "d.conll")
    assert read("d.conll") == read("c.conll")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("Al", "expected 2 columns"),
        ("New York B-LOC", "expected 2 columns"),
        ("Al 7", "expected a tag"),
    ],
)
def test_bad_lines_are_named(files, bad, message):
    files({"a.conll": f"Bo B-PER\nran O\n\n{bad}\nsat O\n"})
    with pytest.raises(InputError, match=rf"^a\.conll:4: {message}"):
        read("a.conll")


def test_what_tags_cannot_hold_is_counted(files):
    gapped = Entity(0, 19, "X", fragments=[(0, 4), (16, 19)])
    entities = (0, 15, "ORG"), (8, 15, "LOC"), (8, 20, "Y"), (16, 19, "Z"), gapped
    documents = [doc("Bank of England Inc. x", *entities, relations=[(0, 1, "in")])]
    losses = write([*documents, Document("unseen", None), doc("-DOCSTART-")], "a.conll")
    written = read("a.conll")
    assert [document.text for document in written] == ["Bank of England Inc . x", "- DOCSTART -"]
    assert mentions(written[0]) == [("Bank of England", "ORG"), ("Inc", "Z")]
    counts = {"overlap-not-written": 2, "gaps-not-written": 1, "relation-not-written": 1}
    counts |= {"unanswered-not-written": 1}
    assert {code: noticed(losses, code) for code in counts} == counts


@pytest.mark.parametrize(
    "content",
    [
        "0 Al B-PER\n1 Ng I-PER\n2 saw O\n3 Oslo B-LOC\n",
        "17 Al X B-PER\n18 Ng X I-PER\n19 saw X O\n20 Oslo X B-LOC\n",
        "Al PER-B\nNg PER-I\nsaw O\nOslo LOC-B\n",
        "Al PER_B\nNg PER_E\nsaw 0\nOslo LOC_S\n",
        "Al B-PER\nNg I-PER\nsaw 0\nOslo B-LOC\n",
        "Al PER\nNg PER\nsaw 0\nOslo LOC\n",
        "Al B-PER O\nNg I-PER O\nsaw O O\nOslo B-LOC O\n",
        "Al B-NP B-PER\nNg I-NP I-PER\nsaw B-VP O\nOslo B-NP B-LOC\n",
        "Al B-PER B-PER\nNg O I-PER\nsaw O O\nOslo B-LOC B-LOC\n",
    ],
    ids=["from 0", "running", "suffix", "both", "zero", "bare", "outer", "chunks", "versions"],
)
def test_other_ways_to_write_the_columns(files, content):
    files({"a.conll": content})
    assert list(read("a.conll")) == [doc("Al Ng saw Oslo", (0, 5, "PER"), (10, 14, "LOC"))]


def test_nested_columns_are_read_together_and_one_can_be_picked(files):
    files({"a.tsv": "1\tBank\tB-ORG\tO\n2\tof\tI-ORG\tO\n3\tChad\tI-ORG\tB-LOC\n"})
    assert mentions(read("a.tsv")[0]) == [("Bank of Chad", "ORG"), ("Chad", "LOC")]
    assert [stats(f"a.tsv#{own}").entity_labels for own in (3, 4)] == [{"ORG": 1}, {"LOC": 1}]
    with pytest.raises(InputError, match="no column '9'"):
        stats("a.tsv#9")


def test_token_numbers_that_passed_through_a_spreadsheet(files):
    files({"a.conll": "1.0\tAda\tB-PER\n2.0\tran\tO\n"})
    assert read("a.conll")[0].text == "Ada ran"


def test_a_prediction_beside_the_gold_is_not_taken_for_it(files):
    files({"eval.conll": "Ada B-PER B-LOC\nran O O\n\nBo B-PER B-PER\nsat O O\n"})
    with pytest.raises(InputError, match=r"columns 2.*3.*eval\.conll#NUMBER"):
        score("eval.conll", "eval.conll")
    assert score("eval.conll", "eval.conll#2")[0].f1 == 0.5
    files({"chunks.conll": "Ada B-NP B-PER\nran B-VP O\n"})
    assert score("chunks.conll", "chunks.conll")[0].f1 == 1
