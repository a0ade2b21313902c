"""The steps that every job starts with: load, rename labels, align."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from spanvote.align import Alignment, align
from spanvote.align.scopes import Scopes, scope_table, within_scopes
from spanvote.align.synonyms import remark_on_synonyms
from spanvote.arrays import Bools
from spanvote.corpus import Corpus, Origin
from spanvote.corpus.joining import joined_origin
from spanvote.corpus.schema import SUPERSEDED
from spanvote.evaluation import GoldScorer, Metric
from spanvote.io.gold import EmptyGold, load_gold
from spanvote.io.sources import Input, Loader, Sources, SourceSet
from spanvote.notices import Notices
from spanvote.progress import Progress

LabelMap = Mapping[str, str | None]
"""Old and new label names. An empty or `None` new name drops the label."""


@dataclass(frozen=True)
class Inputs:
    panel: SourceSet
    gold: Corpus | None
    alignment: Alignment
    notices: Notices

    @property
    def origin(self) -> Origin:
        gold = [] if self.gold is None else [self.gold.origin]
        return origin_of([corpus.origin for corpus in self.panel.corpora], gold)

    @property
    def files(self) -> tuple[Path, ...]:
        return self.origin.files


def origin_of(sources: list[Origin], gold: list[Origin]) -> Origin:
    """What an output takes over from its inputs, whatever their order."""
    return joined_origin([*sorted(sources, key=lambda own: own.name), *gold])


def without_superseded(corpus: Corpus) -> Corpus:
    """A prediction that a person has corrected must not vote against her, unless it was picked."""
    superseded = corpus.documents["status"].eq_missing(SUPERSEDED).to_numpy()
    if corpus.origin.picked or not superseded.any():
        return corpus
    notices, name = Notices(corpus.notices), corpus.origin.name
    notices.count(
        "prediction-superseded", superseded, lambda row: f"{name}, {corpus.describe(row)}"
    )
    return corpus.abstaining(superseded).with_origin(notices=tuple(notices))


def load(
    sources: Sources,
    gold: Input | None,
    label_map: LabelMap | None,
    empty_gold: EmptyGold | None,
    progress: Progress,
    is_vote: bool = False,
) -> Inputs:
    """is_vote: the sources are to be merged, so those answers go that must not count."""
    golds = [] if (read := load_gold(gold)) is None else [read]
    panel, notices = Loader(progress=progress).panel(sources), Notices()
    corpora = list(map(without_superseded, panel.corpora) if is_vote else panel.corpora)
    corpora = rename_labels([*corpora, *golds], label_map, notices)
    for corpus in corpora:
        notices.extend(corpus.notices)
    gold = corpora.pop() if golds else None
    panel = replace(panel, corpora=tuple(corpora))
    progress("Aligning", 0, 1)
    alignment = align(panel, gold, notices, empty_gold, is_vote)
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
            notices.add("unused-map-label", old)


def scoped(inputs: Inputs, scopes: Scopes | None) -> tuple[Inputs, Bools]:
    """The inputs without what lies outside the scopes, and those as a table of sources × labels."""
    alignment, notices = inputs.alignment, inputs.notices
    in_scope = scope_table(alignment.sources, alignment.labels.names, scopes, notices)
    return replace(inputs, alignment=within_scopes(alignment, in_scope, notices)), in_scope


def make_scorer(inputs: Inputs, metric: Metric, documents: Bools) -> GoldScorer:
    """The judge of these gold documents, with notices of what would make its scores mislead."""
    alignment, notices = inputs.alignment, inputs.notices
    scorer = GoldScorer(alignment, metric, documents)
    if not len(alignment.gold.head) and len(alignment.marks.head) and metric.only is None:
        name = inputs.gold.origin.name if inputs.gold else "gold"
        notices.add("gold-without-relations", name)
    copied = alignment.copies.filter("gold", "answered", pl.col("source") < len(alignment.sources))
    notices.count(
        "copied-from-gold",
        scorer.documents[copied["doc"].to_numpy()],
        lambda row: (
            f"{alignment.sources[copied['source'][row]]}, {alignment.describe(copied['doc'][row])}"
        ),
    )
    return scorer
