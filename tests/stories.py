"""Small generated corpora that a tagger can learn: who moved where, and what hurts."""

import random

from helpers import doc

from spanvote import Entity

SYLLABLES = ["ka", "lo", "mi", "ru", "sen", "ta", "vi", "bor", "ne", "du"]
PARTS = ["hip", "arm", "knee", "neck", "back", "chest"]


def stories(count, seed=0):
    """Names are made up anew, so that only their context tells a person from a place."""
    chance = random.Random(seed)

    def name():
        return "".join(chance.choices(SYLLABLES, k=3)).title()

    documents = []
    for _ in range(count):
        person, place, firm = f"{name()} {name()}", name(), name()
        text = chance.choice(["{0} moved to {1}.", "In {1}, the firm {2} hired {0}."])
        text = text.format(person, place, firm)
        named = [(person, "PER"), (place, "LOC"), (firm, "ORG")][: 2 + ("firm" in text)]
        entities = [(text.index(own), text.index(own) + len(own), label) for own, label in named]
        documents.append(doc(text, *entities, relations=[(0, len(named) - 1, "joins")]))
    return documents


def ache(first, second):
    text = f"She has {first} and {second} pain today."
    start, end = text.index(first, 8), text.index(" today")
    gapped = Entity(start, end, "Symptom", fragments=[(start, start + len(first)), (end - 4, end)])
    return doc(text, gapped, (text.index(second, 12), end, "Symptom"))
