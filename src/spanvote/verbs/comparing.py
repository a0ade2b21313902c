"""`compare`: methods and the best sources side by side, measured out of sample."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import astuple, replace
from typing import Any, Literal

import numpy as np

from spanvote.align import EmptyGold
from spanvote.config import resolve_method, without_propagation
from spanvote.corpus import Corpus, Document
from spanvote.declarations import Groups, Scopes
from spanvote.errors import InputError, UsageError
from spanvote.jobs.exclusion import find_excluded
from spanvote.jobs.gold import load_gold
from spanvote.jobs.inputs import LabelMap, load
from spanvote.jobs.job import Job, prepare
from spanvote.methods import Method, Oracle
from spanvote.metrics import Counts, Judge, Metric
from spanvote.metrics.intervals import estimate
from spanvote.notices import Notices
from spanvote.panel import Input, Loader, Sources
from spanvote.progress import Progress, quiet
from spanvote.report import report_comparison
from spanvote.results.comparison import Comparison, Row
from spanvote.search import Search
from spanvote.validation import FOLDS, Attempt, attempt, joined_outcomes, make_folds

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
    teacher, judge = _judge(fitting), _judge(scored)
    notices = Notices(fitting.inputs.notices)
    if test is None:
        parts = make_folds(judge, len(judge.documents) if folds == "loo" else folds)
        if len(parts) < 2:
            raise InputError(
                "Cross-validation needs two or more gold texts. Add some, or give --test."
            )
        splits = [(teacher.on(~part), judge.on(part)) for part in parts]
    else:
        notices = Notices(
            {n.kind: n for job in reversed(jobs) for n in job.inputs.notices}.values()
        )
        teacher = _without_test(fitting, scored, notices)
        splits = [(teacher, judge)]

    best = _best_sources(judge)
    results = [judge.source_counts(source) for source in best]
    attempts: dict[str, list[Attempt]] = {name: [] for name in named}
    history: list[float] = []
    for done, (name, method) in enumerate(named.items()):
        own = attempts[name]
        for fit_on, score_on in splits if method.learns else [(teacher, judge)]:
            progress("Comparing", done * len(splits) + len(own), len(named) * len(splits))
            fitted = _fitted(method, fitting, fit_on)
            history = fitted.history_ if isinstance(fitted, Search) else history
            own.append(attempt(fitted, scored.votes, score_on))
        results.append(joined_outcomes(own))
    labels = [(scored.votes.sources[source], "source") for source in best]
    labels += [(name, "bound" if isinstance(m, Oracle) else "method") for name, m in named.items()]
    comparison = Comparison(
        str(measured),
        int(judge.documents.sum()),
        int(teacher.documents.sum()),
        len(splits) if test is None else 0,
        labels[0][0],
        _rows(labels, results, judge),
        tuple(notices),
    )
    if not report:
        return comparison
    files = fitting.inputs.files + scored.inputs.files
    page = report_comparison(comparison, scored, attempts, history, files, progress)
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


def _judge(job: Job) -> Judge:
    assert job.judge is not None
    return job.judge


def _without_test(fitting: Job, scored: Job, notices: Notices) -> Judge:
    """The judge of the gold that is not also in the test."""
    alignment, teacher = fitting.inputs.alignment, _judge(fitting)
    tested = scored.inputs.alignment.documents.filter(_judge(scored).documents)
    test = Corpus(Document(text, id=name) for text, name in tested.select("text", "id").iter_rows())
    leaking = teacher.documents & find_excluded(alignment, test, Notices())
    kind = "gold document that is also in the test, not fitted on"
    notices.count(kind, leaking, alignment.describe, is_flaw=False)
    if not (teacher.documents & ~leaking).any():
        raise InputError(
            "Every gold document is also in the test. Leave out --test to cross-validate."
        )
    return teacher.on(~leaking)


def _best_sources(judge: Judge) -> list[int]:
    """The best few, less those that only repeat a better one's results."""
    totals, distinct = judge.source_totals(), dict[bytes, int]()
    for source in np.argsort(-judge.source_f1(), kind="stable").tolist():
        distinct.setdefault(totals[source].tobytes(), source)
    return list(distinct.values())[:BEST_SOURCES]


def _fitted(method: Method, job: Job, judge: Judge) -> Method:
    fitted = deepcopy(method).fit(job.votes, judge)
    if isinstance(fitted, Search) and fitted.stopped_ == "interrupt":
        raise KeyboardInterrupt  # half a search would make an unfair row
    return fitted


def _rows(labels: list[tuple[str, Any]], results: list[Counts], judge: Judge) -> tuple[Row, ...]:
    rows = []
    for (name, kind), counts, (f1, gain) in zip(
        labels, results, estimate(judge, results), strict=True
    ):
        precision, recall, _ = map(float, judge.metric.overall(counts.total()))
        rows.append(Row(name, kind, precision, recall, *astuple(f1), *astuple(gain)))
    return tuple(rows)
