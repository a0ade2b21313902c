import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from spanvote.text import search
from spanvote.text.search import Strings


def found(strings, texts):
    own = Strings(pl.Series(strings, dtype=pl.String))
    return sorted(
        zip(*(a.tolist() for a in own.find(pl.Series(texts, dtype=pl.String))), strict=True)
    )


@settings(max_examples=60)
@given(st.randoms(use_true_random=False), st.sampled_from([16, 1 << 18]))
def test_it_finds_what_a_plain_search_does(random, chunk):
    words = ["Ada", "met", "北京", "😀Bo", "in", "Oslo."]
    texts = [
        "".join(f"{random.choice(words)}{n}" for n in range(random.randrange(30))) for _ in range(5)
    ]
    cuts = [(text, random.randrange(len(text) + 1)) for text in texts * 4]
    strings = [text[start : start + random.randrange(70)] for text, start in cuts]
    expected = {
        (strings.index(string), row, start)
        for string in strings
        for row, text in enumerate(texts)
        for start in range(len(text))
        if len(string) >= search.SHORTEST and text.startswith(string, start)
    }
    usual, search._CHUNK = search._CHUNK, chunk
    try:
        assert found(strings, texts) == sorted(expected)
    finally:
        search._CHUNK = usual


def test_a_periodic_text_does_not_multiply_the_work():
    assert len(found(["-" * size for size in range(8, 2000)], ["-" * 200_000])) == 1992
