"""A tagger trained on the gold, which proposes entities and scores every candidate.

It is a softmax regression on each word's features, over tags for the beginning, the inside and the
end of an entity, and for a single word. Forward-backward then rules out illegal sequences.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from spanvote.arrays import Bools, Floats, Ints, as_halves, expand, find_keys, mask_of, run_starts
from spanvote.evaluation import GoldScorer
from spanvote.learn.chains import Chains
from spanvote.learn.encoder import Encoder
from spanvote.learn.features import entity_words, label_hashes, named_hashes
from spanvote.learn.softmax import Schedule, fit_softmax
from spanvote.methods.consensus.propagation import Proposals
from spanvote.methods.rarity import Rarity
from spanvote.methods.stack.vectors import VectorModel, train_vectors
from spanvote.text.hashes import Hashes, mix
from spanvote.votes import Votes

BEGIN, INSIDE, END, SINGLE = range(4)
_MOST_LABELS, _MOST_WORDS, _FEWEST_ENTITIES = 24, 120_000, 20
_CHAIN, _CHUNK = 512, 50_000


@dataclass(frozen=True)
class WordTagger:
    """weights: `keys` × tags. Tag 0 is outside, and then each of `labels` has four.

    least, longest: it proposes spans from this probability, and of up to so many words.
    penalty: in log odds, on a span that only it proposes, until gold shows that it can be trusted.
    members: while it is fitted, one tagger's weights for each fold. `weights` are their mean.
    vectors: with an encoder. `shares` then weigh the scores of the features and of the vectors.
    texts, fold: the hashes of the texts that they learned from, and the member that did not.
    """

    labels: Ints
    keys: Hashes
    weights: Floats
    least: float = 0.1
    longest: int = 12
    penalty: float = 2.0
    members: Sequence[Floats] = ()
    texts: Hashes | None = None
    fold: Ints | None = None
    vectors: VectorModel | None = None
    shares: tuple[float, float] = (0.3, 0.8)

    def alone(self) -> "WordTagger":
        """Without what tells the texts that it learned from."""
        vectors = self.vectors and self.vectors.alone()
        return replace(self, members=(), texts=None, fold=None, vectors=vectors)

    def member(self, votes: Votes) -> Ints:
        """For each text, 0 for the mean, or else the member that did not learn from it."""
        if self.texts is None or self.fold is None:
            return np.zeros(len(votes.texts), int)
        return np.append(self.fold + 1, 0)[find_keys(votes.words.text_hashes, self.texts)]

    def pruned(self, votes: Votes, rarity: Rarity) -> "WordTagger | None":
        kept = np.isin(self.keys, _common(self.keys, votes, rarity))
        return (
            replace(self.alone(), keys=self.keys[kept], weights=self.weights[kept])
            if kept.any()
            else None
        )

    def marginals(self, votes: Votes) -> Floats:
        """Words × tags."""
        words, tables, member = votes.words, [self.weights, *self.members], self.member(votes)
        starts = np.flatnonzero((np.arange(len(words)) - words.first[words.doc]) % _CHAIN == 0)
        features, result = (
            word_features(votes),
            np.zeros((len(words), self.weights.shape[1]), np.float16),
        )
        ends = np.append(starts, len(words))[1:]
        for chunk in np.unique(starts // _CHUNK):
            own = starts // _CHUNK == chunk
            rows = slice(starts[own][0], ends[own][-1])
            columns, by = find_keys(features[:, rows], self.keys), member[words.doc[rows]]
            scores = np.zeros((len(by), result.shape[1]))
            for number in np.unique(by):
                used = slice(None) if (by == number).all() else by == number
                scores[used] = _summed(columns[:, used], tables[number])
            if self.vectors:
                more = self.vectors.word_scores(votes, np.arange(rows.start, rows.stop), by)
                scores = self.shares[0] * scores + self.shares[1] * more
                scores -= scores.max(axis=1, keepdims=True)
            chains = Chains((ends - starts)[own])
            result[rows] = as_halves(chains.marginals(scores.clip(-40, 40), self._transitions))
        return result

    def propose(self, marginals: Floats, labels: Ints) -> Proposals:
        """`labels` has the tally's number for each of the fit's, or -1."""
        likely = (marginals[:, 1:] >= self.least).reshape(len(marginals), len(self.labels), 4)
        first, label = np.nonzero(likely[..., SINGLE])
        found = [(first, first, label)]
        first, label = np.nonzero(likely[..., BEGIN])
        for step in range(1, self.longest):
            if not len(first):
                break
            here = likely[first + step, label]
            found.append((first[here[:, END]], first[here[:, END]] + step, label[here[:, END]]))
            first, label = first[here[:, INSIDE]], label[here[:, INSIDE]]
        first, last, label = map(np.concatenate, zip(*found, strict=True))
        own = labels[self.labels[label]]
        return first[own >= 0], last[own >= 0], own[own >= 0]

    def score(self, marginals: Floats, votes: Votes, labels: Ints) -> tuple[Floats, Floats, Bools]:
        """For each entity, the least probability of its words' tags, with its label and with any.

        The last tells which entities have a label that it knows.
        """
        number = np.full(len(votes.labels) + 1, -1)
        number[labels[self.labels]] = np.arange(len(self.labels))
        (entity, word), label = entity_words(votes), number[votes.candidates.label]
        by_label = marginals[:, 1:].reshape(len(marginals), len(self.labels), 4)[
            word, :, _positions(votes)
        ]
        starts = np.flatnonzero(run_starts(entity))
        own, anything = (
            by_label[np.arange(len(word)), label[entity]],
            by_label.sum(axis=1, dtype=float),
        )
        return (
            np.minimum.reduceat(own.astype(float), starts),
            np.minimum.reduceat(anything, starts),
            label >= 0,
        )

    @cached_property
    def _transitions(self) -> Floats:
        label, position = np.divmod(np.arange(-1, 4 * len(self.labels)), 4)
        is_open, goes_on = np.isin(position, (BEGIN, INSIDE)), np.isin(position, (INSIDE, END))
        legal = np.where(is_open[:, None], goes_on & (label[:, None] == label), ~goes_on)
        return np.where(legal, 0.0, -np.inf)


def _summed(columns: Ints, weights: Floats) -> Floats:
    """For each word, the sum of the weights of its features. An unknown one is -1."""
    if columns.size < len(weights):  # converting all weights would take longer
        return (weights[columns] * (columns >= 0)[..., None]).sum(axis=0, dtype=float)
    return _matrix(columns, len(weights)) @ weights.astype(float)


def _matrix(columns: Ints, size: int) -> sparse.csr_array:
    """Words × features."""
    flat = columns.T.ravel()
    bounds = np.arange(0, len(flat) + 1, len(columns), dtype=np.int32)
    return sparse.csr_array(
        ((flat >= 0) * 1.0, np.maximum(flat, 0), bounds), (len(bounds) - 1, size)
    )


def _positions(votes: Votes) -> Ints:
    """For each of `entity_words`, where in its entity it stands."""
    opens = run_starts(entity_words(votes)[0])
    closes = np.roll(opens, -1)
    return np.where(opens, np.where(closes, SINGLE, BEGIN), np.where(closes, END, INSIDE))


def _common(keys: Hashes, votes: Votes, rarity: Rarity) -> Hashes:
    """Those that are common in the tally."""
    found = []
    for feature in word_features(votes):
        wanted = find_keys(feature, keys) >= 0
        found.append(rarity.common(feature[wanted], votes.words.doc[wanted]))
    return np.sort(np.concatenate(found))


def word_features(votes: Votes) -> Hashes:
    """Features × words: the wording around each, and what most sources made of it."""
    words, (entity, inner) = votes.words, entity_words(votes)
    word, shape, start, end = (
        words.word_hashes,
        words.shapes.astype(np.uint64),
        words.start,
        words.end,
    )

    def beside(values: Hashes, step: int) -> Hashes:
        place = np.arange(len(words)) + step
        is_inside = (place >= words.first[words.doc]) & (place < words.first[words.doc + 1])
        return values[place * is_inside] * is_inside

    everyone = np.ones(len(votes.sources), bool)
    share = (votes.support(everyone) / np.maximum(votes.present(everyone), 1))[entity]
    order, marked = np.argsort(share, kind="stable"), np.zeros(len(words), np.uint64)
    tag = mix(label_hashes(votes)[entity], _positions(votes), np.ceil(3 * share))
    marked[inner[order]] = (tag * (share > 0))[order]
    before, after = beside(word, -1), beside(word, 1)
    columns = {
        "word": word,
        "cased": words.hashes(start, end, cased=True),
        "prefix": words.hashes(start, np.minimum(start + 3, end)),
        **{f"suffix {size}": words.hashes(np.maximum(end - size, start), end) for size in (2, 4)},
        "shape": shape,
        "shapes": mix(beside(shape, -1), shape, beside(shape, 1)),
        "before": before,
        "after": after,
        "two before": beside(word, -2),
        "two after": beside(word, 2),
        "with before": mix(before, word),
        "with after": mix(word, after),
        "marked": marked,
        "marked shape": mix(marked, shape),
        "marked before": mix(beside(marked, -1), marked),
        "marked after": mix(marked, beside(marked, 1)),
    }
    return named_hashes(columns)


def train_tagger(
    votes: Votes,
    gold: GoldScorer,
    folds: Sequence[Bools],
    allowed: tuple[Votes, Rarity] | None = None,
    encoder: Encoder | None = None,
) -> WordTagger | None:
    """`votes` are those of the gold's documents.

    allowed: it may use only the features that are common in this tally.
    """
    words, true, spans = votes.words, gold.annotations, gold.alignment.spans
    true = true.select(spans.part_counts[true.span] == 0)
    if len(true.span) < _FEWEST_ENTITIES or len(folds) < 2:
        return None
    counts = np.bincount(true.label)
    labels = np.sort(
        np.argsort(-counts, kind="stable")[: min(_MOST_LABELS, np.count_nonzero(counts))]
    )
    true = true.select(np.isin(true.label, labels))
    ranges = words.touched(words.places(spans.ranges(true.span), spans.doc[true.span]))
    tags = _tags(ranges.start, ranges.end, labels.searchsorted(true.label), len(words))
    # In this order, the result cannot depend on the order of the input.
    docs = np.flatnonzero(gold.documents)[np.argsort(votes.rank[gold.documents])]
    rows = expand(words.first[docs], words.first[docs + 1])[1]
    is_covered = mask_of(gold.alignment.gold_coverage.words(words)[0], len(words))
    rows = rows[(is_covered | gold.alignment.is_gold[words.doc])[rows]][:_MOST_WORDS]
    features = word_features(votes)[:, rows]
    keys, uses = np.unique(features, return_counts=True)
    keys = keys[uses > 1]
    if allowed is not None and len(keys):
        keys = _common(keys, *allowed)
    if not len(keys):
        return None
    matrix, fold = _matrix(find_keys(features, keys), len(keys)), np.argmax(folds, axis=0)
    members = [
        fit_softmax(matrix[own], tags[rows][own], 4 * len(labels) + 1, Schedule())
        for own in (fold[words.doc[rows]] != number for number in range(len(folds)))
    ]
    texts, first = np.unique(words.text_hashes[docs], return_index=True)
    mean = as_halves(np.mean(members, axis=0))
    tagger = WordTagger(labels, keys, mean, members=members, texts=texts, fold=fold[docs[first]])
    if encoder is None:
        return tagger
    vectors = train_vectors(encoder, votes, gold, rows, tags[rows], mean.shape[1], fold)
    return replace(tagger, vectors=vectors)


def _tags(start: Ints, end: Ints, label: Ints, size: int) -> Ints:
    """Of entities that overlap, the longest counts."""
    tags = np.zeros(size, int)
    for row in np.lexsort((label, start, start - end)).tolist():
        own, base = tags[start[row] : end[row]], 1 + 4 * label[row]
        if not own.any():
            own[:] = base + INSIDE
            own[-1], own[0] = base + END, base + (BEGIN if len(own) > 1 else SINGLE)
    return tags
