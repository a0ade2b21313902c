from unicodedata import normalize

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from strategies import texts

from spanvote.text.hashes import mix
from spanvote.text.texts import BLANKS, WORD, Texts, text_key
from spanvote.text.words import Words, is_inside_word


def split(*given_texts):
    words = Words(pl.Series(given_texts))
    every = np.arange(len(words))
    return [
        given_texts[doc][start:end]
        for doc, start, end in zip(*words.spans(every, every), strict=True)
    ]


def test_a_word_is_a_run_of_letters_and_digits():
    assert split("Bo's B12,\r\ne\u0301te\u0301", "", "x") == [
        *("Bo", "'", "s", "B12", ",", "e\u0301te\u0301", "x")
    ]


def test_scripts_without_spaces_are_cut_at_every_letter():
    assert split("東京タワーへgo") == [*"東京タワーへ", "go"]


@given(st.lists(texts(), min_size=2, max_size=4))
def test_fingerprints_are_equal_exactly_where_the_characters_are(given_texts):
    hashes = Words(pl.Series(given_texts)).text_hashes
    keys = ["".join(text.lower().split()) for text in given_texts]
    assert (hashes[:, None] == hashes).tolist() == [[a == b for b in keys] for a in keys]


def test_case_counts_only_on_request():
    words = Words(pl.Series(["Bo BO Bo"]))
    assert len(set(words.word_hashes)) == 1
    first, second, third = words.hashes(words.start, words.end, cased=True)
    assert first == third != second
    assert words.shapes[0] == words.shapes[2] != words.shapes[1]


def test_the_order_of_mixed_columns_matters():
    one, two = np.array([1]), np.array([2])
    assert mix(one, two) != mix(two, one)


@given(texts())
def test_a_mention_may_start_and_end_where_a_word_does(text):
    words = Words(pl.Series([text]))
    _, starts, ends = words.spans(every := np.arange(len(words)), every)
    inside = {
        place for start, end in zip(starts, ends, strict=True) for place in range(start + 1, end)
    }
    assert {place for place in range(len(text) + 1) if is_inside_word(text, place)} == inside


@given(st.lists(st.none() | st.text("a \t\x00\x1f\x7fé\xa0\u200b😀", max_size=4)))
def test_keys_and_visible_characters_leave_out_just_the_blanks(given_texts):
    column = pl.Series("text", given_texts, pl.String)
    keys = column.to_frame().select(text_key(pl.col("text"))).to_series().to_list()
    assert keys == [own and normalize("NFD", "".join(WORD.findall(own))) for own in given_texts]
    laid_out = Texts(column.drop_nulls())
    assert laid_out.visible.tolist() == [own not in BLANKS for own in laid_out.joined]
