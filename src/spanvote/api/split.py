"""`split`: parts to train, tune and test on, with nothing shared between them."""

from typing import NamedTuple, Unpack

import numpy as np
import polars as pl

from spanvote.arrays import mask_of
from spanvote.corpus import Corpus
from spanvote.errors import InputError, UsageError
from spanvote.evaluation.articles import number_inseparable
from spanvote.io.sources import Input, Loader, Reading
from spanvote.text.hashes import text_keys


class Split(NamedTuple):
    """The three parts, each in the order of the corpus."""

    train: Corpus
    dev: Corpus
    test: Corpus


def split(
    corpus: Input, *, dev: float = 0.1, test: float = 0.1, seed: int = 0, **reading: Unpack[Reading]
) -> Split:
    """Split a corpus at random. An article's sentences stay together, and so do equal texts.

    Documents with gold go to the test part first, and then to the dev part.

    corpus: a path or a corpus. See `merge` for `reading`.
    dev, test: their shares of the documents.
    seed: another gives another split. The order of the documents makes no difference.

    Returns: the corpora `train`, `dev` and `test`.
    Raises: `InputError` if there is too little to split, and `UsageError` for wrong shares.

    Example:
        train, dev, test = spanvote.split("examples/clinic/gold.jsonl")
        print(len(train), len(dev), len(test))
    """
    if not (dev >= 0 and test >= 0 and dev + test < 1 and seed >= 0):
        raise UsageError(
            "--dev and --test are shares that add up to less than 1, and --seed is from 0 up"
        )
    whole = Loader.of(**reading).corpus(corpus)
    keys = pl.Series(text_keys(whole.documents["text"])).rank("dense").to_numpy().astype(int) - 1
    group = np.unique(number_inseparable(whole.documents, keys), return_inverse=True)[1]
    sizes, first_key = np.bincount(group), np.full(group.max(initial=-1) + 1, len(keys))
    np.minimum.at(first_key, group, keys)
    order = np.random.default_rng(seed).permutation(np.argsort(first_key))
    gold = np.bincount(group, whole.documents["gold"].to_numpy()) / sizes
    left, parts = order[np.argsort(-gold[order], kind="stable")].tolist(), []
    for share in (test, dev):
        room, taken = share * len(whole), []
        for own in left:
            if sizes[own] <= 2 * room:
                room -= sizes[own]
                taken.append(own)
        taken = taken or sorted(left, key=sizes.__getitem__)[: share > 0]
        parts.append(mask_of(np.array(taken, int), len(sizes)))
        left = [own for own in left if not parts[-1][own]]
    if not left:
        raise InputError(
            f"{whole.origin.name}: it has too few articles and different texts to split. To make "
            "each line a document, give --lines."
        )
    rows = ~parts[0] & ~parts[1], *reversed(parts)
    return Split(*(whole.take(np.flatnonzero(own[group])) for own in rows))
