"""A small real encoder, loaded as a user would load it."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import doc, links, mentions
from hypothesis import given
from hypothesis import strategies as st

from spanvote import InputError, UsageError, load_model, load_tagger, merge, tag, train
from spanvote.learn.encoder import Encoder, _windows

NAME = "sentence-transformers/all-MiniLM-L6-v2"
EXAMPLE = Path(__file__).parents[2] / "examples" / "clinic"
needs_extra = pytest.mark.skipif(not find_spec("transformers"), reason="needs the encoder extra")
FOODS = [
    "apple",
    "banana",
    "bread",
    "cheese",
    "rice",
    "pasta",
    "soup",
    "salad",
    "pizza",
    "cake",
    "butter",
    "honey",
    "lemon",
    "mango",
    "onion",
    "garlic",
    "tomato",
    "potato",
    "carrot",
    "chicken",
    "bacon",
    "yogurt",
    "noodles",
    "cookies",
    "grapes",
    "peach",
    "cherry",
    "beans",
    "corn",
    "sausage",
    "pancakes",
    "chocolate",
    "spinach",
    "salmon",
    "cereal",
    "pie",
    "steak",
    "sandwich",
    "melon",
    "pudding",
]
OTHERS = [
    "table",
    "window",
    "pencil",
    "river",
    "engine",
    "jacket",
    "mirror",
    "ladder",
    "carpet",
    "bridge",
    "camera",
    "wallet",
    "hammer",
    "pillow",
    "truck",
    "guitar",
    "helmet",
    "candle",
    "laptop",
    "tower",
    "garden",
    "bicycle",
    "button",
    "curtain",
    "rocket",
    "statue",
    "tunnel",
    "violin",
    "hotel",
    "island",
    "magnet",
    "needle",
    "piano",
    "radio",
    "shovel",
    "tractor",
    "umbrella",
    "wheel",
    "airport",
    "castle",
]


def document(number, finds_food=True):
    words = [FOODS[number], OTHERS[number]][:: 1 if number % 3 else -1]
    text = f"Bo saw {words[0]} and {words[1]}."
    food = text.index(f" {FOODS[number]}") + 1
    marks = [(0, 2, "PER"), (food, food + len(FOODS[number]), "FOOD")]
    return doc(text, *marks[: 1 + finds_food], relations=[(0, 1, "saw")] * finds_food, id=number)


GOLD = [document(own) for own in range(30)]
SOURCES = {
    name: [document(own, own < 30 and own % step == 0) for own in range(40)]
    for name, step in (("a", 2), ("b", 3), ("c", 5))
}


def foods_found(documents):
    return sum(mentions(own)[1:] == [(FOODS[own.id], "FOOD")] for own in documents)


@pytest.fixture(scope="module")
def encoder():
    return Encoder(NAME)


@pytest.fixture
def folder(encoder, files):
    from huggingface_hub import try_to_load_from_cache

    return shutil.copytree(Path(try_to_load_from_cache(NAME, "config.json")).parent, Path("copy"))


@needs_extra
def test_it_finds_what_no_source_marked_and_a_saved_model_needs_it(folder):
    from safetensors.numpy import load_file, save_file

    merged = merge(SOURCES, gold=GOLD, encoder=NAME, min_documents=1)
    assert foods_found(merged[30:]) >= 8 > foods_found(merge(SOURCES, gold=GOLD)[30:])
    assert merged.summary.encoder == NAME
    merged.model.save("m.json")
    assert (
        len(json.loads(Path("m.json").read_text())["model"]["blocks"]["encoder"]["revision"]) == 40
    )
    for given_encoder in (None, folder):
        assert merge(SOURCES, model="m.json", encoder=given_encoder)[30:] == merged[30:]
    answers = {name: own[35] for name, own in SOURCES.items()}
    assert mentions(load_model("m.json").predict(merged[35].text, answers)) == mentions(merged[35])

    weights = load_file(folder / "model.safetensors")
    save_file(
        {name: own * 1.1 for name, own in weights.items() if own.dtype.kind == "f"},
        folder / "model.safetensors",
    )
    with pytest.raises(InputError, match="other weights"):
        merge(SOURCES, model="m.json", encoder=folder)


@needs_extra
def test_a_tagger_keeps_its_encoder(files):
    train([GOLD], encoder=NAME, workers=1).save("t.json")
    tagged = tag(load_tagger("t.json"), SOURCES["a"][30:])
    assert foods_found(tagged) >= 8
    assert sum(links(own) == [("Bo", "saw", FOODS[own.id])] for own in tagged) >= 8


@needs_extra
def test_a_texts_vectors_do_not_depend_on_the_others(encoder):
    texts = pl.Series(["Bo ate pie", "", "pie " * 900 + "[SEP] \x00", "Al ate rice"])
    spans = np.array([[0, 7, 10], [2, 3596, 3599], [2, 3606, 3607], [3, 7, 11]]).T
    together, alone = encoder.vectors(texts, *spans), Encoder(NAME).vectors(texts, *spans[:, :1])
    assert np.allclose(together[:1], alone, atol=0.05)
    assert np.abs(together).sum(axis=1).astype(bool).tolist() == [True, True, False, True]


@needs_extra
def test_only_safetensors_load_and_no_code_runs(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        Encoder(str(folder))
    (folder / "own.py").write_text("open('ran', 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config | own))
    with pytest.raises(InputError, match="custom code"):
        Encoder(str(folder))
    assert not Path("ran").exists()


@given(st.integers(0, 2000), st.integers(8, 300))
def test_each_piece_is_taken_from_one_window_that_holds_it(count, size):
    windows = list(_windows(count, size))
    assert [piece for _, low, high in windows for piece in range(low, high)] == list(range(count))
    assert all(first <= low < high <= first + size for first, low, high in windows)


def test_it_needs_gold_and_stack():
    for more in ({}, {"gold": GOLD, "method": "majority"}):
        with pytest.raises(UsageError, match="--encoder"):
            merge(SOURCES, encoder=NAME, **more)


def test_without_it_the_summary_counts_what_was_missed_and_pytorch_is_not_imported(files):
    assert merge(SOURCES, gold=GOLD).summary.gold_unmarked == pytest.approx(8 / 60)
    code = (
        f"import glob, sys, spanvote; e = {str(EXAMPLE)!r};"
        "spanvote.merge(glob.glob(e + '/sources/*'), gold=e + '/gold.jsonl');"
        "spanvote.train(e + '/gold.jsonl', workers=1); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
