"""Puts the sources and gold on one set of documents, spans and labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from spanvote.align.annotations import number_annotations
from spanvote.align.attributes import attribute_coverage
from spanvote.align.crowding import check_overlaps, check_sources_of_documents
from spanvote.align.labels import spell_labels
from spanvote.align.marks import Labels, Marks, Spans
from spanvote.align.settling import settle
from spanvote.arrays import Bools, mask_of, new_positions
from spanvote.corpus import Corpus, describe_document
from spanvote.io.gold import EmptyGold
from spanvote.io.sources import FitFacts, SourceSet
from spanvote.notices import Notices
from spanvote.text.hashes import text_keys


@dataclass(frozen=True)
class Alignment:
    """Everything that the sources and gold say, in shared numbers.

    sources: the names in sorted order, so that no result depends on the order given.
    documents: `id`, `id_is_number`, `text`, `key` (shared by equal texts), `held` (by a source),
        `tested` (held by one that is not its gold's author), and gold's `covers_relations` and
        `covers_attributes`.
    copies: each input's own version of each document: `source`, `doc`, `text`, `answered`, `gold`
        and `metadata`. Gold's `source` is the number after the last source's.
    seen: documents × sources, true where the source answered.
    empty: the sources with nothing at all.
    attributes, speakers: gold's and the sources' attributes, and who gives which; see that module.
    """

    sources: tuple[str, ...]
    documents: pl.DataFrame
    copies: pl.DataFrame
    seen: sparse.csr_array
    empty: Bools
    spans: Spans
    labels: Labels
    marks: Marks
    gold: Marks
    has_gold: Bools
    attributes: pl.DataFrame
    attribute_coverage: pl.DataFrame

    @property
    def covers_relations(self) -> Bools:
        """False for the documents whose gold does not speak for relations."""
        return self.documents["covers_relations"].fill_null(True).to_numpy()

    def describe(self, doc: int) -> str:
        return describe_document(self.documents, doc)


def align(
    panel: SourceSet,
    gold: Corpus | None,
    notices: Notices,
    empty_gold: EmptyGold | None = None,
    is_vote: bool = False,
) -> Alignment:
    """is_vote: leave out a source's answers where it is the author of gold."""
    sources = tuple(sorted(panel.names))
    corpora = [*panel.corpora, *([] if gold is None else [gold])]
    numbers = pl.col("source").cast(pl.Enum(sources)).to_physical().cast(pl.Int32)
    copies = pl.concat(
        corpus.documents.with_columns(
            source=pl.lit(len(sources), pl.Int32) if file == len(panel.corpora) else numbers,
            file=pl.lit(file, pl.Int32),
            tokenised=corpus.origin.layout == "tokens",
            annotated=pl.Series(corpus.annotated),
        )
        for file, corpus in enumerate(corpora)
    )
    copies = copies.with_columns(key=text_keys(copies["text"]))
    files = [corpus.origin.name for corpus in corpora]
    identities = [panel.identities.get(name, ()) for name in sources] if is_vote else []
    copies, empty = settle(
        copies, sources, files, gold, notices, empty_gold, identities, panel.fitted.working
    )
    known = _with_labels_of_fit(corpora, panel.fitted, notices)
    return place(corpora, copies, sources, empty, gold is not None, notices, known)


def _with_labels_of_fit(corpora: list[Corpus], fitted: FitFacts, notices: Notices) -> Labels | None:
    """A model may propose a label that no source gives in these documents."""
    if not fitted.entity_labels:
        return None

    def spelled(tables: list[pl.DataFrame], fixed: tuple[str, ...]) -> tuple[str, ...]:
        counts = pl.concat(table["label"] for table in tables).value_counts(name="uses")
        return spell_labels(counts, fixed, notices)

    return Labels(
        spelled([own.entities for own in corpora], fitted.entity_labels),
        spelled([own.relations for own in corpora], fitted.relation_labels),
    )


def place(
    corpora: Sequence[Corpus],
    copies: pl.DataFrame,
    sources: tuple[str, ...],
    empty: Bools,
    gold_last: bool,
    notices: Notices,
    known: Labels | None = None,
) -> Alignment:
    """Align corpora whose `copies` are settled. A shard is given the whole job's `known` labels."""
    for corpus in corpora:
        corpus.check_lengths()
    if copies["is_author"].any():
        by_file = np.split(copies["is_author"].to_numpy(), np.cumsum(list(map(len, corpora))))
        corpora = [own.abstaining(rows) for own, rows in zip(corpora, by_file, strict=False)]
    copies, documents = _choose_documents(copies)
    _count_versions(copies, documents, [*sources, "gold"], notices)
    spans, labels, marks, attributes = number_annotations(
        corpora, copies, documents, gold_last, notices, known
    )
    answered = copies.filter(pl.col("answered") & ~pl.col("is_gold"))
    seen = sparse.csr_array(
        (np.ones(len(answered), bool), (answered["doc"].to_numpy(), answered["source"].to_numpy())),
        shape=(len(documents), len(sources)),
    )
    check_sources_of_documents(np.diff(seen.indptr), partial(describe_document, documents))
    check_overlaps(spans, marks, partial(describe_document, documents))
    has_gold = mask_of(copies.filter("is_gold", "counts")["doc"].to_numpy(), len(documents))
    from_gold = marks.source == len(sources)
    return Alignment(
        sources,
        documents,
        copies.filter("counts").select("source", "doc", "text", "answered", "gold", "metadata"),
        seen,
        empty,
        spans,
        labels,
        marks.select(~from_gold) if from_gold.any() else marks,
        marks.select(from_gold),
        has_gold,
        attributes,
        attribute_coverage(attributes),
    )


def _choose_documents(copies: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Renumber the documents in output order, and pick each one's text and id."""
    counting = copies.filter("counts")
    documents = counting.group_by("doc").agg(
        pl.col("row").min(),
        pl.col("key").first(),
        held=(~pl.col("is_gold")).any(),
        tested=(~pl.col("is_gold") & ~pl.col("is_author")).any(),
    )
    covers = counting.filter("is_gold").select("doc", "covers_relations", "covers_attributes")
    documents = documents.join(covers.unique("doc", keep="last"), on="doc", how="left")
    # Ties go to the shorter text, which is the raw one rather than the tokenised one.
    texts = counting.group_by("doc", "text").agg(pl.col("is_gold").any(), pl.len())
    texts = texts.sort(
        "is_gold", "len", -pl.col("text").str.len_chars().cast(pl.Int64), "text", descending=True
    )
    ids = (
        counting.drop_nulls("id")
        .group_by("doc", "id", "id_is_number")
        .agg(pl.len(), pl.col("is_gold").all())
    )
    ids = ids.sort("len", "is_gold", "id", "id_is_number", descending=[True, False, False, False])
    for choices in (texts, ids):
        best = choices.unique("doc", keep="first").drop("len", "is_gold")
        documents = documents.join(best, on="doc", how="left")
    documents = documents.sort("row")
    doc = copies["doc"].to_numpy()
    new_doc = new_positions(documents["doc"].to_numpy(), len(copies))[doc]
    copies = copies.with_columns(
        doc=new_doc, answered=pl.col("answered") & pl.col("counts") & ~pl.col("is_author")
    )
    return copies, documents.drop("doc", "row")


def _count_versions(
    copies: pl.DataFrame, documents: pl.DataFrame, names: Sequence[str], notices: Notices
) -> None:
    copies = copies.filter("counts")

    def where(row: int) -> str:
        return f"{names[copies['source'][row]]}, {describe_document(copies, row)}"

    is_chosen = copies["text"] == documents["text"].gather(copies["doc"])
    chosen_key = np.zeros(len(documents), np.int64)
    chosen_key[copies["doc"].filter(is_chosen)] = copies["own_key"].filter(is_chosen)
    changed = copies["own_key"].to_numpy() != chosen_key[copies["doc"].to_numpy()]
    notices.count("text-differs", changed, where)
