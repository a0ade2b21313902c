import json

import pytest
from helpers import links, mentions, noticed, said, zipped
from samples import project, xmi

from spanvote import InputError, read, score

TEXT = "🎉 Ada joined Acme."
ADA, ACME = 'c:Span begin="3" end="6" label="PER"', 'c:Span begin="14" end="18" label="ORG"'
MARKED, FOUND = xmi(TEXT, ADA), [("Ada", "PER")]
TSV = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value
#T_RL=webanno.custom.Link|label|BT_de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity


#Text=🎉 Bank of Chad
1-1 0-2 🎉 SYM _ _ _ _
1-2 3-7 Bank N *[1] ORG[1] _ _
1-3 8-10 of P *[1] ORG[1] _ _
1-4 11-15 Chad N *[1]|Q657 ORG[1]|LOC in 1-2[1_0]

#Text=Ex\\_banker
2-1 17-26 Ex\\_banker N _ _ _ _
2-1.1 20-24 bank _ * A\\|B _ _
"""


def tabbed(text):
    rows = text.split("\n")
    return "\n".join(row.replace(" ", "\t") + "\t" if row[:1].isdigit() else row for row in rows)


def test_xmi_counts_utf16_and_skips_linguistic_layers(files):
    link = 'c:Relation begin="14" end="18" Governor="2" Dependent="3" label="at"'
    files({"a.xml": xmi(TEXT, ADA + ' sure="true"', ACME, link, 'pos:POS begin="3" end="6"')})
    corpus = read("a.xml")
    assert (mentions(corpus[0]), links(corpus[0])) == (
        [*FOUND, ("Acme", "ORG")],
        [("Ada", "at", "Acme")],
    )
    assert corpus[0].entities[0].attributes == {"sure": "true"}
    assert noticed(corpus.notices, "linguistic layer") == 1


def test_layers_without_a_label_feature_are_labels_themselves(files):
    files({"a.xmi": xmi(TEXT, 'c:Person begin="3" end="6" age="9"', 'c:Firm begin="14" end="18"')})
    assert mentions(read("a.xmi")[0]) == [("Ada", "Person"), ("Acme", "Firm")]


def test_cas_json_may_leave_out_a_zero(files):
    sofa = {"%ID": 1, "%TYPE": "uima.cas.Sofa", "sofaID": "_InitialView", "sofaString": "Ada ran"}
    span = {"%ID": 2, "%TYPE": "custom.Span", "@sofa": 1, "end": 3, "label": "PER"}
    files({"a.json": json.dumps({"%TYPES": {}, "%FEATURE_STRUCTURES": [sofa, span]})})
    assert mentions(read("a.json")[0]) == FOUND
    files({"old.json": json.dumps({"_context": {}, "_views": {}})})
    with pytest.raises(InputError, match="export it as UIMA CAS JSON"):
        read("old.json")


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_tsv_with_stacked_spans_parts_of_tokens_and_escapes(files, save):
    files({"a.tsv": save(tabbed(TSV))})
    (document,) = read("a.tsv")
    assert document.text == "🎉 Bank of Chad\n Ex_banker"
    assert mentions(document) == [("Bank of Chad", "ORG"), ("Chad", "LOC"), ("bank", "A|B")]
    assert document.entities[1].attributes == {"identifier": "Q657"}
    assert links(document) == [("Bank of Chad", "in", "Chad")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("8-10", "8-12", "do not fit"), ("of P", "of", "8 columns"), ("1-3 8", "1-3 x", "a token")],
)
def test_a_bad_tsv_row_is_named(files, old, new, message):
    files({"a.tsv": tabbed(TSV.replace(old, new))})
    with pytest.raises(InputError, match=rf"a\.tsv:10: .*{message}"):
        read("a.tsv")


@pytest.mark.parametrize(
    ("names", "sources"),
    [(["kim.xmi", "lee.xmi"], ["kim", "lee"]), (["kim/d.xmi", "lee/d.xmi"], ["kim", "lee"])],
)
def test_copies_of_one_text_in_a_folder_are_annotators(files, names, sources):
    files({f"all/{name}": MARKED for name in names})
    assert said(read("all")) == {source: [FOUND] for source in sources}


PROJECT = {
    "exportedproject.json": project(
        ("d.txt", "kim", "FINISHED"),
        ("d.txt", "lee", "IN_PROGRESS"),
        ("d.txt", "max", "IN_PROGRESS"),
        ("d.txt", "ned", "IGNORE"),
    ),
    "annotation/d.txt/export81.zip": zipped({"kim.xmi": xmi(TEXT), "TypeSystem.xml": "<t/>"}),
    "annotation/d.txt/lee.xmi": MARKED,
    "annotation/d.txt/max.xmi": xmi(TEXT),
    "annotation/d.txt/ned.xmi": MARKED,
    "annotation/d.txt/INITIAL_CAS.xmi": MARKED,
    "annotation/e.txt/INITIAL_CAS.xmi": xmi("Unopened"),
    "annotation_ser/d.txt/kim.ser": b"\xac\xed",
    "curation/d.txt/CURATION_USER.zip": zipped({"CURATION_USER.xmi": MARKED}),
}


@pytest.mark.parametrize("path", ["p.zip", "p"])
def test_a_project_gives_its_annotators_and_on_request_its_curation(files, path):
    files({"p.zip": zipped(PROJECT)} | {f"p/{name}": own for name, own in PROJECT.items()})
    corpus = read(path)
    assert said(corpus) == {"kim": [[], None], "lee": [FOUND], "max": [None], "ned": [None]}
    assert corpus[0].id == "d"
    scores = score(path, gold=f"{path}#curation")
    assert {own.source: own.f1 for own in scores if own.documents} == {"kim": 0, "lee": 1}


def test_a_project_without_a_secondary_format_says_how_to_export(files):
    files({"p.zip": zipped({"exportedproject.json": project(), "annotation_ser/d/kim.ser": "x"})})
    with pytest.raises(InputError, match="as its secondary format"):
        read("p.zip")
