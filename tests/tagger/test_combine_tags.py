import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanvote import InputError, UsageError, combine_tags

IOB2 = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
BIESO = ["O", *(f"{role}-{label}" for label in ("PER", "LOC") for role in "BIES")]


def rows(names, *tokens):
    """A model that gives each token these chances, and O the rest."""
    table = [[token.get(name, 0) for name in names] for token in tokens]
    return [[1 - sum(row), *row[1:]] for row in table], names


def is_legal(tags, names):
    for before, after in itertools.pairwise(["O", *tags, "O"]):
        continues = after[0] in "IE"
        if continues and not (before[0] in "BI" and before[1:] == after[1:]):
            return False
        if names is BIESO and before[0] in "BI" and not continues:
            return False
    return True


@given(st.sampled_from([IOB2, BIESO]), st.integers(0, 4), st.integers(0, 10**6), st.floats(0.1, 2))
def test_the_result_is_the_best_legal_sequence(names, length, seed, o_weight):
    arrays = np.random.default_rng(seed).dirichlet(np.ones(len(names)), (2, length))
    chance = arrays.mean(axis=0) * np.where(np.array(names) == "O", o_weight, 1)
    legal = [tags for tags in itertools.product(names, repeat=length) if is_legal(tags, names)]
    best = max(
        legal, key=lambda tags: np.prod([chance[i, names.index(t)] for i, t in enumerate(tags)])
    )
    models = [(arrays[0], names), (arrays[1][:, ::-1], names[::-1])]
    assert combine_tags(models, o_weight=o_weight) == list(best)


def test_the_even_spread_dilutes_a_merged_label():
    fine = rows(IOB2, {"B-PER": 0.45})
    coarse = rows(["O", "B-NAME", "I-NAME"], {"B-NAME": 0.6})
    merged = {"NAME": ["PER", "LOC"]}
    assert combine_tags([fine, coarse], merged=merged) == ["B-PER"]
    assert combine_tags([fine, coarse], merged=merged, spread="even") == ["O"]


def test_tags_without_a_label_stand_for_all_labels():
    spotter = rows(["O", "B", "I"], {"B": 0.9}, {"I": 0.9})
    unsure = rows(IOB2, {"B-LOC": 0.3, "B-PER": 0.1}, {"I-LOC": 0.3})
    assert combine_tags([unsure]) == ["O", "O"]
    assert combine_tags([spotter, unsure]) == ["B-LOC", "I-LOC"]
    assert combine_tags([spotter]) == ["B", "I"]


@pytest.mark.parametrize("spread", ["proportional", "even"])
def test_a_model_abstains_on_labels_that_it_lacks(spread):
    people = rows(["O", "B-PER", "I-PER"], {"B-PER": 0.6}, {}, {})
    places = rows(["O", "B-LOC"], {}, {"B-LOC": 0.6}, {"B-LOC": 0.3})
    assert combine_tags([people, places], spread=spread) == ["B-PER", "B-LOC", "O"]
    both = rows(IOB2, {"B-PER": 0.6}, {"B-LOC": 0.6}, {})
    assert combine_tags([people, both], spread=spread) == ["B-PER", "B-LOC", "O"]


def test_schemes_and_letter_cases_may_be_mixed():
    iob2 = rows(IOB2, {"B-PER": 0.9}, {"I-PER": 0.9}, {"B-PER": 0.9})
    bilou = rows(["o", "b-per", "i-per", "l-per", "u-per"], {"b-per": 0.4}, {"l-per": 0.4}, {})
    assert combine_tags([iob2, bilou], o_weight=0.5) == ["B-PER", "E-PER", "S-PER"]


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ([([[2.0, -1.0]], ["O", "B-X"])], "apply softmax"),
        ([([[np.nan, 1.0]], ["O", "B-X"])], "row 0"),
        ([([[[0.5, 0.5]]], ["O", "B-X"])], r"tokens × 2 tags; got \(1, 1, 2\)"),
        ([([[0.5, 0.5]], ["O", "LABEL_1"])], "'LABEL_1' is no tag"),
        ([([[0.5, 0.5]], ["I-X", "B-X"])], "no O"),
        ([([[0.5, 0.3, 0.2]], ["O", "B-X", "B-x"])], "repeats another"),
        ([rows(IOB2, {}), rows(IOB2, {}, {})], r"share their tokens, and have \[1, 2\]"),
    ],
)
def test_bad_input_gets_a_clear_error(models, message):
    with pytest.raises(InputError, match=message):
        combine_tags(models)


@pytest.mark.parametrize("options", [{"spread": "wide"}, {"o_weight": 0}, {"o_weight": np.nan}])
def test_bad_options_are_named(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        combine_tags([rows(IOB2, {})], **options)
