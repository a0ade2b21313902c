"""Puts the sources and gold on one set of documents, spans and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from spanvote.align.annotations import number_annotations
from spanvote.align.conventions import Conventions
from spanvote.align.coverage import Coverage
from spanvote.align.crowding import check_overlaps, check_sources_of_documents
from spanvote.align.marks import Labels, Marks, Spans
from spanvote.align.parents import common_parents
from spanvote.align.placing import IS_PASSAGE, chained_texts, with_targets
from spanvote.align.scopes import within_scopes
from spanvote.arrays import Bools, Ints, incidence, mask_of, new_positions, number_rows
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
    conventions: each source's, and then gold's.
    """

    sources: tuple[str, ...]
    labels: Labels
    groups: Ints
    empty: Bools
    active: Bools
    in_scope: Bools
    label_coverage: Bools
    attribute_coverage: pl.DataFrame
    conventions: tuple[Conventions, ...]
    gold_has_relations: bool = False

    @property
    def stop_lists(self) -> Bools:
        return np.array([own.is_stop_list for own in self.conventions[:-1]], bool)


@dataclass(frozen=True)
class Alignment:
    """Everything that the sources and gold say, in shared numbers.

    documents: `id`, `id_is_number`, `text`, `key` (shared by equal texts), `held` (by a source),
        `wanted` (in the output),
        `tested` (held by one that is not its gold's author), and gold's `covers_relations` and
        `covers_attributes`.
    copies: each input's own version of each document: `source`, `doc`, `text`, `answered`, `gold`,
        `metadata`, and whether it is a `passage`. Gold's `source` comes after the last source's.
    seen: documents × sources, true where the source answered.
    coverage, gold_coverage: what the partial answers speak for.
    has_gold: the documents with any. `is_gold` has those whose whole text it covers.
    attributes: gold's and the sources'; see `list_attributes`.
    """

    schema: DatasetSchema
    documents: pl.DataFrame
    copies: pl.DataFrame
    seen: sparse.csr_array
    coverage: Coverage
    spans: Spans
    marks: Marks
    gold: Marks
    gold_coverage: Coverage
    has_gold: Bools
    is_gold: Bools
    attributes: pl.DataFrame

    @property
    def sources(self) -> tuple[str, ...]:
        return self.schema.sources

    @property
    def labels(self) -> Labels:
        return self.schema.labels

    def gold_covers(self, spans: Spans, marks: Marks) -> Bools:
        """Which entities, and then relations, gold speaks for."""
        doc, coverage = marks.docs(spans), self.gold_coverage
        is_whole = self.has_gold & ~mask_of(coverage.doc, len(self.has_gold))
        is_entity = np.arange(len(doc)) < len(marks.span)
        has_relations = self.documents["covers_relations"].fill_null(True).to_numpy()
        covered = is_whole[doc] & has_relations[doc] | self.is_gold[doc] & is_entity
        if len(coverage):
            covered[coverage.of_marks(spans, marks)[0]] = True
        return covered

    def describe(self, doc: int) -> str:
        return describe_document(self.documents, doc)


def align(
    corpora: Sequence[Corpus], copies: pl.DataFrame, schema: DatasetSchema, notices: Notices
) -> Alignment:
    """`copies` has the corpora's documents, with what `settle` found and their `file`."""
    sources = schema.sources
    for corpus in corpora:
        corpus.check_lengths()
    covers_nothing = (copies["covers"].list.len() == 0).fill_null(False)
    answers = copies["answered"] & ~copies["is_author"] & ~covers_nothing
    abstains = ~answers.to_numpy() & np.concatenate([own.annotated for own in corpora])
    copies = copies.with_columns(answered=answers)
    if abstains.any():
        by_file = np.split(abstains, np.cumsum(list(map(len, corpora))))
        corpora = [own.abstaining(rows) for own, rows in zip(corpora, by_file, strict=False)]
    copies, documents = _choose_documents(copies)
    _count_versions(copies, documents, [*sources, "gold"], notices)
    copies = with_targets(copies, documents)
    spans, marks, attributes, coverage = number_annotations(
        corpora, copies, schema.labels, schema.conventions[:-1], notices
    )
    gold_coverage = coverage.where(coverage.source == len(sources))
    answered = copies.select("doc", "source").filter(copies["answered"] & ~copies["is_gold"])
    doc, source = (answered[name].to_numpy() for name in ("doc", "source"))
    seen = incidence(doc, source, (len(documents), len(sources)))
    check_sources_of_documents(np.diff(seen.indptr), partial(describe_document, documents))
    check_overlaps(spans, marks, partial(describe_document, documents))
    has_gold = mask_of(copies.filter("is_gold", "answered")["doc"].to_numpy(), len(documents))
    lacking = gold_coverage.union(documents["text"])[1] if len(gold_coverage) else np.zeros(0, int)
    from_gold = marks.source == len(sources)
    alignment = Alignment(
        schema,
        documents,
        copies.select("source", "doc", "text", "answered", "gold", "metadata", passage=IS_PASSAGE),
        seen,
        coverage.where(coverage.source < len(sources)),
        spans,
        marks.select(~from_gold) if from_gold.any() else marks,
        marks.select(from_gold),
        gold_coverage,
        has_gold,
        has_gold & ~mask_of(lacking, len(has_gold)),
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
    whole = copies.filter(~IS_PASSAGE)
    texts, doubtful = _undisputed(whole.select("doc", "text", "is_gold").filter(whole["leads"]))
    doubtful = doubtful.group_by("doc", "text").agg(pl.col("is_gold").any(), pl.len())
    texts_by_rank = doubtful.sort(
        "is_gold", "len", -pl.col("text").str.len_chars().cast(pl.Int64), "text", descending=True
    )
    ids, doubtful = _undisputed(
        whole.select("doc", "id", "id_is_number", "is_gold").drop_nulls("id")
    )
    doubtful = doubtful.group_by("doc", "id", "id_is_number").agg(pl.len(), pl.col("is_gold").all())
    ids_by_rank = doubtful.sort(
        "len", "is_gold", "id", "id_is_number", descending=[True, False, False, False]
    )
    for known, choices in ((texts, texts_by_rank), (ids, ids_by_rank)):
        best = choices.unique("doc", keep="first").drop("len", "is_gold")
        documents = documents.join(pl.concat([known, best]), on="doc", how="left")
    if len(whole) < len(copies):
        documents = documents.update(chained_texts(copies), on="doc")
        parents = common_parents(copies.filter(IS_PASSAGE))
        documents = documents.join(parents, on="doc", how="left", suffix="_named")
        names = (pl.coalesce(own, f"{own}_named") for own in ("id", "id_is_number"))
        documents = documents.with_columns(names).drop("id_named", "id_is_number_named")
    documents = documents.sort("row")
    doc = copies["doc"].to_numpy()
    new_doc = new_positions(documents["doc"].to_numpy(), len(copies))[doc]
    copies = copies.with_columns(doc=new_doc)
    return copies, documents.drop("doc", "row")


def _undisputed(copies: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for each `doc` whose copies differ in `is_gold` at most, and the others' copies."""
    values, (doc, first) = copies.drop("is_gold"), number_rows(copies["doc"].to_numpy())
    is_same = (values == values[first[doc]]).select(pl.all_horizontal(pl.all())).to_series()
    disputed = mask_of(doc[~is_same.to_numpy()], len(first))
    return values[first[~disputed]], copies.filter(disputed[doc])


def _count_versions(
    copies: pl.DataFrame, documents: pl.DataFrame, names: Sequence[str], notices: Notices
) -> None:

    def where(row: int) -> str:
        return f"{names[copies['source'][row]]}, {describe_document(copies, row)}"

    copies = copies.filter(~IS_PASSAGE)
    is_chosen = copies["text"] == documents["text"].gather(copies["doc"])
    chosen_key = np.zeros(len(documents), np.int64)
    chosen_key[copies["doc"].filter(is_chosen)] = copies["own_key"].filter(is_chosen)
    changed = copies["own_key"].to_numpy() != chosen_key[copies["doc"].to_numpy()]
    notices.count("text-differs", changed, where)
