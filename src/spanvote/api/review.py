"""`review`: the documents that a person should check first."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl

from spanvote.align.labels import LabelMap
from spanvote.align.scopes import Groups, Scopes
from spanvote.corpus import Corpus
from spanvote.errors import InputError, UsageError
from spanvote.io import StrPath
from spanvote.io.gold import EmptyGold
from spanvote.io.sources import Input, Reading, Sources
from spanvote.pipeline.dataset import open_dataset
from spanvote.pipeline.fit import fit
from spanvote.pipeline.model import Model
from spanvote.pipeline.options import Options
from spanvote.pipeline.predict import gather, merge_batches, rank_documents
from spanvote.progress import Progress, quiet


class Review(Corpus):
    """Merged documents to correct, drawn from the `candidates` that have no gold.

    expected_errors: for each document. `all_expected_errors` is their total over the candidates.
    method: the name of the method that merged them.
    """

    expected_errors: list[float]
    all_expected_errors: float
    candidates: int
    method: str


def review(
    sources: Sources,
    n: int = 50,
    *,
    random: bool = False,
    seed: int = 0,
    gold: Input | Sequence[Input] | None = None,
    model: Model | StrPath | None = None,
    exclude: Iterable[Input] = (),
    groups: Groups | None = None,
    scopes: Scopes | None = None,
    label_map: LabelMap | None = None,
    keep_labels: bool = False,
    empty_gold: EmptyGold | None = None,
    progress: Progress = quiet,
    **reading: Unpack[Reading],
) -> Review:
    """Merge, and pick the `n` documents without gold that have the most expected errors.

    random: draw a fair sample with this `seed` instead. Only that gives gold to measure with.

    See `merge` for the other options.
    """
    if n < 1 or seed < 0:
        raise UsageError(f"n must be from 1 up, and the seed from 0 up; got {n!r} and {seed!r}")
    options = Options.of(
        gold=gold,
        model=model,
        exclude=exclude,
        groups=groups,
        scopes=scopes,
        label_map=label_map,
        keep_labels=keep_labels,
        empty_gold=empty_gold,
        progress=progress,
        **reading,
    )
    with open_dataset(sources, options) as dataset:
        fitted = fit(dataset, options)
        parts = merge_batches(dataset, fitted, options, ranks=True)
        documents = rank_documents(parts)
        if documents["gold"].all():
            raise InputError(
                "Every document has gold or is excluded, so there is nothing to review."
            )
        candidates = documents.filter(~pl.col("gold"))
        if random:
            chosen = candidates[np.random.default_rng(seed).permutation(len(candidates))[:n]]
        else:
            chosen = _hardest_first(candidates, documents.filter("gold")["hash"]).head(n)
        whole, errors = gather(dataset, parts, chosen["row"].to_numpy()), chosen["errors"].to_list()
    origin = replace(whole.origin, notices=tuple(dataset.notices), expected_errors=tuple(errors))
    result = Review.from_tables(whole.documents, whole.entities, whole.relations, origin)
    result.expected_errors, result.method = errors, fitted.selection.name
    result.all_expected_errors = float(candidates.sort("row")["errors"].to_numpy().sum())
    result.candidates = len(candidates)
    return result


def _hardest_first(candidates: pl.DataFrame, known: pl.Series) -> pl.DataFrame:
    """Repeats of a text come last, since nobody should have to correct it twice."""
    is_new = pl.col("hash").is_first_distinct() & ~pl.col("hash").is_in(known.implode())
    ordered = candidates.sort("errors", descending=True, maintain_order=True)
    return ordered.sort(~is_new, maintain_order=True)
