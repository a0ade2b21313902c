"""Builds the merged corpus's tables from the kept candidates and the gold."""

import numpy as np
import polars as pl

from spanvote.align import Alignment, Marks
from spanvote.arrays import Bools, Floats, Ints, lists_by_row, mask_of, number_rows, run_starts
from spanvote.corpus import Corpus, Origin
from spanvote.corpus.schema import DOCUMENTS, ENTITIES, RELATIONS, conform
from spanvote.notices import Notices
from spanvote.pipeline.properties import merged_attributes, merged_metadata
from spanvote.votes import SCORE_DECIMALS, CandidateScores, Votes


def assemble(
    alignment: Alignment, scores: CandidateScores, kept: Bools, agreement: Floats, notices: Notices
) -> Corpus:
    """Every aligned document: with its gold if it has any, and else with the kept candidates."""
    votes, score = scores.votes, scores.score
    gold, outside = alignment.gold, kept & ~alignment.has_gold[votes.doc]
    chosen = votes.candidates.select(*np.split(outside, [votes.entity_count]))
    entities, relations = np.split(np.flatnonzero(outside), [len(chosen.span)])
    gold_entities, gold_relations = np.split(votes.find(gold), [len(gold.span)])
    left, left_head, left_tail = _left_to_merge(alignment, votes, kept, score, notices)
    relations = np.append(relations, left)
    output = Marks(
        np.zeros(len(entities) + len(gold.span), np.int32),
        np.concatenate([chosen.span, gold.span]),
        np.concatenate([chosen.label, gold.label]),
        np.append(chosen.head, np.append(left_head, gold.head) + len(entities)),
        np.append(chosen.tail, np.append(left_tail, gold.tail) + len(entities)),
        np.concatenate([votes.label[relations], gold.relation_label]),
    )
    attributes = merged_attributes(alignment, output, notices)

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
        .sort("doc", maintain_order=True)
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
        gold=alignment.has_gold,
        metadata=merged_metadata(alignment, notices),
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


def _left_to_merge(
    alignment: Alignment, votes: Votes, kept: Bools, score: Floats, notices: Notices
) -> tuple[Ints, Ints, Ints]:
    """The kept relations where gold cannot hold any, with their ends among gold's entities."""
    own, gold, count = votes.candidates, alignment.gold, votes.entity_count
    is_left = ~alignment.covers_relations[votes.doc]
    rows = count + np.flatnonzero((kept & is_left)[count:])
    if not len(rows):
        return rows, rows, rows
    # An end follows its entity where a person gave that another label, or moved its edges.
    ends = np.flatnonzero((kept & is_left)[:count])
    end, other = votes.spans.overlaps(own.span[ends], gold.span)
    differs = 2 * (own.span[ends[end]] != gold.span[other]) + (
        own.label[ends[end]] != gold.label[other]
    )
    order = np.lexsort((differs, end))
    order = order[run_starts(end[order]) & (differs[order] < 3)]
    in_gold = np.full(count, -1)
    in_gold[ends[end[order]]] = other[order]

    rows = rows[np.argsort(-score[rows], kind="stable")]
    head, tail = (in_gold[side[rows - count]] for side in (own.head, own.tail))
    is_first = mask_of(number_rows(head + 1, tail + 1, votes.label[rows])[1], len(rows))
    is_joined = (head == tail) & (own.head != own.tail)[rows - count]
    whole = (head >= 0) & (tail >= 0) & ~is_joined & is_first
    notices.count(
        "relation-left-to-merge", whole, lambda row: alignment.describe(votes.doc[rows[row]])
    )
    order = np.flatnonzero(whole)[np.argsort(rows[whole])]
    return rows[order], head[order], tail[order]
