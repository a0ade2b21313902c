"""A byte-order mark says how a file is encoded, and `--encoding` does for the rest."""

import pytest
from batching import same_both_ways
from helpers import doc, mentions
from test_fuzz import SAMPLES, files_of, folder_with

from spanvote import InputError, UsageError, read, write

TEXT_SAMPLES = sorted(
    set(SAMPLES) - {"parquet", "xlsx", "spacy", "xmi", "jsonl/gzipped", "inception"}
)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("sample", TEXT_SAMPLES)
def test_utf16_with_a_mark_is_read_like_utf8(sample, encoding):
    saved = {
        name: ("\ufeff" + own.decode("utf-8-sig").replace("UTF-8", "UTF-16")).encode(encoding)
        for name, own in files_of(sample).items()
    }
    with folder_with(files_of(sample)) as usual, folder_with(saved) as other:
        assert read(other) == read(usual)


def test_other_encodings_are_named(files, cli):
    files({"a.conll": "José B-PER\n".encode("cp1252"), "gold.conll": "\ufeffJosé B-PER\n"})
    with pytest.raises(InputError, match=r"a\.conll:1: this is not UTF-8.*--encoding"):
        read("a.conll")
    assert mentions(read("a.conll", encoding="latin-1")[0]) == [("José", "PER")]
    assert "1.000" in cli("score", "a.conll", "--gold", "gold.conll", "--encoding", "cp1252").out
    for name in ("nonsense", "base64"):
        with pytest.raises(UsageError, match="no text encoding"):
            read("a.conll", encoding=name)


@pytest.mark.parametrize(("saved", "named"), [("utf-16", None), ("cp1252", "cp1252")])
def test_a_large_merge_reads_them_too(files, saved, named):
    write([doc(f"José {n}", (0, 4, "PER")) for n in range(30)], "a.jsonl")
    with open("a.jsonl", encoding="utf-8") as file:
        files(dict.fromkeys(("b.jsonl", "c.jsonl"), file.read().encode(saved)))
    merged, _ = same_both_ways(["b.jsonl", "c.jsonl"], chunk=500, encoding=named)
    assert mentions(merged[29]) == [("José", "PER")]
