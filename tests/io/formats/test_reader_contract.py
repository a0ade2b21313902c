"""Whatever a file holds comes out of `convert`, or else it does not say that nothing was lost."""

import json
from copy import deepcopy
from pathlib import Path

import pytest
from helpers import jsonl, zipped
from test_format_contract import EXTRAS
from test_fuzz import SAMPLES, files_of

from spanvote import InputError, merge, read, write
from spanvote.io.registry import FORMATS

MARKER = "Zq9:marker"
# These only repeat the text, or describe how another part is laid out.
NO_CONTENT = ("tokens", "%TYPES", "completed_by", "char_interval", "locations", "nodes")
NO_CONTENT += ("head", "tail", "head_span", "child_span")
JSON_SAMPLES = [
    name
    for name in SAMPLES
    if name.split("/")[0] in FORMATS
    # What an API says about a reply, such as its cost, is no annotation.
    and name not in ("jsonl/gzipped", "llm/apis")
    and (FORMATS[name.split("/")[0]].parse or name in ("cas-json", "doccano-approved"))
]


def convert(files, contents, format):
    """Whether the marker is in the output, or a loss is counted."""
    packed = {name[6:]: own for name, own in contents.items() if name.startswith("a.zip/")}
    files({"a.zip": zipped(packed)} if packed else contents)
    corpus = read(next(iter(contents)).split("/")[0], format=format)
    losses = write(corpus, "out.jsonl")
    is_counted = losses or any(notice.is_loss for notice in corpus.notices)
    return MARKER in Path("out.jsonl").read_text(encoding="utf-8"), bool(is_counted)


def objects(value):
    if isinstance(value, dict):
        yield value
    items = (
        [own for key, own in value.items() if key not in NO_CONTENT]
        if isinstance(value, dict)
        else value
    )
    for own in items if isinstance(items, list) else ():
        yield from objects(own)


@pytest.mark.parametrize("sample", JSON_SAMPLES)
def test_a_further_key_anywhere_is_kept_or_counted(files, sample):
    (name, content), *others = files_of(sample).items()
    is_lines = name.endswith(".jsonl")
    records = list(map(json.loads, content.splitlines())) if is_lines else json.loads(content)
    places = range(len(list(objects(records))))
    assert places
    for place in places:
        changed = deepcopy(records)
        (own := list(objects(changed))[place])["further"] = MARKER
        text = jsonl(*changed) if is_lines else json.dumps(changed)
        if own.get("%TYPE", "c.Span") == "c.Span" and "%TYPES" not in own:
            assert any(convert(files, {name: text, **dict(others)}, sample.split("/")[0])), own


# For the other formats: a sample, a part of it, what a tool may put there, and whether it is kept.
PARTS = [
    ("brat/all lines", "Sure T1 yes", "Sure T1 @", True),
    ("brat/all lines", "Sure T1 yes", "Sure R1 @", True),
    ("brat/all lines", "Sure T1 yes", "Sure E1 @", True),
    ("brat/all lines", "a:1\tb", "@\tb", True),
    ("brat/all lines", "a:1\tb", "a:1\t@", True),
    ("brat/all lines", "T1\thm", "T1\t@", True),
    ("brat/all lines", "T1\thm", "R1\t@", True),
    ("brat/all lines", "T1\thm", "sent:1\t@", False),
    ("brat/all lines", "Who:T1", "@:T1", True),
    ("brat/all lines", "Who:T1", "Who:T1 @:T9", False),
    ("conll/columns", "Ada N", "Ada @", False),
    ("conll/columns", "# sent_id = 1", "# url = @", False),
    ("pubtator/relations", "\n\n", "\n17\t0\t1\t\tX\t@\n\n", True),
    ("pubtator/relations", "\n\n", "\n17\t0\t1\t\tX\tD1\t@\n\n", True),
    ("pubtator/relations", "\n\n", "\n17\t0\t1\t\tX\tD1\ta\t@\n\n", False),
    ("pubtator/relations", "\n\n", "\n17\t0\t1\t\tX\tD8\n17\tr\tD8\tD8\t@\n\n", True),
    ("pubtator/relations", "\n\n", "\n17\tr\t@\tD8\n\n", False),
    ("chemdner", "PER", "@", True),
    ("inline", "</ORG>", "</ORG> @", True),
    ("ehealthkd", "1\t0 3\tPER", "1\t0 3\t@", True),
    ("bioc-xml", '<infon key="type">met', '<infon key="a">@</infon><infon key="type">met', True),
    ("bioc-xml", 'role="Arg1"', 'role="@"', True),
    ("bioc-xml", "<passage>", '<passage><infon key="section">@</infon>', False),
    ("bioc-xml", "<passage>", "<passage><figure>@</figure>", False),
    ("bioc-xml", "<key/>", '<key/><infon key="a">@</infon>', False),
    ("xmi/typed", 'label="PER"', 'label="PER" a="@"', True),
    ("xmi/typed", 'Governor="2"', 'Governor="2" label="r" a="@"', True),
    (
        "xmi/typed",
        "<cas:Sofa",
        '<pos:POS xmi:id="9" sofa="1" end="2" PosValue="@"/><cas:Sofa',
        False,
    ),
    ("xmi/typed", "<cas:Sofa", '<c:Topic xmi:id="9" sofa="1" value="@"/><cas:Sofa', False),
    ("webanno", "Q657", "@", True),
    ("webanno", "\tSYM", "\t@", False),
    ("inception", 'label="PER"', 'label="PER" a="@"', True),
]


@pytest.mark.parametrize(("sample", "old", "new", "is_kept"), PARTS)
def test_each_part_is_kept_or_counted(files, sample, old, new, is_kept):
    old, new = old.encode(), new.replace("@", MARKER).encode()
    contents = {
        name: own if name.endswith(".zip") else own.replace(old, new, 1)
        for name, own in files_of(sample).items()
    }
    assert contents != files_of(sample)
    found, is_counted = convert(files, contents, sample.split("/")[0])
    assert found == is_kept
    assert found or is_counted


def test_spacy_keeps_or_counts(files):
    spacy = pytest.importorskip(EXTRAS["spacy"], reason="needs an extra")
    changes = [
        (lambda own: own.cats.update({MARKER: 1.0}), True),
        (lambda own: own.set_ents([spacy.tokens.Span(own, 0, 1, "X", kb_id=MARKER)]), True),
        (
            lambda own: own.spans.update(sc=[spacy.tokens.Span(own, 0, 1, "X", span_id=MARKER)]),
            True,
        ),
        (lambda own: own.user_data.update(mine=MARKER), False),
        (lambda own: setattr(own[0], "lemma_", MARKER), False),
    ]
    for change, is_kept in changes:
        change(own := spacy.tokens.Doc(spacy.Vocab(), ["Bo", "ran"]))
        content = spacy.tokens.DocBin(store_user_data=True, docs=[own]).to_bytes()
        assert convert(files, {"a.spacy": content}, None) == (is_kept, not is_kept)


def test_every_reader_is_tried():
    tried = {name.split("/")[0] for name in (*JSON_SAMPLES, *(own[0] for own in PARTS))}
    # Parquet and tables go through the readers of JSON.
    tables = {"parquet", "csv", "tsv", "xlsx", "token-table", "document-table"}
    assert tried | tables | {"spacy", "gliner-training"} == set(FORMATS)


def test_convert_counts_what_was_not_read(files, cli):
    files({"a.conll": "Bo NNP B-PER\n", "b.conll": "Bo B-PER\n"})
    assert "Lost      1 item" in cli("convert", "a.conll", "-o", "a.jsonl").out
    assert "Lost      nothing" in cli("convert", "b.conll", "-o", "b.jsonl").out


@pytest.mark.parametrize(
    "record",
    [
        {"label": '[{"start": 0, "end": 2, "labels": ["PER"]}]'},
        {"answer": "accept", "_input_hash": 1, "marks": [{"start": 0, "end": 2, "label": "PER"}]},
        {"response": {"error": {"code": 429}}},
        {"response": '{"error": "overloaded"}'},
    ],
)
def test_what_is_not_understood_never_votes_no(files, record):
    files({"a.jsonl": jsonl({"text": "Bo ran", **record})})
    corpus = read("a.jsonl")
    assert corpus[0].entities is None
    assert any("abstains" in notice.kind and notice.is_flaw for notice in corpus.notices)


def test_relations_beside_tags_are_read(files):
    links = [{"head": 0, "tail": 1, "type": "met"}]
    files({"a.jsonl": jsonl({"tokens": ["Bo", "Al"], "tags": ["B-X", "B-X"], "relations": links})})
    assert [(own.head, own.label, own.tail) for own in read("a.jsonl")[0].relations] == [
        (0, "met", 1)
    ]


def test_an_error_about_no_annotations_names_the_cause(files):
    files(
        {"a.jsonl": jsonl({"text": "Bo ran", "label": '[{"start": 0, "end": 2, "labels": ["P"]}]'})}
    )
    with pytest.raises(InputError, match=r"not understood.*a\.jsonl:1, under 'label'"):
        merge("a.jsonl")
