"""Puts the sources and gold on one set of documents, spans and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from spanvote.align.annotations import number_annotations
from spanvote.align.crowding import check_overlaps, check_sources_of_documents
from spanvote.align.marks import Labels, Marks, Spans
from spanvote.align.scopes import within_scopes
from spanvote.arrays import Bools, Ints, mask_of, new_positions
from spanvote.corpus import Corpus, describe_document
from spanvote.notices import Notices


@dataclass(frozen=True)
class DatasetSchema:
    """What every batch must know of the whole, so that it cannot matter where that was cut.

    sources: the names in sorted order, so that no result depends on the order given.
    groups: a number for each source, shared by the sources of a declared group.
    empty: the sources that look like failed runs. active: those that answered anything.
    in_scope: sources × labels, what each was asked to mark. label_coverage: that, less the
        relations for a source that gives none. Elsewhere, a source abstains.
    attribute_coverage: each `source` with each `kind` and `name` of an attribute that it gives.
    """

    sources: tuple[str, ...]
    labels: Labels
    groups: Ints
    empty: Bools
    active: Bools
    in_scope: Bools
    label_coverage: Bools
    attribute_coverage: pl.DataFrame
    gold_has_relations: bool = False


@dataclass(frozen=True)
class Alignment:
    """Everything that the sources and gold say, in shared numbers.

    documents: `id`, `id_is_number`, `text`, `key` (shared by equal texts), `held` (by a source),
        `wanted` (in the output),
        `tested` (held by one that is not its gold's author), and gold's `covers_relations` and
        `covers_attributes`.
    copies: each input's own version of each document: `source`, `doc`, `text`, `answered`, `gold`
        and `metadata`. Gold's `source` is the number after the last source's.
    seen: documents × sources, true where the source answered.
    attributes: gold's and the sources'; see `list_attributes`.
    """

    schema: DatasetSchema
    documents: pl.DataFrame
    copies: pl.DataFrame
    seen: sparse.csr_array
    spans: Spans
    marks: Marks
    gold: Marks
    has_gold: Bools
    attributes: pl.DataFrame

    @property
    def sources(self) -> tuple[str, ...]:
        return self.schema.sources

    @property
    def labels(self) -> Labels:
        return self.schema.labels

    @property
    def covers_relations(self) -> Bools:
        """False for the documents whose gold does not speak for relations."""
        return self.documents["covers_relations"].fill_null(True).to_numpy()

    def describe(self, doc: int) -> str:
        return describe_document(self.documents, doc)


def align(
    corpora: Sequence[Corpus], copies: pl.DataFrame, schema: DatasetSchema, notices: Notices
) -> Alignment:
    """`copies` has the corpora's documents, with what `settle` found and their `file`."""
    sources = schema.sources
    for corpus in corpora:
        corpus.check_lengths()
    if copies["is_author"].any():
        by_file = np.split(copies["is_author"].to_numpy(), np.cumsum(list(map(len, corpora))))
        corpora = [own.abstaining(rows) for own, rows in zip(corpora, by_file, strict=False)]
    copies, documents = _choose_documents(copies)
    _count_versions(copies, documents, [*sources, "gold"], notices)
    spans, marks, attributes = number_annotations(
        corpora, copies, documents, schema.labels, notices
    )
    answered = copies.filter(pl.col("answered") & ~pl.col("is_gold"))
    seen = sparse.csr_array(
        (np.ones(len(answered), bool), (answered["doc"].to_numpy(), answered["source"].to_numpy())),
        shape=(len(documents), len(sources)),
    )
    check_sources_of_documents(np.diff(seen.indptr), partial(describe_document, documents))
    check_overlaps(spans, marks, partial(describe_document, documents))
    has_gold = mask_of(copies.filter("is_gold")["doc"].to_numpy(), len(documents))
    from_gold = marks.source == len(sources)
    alignment = Alignment(
        schema,
        documents,
        copies.select("source", "doc", "text", "answered", "gold", "metadata"),
        seen,
        spans,
        marks.select(~from_gold) if from_gold.any() else marks,
        marks.select(from_gold),
        has_gold,
        attributes,
    )
    for code, allowed in (
        ("out-of-scope", schema.in_scope),
        ("relations-not-in-fit", schema.label_coverage),
    ):
        inside, outside = within_scopes(marks := alignment.marks, allowed)
        if len(outside):
            where = alignment.describe(spans.doc[marks.span[outside[0]]])
            notices.add(code, f"{sources[marks.source[outside[0]]]}, {where}", len(outside))
            alignment = replace(alignment, marks=inside)
    return alignment


def _choose_documents(copies: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Renumber the documents in output order, and pick each one's text and id."""
    documents = copies.group_by("doc").agg(
        pl.col("row").min(),
        pl.col("key").first(),
        pl.col("wanted").first(),
        held=(~pl.col("is_gold")).any(),
        tested=(~pl.col("is_gold") & ~pl.col("is_author")).any(),
    )
    covers = copies.filter("is_gold").select("doc", "covers_relations", "covers_attributes")
    documents = documents.join(covers.unique("doc", keep="last"), on="doc", how="left")
    # Ties go to the shorter text, which is the raw one rather than the tokenised one.
    texts = copies.group_by("doc", "text").agg(pl.col("is_gold").any(), pl.len())
    texts = texts.sort(
        "is_gold", "len", -pl.col("text").str.len_chars().cast(pl.Int64), "text", descending=True
    )
    ids = (
        copies.drop_nulls("id")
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
    copies = copies.with_columns(doc=new_doc, answered=pl.col("answered") & ~pl.col("is_author"))
    return copies, documents.drop("doc", "row")


def _count_versions(
    copies: pl.DataFrame, documents: pl.DataFrame, names: Sequence[str], notices: Notices
) -> None:

    def where(row: int) -> str:
        return f"{names[copies['source'][row]]}, {describe_document(copies, row)}"

    is_chosen = copies["text"] == documents["text"].gather(copies["doc"])
    chosen_key = np.zeros(len(documents), np.int64)
    chosen_key[copies["doc"].filter(is_chosen)] = copies["own_key"].filter(is_chosen)
    changed = copies["own_key"].to_numpy() != chosen_key[copies["doc"].to_numpy()]
    notices.count("text-differs", changed, where)
