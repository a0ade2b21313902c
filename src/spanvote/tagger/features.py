"""What the entity models see of each token. Tagger files hold these hashes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from spanvote.arrays import Ints, expand, offsets
from spanvote.learn.features import SparseFeatures
from spanvote.text.hashes import Hashes, mix
from spanvote.text.tokens import Tokens
from spanvote.text.words import Words

_LONGEST_WORD = 40
_GROUP = 3


def hashes(strings: pl.Series, cased: bool = False) -> Hashes:
    """A hash for each string."""
    words = Words(strings)
    return words.hashes(*words.text_places, cased)


@dataclass(frozen=True)
class Spelling:
    """Hashes of each token in lower case, of its shape such as `Aa`, and of its ending."""

    word: Hashes
    shape: Hashes
    ending: Hashes

    @staticmethod
    def of(tokens: Tokens) -> "Spelling":
        words, which = tokens.words, tokens.word
        columns = hashes(words), hashes(_shapes(words, "+"), True), hashes(words.str.tail(3))
        return Spelling(*(column[which] for column in columns))


def _shapes(words: pl.Series, repeat: str) -> pl.Series:
    for kind, sign in ((r"[\p{Lu}\p{Lt}]", "A"), (r"[\p{Ll}\p{Lo}\p{Lm}]", "a"), (r"\p{N}", "0")):
        words = words.str.replace_all(kind + repeat, sign)
    return words


def token_features(tokens: Tokens) -> SparseFeatures:
    own, beside, words = Spelling.of(tokens), tokens.beside, tokens.words
    by_word = {
        "cased": hashes(words, cased=True),
        "long shape": hashes(_shapes(words.str.head(6), ""), cased=True),
        **{f"prefix {size}": hashes(words.str.head(size)) for size in (2, 3, 4)},
        **{f"suffix {size}": hashes(words.str.tail(size)) for size in (1, 2, 4, 5)},
    }
    joins = mix(tokens.joined, beside(tokens.joined.astype(np.int8), 1))
    compound = np.cumsum(~tokens.joined) - 1
    first = np.flatnonzero(~tokens.joined)
    last = np.append(first, len(tokens))[1:] - 1
    columns: dict[str, Ints | Hashes] = {
        "bias": np.zeros(len(tokens), np.int8),
        **{name: column[tokens.word] for name, column in by_word.items()},
        "word": own.word,
        "ending": own.ending,
        "shape": own.shape,
        "joins": mix(joins, own.shape),
        "compound size": mix(np.minimum(last - first, 8)[compound], joins),
        "compound ending": own.ending[last][compound],
        "shapes": mix(beside(own.shape, -1), own.shape, beside(own.shape, 1)),
    }
    for step in (-2, -1, 1, 2):
        columns[f"word {step}"] = beside(own.word, step)
        columns[f"shape {step}"] = beside(own.shape, step)
    for step in (-1, 1):
        columns[f"ending {step}"] = beside(own.ending, step)
        columns[f"pair {step}"] = mix(own.word, beside(own.word, step))
    for number, column in enumerate(tokens.parse.T):
        columns |= {f"parse {number} {step}": beside(column, step) for step in (-1, 0, 1)}
    return SparseFeatures.joined(SparseFeatures.of(len(tokens), columns), _letter_groups(tokens))


def _letter_groups(tokens: Tokens) -> SparseFeatures:
    """Every run of a few characters inside each token."""
    words = Words(tokens.words.str.head(_LONGEST_WORD))
    start, end = words.text_places
    counts = np.maximum(end - start - _GROUP + 1, 0)
    place, first = expand(start, start + counts)[1], offsets(counts)
    token, group = expand(first[tokens.word], first[tokens.word + 1])
    return SparseFeatures.some(
        len(tokens), "letters", token, words.hashes(place, place + _GROUP)[group]
    )
