"""`review`: the documents that a person should check first."""

from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Unpack

import msgspec
import numpy as np
import polars as pl

from spanvote.align.labels import LabelMap
from spanvote.align.scopes import Groups, Scopes
from spanvote.corpus import Corpus
from spanvote.errors import InputError, UsageError, check_count
from spanvote.io import StrPath, decisions
from spanvote.io.formats.tables.sheet import Version
from spanvote.io.gold import EmptyGold
from spanvote.io.sources import Input, Reading, Sources
from spanvote.pipeline.dataset import Dataset, open_dataset
from spanvote.pipeline.fit import Fit, fit
from spanvote.pipeline.model import Model
from spanvote.pipeline.options import Options
from spanvote.pipeline.places import Places, by_priority, queue_table
from spanvote.pipeline.predict import gather, map_places, merge_batches, rank_documents
from spanvote.pipeline.versions import describe, place_at
from spanvote.progress import Progress, quiet


class Review(Corpus):
    """Merged documents to correct, drawn from the `candidates` that have no gold.

    expected_errors: for each document. `all_expected_errors` is their total over the candidates.
    method: the name of the method that merged them.
    versions: for places, their whole documents as the merge and as each source has them.
    """

    expected_errors: list[float]
    all_expected_errors: float
    candidates: int
    method: str
    versions: Corpus | None = None


def review(
    sources: Sources,
    n: int = 50,
    *,
    places: int | Literal["all"] | None = None,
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

    places: pick so many disputed places instead, each as a document with `covers`.
    random: draw a fair sample with this `seed` instead. Only that gives gold to measure with.

    See `merge` for the other options.

    Returns: a `Corpus` to correct, with the `expected_errors` of each document.
    Raises: `InputError` if nothing is left to review, and otherwise as `merge` does.

    Example:
        print(spanvote.review("examples/clinic/export.json", places=5).expected_errors)
    """
    if n < 1 or seed < 0:
        raise UsageError(f"n must be from 1 up, and the seed from 0 up; got {n!r} and {seed!r}")
    if places not in (None, "all"):
        check_count("places", places)
    if places is not None and random:
        raise UsageError("disputed places are no fair sample, so give --places or --random")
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
        if places is not None:
            return _review_places(dataset, fitted, None if places == "all" else places)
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
    origin = replace(origin, is_hardest=not random and len(chosen) < len(candidates))
    result = Review.from_tables(whole.documents, whole.entities, whole.relations, origin)
    result.expected_errors, result.method = errors, fitted.selection.name
    result.all_expected_errors = float(candidates.sort("row")["errors"].to_numpy().sum())
    result.candidates = len(candidates)
    return result


@dataclass(frozen=True)
class _Disputes:
    """One batch's first places, each with its `record`; and the copies of their documents."""

    chosen: pl.DataFrame
    copies: dict[str, list[dict[str, Any]]]
    count: int
    errors: float


def _disputes(count: int | None, places: Places) -> _Disputes:
    disputed = queue_table([places]).filter("is_open")
    chosen, records = by_priority(disputed.filter("is_ready"))[:count], []
    for row in chosen.iter_rows(named=True):
        place = place_at(places, row)
        versions = [Version(place.decision(own), own.sources + own.near) for own in place.versions]
        record = versions[0].decision.record(place.id, place.text, {"versions": versions})
        records.append(msgspec.json.encode(record))
    copies = {key: _copies(places, doc) for key, doc in chosen["key", "doc"].unique().iter_rows()}
    chosen = chosen.with_columns(record=pl.Series(records, dtype=pl.Binary))
    return _Disputes(chosen, copies, len(disputed), float(disputed["errors"].sum()))


def _review_places(dataset: Dataset, fitted: Fit, count: int | None) -> Review:
    parts = map_places(dataset, fitted, partial(_disputes, count))
    chosen = pl.concat(own.chosen for own in parts)
    if not len(chosen := by_priority(chosen)[:count]):
        raise InputError("No disputed place is left, so there is nothing to review.")
    whole = decisions.as_corpus([*map(msgspec.json.decode, chosen["record"])], "the places")
    origin = replace(dataset.origin, notices=tuple(dataset.notices), merged=True)
    tables, errors = (whole.documents, whole.entities, whole.relations), chosen["errors"].to_list()
    result = Review.from_tables(*tables, replace(origin, expected_errors=tuple(errors)))
    result.expected_errors, result.method = errors, fitted.selection.name
    result.all_expected_errors = sum(own.errors for own in parts)
    result.candidates = sum(own.count for own in parts)
    copies = ChainMap(*(own.copies for own in parts))
    keys = chosen["key"].unique(maintain_order=True)
    whole = decisions.as_corpus([own for key in keys for own in copies[key]], "the versions")
    result.versions = Corpus.from_tables(whole.documents, whole.entities, whole.relations, origin)
    return result


def _copies(places: Places, doc: int) -> list[dict[str, Any]]:
    whole = describe(places, doc, None, "document")
    named = [("merge", whole.versions[0])]
    named += sorted(((name, own) for own in whole.versions for name in own.sources), key=str)
    return [
        whole.decision(own).record(whole.id, whole.text, True) | {"source": name}
        for name, own in named
    ]


def _hardest_first(candidates: pl.DataFrame, known: pl.Series) -> pl.DataFrame:
    """Repeats of a text come last, since nobody should have to correct it twice."""
    is_new = pl.col("hash").is_first_distinct() & ~pl.col("hash").is_in(known.implode())
    ordered = candidates.sort("errors", descending=True, maintain_order=True)
    return ordered.sort(~is_new, maintain_order=True)
