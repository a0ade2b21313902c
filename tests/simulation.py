"""Generated sources with known strengths."""

from random import Random

from helpers import doc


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
