"""What holds for every format: round trips, and output that is whole or absent."""

import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import EXAMPLE, annotations, doc, noticed
from hypothesis import given
from strategies import corpora, texts

from spanvote import Corpus, InputError, UsageError, read, write
from spanvote.io.formats import jsonl

TARGETS = [
    ("out.jsonl", None),
    ("out", "brat"),
    ("out.ann", None),
    ("out", "ehealthkd"),
    ("out.conll", None),
]
ONE = Corpus([doc("Bo ran", (0, 2, "PER"))])


def round_trip(corpus, name, format=None, lines=False, **options):
    with tempfile.TemporaryDirectory() as folder:
        losses = write(corpus, Path(folder, name), format=format, **options)
        return read(Path(folder, name), lines=lines), losses


def without_ids(corpus):
    return [replace(document, id=None) for document in corpus]


@given(corpora())
@pytest.mark.parametrize(("name", "format"), TARGETS[:2])
def test_write_then_read_gives_the_same_corpus(name, format, corpus):
    assert round_trip(corpus, name, format) == (corpus, ())


@given(corpora(texts(blanks=(" ", "  ", "\t", "\u00a0", "\u2028"))))
@pytest.mark.parametrize(("name", "format"), TARGETS[2:4])
def test_line_formats_keep_all_but_the_ids(name, format, corpus):
    again, losses = round_trip(corpus, name, format, lines=True)
    assert without_ids(again) == without_ids(corpus)
    assert [notice.code for notice in losses] == ["id-not-written"]


@given(corpora())
@pytest.mark.parametrize(("name", "format"), TARGETS[2:4])
def test_line_formats_keep_the_annotations_of_texts_with_line_ends(name, format, corpus):
    again, _ = round_trip(corpus, name, format, lines=True)
    assert list(map(annotations, again)) == list(map(annotations, corpus))


@given(corpora())
@pytest.mark.parametrize("scheme", ["iob1", "iob2", "ioe1", "bilou"])
def test_conll_keeps_or_counts_every_annotation(scheme, corpus):
    again, losses = round_trip(corpus, "out.conll", scheme=scheme)
    assert all(annotations(new) <= annotations(old) for new, old in zip(again, corpus, strict=True))
    lost = sum(noticed(losses, f"{own}-not-written") for own in ("gaps", "overlap", "misfit"))
    assert len(again.entities) + lost == len(corpus.entities)
    assert noticed(losses, "relation-not-written") == len(corpus.relations)
    assert round_trip(again, "out.conll", scheme=scheme) == (again, ())


@pytest.mark.parametrize(("name", "format"), TARGETS)
@pytest.mark.parametrize("documents", [[], [doc("nothing here")]])
def test_corpora_without_annotations(files, name, format, documents):
    write(documents, name, format=format)
    again = read(name, format=format, lines=True) if documents or format != "brat" else []
    assert without_ids(again) == documents


@pytest.mark.parametrize(("name", "format"), TARGETS)
def test_writing_again_replaces_the_output_but_never_an_input(files, name, format):
    write([doc("old")], name, format=format)
    write(ONE, name, format=format)
    written = read(name, lines=True)
    assert without_ids(written) == list(ONE)
    with pytest.raises(InputError, match="also an input"):
        write(written, name, format=format)


def test_an_input_is_recognised_behind_a_link(files):
    write(ONE, "a.jsonl")
    Path("b.jsonl").symlink_to("a.jsonl")
    with pytest.raises(InputError, match="also an input"):
        write(read("a.jsonl"), "b.jsonl")


def test_other_files_are_neither_deleted_nor_mixed_in(files):
    files(
        {"out/mine.txt": "x", "out/mine.ann": "", "notes.txt": "keep", "conf/annotation.conf": ""}
    )
    with pytest.raises(InputError, match=r"did not write, with mine\.ann in it"):
        write(ONE, "out", format="brat")
    with pytest.raises(InputError, match=r"notes\.txt would be overwritten"):
        write(ONE, "notes.ann")
    with pytest.raises(InputError, match="not a plain file"):
        write(ONE, "out", format="jsonl")
    write(ONE, "conf", format="brat")
    assert sorted(path.name for path in Path("conf").glob("[!.]*")) == [
        "1.ann",
        "1.txt",
        "annotation.conf",
    ]


@pytest.mark.parametrize(("name", "format"), TARGETS)
@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize("step", ["write_bytes", "replace"])
def test_a_failed_write_changes_nothing(files, monkeypatch, name, format, earlier, step):
    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    if earlier:
        write([doc("old")], name, format=format)
    before, works = snapshot(), getattr(Path, step)
    # Where the output takes several calls, the first one goes through.
    is_one_call = (name, earlier, step) == ("out", False, "replace")
    monkeypatch.setattr("spanvote.io.output.exchange", lambda *_: False)
    successes = iter([False] if is_one_call else [True, False])

    def fail_once(*arguments):
        if next(successes, True):
            return works(*arguments)
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, step, fail_once)
    with pytest.raises(InputError, match="No space left"):
        write(ONE, name, format=format)
    assert snapshot() == before


@pytest.mark.parametrize(("name", "format"), TARGETS)
def test_several_sources_stay_apart_or_are_refused(name, format):
    crowd = Corpus(doc("Bo ran", (0, 2, "PER"), id="d", source=who) for who in ("kim", "lee"))
    if (name, format) in TARGETS[:2]:
        assert round_trip(crowd, name, format)[0] == crowd
    else:
        with pytest.raises(InputError, match="Pick one with PATH#NAME: kim, lee"):
            round_trip(crowd, name, format)


def test_unknown_formats_are_named(files):
    files({"a.xyz": "what", "parts/a.jsonl": "{}", "parts/b/output_a_x.txt": ""})
    with pytest.raises(UsageError, match="--to"):
        write(ONE, "out.xyz")
    with pytest.raises(InputError, match="--from"):
        read("a.xyz")
    with pytest.raises(InputError, match=r"parts.\*"):
        read("parts")
    with pytest.raises(InputError, match=r"none\.jsonl: No such file"):
        read("none.jsonl")


@pytest.mark.parametrize("format", ["parquet", "xlsx"])
def test_a_compressed_format_is_not_gzipped(tmp_path, format):
    with pytest.raises(UsageError, match="compressed already"):
        write(ONE, tmp_path / "out.gz", format=format)


def test_json_lines_are_the_same_however_many_are_rendered_at_once(tmp_path, monkeypatch):
    corpus = read(EXAMPLE / "gold.jsonl")
    write(corpus, tmp_path / "whole.jsonl")
    monkeypatch.setattr(jsonl, "_ENTITIES_AT_ONCE", 2)
    write(corpus, tmp_path / "parts.jsonl")
    assert (tmp_path / "parts.jsonl").read_bytes() == (tmp_path / "whole.jsonl").read_bytes()
    assert read(tmp_path / "parts.jsonl") == corpus


@pytest.mark.filterwarnings("error")
def test_only_lost_annotations_give_a_warning(files):
    marks = (0, 2, "PER"), (7, 9, "PER")
    write([doc("Bo met Al", *marks, id="lost")], "a.conll")
    with pytest.warns(UserWarning, match="a.conll: 1 × relation, not written"):
        write([doc("Bo met Al", *marks, relations=[(0, 1, "met")])], "a.conll")
