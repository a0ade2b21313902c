"""Writing and reading back keeps all that a format can hold, and counts the rest."""

import importlib
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import annotations, doc, links, mentions, noticed
from hypothesis import assume, given, note
from strategies import corpora, described_corpora

from spanvote import Corpus, Document, Entity, InputError, Relation, UsageError, merge, read, write
from spanvote.cli import options
from spanvote.io.registry import FORMATS, WRITTEN

# Each format's file name, and what it must keep of the documents in `RICH`.
CONTRACT = {
    "jsonl": (
        "a.jsonl",
        "text gaps overlaps relations id source metadata attributes score none links",
    ),
    "parquet": (
        "a.parquet",
        "text gaps overlaps relations id source metadata attributes score none links",
    ),
    "csv": ("a.csv", "text gaps overlaps relations id source metadata attributes score none links"),
    "tsv": ("a.tsv", "text gaps overlaps relations id source metadata attributes score none links"),
    "xlsx": (
        "a.xlsx",
        "text gaps overlaps relations id source metadata attributes score none links",
    ),
    "document-table": (
        "a.csv",
        "text gaps overlaps relations id source metadata attributes score none links",
    ),
    "token-table": ("a.csv", "id source"),
    "brat": ("a", "text gaps overlaps relations id source attributes none links"),
    "ehealthkd": ("a", "gaps overlaps relations"),
    "conll": ("a.conll", ""),
    "tokens": ("a.jsonl", "id source metadata none"),
    "gliner-training": ("a.json", "overlaps id"),
    "label-studio": ("a.json", "text overlaps relations id source metadata attributes score none"),
    "label-studio-annotations": (
        "a.json",
        "text overlaps relations id source metadata attributes score none",
    ),
    "doccano": ("a.jsonl", "text overlaps relations id metadata none"),
    "prodigy": (
        "a.jsonl",
        "text overlaps relations id source metadata attributes score none links",
    ),
    "spacy": ("a.spacy", "text overlaps relations id source metadata attributes none links"),
    "pubtator": ("a.txt", "overlaps id"),
    "bioc-xml": ("a.xml", "text gaps overlaps relations id metadata attributes links"),
    "bioc-json": ("a.json", "text gaps overlaps relations id metadata attributes links"),
    "xmi": ("a", "text overlaps relations id"),
}
READ_AS = {"token-table": "csv", "document-table": "csv", "gliner-training": "records"}
EXTRAS = {"spacy": "spacy", "xmi": "cassis"}
TEXT = "🎉 Zoë met\r\nJose\u0301 <b> & 👩\u200d🔬 Ng"
ZOE, JOSE, NG = Entity(2, 5, "PER"), Entity(11, 16, "PER"), Entity(27, 29, "PER")
PLAIN = Document(TEXT, [ZOE, JOSE, NG], id="d1")
RICH = {
    "text": [PLAIN],
    "gaps": [replace(PLAIN, entities=[Entity(2, 29, "PER", fragments=[(2, 5), (27, 29)])])],
    "overlaps": [replace(PLAIN, entities=[ZOE, Entity(2, 9, "X"), Entity(2, 5, "Y")])],
    "relations": [replace(PLAIN, relations=[Relation(2, 0, "knows")])],
    "id": [PLAIN],
    "source": [replace(PLAIN, source=name) for name in ("kim", "lee")],
    "metadata": [replace(PLAIN, metadata={"título": "<é>"})],
    "attributes": [replace(PLAIN, entities=[replace(ZOE, attributes={"tone": "warm"})])],
    "links": [replace(PLAIN, relations=[Relation(2, 0, "knows", attributes={"since": "May 4"})])],
    "score": [replace(PLAIN, entities=[replace(ZOE, score=0.25)])],
    "none": [PLAIN, Document("Unread", None, id="d2")],
}
VIEWS = {
    "gaps": annotations,
    "overlaps": annotations,
    "relations": annotations,
    "attributes": lambda own: [dict(entity.attributes) for entity in own.entities],
    "links": lambda own: [dict(link.attributes) for link in own.relations],
    "score": lambda own: [entity.score for entity in own.entities],
    "none": lambda own: own.entities is None,
}


@pytest.fixture(scope="module", params=list(CONTRACT))
def format(request):
    if request.param in EXTRAS:
        pytest.importorskip(EXTRAS[request.param], reason="needs an extra")
    return request.param


def round_trip(documents, format):
    """Reading must recognise the format by itself."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, CONTRACT[format][0])
        losses = write(documents, path, format=format)
        return read(path), losses


def test_every_format_is_in_the_contract_and_the_help():
    assert set(CONTRACT) == set(WRITTEN) == set(options.WRITTEN.split(", "))
    assert set(FORMATS) - set(WRITTEN) == set(options.ONLY_READ.split(", "))


@pytest.mark.parametrize("feature", list(RICH))
def test_each_feature_is_kept_or_its_loss_is_counted(format, feature):
    is_held = feature in CONTRACT[format][1].split()
    if feature == "source" and not is_held:
        with pytest.raises(InputError, match="Pick one"):
            round_trip(RICH[feature], format)
        return
    view = VIEWS.get(feature, lambda own: getattr(own, feature))
    again, losses = round_trip(RICH[feature], format)
    assert again.origin.format == READ_AS.get(format, format.removesuffix("-annotations"))
    assert (list(map(view, again)) == list(map(view, RICH[feature]))) == is_held
    if not is_held:
        usual = () if feature in ("text", "id") else round_trip([PLAIN], format)[1]
        assert {notice.code for notice in losses} - {notice.code for notice in usual}


@given(corpora())
def test_annotations_are_kept_or_counted_and_never_invented(format, corpus):
    assume(not noticed(corpus.notices, "repeated-entity"))
    again, losses = round_trip(corpus, format)
    assert all(annotations(new) <= annotations(old) for new, old in zip(again, corpus, strict=True))
    for kind, table in (("entity", "entities"), ("relation", "relations")):
        lost = sum(n.count for n in losses if n.kind.startswith(kind) and "not written" in n.kind)
        assert len(getattr(again, table)) + lost == len(getattr(corpus, table))
    note((list(corpus), list(again)))
    if not losses:
        assert again == corpus
    assert not noticed(again.notices, "mention-mismatch")


@pytest.mark.parametrize("text", ["", "a\x00\x0c b", "nothing here"])
def test_odd_texts_are_kept_or_counted(format, text):
    documents = [PLAIN, Document(text, id="d2")]
    again, losses = round_trip(documents, format)
    assert annotations(again[0]) == annotations(PLAIN)
    assert losses or again == Corpus(documents)


@given(described_corpora())
def test_nothing_is_lost_unless_it_is_counted(format, corpus):
    assume(not noticed(corpus.notices, "repeated-entity"))
    again, losses = round_trip(corpus, format)
    note((list(corpus), list(again)))
    assert again == corpus or any(notice.is_flaw for notice in losses)


def test_the_output_never_replaces_its_input(files, format):
    name = CONTRACT[format][0]
    write([PLAIN], name, format=format)
    with pytest.raises(InputError, match="also an input"):
        write(read(name), name, format=format)


def test_a_format_that_is_only_read_is_refused(files):
    with pytest.raises(UsageError, match="llm is only read"):
        write([PLAIN], "a.jsonl", format="llm")


def test_the_same_annotations_in_three_formats_are_unanimous(files, cli):
    document = replace(PLAIN, relations=[Relation(0, 1, "met")])
    write([document], "studio.json", format="label-studio")
    write([document], "brat", format="brat")
    reply = {"text": TEXT, "entities": {"per": ["zoë", "José", "Ng"]}}
    files({"llm.jsonl": json.dumps(reply | {"relations": [["Zoë", "met", "José"]]})})
    run = cli("merge", "studio.json", "brat", "llm.jsonl", "-o", "out.json", "--to", "label-studio")
    assert run.status == 0
    assert annotations(read("out.json")[0]) == annotations(document)
    (merged,) = merge(["studio.json", "brat", "llm.jsonl"])
    assert merged.agreement == 1
    assert {len(own.sources) for own in [*merged.entities, *merged.relations]} == {3}


class TestRealLibrariesOpenIt:
    DOCUMENT = replace(PLAIN, relations=[Relation(2, 0, "knows")])
    NAMES = ("Zoë", "Jose\u0301", "Ng")

    def test_spacy_still_takes_new_msgpack_hooks(self, files):
        srsly = pytest.importorskip("srsly", "2.5", reason="needs the spacy extra")
        write([self.DOCUMENT], "a.spacy")
        read("a.spacy")
        registries = srsly.msgpack_encoders, srsly.msgpack_decoders
        assert not any("get_all" in vars(own) for own in registries)

    def test_spacy(self, files):
        spacy = pytest.importorskip("spacy", reason="needs the spacy extra")
        write([self.DOCUMENT], "a.spacy")
        (own,) = spacy.tokens.DocBin().from_disk("a.spacy").get_docs(spacy.blank("xx").vocab)
        assert (own.text, *(span.text for span in own.ents)) == (TEXT, *self.NAMES)
        assert len(list(spacy.training.Corpus("a.spacy")(spacy.blank("es")))) == 1

    def test_cassis(self, files):
        cassis = pytest.importorskip("cassis", reason="needs the uima extra")
        write([self.DOCUMENT], "a", format="xmi")
        with open("a/TypeSystem.xml", "rb") as types, open("a/d1.xmi", "rb") as file:
            cas = cassis.load_cas_from_xmi(file, cassis.load_typesystem(types))
        spans = cas.select("de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity")
        assert (cas.sofa_string, *(span.get_covered_text() for span in spans)) == (
            TEXT,
            *self.NAMES,
        )
        (link,) = cas.select("webanno.custom.Relation")
        assert (link.Governor.get_covered_text(), link.label) == ("Ng", "knows")
        files({"theirs.json": cas.to_json()})
        assert read("theirs.json") == read("a")

    @pytest.mark.parametrize("format", ["bioc-xml", "bioc-json"])
    def test_bioc(self, files, format):
        bioc = pytest.importorskip("bioc", reason="needs the dev extra")
        library = importlib.import_module(f"bioc.{format.replace('-', '')}")
        write([self.DOCUMENT], "ours", format=format)
        with open("ours", encoding="utf-8") as file:
            collection = library.load(file)
        bioc.validate(collection)
        (own,) = collection.documents
        assert tuple(annotation.text for annotation in own.passages[0].annotations) == self.NAMES
        files({"theirs": library.dumps(collection)})
        assert links(read("theirs")[0]) == [("Ng", "knows", "Zoë")]

    @pytest.mark.filterwarnings("ignore")
    @pytest.mark.parametrize("agreement", [None, 0.5])
    def test_the_label_studio_sdk(self, files, agreement):
        sdk = pytest.importorskip("label_studio_sdk.label_interface", reason="needs the dev extra")
        zoe = Entity(0, 3, "PER", attributes={"sure": True, "note": "a <b>", "age": 9, "x y": [1]})
        good = doc("Zoë met Ng", zoe, (8, 10, "ORG"), relations=[(0, 1, "works_for")])
        write([good], "good.json", format="label-studio")
        interface = sdk.LabelInterface(Path("good.setup.xml").read_text(encoding="utf-8"))
        corpus = [replace(own, agreement=agreement) for own in (good, doc("Ng", (0, 2, "OTHER")))]
        write(corpus, "a.json", format="label-studio")
        written = json.loads(Path("a.json").read_text(encoding="utf-8"))
        key, check = "predictions", interface.validate_prediction
        if agreement is None:
            key, check = "annotations", interface.validate_annotation
        assert all(interface.validate_task({"data": own["data"]}) for own in written)
        assert [check(own[key][0]) for own in written] == [True, False]
        assert mentions(read("a.json")[0]) == [("Zoë", "PER"), ("Ng", "ORG")]
