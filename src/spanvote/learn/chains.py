"""Dynamic programming over many chains of tokens at once. Tag 0 stands before and after each."""

import numpy as np

from spanvote.arrays import Bools, Floats, Ints, expand, offsets


class Chains:
    """Orders the tokens by their place in their chain, so that one step serves all chains.

    Longer chains come first, so those that go on are always the first rows of a step.
    """

    def __init__(self, lengths: Ints) -> None:
        by_length = np.argsort(-lengths, kind="stable")
        starts = offsets(lengths)[by_length]
        chain, token = expand(starts, starts + lengths[by_length])
        place = token - starts[chain]
        self._order = token[np.argsort(place, kind="stable")]
        self._back = np.argsort(self._order)
        edges = offsets(np.bincount(place)).tolist()
        self._steps = list(map(slice, edges, edges[1:]))
        self._count = len(lengths)

    def marginals(self, scores: Floats, transitions: Floats) -> Floats:
        """Each tag's probability under a linear-chain CRF with these weights, tokens × tags."""
        scores, follows = scores[self._order], np.exp(transitions)
        potential = np.exp(scores - scores.max(axis=1, keepdims=True))
        result, ones = np.empty_like(potential), np.ones((len(follows), 1))
        ahead = np.tile(follows[0], (self._count, 1))
        for step in self._steps:
            here = potential[step] * ahead[: step.stop - step.start]
            result[step] = here = here / (here @ ones)
            ahead = here @ follows
        behind = np.tile(follows[:, 0], (self._count, 1))
        for step in reversed(self._steps):
            here = behind[: step.stop - step.start]
            result[step] *= here
            here[:] = (here * potential[step]) @ follows.T
            here /= here @ ones
        return (result / (result @ ones))[self._back]

    def best(self, scores: Floats, legal: Bools) -> Ints:
        """The tags with the highest total score in which `legal[a, b]` for every a before a b."""
        # Most tags may follow the same tags, so a step costs about as many operations as tags.
        sets, set_of = np.unique(legal.T, axis=0, return_inverse=True)
        sets[~sets.any(axis=1), 0] = True  # a tag that may follow nothing is barred below
        members, edges = sets.nonzero()[1], offsets(sets.sum(axis=1))[:-1]
        barrier = np.where(legal.T, 0, -np.inf)
        total = scores[self._order] + np.where(legal.any(axis=0), 0, -np.inf)
        ahead = np.tile(barrier[:, 0], (self._count, 1))
        for step in self._steps:
            total[step] += ahead[: step.stop - step.start]
            ahead = np.maximum.reduceat(total[step][:, members], edges, axis=1)[:, set_of]
        tags, following = np.empty(len(total), np.int32), np.zeros(self._count, np.int32)
        for step in reversed(self._steps):
            here = following[: step.stop - step.start]
            tags[step] = here[:] = (total[step] + barrier[here]).argmax(axis=1)
        return tags[self._back]
