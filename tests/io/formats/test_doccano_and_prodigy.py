import json
import zipfile
from pathlib import Path

import pytest
from helpers import doc, jsonl, links, mentions, noticed, said, zipped

from spanvote import Document, InputError, limits, merge, read, stats, write

BO = {"start": 0, "end": 2, "label": "PER"}
ANSWER = {"text": "Bo met Al", "_input_hash": 5, "answer": "accept", "spans": [BO]}


def lines(files, *rows):
    files({"a.jsonl": jsonl(*rows)})
    return read("a.jsonl")


class TestDoccano:
    def test_an_export_has_a_source_for_each_member(self, files):
        marked = {"id": 1, "text": "Bo ran", "label": [[0, 2, "PER"]], "Comments": []}
        members = {"kim.jsonl": jsonl(marked), "lee.jsonl": jsonl(marked | {"label": []})}
        members |= {
            "unknown.jsonl": jsonl({"id": 2, "data": "Al", "label": []}),
            "__MACOSX/._a.jsonl": "x",
        }
        files({"a.zip": zipped(members)})
        assert said(read("a.zip")) == {"kim": [[("Bo", "PER")], None], "lee": [None]}

    def test_an_empty_list_abstains_only_in_an_export(self, files):
        row = {"text": "Bo ran", "label": []}
        assert said(lines(files, row, row | {"Comments": []})) == {None: [[], None]}
        assert said(read("a.jsonl", format="doccano-approved")) == {None: [[], []]}

    def test_old_exports_name_users_on_each_span(self, files):
        marks = [{"label": 7, "start_offset": 0, "end_offset": 2, "user": user} for user in (1, 2)]
        corpus = lines(files, {"text": "Bo ran", "annotations": marks, "meta": {}})
        assert said(corpus) == {"1": [[("Bo", "7")]], "2": [[("Bo", "7")]]}

    @pytest.mark.parametrize("start", [11, 7, 3], ids=["utf16", "code points", "graphemes"])
    def test_the_edges_of_words_tell_the_unit(self, files, start):
        text = "👩\u200d👩\u200d👧🎉 Robertson running alongside"
        corpus = lines(files, {"text": text, "label": [[start, start + 9, "PER"]]})
        assert mentions(corpus[0]) == [("Robertson", "PER")]

    def test_a_doubtful_unit_follows_the_rest_of_the_file_or_is_reported(self, files):
        doubtful = {"text": "🎉東京都庁", "entities": [[2, 4, "LOC"]]}
        alone = lines(files, doubtful)
        assert (mentions(alone[0]), noticed(alone.notices, "offset-unit-ambiguous")) == (
            [("東京", "LOC")],
            1,
        )
        both = lines(files, doubtful, {"text": "🎉 Bo ran", "entities": [[2, 4, "PER"]]})
        assert (mentions(both[0]), both.notices) == ([("京都", "LOC")], ())

    def test_a_relation_needs_its_entities(self, files):
        row = {
            "text": "Bo",
            "entities": [{"id": 1, "label": "X", "start_offset": 0, "end_offset": 2}],
        }
        with pytest.raises(InputError, match=r"a\.jsonl:1: a relation has the end 2"):
            lines(files, row | {"relations": [{"from_id": 1, "to_id": 2, "type": "r"}]})

    @pytest.mark.parametrize(
        "keys",
        [
            {"labels": [[3, 6, "OLD"]], "label": [[0, 2, "PER"]]},
            {"spans": [BO | {"label": "OLD"}], "answer": "accept", "label": [[0, 2, "PER"]]},
            {"label": "sport", "entities": [{"start_offset": 0, "end_offset": 2, "label": "PER"}]},
        ],
    )
    def test_what_was_imported_with_a_text_is_no_vote(self, files, keys):
        (document,) = lines(files, {"text": "Bo ran", **keys, "Comments": ["odd"]})
        assert (mentions(document), document.metadata["note"]) == ([("Bo", "PER")], "odd")
        assert next(iter(keys)) in document.metadata

    def test_every_written_line_has_the_same_keys_and_no_null(self, files):
        documents = [
            doc("🎉 Bank of Chad", (2, 14, "ORG"), (10, 14, "LOC"), id=1, metadata={"year": 2001}),
            Document("Unread", None),
        ]
        (notice,) = write(documents, "a.jsonl", format="doccano")
        assert (notice.code, notice.is_flaw) == ("overlap-needs-setting", False)
        first, second = map(json.loads, Path("a.jsonl").read_text(encoding="utf-8").splitlines())
        assert first.keys() == second.keys()
        assert None not in second.values()
        assert list(read("a.jsonl")) == documents


class TestArchives:
    ROW = jsonl({"text": "Bo ran", "label": [[0, 2, "PER"]]})

    def test_the_unpacked_size_is_limited(self, files, monkeypatch):
        files({"a.zip": zipped({f"{name}.jsonl": self.ROW * 100 for name in "abc"})})
        monkeypatch.setattr(limits, "UNPACKED_BYTES", 300 * len(self.ROW))
        assert len(read("a.zip")) == 300
        monkeypatch.setattr(limits, "UNPACKED_BYTES", 299 * len(self.ROW))
        with pytest.raises(InputError, match=r"a\.zip: it unpacks to over"):
            read("a.zip")

    def test_nothing_is_unpacked_to_disk(self, files, tmp_path):
        files({"in/a.zip": zipped({"kim.jsonl": self.ROW, "../lee.jsonl": self.ROW})})
        read("in/a.zip")
        assert [path.name for path in tmp_path.rglob("*")] == ["in", "a.zip"]

    @pytest.mark.parametrize(
        ("content", "message"),
        [
            (b"PK nonsense", "is damaged"),
            (zipped({"a.jsonl": ROW}, zipfile.ZIP_STORED).replace(b"Bo", b"Al"), "cannot unpack"),
            (zipped({"a.jsonl": ROW}, zipfile.ZIP_BZIP2), "unusual compression"),
            (zipped({"a.jsonl": ROW + "{"}), r"a\.zip/a\.jsonl:2: this is not valid JSON"),
        ],
        ids=range(4),
    )
    def test_a_bad_archive_is_named(self, files, content, message):
        files({"a.zip": content})
        with pytest.raises(InputError, match=message):
            read("a.zip")


class TestProdigy:
    def test_only_accepted_answers_vote(self, files):
        corpus = lines(
            files,
            ANSWER | {"_annotator_id": "kim"},
            ANSWER | {"_session_id": "lee", "answer": "reject"},
            ANSWER | {"_session_id": "max", "spans": None},
        )
        assert said(corpus) == {"kim": [[("Bo", "PER")]], "lee": [None], "max": [[]]}

    def test_a_second_answer_replaces_the_first_but_binary_ones_add_up(self, files):
        other = ANSWER | {"spans": [{"start": 7, "end": 9, "label": "PER"}]}
        assert said(lines(files, ANSWER, other)) == {None: [[("Al", "PER")]]}
        wrong = ANSWER | {"spans": [BO | {"label": "LOC"}], "answer": "reject"}
        binary = (row | {"_view_id": "ner"} for row in (ANSWER, wrong, other))
        assert said(lines(files, *binary)) == {None: [[("Bo", "PER"), ("Al", "PER")]]}

    def test_a_rejected_span_is_no_mark(self, files):
        al = {"start": 7, "end": 9, "label": "PER", "answer": "reject"}
        link = {"head_span": BO, "child_span": al, "label": "met"}
        (document,) = lines(files, ANSWER | {"spans": [BO, al], "relations": [link]})
        assert (mentions(document), links(document)) == ([("Bo", "PER")], [])

    def test_sessions_that_are_named_by_their_time_are_one_person(self, files):
        days = ("2025-01-07_08-15-00", "news-2025-01-08_09-00-59")
        rows = (ANSWER | {"text": f"Bo {day}", "_session_id": day} for day in days)
        assert said(lines(files, *rows)) == {None: [[("Bo", "PER")]] * 2}

    def test_a_task_without_spans_to_mark_abstains(self, files):
        row = {"text": "Bo", "_input_hash": 1, "answer": "accept", "_view_id": "choice"}
        assert said(lines(files, row)) == {None: [None]}

    def test_a_relation_may_join_a_bare_token(self, files):
        link = {
            "head_span": BO,
            "child_span": {"start": 3, "end": 6, "label": None},
            "label": "did",
        }
        (document,) = lines(files, ANSWER | {"relations": [link]})
        assert mentions(document) == [("Bo", "PER"), ("met", "ENTITY")]
        assert links(document) == [("Bo", "did", "met")]

    def test_the_tokens_show_what_offsets_count(self, files):
        span = {"start": 3, "end": 5, "token_start": 1, "token_end": 1, "label": "PER"}
        tokens = [{"text": word} for word in ("🎉", "Bo", "ran")]
        corpus = lines(files, {"text": "🎉 Bo ran", "tokens": tokens, "spans": [span]})
        assert mentions(corpus[0]) == [("Bo", "PER")]

    def test_a_reviewer_never_votes_beside_the_annotators(self, files):
        versions = [
            ANSWER | {"sessions": ["kim", "lee"]},
            ANSWER | {"sessions": ["max"], "spans": []},
        ]
        corpus = lines(files, ANSWER | {"versions": versions, "_annotator_id": "boss"})
        assert said(corpus) == {None: [[("Bo", "PER")]]}
        counts = stats("a.jsonl#versions")
        assert (list(counts.sources), counts.entities) == (["kim", "lee", "max"], 2)


def test_a_binary_annotator_abstains_on_spans_that_were_never_shown(files):
    text, marks = "Ada joined Acme in May.", [(0, 3, "PER"), (11, 15, "ORG"), (19, 22, "DATE")]
    task = {"text": text, "answer": "accept", "_view_id": "ner", "_input_hash": 1}
    shown = [[{"start": start, "end": end, "label": label}] for start, end, label in marks]
    files({"kim.jsonl": jsonl(task | {"spans": shown[2]}, task | {"spans": shown[0]})})
    merged = merge({"kim": "kim.jsonl", "lee": [doc(text, *marks)]}, method="majority")
    assert [(own.text, own.score) for own in merged[0].entities] == [
        ("Ada", 1),
        ("Acme", 1),
        ("May", 1),
    ]
