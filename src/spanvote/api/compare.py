"""`compare`: methods and the best sources side by side, measured out of sample."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import astuple, replace
from typing import Any, Literal

import numpy as np

from spanvote.align.exclusion import find_excluded
from spanvote.align.scopes import Groups, Scopes
from spanvote.corpus import Corpus, Document
from spanvote.errors import InputError, UsageError
from spanvote.evaluation import Counts, GoldScorer, Metric
from spanvote.evaluation.comparison import Comparison, Row
from spanvote.evaluation.intervals import estimate
from spanvote.io.gold import EmptyGold, load_gold
from spanvote.io.sources import Input, Loader, Sources
from spanvote.methods import Method, Oracle
from spanvote.methods.registry import resolve_method, without_propagation
from spanvote.methods.search import Search
from spanvote.methods.validation import FOLDS, ScoredFold, joined_outcomes, make_folds, score_fold
from spanvote.notices import Notices
from spanvote.pipeline.inputs import LabelMap, load
from spanvote.pipeline.job import Job, prepare
from spanvote.progress import Progress, quiet
from spanvote.report import report_comparison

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
    gold: Input,
    *,
    test: Input | None = None,
    methods: Mapping[str, str | Method] | Iterable[str | Method] = METHODS,
    folds: int | Literal["loo"] = FOLDS,
    metric: str = "strict",
    macro: bool = False,
    only: str | None = None,
    propagate: bool = True,
    groups: Groups | None = None,
    scopes: Scopes | None = None,
    label_map: LabelMap | None = None,
    empty_gold: EmptyGold | None = None,
    report: bool = False,
    progress: Progress = quiet,
) -> Comparison:
    """Score methods and the best sources on documents that no method was fitted on.

    test: fit on `gold` and score on this. Without it, `gold` is cross-validated.
    methods: names or methods, as a list or under names of your own. Here, `"search"` is held to
        rules.
    folds: how many, or `"loo"` to leave out one text at a time.

    See `merge` for the other options.
    """
    measured, named = Metric(metric, macro, only), name_methods(methods)
    if not propagate:
        named = {name: without_propagation(method) for name, method in named.items()}
    if folds != "loo" and not (isinstance(folds, int) and folds >= 2):
        raise UsageError(f"folds must be a whole number from 2 up, or loo; got {folds!r}")
    loader = Loader(progress=progress)
    golds = [load_gold(given) for given in (gold, test) if given is not None]
    panel = loader.panel(sources)
    jobs = [
        prepare(
            load(panel, corpus, label_map, empty_gold, progress, is_vote=True),
            measured,
            groups,
            scopes,
        )
        for corpus in golds
    ]
    fitting, scored = jobs[0], jobs[-1]
    training, scorer = _scorer(fitting), _scorer(scored)
    notices = Notices(fitting.inputs.notices)
    if test is None:
        parts = make_folds(scorer, len(scorer.documents) if folds == "loo" else folds)
        if len(parts) < 2:
            raise InputError(
                "Cross-validation needs two or more gold texts. Add some, or give --test."
            )
        splits = [(training.on(~part), scorer.on(part)) for part in parts]
    else:
        notices = Notices(
            {n.kind: n for job in reversed(jobs) for n in job.inputs.notices}.values()
        )
        training = _without_test(fitting, scored, notices)
        splits = [(training, scorer)]

    best = _best_sources(scorer)
    results = [scorer.source_counts(source) for source in best]
    scored_folds: dict[str, list[ScoredFold]] = {name: [] for name in named}
    history: list[float] = []
    for done, (name, method) in enumerate(named.items()):
        own = scored_folds[name]
        for fit_on, score_on in splits if method.learns else [(training, scorer)]:
            progress("Comparing", done * len(splits) + len(own), len(named) * len(splits))
            fitted = _fitted(method, fitting, fit_on)
            history = fitted.history_ if isinstance(fitted, Search) else history
            own.append(score_fold(fitted, scored.votes, score_on))
        results.append(joined_outcomes(own))
    labels = [(scored.votes.sources[source], "source") for source in best]
    labels += [(name, "bound" if isinstance(m, Oracle) else "method") for name, m in named.items()]
    comparison = Comparison(
        str(measured),
        int(scorer.documents.sum()),
        int(training.documents.sum()),
        len(splits) if test is None else 0,
        labels[0][0],
        _rows(labels, results, scorer),
        tuple(notices),
    )
    if not report:
        return comparison
    files = fitting.inputs.files + scored.inputs.files
    page = report_comparison(comparison, scored, scored_folds, history, files, progress)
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


def _scorer(job: Job) -> GoldScorer:
    assert job.scorer is not None
    return job.scorer


def _without_test(fitting: Job, scored: Job, notices: Notices) -> GoldScorer:
    """The judge of the gold that is not also in the test."""
    alignment, training = fitting.inputs.alignment, _scorer(fitting)
    tested = scored.inputs.alignment.documents.filter(_scorer(scored).documents)
    test = Corpus(Document(text, id=name) for text, name in tested.select("text", "id").iter_rows())
    leaking = training.documents & find_excluded(alignment, test, Notices())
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


def _fitted(method: Method, job: Job, scorer: GoldScorer) -> Method:
    fitted = deepcopy(method).fit(job.votes, scorer)
    if isinstance(fitted, Search) and fitted.stopped_ == "interrupt":
        raise KeyboardInterrupt  # half a search would make an unfair row
    return fitted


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
