"""Builds the merged corpus's tables from the kept candidates and the gold."""

import numpy as np
import polars as pl

from spanvote.align import Alignment, Marks
from spanvote.arrays import (
    Bools,
    Floats,
    Ints,
    first_rows,
    lists_by_row,
    mask_of,
    new_positions,
    run_starts,
)
from spanvote.corpus import Corpus, Origin
from spanvote.corpus.covers import as_covers
from spanvote.corpus.schema import DOCUMENTS, ENTITIES, FRAGMENTS, RELATIONS, conform
from spanvote.notices import Notices
from spanvote.pipeline.properties import merged_attributes, merged_metadata
from spanvote.votes import SCORE_DECIMALS, CandidateScores, Votes


def assemble(
    alignment: Alignment, scores: CandidateScores, kept: Bools, agreement: Floats, notices: Notices
) -> Corpus:
    """Every aligned document: with its gold where it has any, and else the kept candidates."""
    votes, score, gold = scores.votes, scores.score, alignment.gold
    outside = kept & ~alignment.gold_covers(votes.spans, votes.candidates)
    entities = np.flatnonzero(outside[: votes.entity_count])
    gold_entities, gold_relations = np.split(votes.find(gold), [len(gold.span)])
    relations, head, tail = _merged_relations(alignment, scores, kept, outside, notices)
    output = Marks(
        np.zeros(len(entities) + len(gold.span), np.int32),
        np.concatenate([votes.candidates.span[entities], gold.span]),
        np.concatenate([votes.label[entities], gold.label]),
        np.append(head, gold.head + len(entities)),
        np.append(tail, gold.tail + len(entities)),
        np.concatenate([votes.label[relations], gold.relation_label]),
    )
    # Gold that came in one record keeps its order.
    is_mixed = mask_of(alignment.gold_coverage.doc, len(votes.texts))[votes.spans.doc[output.span]]
    attributes = merged_attributes(alignment, votes.spans, output, notices)

    def described(candidates: Ints, gold_candidates: Ints, labels: Ints) -> pl.DataFrame:
        values = np.concatenate([score[candidates], np.ones(len(gold_candidates))])
        return pl.DataFrame(
            {
                "label": pl.Series(votes.labels.names, dtype=pl.String).gather(labels),
                "score": values.round(SCORE_DECIMALS),
                "sources": _voters(votes, np.concatenate([candidates, gold_candidates])),
            }
        )

    entity_table = (
        votes.spans.ranges(output.span)
        .to_spans()
        .drop("owner")
        .with_columns(doc=votes.spans.doc[output.span])
        .hstack(described(entities, gold_entities, output.label))
        .with_columns(attributes=attributes[: len(output.span)])
        .with_row_index()
        .sort("doc", pl.col("start") * is_mixed, pl.col("end") * is_mixed, maintain_order=True)
    )
    new_row = np.argsort(entity_table["index"].to_numpy())
    head, tail = new_row[output.head], new_row[output.tail]
    relation_table = (
        described(relations, gold_relations, output.relation_label)
        .with_columns(attributes=attributes[len(output.span) :])
        .with_columns(head=head, tail=tail, doc=entity_table["doc"].gather(head))
        .sort("doc", maintain_order=True)
    )
    documents = alignment.documents.select("id", "id_is_number", "text").with_columns(
        pl.col("id_is_number").fill_null(False),
        answered=(alignment.seen @ scores.voting) | alignment.has_gold,
        agreement=pl.Series(agreement.round(SCORE_DECIMALS)).fill_nan(None),
        gold=alignment.is_gold,
        covers=_covers(alignment, scores.voting),
        metadata=merged_metadata(alignment, notices),
    )
    return Corpus.from_tables(
        conform(documents, DOCUMENTS),
        conform(entity_table, ENTITIES),
        conform(relation_table, RELATIONS),
        Origin(),
    )


def _covers(alignment: Alignment, voting: Bools) -> pl.Series | pl.Expr:
    """Where neither gold nor any source speaks for the whole of a text, the merge does not."""
    own, gold = alignment.coverage, alignment.gold_coverage
    if not len(own) + len(gold):
        return pl.lit(None, FRAGMENTS)
    is_whole = (alignment.seen > own.is_partial(alignment.seen)) @ voting | alignment.is_gold
    both = own.where(voting[own.source]).joined(gold)
    ranges, docs = both.where(~is_whole[both.doc]).union(alignment.documents["text"])
    is_partial = mask_of(docs, len(is_whole))
    return as_covers(ranges.where(is_partial[ranges.owner]), is_partial)


def _voters(votes: Votes, candidates: Ints) -> pl.Series:
    rows = np.flatnonzero(candidates >= 0)
    place, source = votes.matrix[candidates[rows]].nonzero()
    names = pl.Series(votes.sources, dtype=pl.Categorical).gather(source)
    return lists_by_row(rows[place], names, len(candidates)).fill_null([])


def _merged_relations(
    alignment: Alignment, scores: CandidateScores, kept: Bools, outside: Bools, notices: Notices
) -> tuple[Ints, Ints, Ints]:
    """The relations `outside` gold, with their ends among the merged and then gold's entities."""
    votes, gold = scores.votes, alignment.gold
    own, count = votes.candidates, votes.entity_count
    rows, entities = count + np.flatnonzero(outside[count:]), np.flatnonzero(outside[:count])
    new_row, has_gold = new_positions(entities, count), alignment.has_gold[votes.doc]
    if not has_gold[rows].any():
        return rows, new_row[own.head[rows - count]], new_row[own.tail[rows - count]]

    # An end follows its entity where a person gave that another label, or moved its edges.
    ends = np.flatnonzero((kept & ~outside)[:count])
    end, other = votes.spans.overlaps(own.span[ends], gold.span)
    differs = 2 * (own.span[ends[end]] != gold.span[other]) + (
        own.label[ends[end]] != gold.label[other]
    )
    order = np.lexsort((differs, end))
    order = order[run_starts(end[order]) & (differs[order] < 3)]
    new_row[ends[end[order]]] = len(entities) + other[order]
    rows = rows[np.argsort(-scores.score[rows], kind="stable")]
    head, tail = (new_row[side[rows - count]] for side in (own.head, own.tail))
    is_first = mask_of(first_rows(head + 1, tail + 1, votes.label[rows]), len(rows))
    is_joined = (head == tail) & (own.head != own.tail)[rows - count]
    whole = (head >= 0) & (tail >= 0) & ~is_joined & is_first
    # Its new ends may be a pair that gold has decided.
    span = np.append(own.span[entities], gold.span)
    moved = Marks(span, span, span, head[whole], tail[whole], votes.label[rows[whole]])
    whole[whole] = ~alignment.gold_covers(votes.spans, moved)[len(span) :]
    notices.count(
        "relation-left-to-merge",
        whole & alignment.is_gold[votes.doc[rows]],
        lambda row: alignment.describe(votes.doc[rows[row]]),
    )
    order = np.flatnonzero(whole)[np.argsort(rows[whole])]
    return rows[order], head[order], tail[order]
