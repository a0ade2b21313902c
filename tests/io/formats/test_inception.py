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
    assert noticed(corpus.notices, "linguistic-layer") == 1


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


def test_a_layers_label_is_chosen_once_for_the_whole_project(files):
    drug, aside = 'c:Drug begin="3" end="6" form="pill"', 'c:Aside begin="0" end="2" why="odd"'
    members = {
        "annotation/d/kim.xmi": xmi(TEXT, drug),
        "annotation/d/lee.xmi": xmi(TEXT, drug, aside),
    }
    members |= {"curation/d/CURATION_USER.xmi": xmi(TEXT, drug), "exportedproject.json": project()}
    files({"p.zip": zipped(members)})
    assert [own.recall for own in score("p.zip", "p.zip#curation")] == [1, 1]


def test_chains_are_skipped_and_slots_are_relations(files):
    hire = 'c:Span begin="7" end="13" sort="Hire" args="8 9"'
    marks = (own.replace("label", "sort") for own in (ADA, ACME))
    content = xmi(
        TEXT, *marks, hire, 'c:RefLink begin="3" end="6" role="a"', 'c:RefChain first="5"'
    )
    slots = (
        '<c:SpanArgsLink xmi:id="8" role="who" target="2"/><c:SpanArgsLink xmi:id="9" target="3"/>'
    )
    files({"a.xmi": content.replace("<cas:Sofa", slots + "<cas:Sofa")})
    (document,) = read("a.xmi")
    assert mentions(document) == [*FOUND, ("Acme", "ORG"), ("joined", "Hire")]
    assert links(document) == [("joined", "who", "Ada"), ("joined", "args", "Acme")]


def test_tsv_with_slots_and_an_empty_span(files):
    head = "#FORMAT=WebAnno TSV 3.3\n#T_SP=c.S|label|ROLE_c.S:args_c.SArgsLink|c.S\n\n"
    rows = "1-1 0-3 Ada PER _ _\n1-2 4-7 met Meet who;whom 1-1;1-3\n1-3 8-10 Al PER _ _\n"
    rows += "1-3.1 10-10  X _ _"
    files({"a.tsv": tabbed(head + rows)})
    corpus = read("a.tsv")
    assert links(corpus[0]) == [("met", "who", "Ada"), ("met", "whom", "Al")]
    assert (len(corpus.entities), noticed(corpus.notices, "blank-entity")) == (3, 1)


def test_an_export_of_the_curated_documents(files):
    inner = zipped({"CURATION_USER.xmi": MARKED, "TypeSystem.xml": "<t/>"})
    files(
        {
            "a.zip": zipped(
                {"curation/d.txt/x71.zip": inner, "curation_ser/d.txt/CURATION_USER.ser": "x"}
            )
        }
    )
    assert said(read("a.zip")) == {None: [FOUND]}
