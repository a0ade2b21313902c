"""Builds the merged corpus's tables from the kept candidates and the gold."""

import numpy as np
import polars as pl

from spanvote.align import Alignment
from spanvote.arrays import Bools, Floats, Ints, find_rows
from spanvote.corpus import Corpus, Origin
from spanvote.corpus.schema import DOCUMENTS, ENTITIES, RELATIONS, conform, lists_by_row
from spanvote.decode import SCORE_DECIMALS
from spanvote.notices import Notices
from spanvote.votes import Votes


def assemble(
    alignment: Alignment,
    votes: Votes,
    kept: Bools,
    score: Floats,
    voters: Bools,
    agreement: Floats,
    notices: Notices,
) -> Corpus:
    """Every aligned document: with its gold if it has any, and else with the kept candidates."""
    kept = kept & ~alignment.has_gold[votes.doc]
    chosen = votes.candidates.select(*np.split(kept, [votes.entity_count]))
    entities, relations = np.split(np.flatnonzero(kept), [len(chosen.span)])
    gold = alignment.gold
    gold_entities, gold_relations = np.split(votes.find(gold), [len(gold.span)])

    def described(candidates: Ints, gold_candidates: Ints, labels: list[Ints]) -> pl.DataFrame:
        scores = np.concatenate([score[candidates], np.ones(len(gold_candidates))])
        return pl.DataFrame(
            {
                "label": pl.Series(votes.labels.names, dtype=pl.String).gather(
                    np.concatenate(labels)
                ),
                "score": scores.round(SCORE_DECIMALS),
                "sources": _voters(votes, np.concatenate([candidates, gold_candidates])),
            }
        )

    attributes = [
        _agreed_attributes(alignment, votes, entities, notices),
        _gold_attributes(alignment),
    ]
    entity_table = (
        votes.spans.table[np.concatenate([chosen.span, gold.span])]
        .hstack(described(entities, gold_entities, [chosen.label, gold.label]))
        .with_columns(attributes=pl.concat(attributes))
        .with_row_index()
        .sort("doc", maintain_order=True)
    )
    new_row = np.argsort(entity_table["index"].to_numpy())
    head = new_row[np.concatenate([chosen.head, gold.head + len(entities)])]
    tail = new_row[np.concatenate([chosen.tail, gold.tail + len(entities)])]
    relation_table = (
        described(relations, gold_relations, [chosen.relation_label, gold.relation_label])
        .with_columns(head=head, tail=tail, doc=entity_table["doc"].gather(head))
        .sort("doc", maintain_order=True)
    )
    documents = alignment.documents.with_columns(
        pl.col("id_is_number").fill_null(False),
        answered=(alignment.seen @ voters) | alignment.has_gold,
        agreement=pl.Series(agreement.round(SCORE_DECIMALS)).fill_nan(None),
        gold=alignment.has_gold,
        metadata=_metadata(alignment, notices),
    )
    return Corpus.from_tables(
        conform(documents, DOCUMENTS),
        conform(entity_table, ENTITIES),
        conform(relation_table, RELATIONS),
        Origin(),
    )


def _voters(votes: Votes, candidates: Ints) -> pl.Series:
    rows = np.flatnonzero(candidates >= 0)
    place, source = votes.matrix[candidates[rows]].nonzero()
    names = pl.Series(votes.sources, dtype=pl.Categorical).gather(source)
    return lists_by_row(rows[place], names, len(candidates)).fill_null([])


def _by_entity(alignment: Alignment, from_gold: bool) -> pl.DataFrame:
    is_gold = pl.col("source") == len(alignment.sources)
    return alignment.attributes.filter(is_gold if from_gold else ~is_gold)


def _agreed_attributes(
    alignment: Alignment, votes: Votes, entities: Ints, notices: Notices
) -> pl.Series:
    """For each of these candidates, the attributes that over half of its voters give it."""
    given = _by_entity(alignment, from_gold=False).unique(["source", "span", "label"], keep="first")
    own = votes.candidates
    place = find_rows(
        (given["span"].to_numpy(), given["label"].to_numpy()),
        (own.span[entities], own.label[entities]),
    )
    values = given.select("attributes", place=place).filter(place >= 0).explode("attributes")
    values = values.group_by("place", "attributes").len().sort("place", "attributes")
    place = values["place"].to_numpy()
    agreed = 2 * values["len"].to_numpy() > np.diff(votes.matrix.indptr)[entities[place]]
    notices.count(
        "attribute that most of the entity's voters did not give, dropped",
        ~agreed,
        lambda row: alignment.describe(votes.doc[entities[place[row]]]),
    )
    return lists_by_row(place[agreed], values["attributes"].filter(agreed), len(entities))


def _gold_attributes(alignment: Alignment) -> pl.Series:
    given, gold = _by_entity(alignment, from_gold=True), alignment.gold
    rows = find_rows((gold.span, gold.label), (given["span"].to_numpy(), given["label"].to_numpy()))
    return given["attributes"].gather(pl.Series(rows).replace(-1, None))


def _metadata(alignment: Alignment, notices: Notices) -> pl.Series:
    """Each document's other keys from all inputs. Where they differ: gold's, else the commonest."""
    place = pl.int_ranges(pl.col("metadata").list.len())
    values = (
        alignment.copies.drop_nulls("metadata")
        .select("doc", "metadata", place=place, is_gold=pl.col("source") == len(alignment.sources))
        .explode("metadata", "place")
        .group_by("doc", "metadata")
        .agg(pl.col("is_gold").any(), pl.col("place").min(), pl.len())
        .sort("is_gold", "len", "metadata", descending=[True, True, False])
        .with_columns(
            best=pl.struct("doc", pl.col("metadata").struct.field("name")).is_first_distinct()
        )
        .sort("doc", "place", "metadata")
    )
    kind = "document key with several values, the commonest kept"
    notices.count(kind, ~values["best"], lambda row: alignment.describe(values["doc"][row]))
    values = values.filter("best")
    return lists_by_row(values["doc"].to_numpy(), values["metadata"], len(alignment.documents))
