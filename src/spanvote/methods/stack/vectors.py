"""What a pretrained encoder adds to the tagger: scores for each word, and for each relation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from spanvote.align import Marks, Spans
from spanvote.arrays import Floats, Ints, find_rows, first_rows
from spanvote.evaluation import GoldScorer
from spanvote.learn.encoder import Encoder, EncoderName, installed_encoder
from spanvote.learn.network import Network, fit_network, pair_vectors
from spanvote.votes import Votes

_FEWEST_RELATIONS, _MOST_PAIRS, _CHUNK = 20, 40_000, 10_000


@dataclass(frozen=True)
class VectorModel:
    """In `words` and `pairs`, the first network is the mean of those after it, one for each fold.

    A pair's class is 0 for no relation, and else one more than its label's place among relations.
    """

    name: EncoderName
    words: Sequence[Network]
    pairs: Sequence[Network] = ()
    loaded: Encoder | None = None

    @property
    def encoder(self) -> Encoder:
        return self.loaded or installed_encoder(self.name)

    def alone(self) -> "VectorModel":
        return replace(self, words=self.words[:1], pairs=self.pairs[:1])

    def word_scores(self, votes: Votes, rows: Ints, member: Ints) -> Floats:
        return _scores(self.words, _word_vectors(self.encoder, votes, rows), member)

    def relation_scores(self, votes: Votes, rows: Ints, member: Ints, label: Ints) -> Floats:
        """The probability of each of these relations' class, and that of any relation."""
        result, own = np.zeros((2, len(rows))), votes.candidates
        for first in range(0, len(rows), _CHUNK):
            part = slice(first, first + _CHUNK)
            ends = own.span[own.head[rows[part]]], own.span[own.tail[rows[part]]]
            vectors = _pair_vectors(self.encoder, votes, votes.spans, *ends)
            chances = softmax(_scores(self.pairs, vectors, member[part]), axis=1)
            result[:, part] = chances[np.arange(len(chances)), label[part]], 1 - chances[:, 0]
        return result


def train_vectors(
    encoder: Encoder,
    votes: Votes,
    gold: GoldScorer,
    rows: Ints,
    tags: Ints,
    classes: int,
    fold: Ints,
) -> VectorModel:
    """From these words with their tags, and gold's relations. `fold` is by document."""
    count = int(fold.max()) + 1

    def members(vectors: Floats, target: Ints, classes: int, doc: Ints) -> list[Network]:
        used = (np.flatnonzero(fold[doc] != number) for number in range(count))
        networks = [fit_network(vectors, own, target[own], classes) for own in used]
        return [Network.mean(networks), *networks]

    words = members(_word_vectors(encoder, votes, rows), tags, classes, votes.words.doc[rows])
    model, true = VectorModel(encoder.identity, words, loaded=encoder), gold.annotations
    if len(true.head) < _FEWEST_RELATIONS:
        return model
    head, tail, target = _pairs_to_learn(votes, gold, true)
    vectors, classes = (
        _pair_vectors(encoder, votes, votes.spans, head, tail),
        len(votes.labels.relations),
    )
    return replace(model, pairs=members(vectors, target, classes + 1, votes.spans.doc[head]))


def _pairs_to_learn(votes: Votes, gold: GoldScorer, true: Marks) -> tuple[Ints, Ints, Ints]:
    """Gold's relations, and as counter-examples the sources' other ones between true spans."""
    own, spans = votes.candidates, votes.spans
    is_true = find_rows((own.span,), (true.span,)) >= 0
    is_known = gold.knows(votes)[votes.entity_count :] & is_true[own.head] & is_true[own.tail]
    head = np.append(true.span[true.head], own.span[own.head[is_known]])
    tail = np.append(true.span[true.tail], own.span[own.tail[is_known]])
    target = np.zeros(len(head), int)
    target[: len(true.head)] = true.relation_label - len(votes.labels.entities) + 1
    rows = first_rows(votes.rank[spans.doc[head]], head, tail)[:_MOST_PAIRS]
    return head[rows], tail[rows], target[rows]


def _word_vectors(encoder: Encoder, votes: Votes, rows: Ints) -> Floats:
    return encoder.vectors(votes.texts, *votes.words.spans(rows, rows))


def _pair_vectors(encoder: Encoder, votes: Votes, spans: Spans, head: Ints, tail: Ints) -> Floats:
    used, place = np.unique(np.append(head, tail), return_inverse=True)
    vectors = encoder.vectors(votes.texts, spans.doc[used], spans.start[used], spans.end[used])
    return pair_vectors(*np.split(vectors[place], 2))


def _scores(networks: Sequence[Network], vectors: Floats, member: Ints) -> Floats:
    result = np.zeros((len(vectors), len(networks[0].output_bias)))
    for number in np.unique(member):
        result[member == number] = networks[number].scores(vectors[member == number])
    return result
