"""How many of the errors lie in the tenth of conll-crowd's test part that `review` picks."""

import numpy as np
from data import CROWD
from targets import check, finish
from trial import read

import spanvote


def marks(document):
    return {(entity.start, entity.end, entity.label) for entity in document.entities or ()}


def describe(name, picked, errors, tokens):
    """Errors in the picked documents, as a multiple of what a random pick holds."""
    per_document = np.mean([errors[own] for own in picked]) / np.mean(list(errors.values()))
    rate = sum(errors[own] for own in picked) / sum(tokens[own] for own in picked)
    per_token = rate / (sum(errors.values()) / sum(tokens.values()))
    print(f"{name}: {per_document:.2f} × by document, {per_token:.2f} × by token", flush=True)
    return per_document


truth = {document.id: document for document in read(CROWD.test)}
tokens = {name: len(document.text.split()) for name, document in truth.items()}
tenth = len(truth) // 10
for name, gold in (("Without gold", None), ("With the fitting part as gold", CROWD.fit)):
    # The whole queue, in order, from which the first tenth of the test part is taken.
    queue = [own for own in spanvote.review(CROWD.sources, 10**6, gold=gold) if own.id in truth]
    errors = {own.id: len(marks(own) ^ marks(truth[own.id])) for own in queue}
    lift = describe(name, [own.id for own in queue[:tenth]], errors, tokens)
    check(lift >= 2.5, f"the errors that review finds {name.lower()}")
finish()
