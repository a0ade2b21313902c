"""CSV, TSV, xlsx and frames, as people and programs save them."""

import io
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from helpers import doc, links, mentions, said, spans, zipped
from hypothesis import given
from strategies import corpora

from spanvote import Corpus, Document, Entity, InputError, from_frame, merge, read, to_frame, write

TEXT = 'Zoë Ek, "Acme"; Oslo'
BOTH = [(0, 6, "PER"), (9, 13, "ORG")]
QUOTED = '"Zoë Ek, ""Acme""; Oslo"'
CLEAN = f"id,text,start,end,label\n7,{QUOTED},0,6,PER\n7,{QUOTED},9,13,ORG\n"


def workbook(**sheets):
    with xlsxwriter.Workbook(content := io.BytesIO(), {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


SAVED = {
    "clean.csv": CLEAN,
    "excel.csv": f"\ufeffsep=;\r\nEntities, May;;\r\n;;;;\r\n ID ;Text;START;End;Label\r\n"
    f"7,0;{QUOTED};0,0;6;PER\r\n;;;;\r\n;;9.0;13;ORG \r\n".replace("7,0", "7.0"),
    "pandas.csv": f",doc_id,sentence,text,begin,end,type\n"
    f"0,7,{QUOTED},Zoë Ek,0,6,PER\n1,7,,Acme,9,13,ORG\n",
    "bare.tsv": f"id\ttext\tstart\tend\tlabel\n7\t{TEXT}\t0\t6\tPER\n7\t{TEXT}\t9\t13\tORG\n",
    "unicode.txt": f"id\ttext\tstart\tend\tlabel\n7\t{QUOTED}\t0\t6\tPER\n7\t\t9\t13\tORG\n".encode(
        "utf-16"
    ),
    "mentions.csv": f"id,text,entity,label\n7,{QUOTED},Zoë Ek,PER\n7,{QUOTED},Acme,ORG\n",
    "documents.csv": f"id,text,entities\n7,{QUOTED},\"[(0, 6, 'PER'), (9, 13, 'ORG')]\"\n",
    "replies.csv": f'id,text,response\n7,{QUOTED},"PER: Zoë Ek\nORG: Acme"\n',
    "a.xlsx": workbook(
        Notes=[["Read me"]],
        Marks=[
            ["Title"],
            [],
            [None, "Id", "Start", "End", "Label"],
            [None, 7, 0, 6, "PER"],
            [None, 7, 9, 13, "ORG"],
        ],
        Texts=[["id", "text"], [7, TEXT]],
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_ways_to_save_one_table(files, name):
    files({name: SAVED[name]})
    (document,) = read(name)
    assert (document.id, document.text, spans(document), document.metadata) == (7, TEXT, BOTH, {})
    assert not any(own.attributes for own in document.entities)


@pytest.mark.parametrize(
    "rows",
    [
        "id,start,end,label\n7,0,6,PER",
        "id,text,label\n7,Zoë Ek,PER",
        "id,text,start,end,label\n7,Ek,4,6,PER",
    ],
)
def test_the_text_may_come_from_elsewhere(files, rows):
    files({"a.csv": rows})
    (document,) = read("a.csv", text=Corpus([Document(TEXT, None, id=7)]))
    assert (document.text, document.entities[0].end) == (TEXT, 6)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("start", [4, 5])
def test_line_ends_in_a_cell_count_as_the_offsets_show(files, newline, start):
    if (newline, start) != ("\n", 5):
        files(
            {
                "a.csv": f'text,start,end,label\n"Hey\nBob ran",{start},{start + 3},PER\n'.replace(
                    "\n", newline
                )
            }
        )
        assert mentions(read("a.csv")[0]) == [("Bob", "PER")]


def test_annotators_have_a_column_or_a_sheet(files):
    header, marks = (
        ["text", "mention", "label"],
        {"kim": ["Bo ran", "Bo", "PER"], "lee": ["Bo ran"]},
    )
    files({"a.csv": "Annotator,text,mention,label\nkim,Bo ran,Bo,PER\nlee,Bo ran,,\n"})
    files({"a.xlsx": workbook(**{name: [header, row] for name, row in marks.items()})})
    assert said(read("a.csv")) == said(read("a.xlsx")) == {"kim": [[("Bo", "PER")]], "lee": [[]]}


def test_a_missing_row_is_a_vote_where_the_annotator_saw_everything(files):
    rows = [
        f"{name},{n},Bo met Al {n},{mention},PER"
        for name in "abc"
        for n in range(30)
        for mention in ("Bo", "Al")
        if name == "a" or n != 9
    ]
    files({"a.csv": "\n".join(["annotator,id,text,mention,label", *rows])})
    assert len(merge("a.csv", method="majority").entities) == 58


@pytest.mark.parametrize(
    "relations",
    [
        "id,head,label,tail\n7,Zoë Ek,at,Acme",
        "id;head_start;head_end;tail_start;tail_end;relation\n7;0;6;9;13;at",
    ],
)
def test_relations_have_a_file_of_their_own(files, relations):
    files({"a.csv": CLEAN, "a_relations.csv": relations})
    assert links(read("a.csv")[0]) == [("Zoë Ek", "at", "Acme")]
    assert merge(["a.csv", "a_relations.csv"]).summary.sources == ("a",)


@pytest.mark.parametrize(
    "rows",
    [
        'Sentence #,Word,POS,Tag\nSentence: 1,Bo,NNP,B-PER\n,Ek,NNP,I-PER\n,",",X,O\n'
        "Sentence: 2,Al,NNP,B-PER",
        'token;label\nBo;PER\nEk;PER\n",";\n;\nAl;PER\n.;\n.;\n.;',
        'sentence_id\tword\ttag\n1\tBo\tB-PER\n1\tEk\tI-PER\n1\t"\tO\n2\tAl\tB-PER\n2\t"\tO',
    ],
)
def test_a_row_for_each_token(files, rows):
    files({"a.csv": rows})
    assert said(read("a.csv")) == {None: [[("Bo Ek", "PER")], [("Al", "PER")]]}


def test_a_column_of_tags_for_each_annotator(files):
    files({"a.csv": "token,kim,lee\nBo,B-PER,O\nran,O,O\n"})
    assert said(read("a.csv")) == {"kim": [[("Bo", "PER")]], "lee": [[]]}


def test_label_studios_export(files):
    marks = json.dumps([{"start": 0, "end": 2, "text": "Bo", "labels": ["PER"]}]).replace('"', '""')
    files(
        {"a.csv": f'annotation_id,annotator,id,label,text\n1,4,9,"{marks}",Bo ran\n2,5,9,,Bo ran\n'}
    )
    assert said(read("a.csv")) == {"4": [[("Bo", "PER")]], "5": [[]]}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("Bo ran,0,2,PER", r"a\.csv: found no header.*'Bo ran'.*--field"),
        ("text,start,end,label\nBo, ran,0,2,PER", r"a\.csv:2: the row has 5 cells"),
        ('text,start,end,label\n\n"Bo ran,0,2,PER', r"a\.csv:3: the quotes"),
        ("text,start,end,label\nBo ran,0,two,PER", r"a\.csv:2: found no offsets"),
        ("text,start,end,label\nBo ran,0,20,PER", r"a\.csv:2.*past the end"),
        ("text,Text,start,end,label\nBo,Bo,0,2,PER", r"a\.csv:1: 2 columns"),
        ("text,a,b,label\nBo ran,0,2,PER", r"a\.csv.*'a', 'b'.*--field"),
    ],
)
def test_bad_tables_are_refused(files, rows, message):
    files({"a.csv": rows})
    with pytest.raises(InputError, match=message):
        read("a.csv")


def test_columns_can_be_named(files):
    files({"a.tsv": "Satz\tvon\tbis\tArt\nBo ran\t0\t2\tPER"})
    fields = {"text": "Satz", "start": "von", "end": "bis", "label": "Art"}
    assert said(read("a.tsv", fields=fields)) == {None: [[("Bo", "PER")]]}


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
def test_text_that_looks_like_a_formula_stays_text(files, name):
    documents = [doc(text, (0, 2, "=X"), id=text) for text in ("=1+1", "@a", "-b", "'=c")]
    write(documents, name)
    assert list(read(name)) == documents
    if name == "a.xlsx":
        sheet = pytest.importorskip("openpyxl").load_workbook(name).active
        assert {cell.data_type for row in sheet.rows for cell in row} == {"s", "n"}
    else:
        cells = pl.read_csv(name, separator="," if name == "a.csv" else "\t", infer_schema=False)
        assert not any(own[0] in "=+-@" for row in cells.rows() for own in row)


def test_old_relations_go_when_a_table_is_written_again(files):
    write([doc(TEXT, *BOTH, relations=[(0, 1, "at")])], "a.csv")
    write([doc(TEXT, *BOTH)], "a.csv")
    assert not len(read("a.csv").relations)


def test_a_merge_survives_in_a_table(files):
    sources = [[doc(TEXT, *BOTH, relations=[(0, 1, "at")]), doc("Hi"), doc("Hi")]] * 2
    merged = merge(sources, gold=[doc("Hi")], empty_gold="keep")
    for name, format in (("a.csv", None), ("a.xlsx", None), ("b.csv", "document-table")):
        assert (write(merged, name, format=format), read(name)) == ((), merged)


@pytest.mark.parametrize("rows", ["entities", "documents"])
def test_a_frame_survives_a_trip_through_csv(files, rows):
    pandas = pytest.importorskip("pandas")
    gapped = Entity(
        0, 13, "X", fragments=[(0, 3), (9, 13)], sources=["a", "b"], attributes={"n": 1}, score=0.5
    )
    corpus = Corpus([doc(TEXT, gapped, *BOTH, id=1), doc("Hi", id=2)])
    to_frame(corpus, rows=rows, pandas=True).to_csv("a.csv")
    assert (
        read("a.csv")
        == from_frame(pandas.read_csv("a.csv"))
        == from_frame(pl.read_csv("a.csv"))
        == corpus
    )


@pytest.mark.parametrize(
    "sheet",
    [
        '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>',
        "<row>" + '<c t="s"><v>0</v></c>' * 40_000 + "</row>",
    ],
    ids=["a far cell", "one long string in many cells"],
)
def test_a_small_workbook_that_unpacks_to_much(files, sheet):
    parts = {
        "xl/worksheets/sheet1.xml": sheet,
        "xl/sharedStrings.xml": "<si>" + "a" * 30_000 + "</si>",
    }
    files({"a.xlsx": zipped(parts)})
    with pytest.raises(InputError, match="limit"):
        read("a.xlsx")


class TestStandardOutput:
    def test_only_the_result_goes_there(self, cli, files):
        files({"a.csv": CLEAN})
        run = cli("merge", "a.csv", "-o", "-")
        assert (json.loads(run.out)["text"], "standard output" in run.err) == (TEXT, True)
        assert cli("convert", "a.csv", "-o", "-", "--to", "tsv").out.startswith("id\ttext")

    def test_several_files_cannot(self, cli):
        write([doc(TEXT, *BOTH, relations=[(0, 1, "at")])], "a.jsonl")
        runs = [cli("convert", "a.jsonl", "-o", "-", "--to", own) for own in ("brat", "csv")]
        assert [(run.status, run.out) for run in runs] == [(2, "")] * 2


@given(corpora())
def test_whole_columns_give_what_single_rows_give(corpus):
    frame = to_frame([replace(own, relations=()) for own in corpus]).drop(
        "fragments", "sources", "attributes"
    )
    with tempfile.TemporaryDirectory() as folder:
        plain, titled = Path(folder, "a.csv"), Path(folder, "b.csv")
        plain.write_bytes(frame.write_csv().encode())
        titled.write_bytes(b"Entities\n" + plain.read_bytes())
        assert list(read(plain)) == list(read(titled))


@pytest.mark.parametrize("library", ["polars", "pandas"])
@pytest.mark.parametrize("more", [{}, {"note": ["checked", None]}])
def test_numbers_in_a_frame_stay_whole_beside_an_empty_cell(library, more):
    cells = {"start": [0.0, None], "end": [2.0, None], "label": [1.0, None]}
    columns = {"id": [-3, 10**16], "text": ["Bo ran", "It rained"], **cells, **more}
    corpus = from_frame(pytest.importorskip(library).DataFrame(columns))
    assert [(own.id, mentions(own)) for own in corpus] == [(-3, [("Bo", "1")]), (10**16, [])]


@pytest.mark.parametrize("ids", [[1, "b"], [1, 10**30]])
def test_a_pandas_column_may_hold_what_no_polars_column_can(ids):
    columns = {"id": ids, "text": ["Bo ran", "Al ran"], "start": 0, "end": 2, "label": "P"}
    corpus = from_frame(pytest.importorskip("pandas").DataFrame(columns))
    assert [own.id for own in corpus] == ids


def test_a_table_of_documents_may_have_no_rows(files):
    files({"a.csv": "id,text,entities\n"})
    assert list(read("a.csv")) == []


def test_an_annotator_is_one_in_any_letter_case(files):
    files({"a.csv": "annotator,text,start,end,label\nkim,Bo Al,0,2,P\nKIM,Bo Al,3,5,P\n"})
    assert said(read("a.csv")) == {"kim": [[("Bo", "P"), ("Al", "P")]]}


def test_blanks_around_a_token_are_no_text(files):
    files({"a.tsv": "```\nsentence_id\ttoken\ttag\n1\t Bo \tB-P\n1\tran\tO\n```\n"})
    assert [own.text for own in read("a.tsv")] == ["Bo ran"]


def test_a_blank_after_each_separator_is_no_text(files):
    files({"a.csv": "id, text, start, end, label\n1, Bo ran, 0, 2, P\n"})
    assert mentions(read("a.csv")[0]) == [("Bo", "P")]


def test_offsets_without_any_text_are_refused(files):
    files({"a.csv": "id,start,end,label\n1,0,2,P\n"})
    with pytest.raises(InputError, match=r"a\.csv:2: the text is missing"):
        read("a.csv")
