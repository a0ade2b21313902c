from pathlib import Path

import pytest
from helpers import doc, links, mentions, noticed

from spanvote import InputError, read, write

TEXT = "El asma afecta.\nUna tos seca dura.\n"
ENTITIES = "1\t3 7\tConcept\tasma\n2\t20 23;24 28\tConcept\ttos seca\n3\t29 33\tAction\tdura\n"
RELATIONS = "subject\t3\t2\n"


def folder(name, text=TEXT, entities=ENTITIES, relations=RELATIONS):
    return {
        f"{name}/output_x.txt": text,
        f"{name}/output_a_x.txt": entities,
        f"{name}/output_b_x.txt": relations,
    }


def test_each_line_is_a_document(files):
    files(folder("a"))
    first, second = read("a")
    assert mentions(first) == [("asma", "Concept")]
    assert (second.entities[0].start, second.entities[0].end, second.entities[0].fragments) == (
        4,
        12,
        (),
    )
    assert links(second) == [("dura", "subject", "tos seca")]
    assert read("a/output_x.txt") == read("a/output_a_x.txt") == read("a")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\t", " "),
        lambda text: text.replace("\t", " \t "),
        lambda text: text.replace("subject", "Subject") + "\n\n",
        lambda text: text.replace("\t3\t", "\tT3\t").replace("\n3\t", "\nT3\t"),
        str.rstrip,
    ],
)
def test_files_as_people_save_them(files, save):
    files(folder("a") | folder("b", *map(save, (TEXT, ENTITIES, RELATIONS))))
    assert read("b") == read("a")
    assert not read("b").notices


def test_the_flaws_of_real_submissions_are_mended_and_counted(files):
    entities = (
        "1\t3 7;8 8\tConcept\tasma \n"
        "2\t24 28;20 23\tConcept\tseca tos\n"
        "3\t8 14;16 19\tAction\tafecta Una\n"
        "4\t29 33\tAction\tdurar\n"
        "5\t29 33\tAction\tdura\n"
        "5\t29 33\tAction\tdura\n"
    )
    relations = "subject\t3\t1\nsubject\t3\t1\ntarget\t3\t2\nis-a\t2\t2\n"
    files(folder("a", TEXT, entities, relations) | {"a/output_b_x_run1.txt": "junk"})
    corpus = read("a")
    assert mentions(corpus[0]) == [("asma", "Concept"), ("afecta", "Action")]
    assert mentions(corpus[1]) == [("tos seca", "Concept")] + [("dura", "Action")] * 3
    assert links(corpus[0]) == [("afecta", "subject", "asma")]
    assert links(corpus[1]) == [("tos seca", "is-a", "tos seca")]
    found = {notice.code: (notice.count, Path(notice.first).name) for notice in corpus.notices}
    assert found == {
        "stray-file": (1, "output_b_x_run1.txt"),
        "empty-fragment": (1, "output_a_x.txt:1"),
        "fragment-order": (1, "output_a_x.txt:2"),
        "span-leaves-line": (1, "output_a_x.txt:3"),
        "mention-mismatch": (1, "output_a_x.txt:4"),
        "repeated-entity": (2, "output_a_x.txt:5"),
        "repeated-relation": (1, "output_b_x.txt:2"),
        "relation-across-lines": (1, "output_b_x.txt:3"),
        "self-relation": (1, "output_b_x.txt:4"),
    }


def test_empty_and_missing_annotation_files(files):
    files(folder("a", TEXT, "", "") | {"b/input_x.txt": TEXT, "b/output_a_x.txt": ENTITIES})
    assert [document.entities for document in read("a")] == [(), ()]
    assert noticed(read("b").notices, "no-relation-file") == 1


@pytest.mark.parametrize(
    ("entities", "relations", "message"),
    [
        (ENTITIES + "4\t3-7\tConcept\tasma\n", "", r"output_a_x\.txt:4: expected an id"),
        (ENTITIES + "\n4\t3 7\n", "", r"output_a_x\.txt:5: expected an id"),
        (ENTITIES + "4\t90 95\tConcept\tx\n", "", r"output_a_x\.txt:4: the span 90-95 runs past"),
        (ENTITIES + "1\t8 14\tAction\tafecta\n", "", r"output_a_x\.txt:4: an earlier entity"),
        (ENTITIES, RELATIONS + "target\t3\n", r"output_b_x\.txt:2: expected a label"),
        (ENTITIES, RELATIONS + "target\t3\t9\n", r"output_b_x\.txt:2: no entity has the id 9"),
        (ENTITIES, "target\t3\tx\n", r"output_b_x\.txt:1: no entity has the id x"),
        ("", RELATIONS, r"output_b_x\.txt:1: no entity has the id 3"),
    ],
)
def test_bad_lines_are_named(files, entities, relations, message):
    files(folder("a", TEXT, entities, relations))
    with pytest.raises(InputError, match=message):
        read("a")


def test_words_are_written_as_fragments_for_the_official_scorer(files):
    write(
        [doc("Hm."), doc("Una tos seca", (4, 12, "Concept"))], "scenario1-main", format="ehealthkd"
    )
    written = Path("scenario1-main/output_a_scenario1.txt").read_text()
    assert written == "1\t8 11;12 16\tConcept\ttos seca\n"
