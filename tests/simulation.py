"""Generated sources with known strengths."""

from random import Random

from generated import Errors, annotate, as_documents, make_truth
from helpers import doc

from spanvote import score


def specialists(size=60):
    """The truth, and three sources. One is right about A and links, one about B, and one guesses.

    Each source marks the labels that it is bad at on random words.
    """
    random = Random(1)
    truth, sources = [], {"team/a": [], "team/b": [], "noise": []}
    for number in range(size):
        text = f"a b c d e f {number}"

        def guess(label):
            word = random.randrange(6)
            return 2 * word, 2 * word + 1, label

        first, second = guess("A"), guess("B")
        link = [(0, 0, "self")]
        truth.append(doc(text, first, second, relations=link))
        sources["team/a"].append(doc(text, first, guess("B"), relations=link))
        sources["team/b"].append(doc(text, guess("A"), second, relations=[(1, 1, "self")]))
        sources["noise"].append(doc(text, guess("A"), guess("B")))
    return truth, sources


GOOD, FAIR, POOR = Errors(0.05, 0.02, 0.03, 0.03), Errors(), Errors(0.35, 0.15, 0.2, 0.4)
RANDOM = Errors(missed=2, false=1)


def panel(size=150, **errors):
    """The truth, and sources with these errors. A third of the entities nest or have gaps."""
    truth = make_truth(size)
    sources = {
        name: as_documents(annotate(truth, each, seed))
        for seed, (name, each) in enumerate(errors.items(), 1)
    }
    return as_documents(truth), sources


def f1(corpus, truth, **options):
    return score({"corpus": list(corpus)}, truth, empty_gold="keep", **options)[0].f1
