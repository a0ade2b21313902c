"""Tokens, tags and the dynamic programs under the tagger."""

import itertools
import unicodedata

import numpy as np
import polars as pl
import pycrfsuite
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from strategies import texts

from spanvote.arrays import run_starts
from spanvote.learn import crf
from spanvote.learn.chains import Chains
from spanvote.progress import quiet
from spanvote.tagger.encoding import Mentions, decode, encode, holdable
from spanvote.tagger.features import token_features
from spanvote.tagger.tags import TagSet
from spanvote.text.tokens import LONGEST_SENTENCE, tokenise

seeds = st.integers(0, 2**32 - 1)
chain_lengths = st.lists(st.integers(1, 4), min_size=1, max_size=3).map(np.array)


def tokens_of(*strings):
    return tokenise(pl.Series(strings, dtype=pl.String))


def sentences(text):
    tokens = tokens_of(text)
    opens = run_starts(tokens.sentence)
    edges = zip(tokens.start[opens], tokens.end[np.roll(opens, -1)], strict=True)
    return [text[start:end] for start, end in edges]


def features(*strings):
    traits = token_features(tokens_of(*strings))
    return [sorted(traits.key[traits.owner == token]) for token in range(traits.size)]


def test_tokens_split_at_every_change_of_kind():
    tokens = tokens_of("5-HT3 (né) 漢字")
    assert " ".join(tokens.words.gather(tokens.word)) == "5 - HT 3 ( né ) 漢 字"


@given(st.lists(texts() | st.sampled_from(["", " "]), max_size=3))
def test_tokens_cover_exactly_what_is_not_blank(strings):
    tokens = tokens_of(*strings)
    for doc, text in enumerate(strings):
        edges = zip(tokens.start[tokens.doc == doc], tokens.end[tokens.doc == doc], strict=True)
        assert "".join(text[start:end] for start, end in edges) == "".join(text.split())


@pytest.mark.parametrize(
    "parts",
    [
        ["It rained.", "Dr. J. Smith paid 3.5 euros, e.g. for tea!", "Why?"],
        ["A title\n", "A line that was\nwrapped\n\n", "lower case"],
        ["雨です。", "はい"],
    ],
)
def test_sentences(parts):
    assert sentences(" ".join(parts)) == [part.strip() for part in parts]


def test_a_long_text_is_cut_into_short_chains():
    assert tokens_of("word " * 5000).chain_lengths.max() == LONGEST_SENTENCE
    tokens = tokens_of("This is short. " * 2000)
    assert tokens.chain_lengths.max() < 300
    assert run_starts(tokens.sentence)[run_starts(tokens.chain)].all()


def test_features_ignore_how_a_text_was_saved_or_tokenised():
    text = "José (aged 5) saw Oslo.\nIt snowed."
    for same in (
        text.replace("\n", "\r\n"),
        unicodedata.normalize("NFD", text),
        "José ( aged 5 ) saw Oslo . It snowed .",
    ):
        assert features(same) == features(text)
    assert features(*text.split("\n")) == features(text)
    assert features(text.lower()) != features(text)


def paths(length, tags):
    """Every sequence of tags, with its steps from O at the start to O at the end."""
    for path in itertools.product(range(tags), repeat=length):
        yield list(path), ([0, *path], [*path, 0])


@given(chain_lengths, seeds, st.booleans())
def test_viterbi_equals_brute_force(lengths, seed, is_bieso):
    random = np.random.default_rng(seed)
    legal = TagSet(2).flat_transitions() if is_bieso else random.random((5, 5)) < 0.4
    legal[0, 0] = True
    scores = random.normal(size=(lengths.sum(), len(legal)))
    expected = []
    for own in np.split(scores, lengths.cumsum()[:-1]):
        allowed = [path for path, steps in paths(*own.shape) if legal[steps].all()]
        expected += max(allowed, key=lambda path: own[range(len(path)), path].sum())
    assert Chains(lengths).best(scores, legal).tolist() == expected


@given(chain_lengths, seeds)
def test_marginals_equal_brute_force(lengths, seed):
    random = np.random.default_rng(seed)
    scores, transitions = 3 * random.normal(size=(lengths.sum(), 3)), random.normal(size=(3, 3))
    expected = []
    for own in np.split(scores, lengths.cumsum()[:-1]):
        mass = np.zeros(own.shape)
        for path, steps in paths(*own.shape):
            cells = range(len(path)), path
            mass[cells] += np.exp(own[cells].sum() + transitions[steps].sum())
        expected.append(mass / mass[0].sum())
    assert Chains(lengths).marginals(scores, transitions) == pytest.approx(np.vstack(expected))


def test_the_stored_weights_give_crfsuites_own_probabilities(monkeypatch):
    random = np.random.default_rng(0)
    tags = random.choice([0, 2, 3], 200)
    table = random.random((200, 6)) < 0.2 + 0.5 * np.eye(6)[tags]
    theirs = []

    class Watched(pycrfsuite.Tagger):
        def info(self):
            self.set([np.flatnonzero(row).astype(str).tolist() for row in table[:30]])
            theirs.extend([self.marginal(tag, place) for tag in "012"] for place in range(30))
            return super().info()

    monkeypatch.setattr(pycrfsuite, "Tagger", Watched)
    matrix = sparse.csr_array(table.astype(float))
    training_set = crf.TrainingSet(matrix, np.arange(200), tags, np.full(20, 10))
    (weights,) = crf.learn([training_set], 1, quiet)
    ours = weights.probabilities(matrix[:30], 4, Chains(np.array([30])))
    # The two differ only in what stands outside the chain, which fades within a few tokens.
    assert ours[10:20, [0, 2, 3]] == pytest.approx(np.array(theirs[10:20]), abs=1e-4)
    assert not ours[:, 1].any()


def as_mentions(entities):
    owner = [number for number, (_, own) in enumerate(entities) for _ in own]
    tokens = [token for _, own in entities for token in sorted(own)]
    return Mentions(*(np.array(part, int) for part in ([e[0] for e in entities], owner, tokens)))


def as_entities(mentions):
    own = (mentions.token[mentions.owner == number].tolist() for number in range(len(mentions)))
    return sorted(zip(mentions.label.tolist(), own, strict=True))


@pytest.mark.parametrize(
    ("letters", "entities"),
    [
        ("BILUO", [(0, [0, 1, 2]), (1, [3])]),
        ("BOBV", [(0, [0, 3]), (0, [2, 3])]),
        ("VVLOL", [(0, [0, 1, 2]), (0, [0, 1, 4])]),
        ("BIV", [(0, [0, 1, 2]), (1, [2])]),
        ("BVIVL", [(0, [0, 1, 2, 3, 4]), (1, [1]), (1, [3])]),
        ("BUL", [(0, [0, 2]), (1, [1])]),
    ],
)
def test_bilouv_holds_overlaps_and_gaps(letters, entities):
    tagset, chain = TagSet(2, tangled=True), np.zeros(len(letters), int)
    tags = encode(as_mentions(entities), tagset, len(letters))
    assert "".join("BILUVO"[role] for role in tagset.role[tags]) == letters
    assert as_entities(decode(tags, tagset, chain)) == entities
    assert holdable(as_mentions(entities), 2, chain).all()


@given(st.lists(st.tuples(st.integers(0, 1), st.sets(st.integers(0, 9), min_size=1, max_size=3))))
def test_what_is_held_comes_back_from_its_tags(entities):
    mentions, tagset, chain = as_mentions(entities), TagSet(2, tangled=True), np.zeros(10, int)
    held = mentions.where(holdable(mentions, 2, chain))
    assert bool(len(held)) == bool(entities)
    assert as_entities(decode(encode(held, tagset, 10), tagset, chain)) == as_entities(held)


@given(st.lists(st.integers(0, 10), max_size=12))
def test_any_tags_decode_into_distinct_entities_within_their_chains(tags):
    tags, chain = np.array(tags, int), np.arange(len(tags)) // 5
    found = decode(tags, TagSet(2, tangled=True), chain)
    assert set(found.token) == set(np.flatnonzero(tags))
    assert len(set(found.hashes())) == len(found)
    first, last = found.edges
    assert (chain[first] == chain[last]).all()
