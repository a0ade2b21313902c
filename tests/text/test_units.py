import unicodedata

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from strategies import texts

from spanvote.text import units


@pytest.mark.parametrize(
    ("unit", "count"),
    [
        (units.utf8, lambda text: len(text.encode())),
        (units.utf16, lambda text: len(text.encode("utf-16-le")) // 2),
        (units.decomposed, lambda text: len(unicodedata.normalize("NFD", text))),
        (units.composed, lambda text: len(unicodedata.normalize("NFC", text))),
        (units.single_line_ends, lambda text: len(text.replace("\r\n", "\n"))),
    ],
)
@given(texts())
def test_one_offset_and_many_count_as_the_encoding_does(unit, count, text):
    ruler, points = unit(text), np.arange(len(text) + 1)
    expected = [count(text[:place]) for place in points]
    assert ruler.to_units(points).tolist() == [*map(ruler.to_units, points.tolist())] == expected
    assert [count(text[: ruler.to_points(own)]) for own in expected] == expected
    assert ruler.to_points(expected[-1] + 10**30) == len(text) + 10**30


@given(st.text("a \r\n", max_size=6))
def test_ascii_has_the_graphemes_that_unicode_gives_it(text):
    assert units.graphemes(text).to_units(np.array([len(text)])) == len(regex.findall(r"\X", text))
