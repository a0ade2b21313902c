"""The report's plots, as SVG images. They hold none of the users' text."""

import base64
import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from spanvote.arrays import Bools, Floats
from spanvote.evaluation.metric import Outcome
from spanvote.report.findings import Findings

# From the palette of Okabe and Ito, which readers with any common colour blindness tell apart.
_BLUE, _ORANGE, _SKY, _GREY = "#0072b2", "#d55e00", "#a6d3ee", "#59636e"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "spanvote",
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "legend.frameon": False,
    "legend.fontsize": 9,
}
_POINTS = 200
_STEADY = 50
_FEWEST_IN_BIN = 5


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    image: str


def draw_plots(findings: Findings) -> list[Plot]:
    with rc_context(_STYLE):  # type: ignore[arg-type]
        drawers = _agreement, _f1_by_agreement, _reliability, _search
        return [plot for draw in drawers for plot in draw(findings)]


def _axes(x: str, y: str) -> Axes:
    axes = Figure(figsize=(4.3, 3.0), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    return axes


def _plot(axes: Axes, title: str, caption: str) -> Plot:
    figure = axes.get_figure(root=True)
    assert figure is not None
    if any(own.get_legend_handles_labels()[0] for own in figure.axes):
        figure.legend(loc="outside upper center", ncols=2)
    figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return Plot(
        title, caption, "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    )


def _agreement(findings: Findings) -> Iterator[Plot]:
    values = np.sort(findings.agreement.documents["agreement"].drop_nulls().to_numpy())
    if not len(values):
        return
    axes = _axes("Agreement", "Documents")
    axes.hist(
        values, np.linspace(0, 1, 21).tolist(), color=_SKY, edgecolor="white", label="Documents"
    )
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    share, steps = axes.twinx(), np.linspace(0, 1, _POINTS)
    below = values.searchsorted(steps, "right") / len(values)
    share.plot(steps, below, color=_BLUE, label="Share up to here")
    share.set(ylim=(0, 1.02), xlim=(0, 1))
    share.spines["right"].set_visible(True)
    share.yaxis.set_major_formatter(PercentFormatter(1))
    caption = (
        "A document's agreement is the share of possible votes that its candidates got. Half of "
        f"the documents have {np.median(values):.2f} or more."
    )
    yield _plot(axes, "Agreement by document", caption)


def _f1_by_agreement(findings: Findings) -> Iterator[Plot]:
    scorer, outcomes = findings.batch.scorer, findings.outcomes
    if scorer is None or outcomes is None:
        return
    docs = np.flatnonzero(scorer.documents & ~np.isnan(findings.by_document))
    if len(docs) < 2:
        return
    docs = docs[np.lexsort((findings.batch.votes.rank[docs], -findings.by_document[docs]))]
    table = outcomes.by_document(len(scorer.documents))
    sizes = np.unique(np.linspace(1, len(docs), _POINTS).astype(int))
    # A few documents swing too much to tell anything.
    sizes = sizes[sizes >= min(len(docs) // 4, 15)]
    axes = _axes("Gold documents taken", "F1 of the merge")
    for order, name, style in ((docs, "Highest first", "-"), (docs[::-1], "Lowest first", "--")):
        parts = np.array([table[rows].sum(axis=0) for rows in np.split(order, sizes)[:-1]])
        f1 = scorer.metric.f1(parts.cumsum(axis=0).reshape(len(sizes), -1, len(Outcome)))
        axes.plot(sizes, f1, style, color=_BLUE if style == "-" else _ORANGE, label=name)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    caption = (
        "F1 on the gold documents of highest, and of lowest, agreement. The wider the gap, the "
        "more it pays to keep only the top ones."
    ) + " With so little gold, the lines are mostly chance." * (len(docs) < _STEADY)
    yield _plot(axes, "Does agreement mean quality?", caption)


def _scored_candidates(findings: Findings) -> tuple[Floats, Bools]:
    scores, right = [], []
    for own in findings.scored_folds:
        votes = own.scores.votes
        counted = own.gold.counted[votes.label] & own.gold.knows(votes)
        scores.append(own.scores.score[counted])
        right.append(own.gold.holds(votes)[counted])
    return np.concatenate(scores), np.concatenate(right)


def _reliability(findings: Findings) -> Iterator[Plot]:
    if not findings.scored_folds:
        return
    scores, right = _scored_candidates(findings)
    bins = np.minimum((scores * 10).astype(int), 9)
    sizes = np.bincount(bins)
    used = sizes >= _FEWEST_IN_BIN
    if not used.any():
        return
    said, true = (np.bincount(bins, own)[used] / sizes[used] for own in (scores, right))
    margin = 1.96 * np.sqrt(
        (true * sizes[used] + 1) * ((1 - true) * sizes[used] + 1) / (sizes[used] + 2) ** 3
    )
    axes = _axes("Score", "Share that is in gold")
    axes.plot([0, 1], [0, 1], ":", color=_GREY, label="Ideal")
    axes.errorbar(
        said, true, margin, fmt="o-", color=_BLUE, markersize=4, linewidth=1.2, label="Measured"
    )
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    caption = (
        f"How often the {len(scores):,} candidates in gold documents were exactly right, with 95% "
        "intervals. Points under the dotted line are too sure."
    )
    yield _plot(axes, "Can the scores be trusted?", caption)


def _search(findings: Findings) -> Iterator[Plot]:
    history = np.array(findings.history)
    if not np.isfinite(history).any():
        return
    axes = _axes("Generation", "Best fitness")
    axes.plot(
        np.arange(len(history)) + 1,
        history,
        color=_BLUE,
        drawstyle="steps-post",
        marker="o",
        markevery=[-1],
    )
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    caption = "The best score so far on the gold that the search fitted on, which is optimistic."
    yield _plot(axes, "Progress of the search", caption)
