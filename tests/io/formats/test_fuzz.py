"""Whatever a file holds, reading it gives a valid result or our own error."""

import io
import json
import math
import tempfile
from contextlib import contextmanager, suppress
from functools import cache, reduce
from operator import getitem
from pathlib import Path

import polars as pl
import pytest
import samples
from helpers import EXAMPLE, STORED, doc, jsonl, resealed, zipped
from hypothesis import given, note
from hypothesis import strategies as st
from mutations import damage, damage_bytes, damage_value
from test_biomedical_formats import PUBTATOR
from test_format_contract import CONTRACT, EXTRAS
from test_inception import ACME, ADA, TEXT, TSV, tabbed

import spanvote
from spanvote import Corpus, Entity, SpanvoteError
from spanvote.io.registry import FORMATS

RANDOMS = st.randoms(use_true_random=True)
GAPPED = Entity(0, 10, "X", fragments=[(0, 3), (8, 10)], attributes={"identifier": "D1"})
CORPUS = Corpus(
    [
        doc("Zoë met Al", (0, 3, "PER"), (8, 10, "PER"), GAPPED, relations=[(0, 1, "met")], id=1),
        doc("🎉 Bo\r\nran", Entity(2, 4, "PER", score=0.5), id="b", metadata={"year": [1]}),
    ]
)
XMI = samples.xmi(TEXT, ADA, ACME, 'c:Link begin="14" end="18" Governor="2" Dependent="3"')
SOFA = {"%ID": 1, "%TYPE": "uima.cas.Sofa", "sofaID": "_InitialView", "sofaString": TEXT}
SPAN = {"%ID": 2, "%TYPE": "c.Span", "@sofa": 1, "begin": 3, "end": 6, "@label": 3}
STRINGS = {"%ID": 3, "%TYPE": "uima.cas.StringArray", "%ELEMENTS": ["PER"]}
ADA_AT, ACME_AT = {"start": 0, "end": 3}, {"start": 4, "end": 8}
ANSWER = {"text": "Ada Acme", "_input_hash": 1, "answer": "accept", "spans": [ADA_AT]}
ROW = {"id": 1, "text": "🎉 Ada", "label": [[3, 6, "PER"]], "Comments": []}
REGIONS = samples.region(0, 3, "PER", "Ada", "a"), samples.region(4, 8, "ORG", "Acme", "b")
LINK = {"type": "relation", "from_id": "a", "to_id": "b", "direction": "bi", "labels": ["at"]}
CHOICE = {"id": "a", "type": "choices", "from_name": "sure", "value": {"choices": ["yes"]}}

# Each sample's files. A name that starts with `a.zip/` is packed after the damage is done.
TYPED = {
    "brat/all lines": {
        "a/d.txt": "Ada met\nAl",
        "a/d.ann": "T1\tPER 0 3\tAda\nT2\tX 4 7;8 10\tmet Al\nE1\tX:T2 Who:T1\nA1\tSure T1 yes\n"
        "R1\tat Arg1:T1 Arg2:E1\n*\tsame T1 T2\nN1\tRef T1 a:1\tb\n#1\tNote T1\thm\n",
        "a/d.scr": "0.5\n1\n",
    },
    "conll/columns": {
        "a.conll": "# newdoc id = n\n# sent_id = 1\n1 Ada N B-PER\n2 Ng N I-PER\n\n1 # S O\n"
    },
    "tokens/numbers": {
        "a.jsonl": jsonl({"id": 1, "tokens": ["Ada", "ran"], "ner_tags": [1, 0]}),
        "dataset_info.json": json.dumps({"features": {"ner_tags": [{"names": ["O", "B-PER"]}]}}),
    },
    "label-studio/export": {
        "a.json": samples.tasks(
            samples.task("Ada Acme", samples.answer({"id": 1}, *REGIONS, LINK, CHOICE), id=4)
        )
    },
    "label-studio/minimal": {
        "a.json": json.dumps([{"text": "Ada", "annotator": 1, "l": [ADA_AT | {"labels": ["P"]}]}])
    },
    "prodigy/review": {"a.jsonl": jsonl(ANSWER | {"versions": [ANSWER | {"sessions": ["k"]}]})},
    "doccano/export": {"a.zip/kim.jsonl": jsonl(ROW), "a.zip/lee.jsonl": jsonl(ROW)},
    "doccano-approved": {"a.jsonl": jsonl(ROW)},
    "pubtator/relations": {"a.txt": PUBTATOR},
    "chemdner": {"a/abstracts.txt": "1\tAda\tAl ran\n", "a/marks.tsv": "1\tA\t0\t2\tAl\tPER\n"},
    "webanno": {"a.tsv": tabbed(TSV)},
    "xmi/typed": {"a.xmi": XMI},
    "cas-json": {
        "a.json": json.dumps({"%TYPES": {}, "%FEATURE_STRUCTURES": [SOFA, SPAN, STRINGS]})
    },
    "inception": {
        "a.zip/exportedproject.json": samples.project(("d.txt", "kim", "FINISHED")),
        "a.zip/annotation/d.txt/kim.xmi": XMI,
        "a.zip/annotation/d.txt/lee.zip": zipped({"lee.xmi": XMI}),
    },
    "llm": {
        "a.jsonl": jsonl(
            {
                "text": "Ada Acme ada",
                "entities": [{"text": "Ada", "label": "PER", "id": 1}, ["Acme", "ORG"]],
                "relations": [{"head": 1, "tail": "Acme", "label": "at"}, ["Ada", "at", "Acme"]],
            },
            {"text": "Al ran", "response": '```json\n{"PER": ["Al"]}\n```'},
        )
    },
    "llm/apis": {
        "a.jsonl": jsonl(
            {
                "text": "Ada",
                "response": {
                    "body": {
                        "choices": [
                            {
                                "message": {
                                    "role": "assistant",
                                    "content": "<P>Ada</P>",
                                    "tool_calls": [],
                                }
                            }
                        ]
                    }
                },
            },
            {
                "text": "Al",
                "result": {
                    "message": {
                        "role": "assistant",
                        "content": [{"type": "tool_use", "input": {"P": ["Al"]}}],
                    }
                },
            },
            {
                "messages": [
                    {"role": "user", "content": "Bo"},
                    {"role": "assistant", "content": "[('Bo', 'P'),"},
                ]
            },
        )
    },
    "records": {
        "a.jsonl": jsonl(
            {
                "Text": "Ada",
                "Entities": [
                    {"Type": "P", "mentions": [{"text": {"content": "Ada", "beginOffset": 0}}]}
                ],
            },
            {
                "Text": "Al",
                "Entities": [{"offset": 0, "length": 2, "labels": [{"value": "P"}], "id": 1}],
                "relations": [{"head": 1, "tail": {"text": "Al"}, "type": "r"}],
            },
        )
    },
    "records/tokens": {
        "a.json": json.dumps(
            {
                "data": [
                    {
                        "sentences": [["Ada", "ran"]],
                        "ner": [[[0, 0, "P"]]],
                        "relations": [[[0, 0, 1, 1, "r"]]],
                    }
                ]
            }
        )
    },
    "records/rows": {
        "a.jsonl": jsonl({"id": 1, "text": "Ada ran", "label": "P", "covers": [[0, 3]], **ADA_AT})
    },
    "inline": {"a.txt": "<ORG>Bank of <LOC>Chad</LOC></ORG>"},
    "conll/named": {
        "a.conllu": "# global.columns = ID FORM MISC\n1\tAda\tNE=B-P|SpaceAfter=No\n2\t.\t_\n"
    },
    "pipeline": {
        "a.jsonl": jsonl(
            {
                "text": "Ada Acme",
                "entities": [ADA_AT | {"entity": "B-PER", "word": "Ada", "score": 0.9}],
                "relations": [{"head": ADA_AT, "tail": ACME_AT, "relation": "at"}],
            }
        )
    },
    "langextract": {
        "a.jsonl": jsonl(
            {
                "text": "Ada Acme",
                "extractions": [
                    {
                        "extraction_class": "PER",
                        "extraction_text": "Ada",
                        "char_interval": {"start_pos": 0, "end_pos": 2},
                        "alignment_status": "match_fuzzy",
                        "attributes": {"a": 1},
                    }
                ],
            }
        )
    },
}
SAMPLES = [*CONTRACT, *TYPED, "jsonl/gzipped"]


@contextmanager
def folder_with(files):
    """Gives the path of the first file, or of the folder or archive that it lies in."""
    packed = {name[6:]: own for name, own in files.items() if name.startswith("a.zip/")}
    with tempfile.TemporaryDirectory() as folder:
        for name, content in ({"a.zip": zipped(packed)} if packed else files).items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(content)
        yield Path(folder, next(iter(files)).split("/")[0])


@cache
def files_of(sample):
    if sample in TYPED:
        files = TYPED[sample].items()
        return {name: own if isinstance(own, bytes) else own.encode() for name, own in files}
    name = CONTRACT[sample][0] if sample in CONTRACT else "a.jsonl.gz"
    with tempfile.TemporaryDirectory() as folder:
        spanvote.write(CORPUS, Path(folder, name), format=sample.split("/")[0])
        paths = [path for path in Path(folder).rglob("*") if path.is_file()]
        paths.sort(key=lambda path: ("relations" in path.name, path))
        paths = [path for path in paths if path.name not in (".spanvote", "annotation.conf")]
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def assert_valid(corpus):
    for document in corpus:
        entities = document.entities or ()
        for entity in entities:
            assert 0 <= entity.start < entity.end <= len(document.text)
            assert entity.label.strip()
            assert entity.score is None or math.isfinite(entity.score)
        for link in document.relations:
            assert {link.head, link.tail} <= set(range(len(entities)))


def read_damaged(sample, random):
    files = dict(files_of(sample))
    name = random.choice(list(files))
    if name.endswith(".parquet") and random.random() < 0.7:
        rows = pl.read_parquet(files[name]).to_dicts()
        damage_value(rows, random)
        with suppress(pl.exceptions.PolarsError, TypeError, ValueError, OverflowError):
            pl.read_ndjson(jsonl(*rows).encode()).write_parquet(table := io.BytesIO())
            files[name] = table.getvalue()
    else:
        files[name] = damage(name, files[name], random)
    note(files[name])
    with folder_with(files) as path:
        try:
            corpus = spanvote.read(path, format=random.choice([None, sample.split("/")[0]]))
        except SpanvoteError:
            return
        assert_valid(corpus)
        spanvote.write(corpus, path.with_name("out.jsonl"))


def test_every_format_has_a_sample():
    assert {sample.split("/")[0] for sample in SAMPLES} == set(FORMATS)


@pytest.fixture(scope="module", params=SAMPLES)
def sample(request):
    if request.param in EXTRAS:
        pytest.importorskip(EXTRAS[request.param], reason="needs an extra")
    with folder_with(files_of(request.param)) as path:
        assert len(spanvote.read(path, format=request.param.split("/")[0]).entities)
    return request.param


@given(random=RANDOMS)
def test_a_damaged_corpus(sample, random):
    read_damaged(sample, random)


@pytest.mark.parametrize("number", ["1e999", "9" * 5000])
def test_a_number_that_cannot_pass_through(files, number):
    files({"a.jsonl": f'{{"text": "Bo", "id": 4, "year": [{number}]}}'})
    with pytest.raises(spanvote.InputError, match="document 4: a number is too large"):
        spanvote.read("a.jsonl")


def test_an_infinite_score_is_no_score():
    (document,) = Corpus([doc("Bo", Entity(0, 2, "PER", score=math.inf), agreement=math.inf)])
    assert (document.entities[0].score, document.agreement) == (None, None)


MODELS = sorted(path.stem for path in STORED.glob("*.json"))


@cache
def example_sources():
    paths = sorted((EXAMPLE / "sources").iterdir())
    return {path.stem: Corpus(list(spanvote.read(path))[:6]) for path in paths}


def stored(kind):
    return (STORED / f"{kind}.json").read_text(encoding="utf-8")


def use_damaged(kind, random):
    """The checksum is renewed, as anybody could do, so that the loader's own checks are met."""
    text = stored(kind)
    if random.random() < 0.1:
        content = damage_bytes(text.encode(), random)
    else:
        content = resealed(lambda model: damage_value(model, random))(text).encode()
    with folder_with({"a.json": content}) as path, suppress(SpanvoteError):
        if kind == "tagger-v1":
            assert_valid(spanvote.tag(path, example_sources()["parser"]))
        else:
            assert_valid(spanvote.merge(example_sources(), model=path))


@pytest.mark.parametrize("kind", MODELS)
@given(random=RANDOMS)
def test_a_damaged_model(kind, random):
    use_damaged(kind, random)


@pytest.mark.parametrize(
    ("kind", "place", "value"),
    [
        ("rule-v1", "learned.sources.1", "llm"),
        ("consensus-v1", "learned.consensus.entities.anchor", -1),
        ("consensus-v1", "learned.consensus.entities.rates.length", 0.5),
        ("consensus-v1", "learned.consensus.entities.likeness.values.0", -1),
        ("stack-v1", "learned.consensus.entities.likeness.shape.0", 2**31),
        ("stack-v2", "blocks.consensus.constants.threshold", 2),
        ("stack-v2", "blocks.stack.scales.surest", 1),
        ("tagger-v1", "entities.labels.0", " "),
    ],
)
def test_values_that_no_fit_gives(kind, place, value):
    def change(owner):
        *keys, last = (int(key) if key.isdigit() else key for key in place.split("."))
        reduce(getitem, keys, owner)[last] = value

    load = spanvote.load_tagger if kind == "tagger-v1" else spanvote.load_model
    with (
        folder_with({"a.json": resealed(change)(stored(kind)).encode()}) as path,
        pytest.raises(spanvote.InputError, match="is damaged"),
    ):
        load(path)


def configure_damaged(random):
    content = damage_bytes((EXAMPLE / "rule.toml").read_bytes(), random)
    note(content)
    with folder_with({"a.toml": content}) as path, suppress(SpanvoteError):
        assert isinstance(spanvote.read_config(path), spanvote.Vote)


@given(random=RANDOMS)
def test_a_damaged_config(random):
    configure_damaged(random)
