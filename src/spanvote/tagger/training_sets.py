"""Turns a corpus into what the learners are given. Features are made once, for all of them."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from spanvote.arrays import Bools, Ints, find_rows, incidence, mask_of, run_starts
from spanvote.corpus import Corpus
from spanvote.errors import InputError
from spanvote.learn.calibration import Calibration
from spanvote.learn.crf import CrfWeights, TrainingSet
from spanvote.learn.features import SparseFeatures
from spanvote.learn.network import fit_network
from spanvote.notices import Notices
from spanvote.tagger.encoding import Mentions, encode, holdable
from spanvote.tagger.entities import EntityModel, Member
from spanvote.tagger.features import token_features
from spanvote.tagger.pairs import Ends
from spanvote.tagger.relations import RelationModel, RelationThreshold
from spanvote.tagger.tags import TagSet
from spanvote.tagger.training_data import TrainingData
from spanvote.tagger.vectors import of_pairs
from spanvote.text.fragments import Fragments
from spanvote.text.hashes import Hashes
from spanvote.text.tokens import Tokens

MOST_LABELS = 200
_ROWS_PER_OCCURRENCE = 20_000
_MOST_PAIR_VECTORS = 100_000

# What serves when there is too little to hold out.
_SPREAD, _O_WEIGHT, _CUT = "proportional", 0.5, RelationThreshold(0.25, Calibration())

Task = tuple[tuple[int, ...], bool]
"""A member's `groups`, and whether it is a CRF rather than a maximum-entropy classifier."""


class EntityTraining:
    """A training set for each distinct member. Methods take a mask of the tokens to learn from."""

    def __init__(
        self,
        examples: TrainingData,
        tokens: Tokens,
        ensemble: bool,
        all_merged: bool,
        least: int,
        notices: Notices,
    ) -> None:
        self._tokens, corpus = tokens, examples.corpus
        self._labels, label = _numbered(corpus.entities["label"], "entity", corpus)
        mentions = _mentions(corpus, tokens, label, len(self._labels), notices)
        tagset = TagSet(len(self._labels), tangled=True)
        tags = encode(mentions, tagset, len(tokens))
        self._tangles = _tangles(tags, tagset, tokens.chain)
        self._tagset = TagSet(len(self._labels), tangled=bool(self._tangles))
        self._tags = self._tagset.tag(tagset.label[tags], tagset.role[tags])
        texts = _texts(examples, tokens, np.arange(len(tokens)), least)
        self._keys, self._features = _common_features(
            token_features(tokens), texts, least, at_most=2
        )
        self._members = _member_tasks(len(self._labels), ensemble, all_merged)
        self._tasks = list(dict.fromkeys(self._members))

    def training_sets(self, used: Bools) -> list[TrainingSet]:
        rows, lengths = np.flatnonzero(used), self._tokens.take(used).chain_lengths
        return [
            TrainingSet(
                self._features,
                rows,
                self._tagset.merged(np.array(groups))[self._tags[rows]],
                lengths if is_crf else None,
            )
            for groups, is_crf in self._tasks
        ]

    def model(self, learned: list[CrfWeights], used: Bools) -> EntityModel:
        keys, learned = _without_unused(self._keys, learned)
        members = tuple(Member(task[0], learned[self._tasks.index(task)]) for task in self._members)
        network, rows, vectors = None, np.flatnonzero(used), self._tokens.vectors
        if vectors.shape[1]:
            network = fit_network(vectors, rows, self._tags[rows], len(self._tagset))
        return EntityModel(
            self._labels, self._tangles, keys, members, _SPREAD, _O_WEIGHT, Calibration(), network
        )


class RelationTraining:
    """Every pair within reach. Those with no relation are the counter-examples."""

    def __init__(
        self, examples: TrainingData, tokens: Tokens, least: int, notices: Notices
    ) -> None:
        corpus, relations = examples.corpus, examples.corpus.relations
        self._labels, label = _numbered(relations["label"], "relation", corpus)
        ends = Ends(tokens, corpus.entities)
        head, tail = (ends.place[relations[end].to_numpy()] for end in ("head", "tail"))
        self._reach = ends.reach(head, tail)
        pairs = ends.pairs(self._reach)
        heads, tails = (end[examples.related[ends.doc[pairs[0]]]] for end in pairs)
        self._ends = ends.first[heads], ends.first[tails]
        some = np.sort(np.random.default_rng(0).permutation(len(heads))[:_MOST_PAIR_VECTORS])
        self._with_vectors, self._vectors = some, of_pairs(ends, heads[some], tails[some])
        # Of several labels on one pair, the commonest is learned.
        order = np.lexsort((label, -np.bincount(label)[label]))
        found = find_rows((heads, tails), (head[order], tail[order]))
        self._targets = np.where(found >= 0, label[order][found] + 1, 0)
        notices.count(
            "relation-not-learned",
            ~mask_of(order[found[found >= 0]], len(relations)),
            lambda row: corpus.describe(relations["doc"][row]),
        )
        features, texts = (
            ends.features(heads, tails),
            _texts(examples, tokens, ends.first[heads], least),
        )
        self._keys, self._features = _common_features(features, texts, least, at_most=3)

    @property
    def is_empty(self) -> bool:
        return not self._targets.any()

    def training_sets(self, used: Bools) -> list[TrainingSet]:
        rows = np.flatnonzero(used[self._ends[0]] & used[self._ends[1]])
        return [TrainingSet(self._features, rows, self._targets[rows], None)]

    def model(self, learned: list[CrfWeights], used: Bools) -> RelationModel:
        network, some = None, self._with_vectors
        if self._vectors.shape[1]:
            rows = np.flatnonzero((used[self._ends[0]] & used[self._ends[1]])[some])
            network = fit_network(
                self._vectors, rows, self._targets[some[rows]], len(self._labels) + 1
            )
        keys, (weights,) = _without_unused(self._keys, learned)
        return RelationModel(self._labels, self._reach, keys, weights, _CUT, _CUT, network)


def _member_tasks(labels: int, ensemble: bool, all_merged: bool) -> list[Task]:
    own = tuple(range(labels))
    if not ensemble:
        return [(own, True)]
    # The first label's group is always 0, so that members with the same task are seen to be equal.
    one_against_rest = [tuple(int((label == kept) != (kept == 0)) for label in own) for kept in own]
    relabelled = one_against_rest + [(0,) * labels] * all_merged
    return [(own, True), (own, False), *((groups, True) for groups in relabelled)]


def _numbered(labels: pl.Series, kind: str, corpus: Corpus) -> tuple[tuple[str, ...], Ints]:
    labels = labels.cast(pl.String)
    names = tuple(labels.unique().sort())
    if len(names) > MOST_LABELS:
        raise InputError(
            f"{corpus.origin.name}: there are {len(names):,} {kind} labels, and a tagger learns "
            f"up to {MOST_LABELS}. Join or drop some with --map."
        )
    return names, labels.rank("dense").to_numpy().astype(np.int64) - 1


def _mentions(
    corpus: Corpus, tokens: Tokens, label: Ints, labels: int, notices: Notices
) -> Mentions:
    """The entities that tags can hold."""

    def count(code: str, affected: Bools) -> None:
        docs = corpus.entities["doc"]
        notices.count(code, affected, lambda row: corpus.describe(docs[row]))

    ranges, given = tokens.touched(corpus.entities), Fragments.of(corpus.entities)
    cuts = (tokens.start[ranges.start] != given.start) | (tokens.end[ranges.end - 1] != given.end)
    widened = mask_of(given.owner[cuts], len(label))
    count("entity-widened", widened)
    mentions = Mentions.of(ranges, label)
    held = holdable(mentions, labels, tokens.chain)
    count("entity-not-learned", ~held)
    return mentions.where(held)


def _tangles(tags: Ints, tagset: TagSet, chain: Ints) -> tuple[tuple[int, int], ...]:
    """The neighbouring tags that only an overlap or a gap explains."""
    seen = np.zeros((len(tagset), len(tagset)), bool)
    opens = run_starts(chain)
    seen[np.where(opens, 0, np.roll(tags, 1)), tags] = True
    seen[tags[np.roll(opens, -1)], 0] = True
    pairs = np.argwhere(seen & ~tagset.flat_transitions()).tolist()
    return tuple((before, after) for before, after in pairs)


def _texts(examples: TrainingData, tokens: Tokens, rows: Ints, least: int) -> Ints:
    """Each of these tokens' article, or its sentence if they are all in one article."""
    article = examples.article[tokens.doc[rows]]
    texts = article if len(np.unique(article)) > 1 else tokens.sentence[rows]
    if 1 < (count := len(np.unique(texts))) < least:
        raise InputError(
            f"{examples.corpus.origin.name}: there are only {count} texts to learn from, so no "
            f"wording occurs in {least}. Give a lower --min-documents."
        )
    return texts


def _common_features(
    features: SparseFeatures, texts: Ints, least: int, at_most: int
) -> tuple[Hashes, sparse.csr_array]:
    """In a large corpus, rare features cost time and gain nothing. And those of fewer than `least`
    of the rows' `texts` would let anyone test a name against the tagger's file.
    """
    keys = features.common_keys(min(1 + features.size // _ROWS_PER_OCCURRENCE, at_most))
    present = features.present(keys)
    distinct, text = np.unique(texts, return_inverse=True)
    by_text = incidence(text, np.arange(len(text)), (len(distinct), len(text))) @ present
    common = np.bincount(by_text.indices, minlength=len(keys)) >= min(least, len(distinct))
    return keys[common], present[:, np.flatnonzero(common)]


def _without_unused(keys: Hashes, learned: list[CrfWeights]) -> tuple[Hashes, list[CrfWeights]]:
    used = np.unique(np.concatenate([weights.feature for weights in learned]))
    return keys[used], [
        replace(own, feature=used.searchsorted(own.feature).astype(np.int32)) for own in learned
    ]
