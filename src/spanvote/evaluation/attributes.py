"""Compares attributes: between the sources, and with gold. Notes are never compared."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from spanvote.align import Alignment
from spanvote.align.attributes import (
    IS_NOTE,
    KEY,
    KIND,
    NAME,
    VALUE,
    annotation_keys,
    count_answers,
)
from spanvote.arrays import Ints
from spanvote.corpus.properties import canonical, full_name
from spanvote.evaluation.gold_scorer import GoldScorer
from spanvote.evaluation.metric import Outcome


@dataclass(frozen=True)
class AttributeAgreement:
    """kind: `entities`, `relations` or `documents`.
    compared: how many of those have it from one source, and an answer from another.
    disputed: how many of these have different answers.
    agreement: the share of equal answers, over all pairs of sources.
    """

    kind: str
    name: str
    compared: int
    disputed: int
    agreement: float


def count_attribute_pairs(alignment: Alignment) -> pl.DataFrame:
    """For each `kind` and `name`, counts that add up over batches."""
    attributes = alignment.attributes.filter(~IS_NOTE)
    given, counts = count_answers(attributes, alignment.marks, alignment.schema.attribute_coverage)
    of_annotations = _pairs(given, list(KEY)).join(counts, on=[*KEY, "name"]).with_columns(KIND)
    of_documents = _pairs(_document_keys(alignment), ["doc"]).with_columns(
        kind=pl.lit("documents"), against=0
    )
    columns = "kind", "name", pl.col("given", "equal", "against").cast(pl.Int64)
    against = pl.col("against")
    answers, equal = pl.col("given") + against, pl.col("equal") + against * (against - 1) // 2
    return (
        pl.concat(own.select(*columns) for own in (of_annotations, of_documents))
        .select("kind", "name", equal=equal, pairs=answers * (answers - 1) // 2)
        .filter(pl.col("pairs") > 0)
        .group_by("kind", "name")
        .agg(
            compared=pl.len(),
            disputed=(pl.col("equal") < pl.col("pairs")).sum(),
            equal=pl.col("equal").sum(),
            pairs=pl.col("pairs").sum(),
        )
    )


def attribute_agreement(counts: pl.DataFrame, labels: frozenset[str]) -> list[AttributeAgreement]:
    """`labels` are the keys that annotators gave to documents. Others show if they seem so."""
    table = counts.group_by("kind", "name").sum()
    table = table.select(pl.exclude("equal", "pairs"), agreement=pl.col("equal") / pl.col("pairs"))
    # A key that always agrees came with the text, and one that never does is about the run.
    seems_label = (pl.col("disputed") > 0) & (pl.col("agreement") > 0)
    table = table.filter((pl.col("kind") != "documents") | NAME.is_in(list(labels)) | seems_label)
    return [AttributeAgreement(*row) for row in table.sort("kind", "name").iter_rows()]


def _pairs(given: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    """For each key and `name`: how many values are `given`, and how many pairs are `equal`."""
    votes = pl.col("len").cast(pl.Int64)
    values = given.group_by(*key, "name", "value").len()
    return values.group_by(*key, "name").agg(
        given=votes.sum(), equal=(votes * (votes - 1) // 2).sum()
    )


def _document_keys(alignment: Alignment) -> pl.DataFrame:
    copies = alignment.copies.filter("answered", pl.col("source") < len(alignment.sources))
    keys = copies.select("source", "doc", "metadata").drop_nulls().explode("metadata")
    keys = keys.unnest("metadata").filter(~IS_NOTE)
    return keys.with_columns(canonical(keys["value"]))


def attribute_signatures(alignment: Alignment, labels: frozenset[str]) -> Ints:
    """A number for each source, equal where all attributes and labels of documents are."""
    result = np.zeros(len(alignment.sources) + 1, np.uint64)
    of_documents = _document_keys(alignment).filter(NAME.is_in(list(labels)))
    for table in (alignment.attributes.filter(~IS_NOTE).drop("place"), of_documents):
        np.add.at(result, table["source"].to_numpy(), table.drop("source").hash_rows().to_numpy())
    return result[:-1]


def attribute_outcomes(scorer: GoldScorer) -> pl.DataFrame:
    """On the annotations that a source shares with gold: its `source`, the key, `kind`, `name`
    and `outcome` of each attribute that either gives, as far as gold speaks for it.
    """
    alignment, on = scorer.alignment, ["source", *KEY]
    given = alignment.attributes.filter(~IS_NOTE).drop("place")
    shared = annotation_keys(alignment.marks).join(given, on=KEY, how="semi").unique()
    shared = shared.join(annotation_keys(alignment.gold), on=KEY, how="semi")
    true = given.filter(pl.col("source") == len(alignment.sources)).drop("source")
    pairs = given.join(shared, on=on, how="semi").join(
        shared.join(true.rename({"value": "true"}), on=KEY),
        on=[*on, "name"],
        how="full",
        coalesce=True,
    )
    doc = alignment.spans.doc[pairs["span"].to_numpy()]
    is_covered = pl.lit(alignment.documents["covers_attributes"].gather(doc)).list.contains(
        full_name(KIND, NAME)
    )
    outcome = (
        pl.when(VALUE.is_null())
        .then(int(Outcome.MISSING))
        .when(pl.col("true").is_null())
        .then(int(Outcome.SPURIOUS))
        .when(VALUE.eq(pl.col("true")))
        .then(int(Outcome.CORRECT))
        .otherwise(int(Outcome.INCORRECT))
    )
    pairs = pairs.with_columns(
        KIND, outcome=outcome, own=pl.when(pl.col("link") < 0).then("label").otherwise("link")
    )
    is_counted = scorer.documents[doc] & scorer.counted[pairs["own"].to_numpy()]
    return pairs.filter(is_covered & is_counted)


def with_wrong_attributes(totals: Ints, outcomes: pl.DataFrame) -> Ints:
    """Sources × labels × outcomes, where a correct annotation with a wrong one is incorrect."""
    wrong = outcomes.filter(pl.col("outcome") != int(Outcome.CORRECT)).unique(["source", *KEY])
    counts = np.zeros(totals.shape[:2], np.int64)
    np.add.at(counts, (wrong["source"].to_numpy(), wrong["own"].to_numpy()), 1)
    counts, totals = np.minimum(counts, totals[..., Outcome.CORRECT]), totals.copy()
    totals[..., Outcome.CORRECT] -= counts
    totals[..., Outcome.INCORRECT] += counts
    return totals
