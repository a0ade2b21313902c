"""Documents of several sentences, and ways to cut them."""

import re
from dataclasses import replace
from random import Random

from helpers import doc
from stories import stories

from spanvote import Document, Entity


def articles(count=12, sentences=5, seed=0):
    told, result = stories(count * sentences, seed), []
    for number in range(count):
        text, entities = "", []
        for own in told[number * sentences : (number + 1) * sentences]:
            entities += [(len(text) + e.start, len(text) + e.end, e.label) for e in own.entities]
            text += own.text + " "
        result.append(doc(text.strip(), *entities, id=f"a{number}"))
    return result


def careless(documents, seed, missed=0.1):
    chance = Random(seed)
    return [
        replace(own, entities=[e for e in own.entities if chance.random() > missed], relations=())
        for own in documents
    ]


def passage(document, start, end, **fields):
    """An entity across its edge is cut."""
    entities = [
        Entity(max(own.start, start) - start, min(own.end, end) - start, own.label)
        for own in document.entities
        if own.start < end
        and own.end > start
        and document.text[max(own.start, start) : min(own.end, end)].strip()
    ]
    return Document(document.text[start:end], entities, **fields)


def sentences(documents, named=lambda own, turn: {}):
    return [
        passage(own, *found.span(), **named(own, turn))
        for own in documents
        for turn, found in enumerate(re.finditer(r"\S[^.]*\.", own.text))
    ]


def windows(documents, size=60, stride=40):
    """Cut at any character."""
    return [
        passage(own, start, start + size)
        for own in documents
        for start in range(0, max(len(own.text) - size + stride, 1), stride)
    ]


def marked(corpus):
    """Each text with its entities, whatever the order."""
    return sorted(
        (own.text, sorted((e.start, e.end, e.label) for e in own.entities or ())) for own in corpus
    )
