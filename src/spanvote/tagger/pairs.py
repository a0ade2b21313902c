"""The pairs of entities that may be related, and what the relation model sees of each."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from spanvote.arrays import Ints, expand, new_positions
from spanvote.learn.features import SparseFeatures
from spanvote.tagger.encoding import Mentions
from spanvote.tagger.features import Spelling, hashes
from spanvote.text.hashes import Hashes, mix
from spanvote.text.tokens import Tokens

FARTHEST = 30
_COVERED = 0.99
_DISTANCES = (0, 1, 2, 3, 4, 6, 9, 14, 22)
_WORDS_BETWEEN = 8
_WORDS_INSIDE = 5


@dataclass(frozen=True)
class Reach:
    """How many sentences and entities apart the ends of a relation may be."""

    sentences: int
    entities: int


class Ends:
    """Entities in the order of their text. `row` is each one's row in the table given."""

    def __init__(self, tokens: Tokens, entities: pl.DataFrame) -> None:
        names = entities["label"].cast(pl.String)
        mentions = Mentions.of(tokens.touched(entities), names.rank("dense").to_numpy() - 1)
        first, last = mentions.edges
        self.tokens, self._spelling = tokens, Spelling.of(tokens)
        self._two = hashes(tokens.words.str.tail(2))[tokens.word]
        self._stem = hashes(tokens.words.str.head(5))[tokens.word]
        labels = hashes(names.unique().sort())[mentions.label]
        strings = np.add.reduceat(self._spelling.word[mentions.token], mentions.starts)
        self.row = np.lexsort((labels, strings, last, first))
        self.place = new_positions(self.row, len(self.row))
        self.first, self.last = first[self.row], last[self.row]
        self.label, self.string = labels[self.row], strings[self.row]
        self.doc, self.sentence = tokens.doc[self.first], tokens.sentence[self.first]

    def reach(self, head: Ints, tail: Ints) -> Reach:
        """What nearly all of these relations keep within."""
        sentences = np.abs(self.sentence[head] - self.sentence[tail])
        usual = int(np.quantile(sentences, _COVERED, method="higher"))
        return Reach(usual, min(int(np.abs(head - tail).max()) + 1, FARTHEST))

    def pairs(self, reach: Reach) -> tuple[Ints, Ints]:
        """Every head and tail within reach."""
        after = np.arange(len(self.row)) + 1
        limits = (
            self.doc.searchsorted(self.doc, "right"),
            self.sentence.searchsorted(self.sentence + reach.sentences, "right"),
            after + reach.entities,
        )
        left, right = expand(after, np.minimum.reduce(limits))
        return np.column_stack([left, right]).ravel(), np.column_stack([right, left]).ravel()

    def features(self, head: Ints, tail: Ints) -> SparseFeatures:
        tokens, own, size = self.tokens, self._spelling, len(head)
        left, right, forward = np.minimum(head, tail), np.maximum(head, tail), head < tail
        start, end = self.last[left] + 1, self.first[right]
        distance = np.searchsorted(_DISTANCES, end - start, "right")
        apart = np.minimum(right - left, 5)
        kind = mix(self.label[head], self.label[tail], forward)

        def word(token: Ints, step: int = 0) -> Hashes:
            return self._beside(own.word, token, step)

        def label(end: Ints, step: int) -> Hashes:
            there = np.clip(end + step, 0, len(self.row) - 1)
            return self.label[there] * (
                (self.sentence[there] == self.sentence[end]) & (there != end)
            )

        before_right, after_left = word(end, -1), word(start - 1, 1)
        columns: dict[str, Ints | Hashes] = {
            "bias": np.zeros(size, np.int8),
            "distance": distance,
            "apart": apart,
            "sentences": np.minimum(self.sentence[right] - self.sentence[left], 3),
            "after left": mix(after_left, apart == 1),
            "two after left": mix(after_left, word(start - 1, 2)),
            "before right": mix(before_right, apart == 1),
            "two before right": mix(before_right, word(end, -2)),
            "around": mix(after_left, before_right),
            "before left": word(self.first[left], -1),
            "after right": word(self.last[right], 1),
            "inner labels": mix(label(left, 1), label(right, -1), apart),
            "label before": mix(label(left, -1), apart == 1),
            "label after": mix(label(right, 1), apart == 1),
            "endings": mix(self._two[self.last[head]], self._two[self.last[tail]], distance == 1),
        }
        for name, own_end in (("head", head), ("tail", tail)):
            first, last = self.first[own_end], self.last[own_end]
            columns |= {
                f"{name} string": self.string[own_end],
                f"{name} stem": self._stem[first],
                f"{name} ending": own.ending[last],
                f"{name} two": mix(self._two[last], apart == 1),
                f"{name} shape": mix(own.shape[first], np.minimum(last - first, 3)),
            }
            for number, column in enumerate(tokens.parse.T):
                columns[f"{name} parse {number}"] = column[self._root(first, last)]
        if tokens.parse.size:
            columns |= self._syntax(head, tail)
        pair, token = expand(start, np.clip(end, start, start + _WORDS_BETWEEN))
        between = SparseFeatures.some(size, "between", pair, own.word[token])
        plain = SparseFeatures.joined(SparseFeatures.of(size, columns), between)
        keyed = SparseFeatures(plain.owner, mix(plain.key, forward[plain.owner]), plain.value, size)
        extra = {
            "strings": mix(self.string[head], self.string[tail]),
            "stem and link": mix(self._stem[self.first[head]], before_right, forward),
            "tail alone": self.string[tail],
            "tail stem alone": self._stem[self.first[tail]],
            "head alone": self._stem[self.first[head]],
            "same": self.string[head] == self.string[tail],
        }
        return SparseFeatures.joined(keyed.crossed(kind), SparseFeatures.of(size, extra))

    def _beside(self, values: Hashes, token: Ints, step: int) -> Hashes:
        there, sentence = np.clip(token + step, 0, len(values) - 1), self.tokens.sentence
        return values[there] * ((sentence[there] == sentence[token]) & (there == token + step))

    def _root(self, first: Ints, last: Ints) -> Ints:
        """The token of each entity on which its first one depends."""
        root = first
        for _ in range(_WORDS_INSIDE):
            above = root + self.tokens.governor[root]
            root = np.where((above >= first) & (above <= last), above, root)
        return root

    def _syntax(self, head: Ints, tail: Ints) -> dict[str, Ints | Hashes]:
        """How many steps up the parse tree lead from each end to where the two meet."""
        paths = []
        for end in (head, tail):
            path = [self._root(self.first[end], self.last[end])]
            for _ in range(3):
                path.append(path[-1] + self.tokens.governor[path[-1]])
            paths.append(np.array(path))
        meet = (paths[0][:, None] == paths[1]).reshape(len(path) ** 2, len(head))
        steps = np.where(meet.any(axis=0), meet.argmax(axis=0), len(meet))
        roles = (self.tokens.parse[path[0], 0] for path in paths)
        return {"steps": steps, **{f"steps {n}": mix(steps, role) for n, role in enumerate(roles)}}
