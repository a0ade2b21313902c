"""`compare`: methods and the best sources side by side, measured out of sample."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import astuple, replace
from os import fspath
from typing import Any, Literal, Unpack

import numpy as np
import polars as pl

from spanvote.align.exclusion import find_among, identified
from spanvote.align.labels import LabelMap
from spanvote.align.scopes import Groups, Scopes
from spanvote.corpus import Corpus, Document
from spanvote.errors import InputError, UsageError
from spanvote.evaluation import Counts, GoldScorer
from spanvote.evaluation.comparison import Comparison, Row
from spanvote.evaluation.gold_scorer import ScoredFold
from spanvote.evaluation.intervals import estimate
from spanvote.io import StrPath
from spanvote.io.gold import EmptyGold
from spanvote.io.sources import Input, Reading, Sources, reiterable
from spanvote.learn.encoder import Encoder
from spanvote.methods import Method
from spanvote.methods.registry import resolve_method
from spanvote.methods.search import Search
from spanvote.methods.validation import FOLDS, joined_outcomes, make_folds, score_fold
from spanvote.notices import Notices
from spanvote.pipeline.dataset import Batch, Dataset, open_dataset
from spanvote.pipeline.options import Options
from spanvote.progress import Progress, quiet
from spanvote.report import report_comparison
from spanvote.text.hashes import text_hashes

METHODS = (
    "consensus",
    "stack",
    "majority",
    "union",
    "search",
    "logistic",
    "svc",
    "forest",
    "oracle",
)
BEST_SOURCES = 3


def compare(
    sources: Sources,
    gold: Input | Sequence[Input],
    *,
    test: Input | None = None,
    methods: Mapping[str, str | Method] | Iterable[str | Method] = METHODS,
    folds: int | Literal["loo"] = FOLDS,
    metric: str = "strict",
    macro: bool = False,
    only: str | None = None,
    propagate: bool = True,
    encoder: StrPath | None = None,
    groups: Groups | None = None,
    scopes: Scopes | None = None,
    label_map: LabelMap | None = None,
    keep_labels: bool = False,
    empty_gold: EmptyGold | None = None,
    report: bool = False,
    progress: Progress = quiet,
    **reading: Unpack[Reading],
) -> Comparison:
    """Score methods and the best sources on documents that no method was fitted on.

    test: fit on `gold` and score on this. Without it, `gold` is cross-validated.
    methods: names or methods, as a list or under names of your own. Here, `"search"` is held to
        rules.
    folds: how many, or `"loo"` to leave out one article at a time.

    See `merge` for the other options.

    Returns: a comparison, whose `rows` have each source's and method's `f1` with its interval.
    Raises: `InputError` for a file or corpus that cannot be used, and `UsageError` for a wrong
        option.

    Example:
        gold = "examples/clinic/gold.jsonl"
        print(spanvote.compare("examples/clinic/export.json", gold, methods=["majority"]))
    """
    named, options = (
        name_methods(methods),
        Options.of(
            gold=gold,
            metric=metric,
            macro=macro,
            only=only,
            groups=groups,
            scopes=scopes,
            label_map=label_map,
            keep_labels=keep_labels,
            empty_gold=empty_gold,
            progress=progress,
            **reading,
        ),
    )
    if not propagate:
        named = {name: method.without_propagation() for name, method in named.items()}
    if encoder is not None:
        loaded = Encoder(fspath(encoder), progress)
        named = {name: method.with_encoder(loaded) for name, method in named.items()}
    if folds != "loo" and not (isinstance(folds, int) and folds >= 2):
        raise UsageError(f"folds must be a whole number from 2 up, or loo; got {folds!r}")
    datasets = _open(sources, [options] if test is None else [options, replace(options, gold=test)])
    fitting, scored = datasets[0].sample, datasets[-1].sample
    training, scorer = _scorer(fitting), _scorer(scored)
    notices = Notices(datasets[0].notices)
    if test is None:
        parts = make_folds(scorer, len(scorer.documents) if folds == "loo" else folds)
        if len(parts) < 2:
            raise InputError(
                "Cross-validation needs two or more gold texts. Add some, or give --test."
            )
        splits = [(training.on(~part), scorer.on(part)) for part in parts]
    else:
        notices = Notices({n.kind: n for own in reversed(datasets) for n in own.notices}.values())
        training = _without_test(fitting, scored, notices)
        splits = [(training, scorer)]

    best = _best_sources(scorer)
    results = [scorer.source_counts(source) for source in best]
    scored_folds: dict[str, list[ScoredFold]] = {name: [] for name in named}
    history: Sequence[float] = []
    for done, (name, method) in enumerate(named.items()):
        own, fitted = scored_folds[name], None
        for fit_on, score_on in splits if method.learns_from_gold else [(training, scorer)]:
            progress("Comparing", done * len(splits) + len(own), len(named) * len(splits))
            # After the first fold, a method may keep what gold had no part in.
            fitted = (
                fitted.refit(fitting.votes, fit_on)
                if fitted
                else deepcopy(method).fit(fitting.votes, gold=fit_on)
            )
            history = fitted.history_ or history
            own.append(score_fold(fitted, scored.votes, score_on))
        results.append(joined_outcomes(own))
    labels = [(scored.votes.sources[source], "source") for source in best]
    labels += [(name, "bound" if m.reads_answers else "method") for name, m in named.items()]
    comparison = Comparison(
        str(options.scoring),
        int(scorer.documents.sum()),
        int(training.documents.sum()),
        len(splits) if test is None else 0,
        labels[0][0],
        _rows(labels, results, scorer),
        tuple(notices),
    )
    if not report:
        return comparison
    files = datasets[0].origin.files + datasets[-1].origin.files
    page = report_comparison(comparison, datasets[-1], scored_folds, history, files, progress)
    return replace(comparison, report=page)


def name_methods(
    methods: Mapping[str, str | Method] | Iterable[str | Method],
) -> dict[str, Method]:
    if isinstance(methods, str | Method):
        methods = [methods]
    given = (
        methods.items() if isinstance(methods, Mapping) else [("", method) for method in methods]
    )
    named: dict[str, Method] = {}
    for name, method in given:
        usual, resolved = resolve_method(Search(among="rules") if method == "search" else method)
        name = name or usual
        named[f"{name} {len(named) + 1}" if name in named else name] = resolved
    return named


def _open(sources: Sources, options: Sequence[Options]) -> list[Dataset]:
    """The sources with each gold. Only the samples stay usable, and those hold all of it."""
    sources, loader, datasets = reiterable(sources), options[0].loader, list[Dataset]()
    sources = sources if loader.is_large(sources) else loader.source_set(sources)
    for own in options:
        # The test must have no say in which labels are one.
        own = replace(own, conventions=datasets[0].schema.conventions) if datasets else own
        with open_dataset(sources, own, "compare") as dataset:
            datasets.append(dataset)
    return datasets


def _scorer(sample: Batch) -> GoldScorer:
    if sample.scorer is None and sample.gold is not None:
        raise InputError(
            "Gold has only hard cases. To measure, give a fair sample, as from review --random."
        )
    if sample.scorer is None:
        raise InputError(
            "Only the author of the gold holds its documents, so nothing can be scored."
        )
    return sample.scorer


def _without_test(fitting: Batch, scored: Batch, notices: Notices) -> GoldScorer:
    """The scorer of the gold that is not also in the test."""
    alignment, training = fitting.alignment, _scorer(fitting)
    tested = scored.alignment.documents.filter(_scorer(scored).documents)
    test = Corpus(Document(text, id=name) for text, name in tested.select("text", "id").iter_rows())
    none, whole = pl.lit(None, pl.Int32), alignment.documents.select("text").with_row_index("doc")
    copies = pl.concat(
        own.select(pl.col("doc").cast(pl.Int32), "text", leads=own is whole)
        for own in (whole, alignment.copies)
    )
    copies = copies.with_columns(hash=text_hashes(copies["text"]), offset=none, extent=none)
    leaking = training.documents & find_among(
        identified(alignment.documents), copies, test, Notices()
    )
    notices.count("gold-in-test", leaking, alignment.describe)
    if not (training.documents & ~leaking).any():
        raise InputError(
            "Every gold document is also in the test. Leave out --test to cross-validate."
        )
    return training.on(~leaking)


def _best_sources(scorer: GoldScorer) -> list[int]:
    """The best few, less those that only repeat a better one's results."""
    totals, distinct = scorer.source_totals(), dict[bytes, int]()
    for source in np.argsort(-scorer.source_f1(), kind="stable").tolist():
        distinct.setdefault(totals[source].tobytes(), source)
    return list(distinct.values())[:BEST_SOURCES]


def _rows(
    labels: list[tuple[str, Any]], results: list[Counts], scorer: GoldScorer
) -> tuple[Row, ...]:
    rows = []
    for (name, kind), counts, (f1, gain) in zip(
        labels, results, estimate(scorer, results), strict=True
    ):
        precision, recall, _ = map(float, scorer.metric.overall(counts.total()))
        rows.append(Row(name, kind, precision, recall, *astuple(f1), *astuple(gain)))
    return tuple(rows)
