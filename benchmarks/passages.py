"""Sources that cut the text differently, or fail halfway, beside the same sources intact.

passages.py            F1 on the fitting parts
passages.py --test     on the test parts, with the targets
passages.py --scale    the time and memory of placing sentences in their documents
"""

import json
import re
import sys
import tempfile
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from data import SETS
from processes import command_cost
from targets import check, finish
from trial import corpora

import spanvote
from spanvote import Document

NAMES = "pet-llm", "hipe2020-fr", "conll03-systems"
MOST_LOSS = 0.01
ARTICLE = 12
WINDOW, STRIDE = 60, 45


def articles(documents, size):
    """Sets of single sentences need longer documents first."""
    for first in range(0, len(documents), size):
        text, entities = "", []
        for own in documents[first : first + size]:
            entities += [shifted(entity, len(text)) for entity in own.entities or ()]
            text += own.text + "\n"
        is_answered = any(own.entities is not None for own in documents[first : first + size])
        yield Document(text.rstrip(), entities if is_answered else None)


def shifted(entity, by):
    return replace(entity, start=entity.start + by, end=entity.end + by, text=None)


def passage(document, start, end):
    """An entity across its edge is cut, as a model would see it."""
    entities = document.entities and [
        shifted(replace(own, start=max(own.start, start), end=min(own.end, end)), -start)
        for own in document.entities
        if own.start < end and own.end > start
    ]
    return Document(document.text[start:end], entities)


def sentences(document):
    edges = [0, *(own.end() for own in re.finditer(r"[.!?] +|\n", document.text))]
    for start, end in pairwise([*edges, len(document.text)]):
        if document.text[start:end].strip():
            yield passage(document, start, end)


def windows(document):
    words = [own.span() for own in re.finditer(r"\S+", document.text)]
    for first in range(0, max(len(words) - WINDOW + STRIDE, 1), STRIDE):
        yield passage(document, words[first][0], words[first : first + WINDOW][-1][1])


def as_articles(data):
    """Every source has every text, with no id."""
    given = {name: list(own) for name, own in corpora(*data.sources).items()}
    texts = {own.id: own.text for documents in given.values() for own in documents}
    size = ARTICLE if np.mean([*map(len, texts.values())]) < 200 else 1
    sources = {}
    for name, documents in given.items():
        by_id = {own.id: own for own in documents}
        listed = [by_id.get(id, Document(text, None)) for id, text in texts.items()]
        sources[name] = list(articles(listed, size))
    return sources


def quality(is_test):
    print("| Set | Intact | Cut | No whole text | A third abstain | A third fail |\n|" + "---|" * 6)
    for data in map(SETS.get, NAMES):
        whole = as_articles(data)

        def f1(sources, gold=data.test if is_test else data.fit):
            return spanvote.score([spanvote.merge(sources)], gold, only="entities")[0].f1

        def cut(*ways, whole=whole):
            return {
                name: [part for own in documents for part in ways[turn % len(ways)](own)]
                for turn, (name, documents) in enumerate(whole.items())
            }

        def stopped(entities, whole=whole):
            return {
                name: [
                    replace(own, entities=entities)
                    if turn % 3 == 0 and 2 * n >= len(documents)
                    else own
                    for n, own in enumerate(documents)
                ]
                for turn, (name, documents) in enumerate(whole.items())
            }

        variants = whole, cut(lambda own: [own], sentences, windows), cut(sentences, windows)
        row = [*map(f1, variants), f1(stopped(None)), f1(stopped([]))]
        print(f"| {data.name} |", " | ".join(f"{own:.3f}" for own in row), "|")
        check(abs(row[0] - row[1]) <= MOST_LOSS, f"{data.name}, cut")
        check(abs(row[3] - row[4]) <= MOST_LOSS, f"{data.name}, failing")


def write_sources(folder, count):
    """Sentences from few templates, so that most begin alike, and one in each document repeats."""
    random = np.random.default_rng(0)
    syllables = np.array(["ka", "lo", "mi", "ru", "sen", "ta", "vi", "bor", "ne", "du"])
    with (folder / "whole.jsonl").open("w") as whole, (folder / "parts.jsonl").open("w") as parts:
        for _ in range(count):
            names = ["".join(own).title() for own in syllables[random.integers(10, size=(18, 4))]]
            lines = [
                f"Officials said on Monday that {one} will move to a new office in {other}."
                for one, other in zip(names[::2], names[1::2], strict=True)
            ]
            lines.insert(5, "Nobody could be reached for a comment on that.")
            marks = [{"start": 0, "end": 9, "label": "ORG"}]
            print(json.dumps({"text": " ".join(lines), "entities": marks}), file=whole)
            for line in lines:
                print(
                    json.dumps({"text": line, "entities": marks * line.startswith("O")}), file=parts
                )


def scale():
    results = []
    for count in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as name:
            write_sources(folder := Path(name), count)
            sources, output = sorted(folder.iterdir()), folder / "out.jsonl"
            results.append(command_cost("merge", *sources, "--method", "majority", "-o", output))
            with output.open() as lines:
                check(sum(1 for _ in lines) == count, f"{count:,} documents")
        print(f"{count:,} documents: {results[-1][0]:.1f} s, {results[-1][1]:,.0f} MB")
    check(results[1][0] <= 12 * results[0][0], "linear time")
    check(results[1][1] <= 2000, "2 GB")


if __name__ == "__main__":
    scale() if "--scale" in sys.argv else quality("--test" in sys.argv)
    finish()
