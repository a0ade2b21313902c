"""No name can be tested against a saved model, unless several documents have it."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from batching import sharded
from helpers import doc

from spanvote import InputError, load_model, merge, merge_files, train, write
from spanvote.learn.features import SparseFeatures
from spanvote.models.arrays import unpack
from spanvote.models.blocks import store_method
from spanvote.tagger.features import hashes
from spanvote.text.hashes import mix
from spanvote.text.words import Words, name_hashes

NAMES = {"Rare": 4, "Common": 5, "Secret": 8, "Copied": 1}
FILLERS = [f"Name{n % 12}" for n in range(72)]


def documents(errors):
    rows = [(name, n) for name, count in NAMES.items() for n in range(count)]
    rows += [("Copied", 0)] * 6 + [(name, n) for n, name in enumerate(FILLERS)]
    for place, (name, n) in enumerate(rows):
        text, size = f"{name} met Bo on day {n}", len(name)
        marks = [(0, size, "PER"), (size + 5, size + 7, "PER")]
        if errors and place % 7 == errors:
            marks[1] = size + 11, size + 14, "PER"
        yield doc(text, *marks, relations=[(0, 1, "met")], id=place)


TRUTH = list(documents(0))
SOURCES = {f"s{errors}": list(documents(errors)) for errors in (1, 2, 3)}
EXCLUDED = [[own for own in TRUTH if own.text.startswith("Secret")]]


def stored_numbers(value):
    """Every 64-bit number in a model's state, wherever it is."""
    if isinstance(value, dict) and value.get("type") == "<u8":
        return set(unpack(value, np.ndarray).tolist())
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return set().union(*map(stored_numbers, items))


def guesses(name):
    """What somebody who knows the code would look for."""
    words = Words(pl.Series([name]))
    plain, label = words.word_hashes, name_hashes(("PER",))
    kinds = ("string", "word", "inside", "alone", "first", "last", "head", "tail", "label")
    keys = [mix(name_hashes((kind,)), own) for kind in kinds for own in (plain, mix(plain, label))]
    keys += [mix(own, label) for own in keys]
    return set(np.concatenate([plain, words.hashes(words.start, words.end, True), *keys]).tolist())


def leaked(path):
    with open(path, encoding="utf-8") as file:
        numbers = stored_numbers(json.load(file))
    return {name for name in NAMES if guesses(name) & numbers}


@pytest.mark.parametrize(
    "options", [{}, {"gold": TRUTH, "method": "stack"}], ids=["consensus", "stack"]
)
def test_only_common_wording_is_saved(files, options):
    merge(SOURCES, min_documents=1, **options).model.save("all.json")
    assert leaked("all.json") == set(NAMES)
    merged = merge(SOURCES, **options)
    merged.model.save("usual.json")
    assert leaked("usual.json") == {"Common", "Secret"}
    assert merge(SOURCES, model="usual.json") == merge(SOURCES, model=merged.model)
    merge(SOURCES, exclude=EXCLUDED, min_documents=1, **options).model.save("a.json")
    assert leaked("a.json") == set(NAMES) - {"Secret"}


def test_a_large_merge_saves_the_same(files):
    for name, own in SOURCES.items():
        write(own, f"{name}.jsonl")
    options = {"gold": TRUTH, "method": "stack", "exclude": EXCLUDED}
    with sharded():
        merge_files(
            [f"{name}.jsonl" for name in SOURCES], "a.jsonl", save_model="a.json", **options
        )
    assert leaked("a.json") == {"Common"}
    whole = merge(SOURCES, **options).model
    assert store_method(load_model("a.json").method) == store_method(whole.method)


def test_a_model_of_nothing_but_excluded_documents_still_works(files):
    merge(SOURCES, gold=TRUTH, method="stack", exclude=[TRUTH]).model.save("a.json")
    assert not leaked("a.json")
    assert len(merge(SOURCES, model="a.json").entities) > len(TRUTH)


def in_one_note(corpus, name):
    """The sentences with this name become those of one article."""
    note = {"document": "note"}
    return [replace(own, metadata=note) if own.text.startswith(name) else own for own in corpus]


def known_to_tagger(corpus, **options):
    train(corpus, workers=1, **options).save("tagger.json")
    with open("tagger.json", encoding="utf-8") as file:
        numbers = stored_numbers(json.load(file))
    columns = dict.fromkeys(("word", "word -1"), hashes(pl.Series([*NAMES])))
    keys = SparseFeatures.of(len(NAMES), columns)
    return {[*NAMES][row] for row, key in zip(keys.owner, keys.key, strict=True) if key in numbers}


def test_a_tagger_holds_no_wording_of_one_article(files):
    corpus = in_one_note(TRUTH, "Secret")
    assert known_to_tagger(corpus, min_documents=1) == set(NAMES)
    assert known_to_tagger(corpus) == {"Rare", "Common"}
    assert known_to_tagger(corpus, min_documents=5) == {"Common"}
    with pytest.raises(InputError, match="only 3 texts"):
        train(TRUTH[:3], min_documents=5)


def test_a_corpus_of_one_article_is_counted_by_sentence(files):
    assert known_to_tagger(in_one_note(TRUTH[3:17], "")) == {"Common", "Secret"}


@pytest.mark.parametrize("gold", [None, TRUTH], ids=["consensus", "stack"])
def test_the_sentences_of_one_note_count_once(files, gold):
    sources = {name: in_one_note(own, "Secret") for name, own in SOURCES.items()}
    merge(sources, gold=gold, method="stack" if gold else "auto").model.save("a.json")
    assert leaked("a.json") == {"Common"}
