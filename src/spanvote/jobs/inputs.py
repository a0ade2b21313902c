"""The steps that every job starts with: load, rename labels, align."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from spanvote.align import Alignment, EmptyGold, align
from spanvote.align.synonyms import remark_on_synonyms
from spanvote.arrays import Bools
from spanvote.corpus import Corpus
from spanvote.declarations import Scopes, scope_table, within_scopes
from spanvote.jobs.gold import as_gold
from spanvote.metrics import Judge, Metric
from spanvote.notices import Notices
from spanvote.panel import Input, Loader, Panel, Sources
from spanvote.progress import Progress

LabelMap = Mapping[str, str | None]
"""Old and new label names. An empty or `None` new name drops the label."""


@dataclass(frozen=True)
class Inputs:
    panel: Panel
    gold: Corpus | None
    alignment: Alignment
    notices: Notices

    @property
    def files(self) -> tuple[Path, ...]:
        corpora = [*self.panel.corpora, *([] if self.gold is None else [self.gold])]
        return tuple(file for corpus in corpora for file in corpus.origin.files)


def load(
    sources: Sources,
    gold: Input | None,
    label_map: LabelMap | None,
    empty_gold: EmptyGold | None,
    progress: Progress,
) -> Inputs:
    loader = Loader(progress=progress)
    golds = [] if gold is None else [as_gold(loader.corpus(gold))]
    panel = loader.panel(sources)
    notices = Notices()
    corpora = rename_labels([*panel.corpora, *golds], label_map, notices)
    for corpus in corpora:
        notices.extend(corpus.notices)
    gold = corpora.pop() if golds else None
    panel = Panel(tuple(corpora), panel.names)
    progress("Aligning", 0, 1)
    alignment = align(panel, gold, notices, empty_gold)
    remark_on_synonyms(alignment, notices)
    progress("Aligning", 1, 1)
    return Inputs(panel, gold, alignment, notices)


def rename_labels(
    corpora: list[Corpus], label_map: LabelMap | None, notices: Notices
) -> list[Corpus]:
    if not label_map:
        return corpora
    columns = (
        table["label"] for corpus in corpora for table in (corpus.entities, corpus.relations)
    )
    labels = (label for column in columns for label in column.unique())
    remark_on_unused_renames(label_map, labels, notices)
    return [corpus.relabel(label_map) for corpus in corpora]


def remark_on_unused_renames(label_map: LabelMap, labels: Iterable[str], notices: Notices) -> None:
    used = {label.lower() for label in labels}
    for old in label_map:
        if old.lower() not in used:
            notices.remark("label in --map that no input has", old)


def scoped(inputs: Inputs, scopes: Scopes | None) -> tuple[Inputs, Bools]:
    """The inputs without what lies outside the scopes, and those as a table of sources × labels."""
    alignment, notices = inputs.alignment, inputs.notices
    in_scope = scope_table(alignment.sources, alignment.labels.names, scopes, notices)
    return replace(inputs, alignment=within_scopes(alignment, in_scope, notices)), in_scope


def make_judge(inputs: Inputs, metric: Metric, documents: Bools) -> Judge:
    """The judge of these gold documents, with notices of what would make its scores mislead."""
    alignment, notices = inputs.alignment, inputs.notices
    judge = Judge(alignment, metric, documents)
    if not len(alignment.gold.head) and len(alignment.marks.head) and metric.only is None:
        name = inputs.gold.origin.name if inputs.gold else "gold"
        notices.remark("gold without any relation, so only entities are scored", name)
    copied = alignment.copies.filter("gold", pl.col("source") < len(alignment.sources))
    notices.count(
        "source's document that is marked as copied from gold, which flatters its score",
        judge.documents[copied["doc"].to_numpy()],
        lambda row: (
            f"{alignment.sources[copied['source'][row]]}, {alignment.describe(copied['doc'][row])}"
        ),
        is_flaw=False,
    )
    return judge
