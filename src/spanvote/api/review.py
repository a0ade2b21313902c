"""`review`: the documents that a person should check first."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from spanvote.align.scopes import Groups, Scopes
from spanvote.arrays import Floats, Ints
from spanvote.corpus import Corpus
from spanvote.errors import InputError, UsageError
from spanvote.evaluation import Metric
from spanvote.io import StrPath
from spanvote.io.gold import EmptyGold
from spanvote.io.sources import Input, Sources
from spanvote.methods.validation import Cut
from spanvote.pipeline.deciding import decide
from spanvote.pipeline.fitting import Request
from spanvote.pipeline.inputs import LabelMap
from spanvote.pipeline.model import Model
from spanvote.progress import Progress, quiet
from spanvote.votes.decoding import expected_errors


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
    gold: Input | None = None,
    model: Model | StrPath | None = None,
    exclude: Iterable[Input] = (),
    groups: Groups | None = None,
    scopes: Scopes | None = None,
    label_map: LabelMap | None = None,
    empty_gold: EmptyGold | None = None,
    progress: Progress = quiet,
) -> Review:
    """Merge, and pick the `n` documents without gold that have the most expected errors.

    random: draw a fair sample with this `seed` instead. Only that gives gold to measure with.

    See `merge` for the other options.
    """
    if n < 1 or seed < 0:
        raise UsageError(f"n must be from 1 up, and the seed from 0 up; got {n!r} and {seed!r}")
    request = Request(
        gold, "auto", model, Metric(), True, Cut(), exclude, groups, scopes, label_map, empty_gold
    )
    decision = decide(sources, request, progress)
    votes, alignment = decision.job.votes, decision.job.inputs.alignment
    text = alignment.documents["key"].to_numpy()
    is_open = decision.wanted & ~alignment.has_gold
    if not is_open.any():
        raise InputError("Every document has gold or is excluded, so there is nothing to review.")
    errors = expected_errors(decision.ruling.verdict, decision.ruling.kept)
    # In this order, the choice cannot depend on the order of the input.
    rows: Ints = np.flatnonzero(is_open)[np.argsort(votes.rank[is_open])]
    if random:
        rows = np.random.default_rng(seed).permutation(rows)
    else:
        rows = _hardest_first(rows, errors, text, text[alignment.has_gold])
    result = Review.from_tables(*decision.output(rows[:n]))
    result.expected_errors, result.method = errors[rows[:n]].tolist(), decision.fit.name
    result.origin = replace(result.origin, expected_errors=tuple(result.expected_errors))
    result.all_expected_errors, result.candidates = float(errors[is_open].sum()), int(is_open.sum())
    return result


def _hardest_first(rows: Ints, errors: Floats, text: Ints, known: Ints) -> Ints:
    """Repeats of a text come last, since nobody should have to correct it twice."""
    rows = rows[np.argsort(-errors[rows], kind="stable")]
    is_new = np.zeros(len(rows), bool)
    is_new[np.unique(text[rows], return_index=True)[1]] = True
    is_new &= ~np.isin(text[rows], known)
    return np.concatenate([rows[is_new], rows[~is_new]])
