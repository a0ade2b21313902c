"""Results show themselves, and frames and dicts go in as they are."""

from dataclasses import replace
from pathlib import Path

import lxml.html
import numpy as np
import pytest
from helpers import doc, mentions
from hypothesis import given
from strategies import described_corpora

import spanvote
from spanvote import Corpus, Search, merge, to_frame

EXAMPLE = Path(__file__).parents[2] / "examples" / "clinic"
SOURCES, GOLD = sorted((EXAMPLE / "sources").iterdir()), EXAMPLE / "gold.jsonl"
MARKUP = "<img src=x> $a$"
USUAL = doc("Bo met Al", (0, 2, "P"), (7, 9, "P"), relations=[(0, 1, "met")], id=7)


def test_results_print_short_and_show_users_text_as_text():
    corpus = Corpus(doc(f"{MARKUP} {n}", (0, 4, MARKUP), (0, 8, "B"), id=n) for n in range(20))
    sources = {MARKUP: corpus, "b": corpus}
    results = [corpus, corpus[0], spanvote.score(sources, corpus), spanvote.agree(sources)]
    for own in (*results, spanvote.compare(sources, corpus, methods=["majority"])):
        page = lxml.html.fromstring(own._repr_html_())
        assert MARKUP in page.text_content()
        assert not page.xpath("//img")
        assert len(repr(own)) < 120
    report = merge(sources, report=True).report
    assert lxml.html.fromstring(report._repr_html_()).get("srcdoc") == report.html


def test_documents_are_found_by_id():
    corpus = Corpus([doc("Al", id="a"), USUAL])
    assert (corpus["a"].text, corpus.get(7), corpus.get("b")) == ("Al", USUAL, None)
    with pytest.raises(KeyError):
        corpus["b"]


@given(described_corpora())
def test_dicts_give_the_corpus_back(corpus):
    if len(corpus):
        assert spanvote.io.sources.Loader().corpus(corpus.to_dicts()) == corpus


def test_a_merge_takes_frames_and_dicts_and_lists_what_it_rejected():
    entities = [{"start": np.int64(0), "end": 6, "label": "P", "score": np.float32(0.5)}]
    odd = [{"id": 7, "text": USUAL.text, "entities": entities}]
    frame = to_frame([replace(USUAL, relations=())])
    sources = {"kim": frame, "lee": [USUAL.to_dict()], "max": odd}
    merged = merge(sources, method="majority", rejected=True)
    assert mentions(merged[0]) == [("Bo", "P"), ("Al", "P")]
    rows = merged.rejected.select("id", "kind", "mention", "label", "sources").rows()
    assert rows == [("7", "entity", "Bo met", "P", ["max"])]
    assert mentions(merge([frame, odd], gold=odd)[0]) == [("Bo met", "P")]
    assert merge([frame, frame], rejected=True).rejected.is_empty()


def test_a_merge_takes_the_commands_options(files):
    files({"rule.toml": 'score = "union"'})
    assert merge(SOURCES, config="rule.toml") == merge(SOURCES, method="union")
    own = merge(SOURCES, gold=GOLD, method="search", generations=2, seed=3, among="rules")
    assert own == merge(SOURCES, gold=GOLD, method=Search(generations=2, seed=3, among="rules"))
