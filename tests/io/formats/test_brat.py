import re
import tempfile
import unicodedata
from pathlib import Path, PurePosixPath

import pytest
from helpers import doc, links, mentions, noticed, said, spans
from hypothesis import given
from hypothesis import strategies as st
from strategies import corpora, described_corpora

from spanvote import Document, InputError, merge, read, write
from spanvote.io.filenames import safe_paths

TEXT = "Ada joined Acme.\n"
ANN = (
    "R1\tworks_for Arg1:T1 Arg2:T2\t\n"
    "T1\tPER 0 3\tAda\n"
    "T2\tORG 11 15\tAcme\n"
    "T3\tbig event 0 3;11 15\tAda [...] Acme\n"
    "A1\tNegated T3\n"
    "M2\tTime E1 long ago\n"
    "N1\tReference T2 Wiki:42\tAcme\n"
    "E1\tEVT:T3 Agent:T1\n"
    "R2\tabout Arg2:T1 Arg1:E1\n"
    "*\tEquiv T1 T2 T3\n"
    "#1\tAnnotatorNotes T1\tunsure\n"
)


def test_every_kind_of_line(files):
    files({"a/d.txt": TEXT, "a/d.ann": ANN, "a/annotation.conf": ""})
    corpus = read("a")
    document = corpus[0]
    assert (document.id, document.text) == ("d", TEXT)
    assert mentions(document) == [("Ada", "PER"), ("Acme", "ORG"), ("Ada Acme", "big event")]
    assert document.entities[2].attributes == {
        "Negated": True,
        "Time": "long ago",
        "brat_event": True,
    }
    assert document.entities[1].attributes == {"identifier": "Wiki:42", "identifier_text": "Acme"}
    assert document.entities[0].attributes == {"note": "unsure"}
    assert links(document) == [
        ("Ada", "works_for", "Acme"),
        ("Ada Acme", "Agent", "Ada"),
        ("Ada Acme", "about", "Ada"),
        ("Ada", "Equiv", "Acme"),
        ("Ada", "Equiv", "Ada Acme"),
    ]
    assert [notice.first for notice in corpus.notices] == [f"{Path('a/d.ann')}:8"]
    assert read("a/d.ann") == read("a/d.txt") == corpus


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("\t", "    "),
        lambda text: text.replace("\n", " \n"),
    ],
)
def test_files_as_people_save_them(files, save):
    clean = "T1\tPER 0 3\tAda\nT2\tORG 0 3;11 15\tAda Acme\nR1\tr Arg1:T1 Arg2:T2\nA1\tx T1\n"
    files({"a/d.txt": TEXT, "a/d.ann": clean, "b/d.TXT": "\ufeff" + TEXT, "b/d.Ann": save(clean)})
    files({"b/._d.ann": b"\x00\x05\xff"})
    assert read("b") == read("a")
    assert not read("b").notices


@pytest.mark.parametrize(
    ("text", "offsets", "expected", "notice"),
    [
        ("Hi.\r\nBo ran.", "5 7", (5, 7), None),
        ("Hi.\r\nBo ran.", "4 6", (5, 7), "offset-unit: CRLF as one"),
        ("Hi.\nBo ran.", "5 7", (4, 6), "offset-unit: line end as two"),
        ("\ufeffHi. Bo", "5 7", (4, 6), "offset-unit: byte-order mark"),
        ("Hi. Al ran.", "4 6", (4, 6), "mention-mismatch"),
    ],
)
def test_the_mention_shows_how_offsets_count(files, text, offsets, expected, notice):
    files({"d.txt": text, "d.ann": f"T1\tPER {offsets}\tBo\n"})
    corpus = read("d.ann")
    assert spans(corpus[0]) == [(*expected, "PER")]
    assert noticed(corpus.notices, notice) == 1 if notice else not corpus.notices


def test_offsets_made_for_another_text_are_refused(files):
    ann = "".join(f"T{n}\tX {4 * n} {4 * n + 3}\tabc\n" for n in range(12))
    files({"d.txt": "Title " + "abc " * 12, "d.ann": ann})
    with pytest.raises(InputError, match=r"d\.ann:1: the offsets point at 'Tit', not 'abc'"):
        read("d.ann")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("T2\tPER zero 3\tAda", "expected T1"),
        ("T2\tPER 0 99\tAda x", "past the end"),
        ("T1\tORG 11 15\tAcme", "same id"),
        ("R1\tr Arg1:T1 Arg2:T9", "no entity has the id T9"),
        ("R1\tr Arg1:T1", "expected R1"),
        ("A1\tNegated T9", "no entity has the id T9"),
        ("what", "starts with"),
    ],
)
def test_bad_lines_are_named(files, bad, message):
    files({"d.txt": TEXT, "d.ann": f"T1\tPER 0 3\tAda\n\n{bad}\n"})
    with pytest.raises(InputError, match=rf"^d\.ann:3: .*{message}"):
        read("d.ann")


def test_a_text_without_annotations_abstains_and_annotations_need_a_text(files):
    files({"a/d10.txt": "x", "a/d2.txt": "y", "a/d2.ann": "", "b/d2.ann": "T1\tX 0 1\ty\n"})
    assert list(read("a")) == [Document("y", id="d2"), Document("x", None, id="d10")]
    with pytest.raises(InputError, match=r"d2\.ann: the text is missing"):
        read("b")
    assert mentions(read("b", text=read("a"))[0]) == [("y", "X")]


def test_subfolders_are_annotators_only_when_they_share_documents(files):
    files(
        {
            f"p/{who}/d.{kind}": content
            for who in ("kim", "lee")
            for kind, content in (("txt", "x"), ("ann", ""))
        }
    )
    files({"q/train/d.txt": "x", "q/test/d.txt": "y"})
    assert [(d.source, d.id) for d in read("p")] == [("kim", "d"), ("lee", "d")]
    assert [(d.source, d.id) for d in read("q")] == [(None, "test/d"), (None, "train/d")]


def test_lines_become_documents(files):
    ann = "T1\tPER 0 2\tBo\nT2\tPER 10 12\tAl\nT3\tX 3 12\tran Al\nR1\tr Arg1:T1 Arg2:T2\n"
    files({"d.txt": "Bo ran\r\n\r\nAl sat\r\n", "d.ann": ann})
    corpus = read("d.ann", lines=True)
    assert [(d.id, d.text, mentions(d)) for d in corpus] == [
        ("d-1", "Bo ran", [("Bo", "PER"), ("ran", "X")]),
        ("d-2", "Al sat", [("Al", "PER")]),
    ]
    assert (
        noticed(corpus.notices, "span-leaves-line")
        == noticed(corpus.notices, "relation-across-lines")
        == 1
    )


def test_a_merged_corpus_has_its_agreement_beside_it(files):
    first = [doc("Bo ran", (0, 2, "PER")), doc("Hm"), doc("Al sat", (0, 2, "PER"))]
    merged = merge([first, [*first[:2], doc("Al sat")]], method="union")
    write(merged, "out.ann")
    assert Path("out.txt").read_text() == "Bo ran\nHm\nAl sat\n"
    assert Path("out.ann").read_text() == "T1\tPER 0 2\tBo\nT2\tPER 10 12\tAl\n"
    assert Path("out.scr").read_text() == "1.0\nnan\n0.5\n"
    assert [document.agreement for document in read("out.ann")] == [1.0, None, 0.5]
    write(merged, "folder", format="brat")
    assert Path("folder/3.scr").read_text() == "0.5\n"


def test_a_span_across_a_line_end_is_written_in_fragments(files):
    write([doc("New\nYork", (0, 8, "big city"), id="d")], "out", format="brat")
    assert Path("out/d.ann").read_text() == "T1\tbig_city 0 3;4 8\tNew York\n"


def test_ids_cannot_leave_the_folder_or_collide(files):
    ids = ["../up", "/etc/x", "a", "A", "a-2", "", ".hidden", "x" * 300, "nul", "a\\b", "a.txt/b"]
    losses = write([doc(f"text {n}", id=name) for n, name in enumerate(ids)], "out", format="brat")
    assert [path.name for path in Path().iterdir()] == ["out"]
    written = read("out")
    assert len({str(document.id).lower() for document in written}) == len(ids)
    assert noticed(losses, "file-name-changed") == len(ids) - 1


def test_sources_with_like_names_keep_folders_of_their_own(files):
    names = ["Kim", "kim", "a/b", "a_b", "..", "\u00e9", "e\u0301"]
    documents = [doc("all", id="d", source=name) for name in names]
    documents += [doc(f"own {n}", id=n, source=name) for n, name in enumerate(names)]
    losses = write(documents, "out", format="brat")
    folders = [unicodedata.normalize("NFC", own.name).lower() for own in Path("out").glob("[!.]*")]
    assert len(set(folders)) == len(names)
    assert {len(own) for own in said(read("out")).values()} == {2}
    assert noticed(losses, "file-name-changed") == 2 * 5


@given(st.lists(st.text("aA./\\ -2txé\u0301\0", max_size=7), max_size=12))
def test_any_ids_give_distinct_paths_inside_the_folder(ids):
    paths = [PurePosixPath(f"{own}.txt") for own in safe_paths(ids)]
    assert len(set(paths)) == len(ids)
    entries = {own for path in paths for own in (path, *path.parents[:-1])}
    assert len({unicodedata.normalize("NFD", str(own)).lower() for own in entries}) == len(entries)
    assert not set(paths) & {own for path in paths for own in path.parents}
    assert not any(own.is_absolute() or own.name.startswith(".") for own in entries)


EVENTS = """T1	Gene 0 4	MDM2
T2	Regulation 5 11	blocks
T3	Expression 12 22	expression
T4	Gene 26 29	p53
T5	Gene 34 37	p21
R1	Coref Anaphor:T1 Antecedent:E3
E1	Regulation:T2 Cause:T1 Theme:E3
E2	Regulation:T2 Cause:T1 Theme:E4
E3	Expression:T3 Theme:T4
E4	Expression:T3 Theme:T5 Theme2:T4
A1	Speculation E2
N1	Reference T4 UniProt:P04637	Cellular tumor antigen
N2	Reference T4 HGNC:11998	TP53
#1	AnnotatorNotes T5	check this
A2	Sure R1 not at all
"""


def statements(ann):
    """The lines with each id replaced by what it stands for."""
    rows = dict(row.split("\t", 1) for row in ann.splitlines())

    def resolved(name):
        return re.sub(
            r"\b[TER][0-9]+\b",
            lambda own: f"({resolved(own[0])})",
            " ".join(sorted(rows[name].split(" "))),
        )

    return sorted(name[0] + resolved(name) for name in rows)


@pytest.mark.parametrize("steps", [["convert"], ["merge"], ["review"], ["jsonl", "convert"]])
def test_events_concepts_and_notes_come_back(files, cli, steps):
    lines = EVENTS.splitlines(True)
    for name, ann in (("a", lines), ("b", lines[::-1]), ("c", lines)):
        files(
            {
                f"{name}/d.txt": "MDM2 blocks expression of p53 and p21",
                f"{name}/d.ann": "".join(ann),
            }
        )
    sources = ["a"] if "convert" in steps else ["a", "b", "c"]
    if steps[0] == "jsonl":
        assert "Lost      nothing" in cli("convert", "a", "-o", "a.jsonl").out
        sources = ["a.jsonl"]
    run = cli(steps[-1], *sources, "-o", "out", "--to", "brat")
    assert ("Lost      nothing" in run.out) == ("convert" in steps)
    written = Path("out/d.ann").read_text()
    assert statements(written) == statements(EVENTS)
    assert "Regulation\tCause*:" in Path("out/annotation.conf").read_text()


@given(described_corpora() | corpora())
def test_the_lines_pass_brats_checks(corpus):
    with tempfile.TemporaryDirectory() as folder:
        write(corpus, folder, format="brat")
        text, ann = (Path(folder, f"d0.{end}").read_bytes().decode() for end in ("txt", "ann"))
    rows = [row.split("\t", 2) for row in ann.splitlines()]
    assert len({row[0] for row in rows}) == len(rows)
    types = {row[0]: row[1].split(" ")[0] for row in rows}
    triggers = dict(row[1].split(" ")[0].split(":")[::-1] for row in rows if row[0][0] == "E")
    assert all(types[name] == label for name, label in triggers.items())
    for name, fields, *tail in rows:
        if name[0] == "T":
            parts = (map(int, own.split(" ")) for own in fields.partition(" ")[2].split(";"))
            assert tail == [" ".join(text[start:end] for start, end in parts)]
        elif name[0] != "E":
            assert not set(re.findall(r"\bT[0-9]+", fields)) & set(triggers)
            assert name[0] != "N" or re.fullmatch(r"\S+ \S+ \S+?:\S+", fields)
