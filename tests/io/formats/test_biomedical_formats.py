"""PubTator, BioC and CHEMDNER."""

from pathlib import Path

import pytest
from helpers import links, mentions, noticed
from samples import bioc, passage

from spanvote import InputError, read, write

PUBTATOR = (
    "17|t|Zinc and gout.\n17|a|Gout or flu, then zinc.\n"
    "17\t0\t4\tZinc\tChemical\tC1\n17\t15\t26\tGout or flu\tDisease\tD1|D2\tGout|flu\n"
    "17\t33\t37\tzinc\tChemical\tC1\t\n17\tCID\tC1\tD2\tNovel\n17\tCID\tC1\tD9\n\n18|t|Bare\n18|a|\n"
)


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n")])
def test_pubtator_puts_a_relation_on_first_mentions(files, save):
    files({"a.txt": save(PUBTATOR)})
    corpus = read("a.txt")
    assert [document.text for document in corpus] == [
        "Zinc and gout.\nGout or flu, then zinc.",
        "Bare",
    ]
    assert links(corpus[0]) == [("Zinc", "CID", "Gout or flu")]
    assert noticed(corpus.notices, "concept-without-mention") == 1
    assert write(corpus, "b.pubtator") == ()
    assert read("b.pubtator") == corpus


@pytest.mark.parametrize(
    ("row", "message"), [("1 0 2 Bo PER", "split by tabs"), ("2\t0\t2\tBo\tPER", "title of 2")]
)
def test_a_bad_pubtator_row_is_named(files, row, message):
    files({"a.txt": f"1|t|Bo\n1|a|ran\n{row}"})
    with pytest.raises(InputError, match=rf"a\.txt:3: .*{message}"):
        read("a.txt")


@pytest.mark.parametrize(
    ("second", "start"),
    [(6, 11), (9, 15), (6, 5), (5, 10)],
    ids=["points", "bytes", "own", "tight"],
)
def test_bioc_offsets_in_any_unit(files, second, start):
    parts = passage(0, "Ééé a", (0, 6 if second == 9 else 3, "Ééé", "X"))
    files({"a.json": bioc(parts, passage(second, "Zoë, Bo", (start, 2, "Bo", "PER")))})
    corpus = read("a.json")
    assert mentions(corpus[0]) == [("Ééé", "X"), ("Bo", "PER")]
    assert not noticed(corpus.notices, "mention-mismatch")


def test_bioc_sentences_and_relations_of_every_kind(files):
    sentence = passage(5, "Zinc, gout", (5, 4, "Zinc", "C"), (11, 4, "gout", "D"))
    for annotation, concept in zip(sentence["annotations"], ("C1", "D1"), strict=True):
        annotation["infons"]["MESH"] = concept
    nodes = [{"refid": "5-5", "role": "Arg2"}, {"refid": "5-11", "role": "Arg1"}]
    relations = [
        {"infons": {"type": "by"}, "nodes": nodes},
        {"infons": {"relation": "CID", "Chemical": "C1", "Disease": "D1"}},
        {"infons": {"type": "wide"}, "nodes": nodes * 2},
    ]
    files({"a.json": bioc({"offset": 5, "sentences": [sentence]}, relations=relations)})
    corpus = read("a.json")
    assert links(corpus[0]) == [("gout", "by", "Zinc"), ("Zinc", "CID", "gout")]
    assert noticed(corpus.notices, "relation-without-mentions") == 1


@pytest.mark.parametrize(
    ("doctype", "text", "message"),
    [
        ('[<!ENTITY e SYSTEM "private.txt">]', "&e;", "entities are not read"),
        ('[<!ENTITY a "aa"><!ENTITY b "&a;&a;">]', "&b;", "entities are not read"),
        ('SYSTEM "private.dtd"', "&e;", "entities are not read"),
        ('SYSTEM "BioC.dtd"', "<open>", ":2: this is not valid XML"),
    ],
)
def test_xml_never_reads_another_file_or_expands_entities(files, doctype, text, message):
    body = f"<collection><document><passage><text>{text}</text></passage></document></collection>"
    files({"private.txt": "secret", "private.dtd": '<!ENTITY e "secret">'})
    files({"a.xml": f"<!DOCTYPE collection {doctype}>\n{body}"})
    with pytest.raises(InputError, match=message):
        read("a.xml")


@pytest.mark.parametrize("path", ["set", "set/train.abstracts.txt", "set/gold.tsv"])
def test_chemdner_from_either_file_or_their_folder(files, path):
    files({"set/train.abstracts.txt": "P1\tOn zinc\tIron too.\r\nP2\tNothing\tHere.\r\n"})
    files({"set/gold.tsv": "P1\tT\t3\t7\tzinc\tTRIVIAL\nP1\tA\t0\t4\tIron\tTRIVIAL\n"})
    assert [mentions(own) for own in read(path)] == [[("zinc", "TRIVIAL"), ("Iron", "TRIVIAL")], []]


def test_chemdner_annotations_need_their_texts(files):
    files({"gold.tsv": "P1\tT\t0\t2\tOn\tX\nP3\tA\t0\t4\tIron\tX\n"})
    with pytest.raises(InputError, match="found no CHEMDNER texts"):
        read("gold.tsv")
    files({"abstracts.tsv": "P1\tOn zinc\tIron too.\n"})
    with pytest.raises(InputError, match=r"gold\.tsv:2: .* no text with the id P3"):
        read("gold.tsv")


def test_broken_json_is_named_at_its_line_before_its_format_is_known(files):
    files({"a.json": '{\n "documents": [\n  {"id": 1,}\n ]\n}'})
    with pytest.raises(InputError, match=r"a\.json:3: this is not valid JSON"):
        read("a.json")


@pytest.mark.parametrize(
    ("variant", "named", "found"),
    [
        ("c|DEL|35|G", "35", "GJB2"),
        ("tmVar:c|DEL|35|G;RS#:80;CorrespondingGene:27", "35", "GJB2"),
        ("tmVar:c|DEL|35|G;RS#:80;CorrespondingGene:27", "CorrespondingGene:27;RS#:80", "35delG"),
        ("D7|D8", "D8", "35delG"),
    ],
)
def test_which_mention_a_relations_concept_names(files, variant, named, found):
    rows = [
        f"0\t6\t35delG\tVariant\t{variant}",
        "7\t11\tGJB2\tGene\t35",
        "12\t16\tdeaf\tDisease\tD3",
    ]
    rows.append(f"Association\t{named}\tD3\tNovel")
    content = "1|t|35delG GJB2 deaf\n1|a|\n" + "".join(f"1\t{row}\n" for row in rows) + "\n"
    files({"a.pubtator": content})
    assert links(read("a.pubtator")[0]) == [(found, "Association", "deaf")]
    assert not write(read("a.pubtator"), "b.pubtator")
    assert Path("b.pubtator").read_text() == content
