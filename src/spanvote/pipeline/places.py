"""Places to decide: groups of overlapping candidates, and pairs of them that relations link."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from spanvote.align import Marks, Spans
from spanvote.arrays import Bools, Floats, Ints, mask_of, number_rows, run_starts, take_rows
from spanvote.notices import Notices
from spanvote.pipeline.dataset import Batch
from spanvote.pipeline.properties import merged_attributes
from spanvote.text.hashes import text_hashes
from spanvote.votes import CandidateScores

_FAR = 1 << 32
_CHANCE = 0.3
_REPEAT = 0.5
"""What is left of a place's priority where the same words come earlier in the queue."""


class Places:
    """All annotations of some documents: the sources', the method's and gold's.

    For each: its `score`, whether it is `chosen` for the output, and its row among the sources'
    votes (`given`) and the method's (`scored`), or -1.
    """

    def __init__(
        self,
        batch: Batch,
        scores: CandidateScores,
        kept: Bools,
        documents: Bools,
        doubts_gold: bool = False,
    ) -> None:
        """doubts_gold: the open places are those where the scores, being held out, doubt gold."""
        votes, alignment = scores.votes, batch.alignment
        self.batch, self.votes, self.spans = batch, votes, votes.spans
        wanted = kept | (np.diff(votes.matrix.indptr) > 0)
        parts = [
            _within(own, self.spans, documents, rows)
            for own, rows in (
                (votes.candidates, wanted),
                (batch.votes.candidates, True),
                (alignment.gold, True),
            )
        ]
        self.marks, numbers = _union([own for own, _ in parts], self.spans)
        self.size = len(self.marks.span)
        self.doc = self.marks.docs(self.spans)
        self.scored, self.given, in_gold = rows = np.full((3, len(self.doc)), -1)
        for row, number, (_, origin) in zip(rows, numbers, parts, strict=True):
            row[number] = origin
        self.score: Floats = np.append(scores.score, 0)[self.scored]
        kept, is_gold = np.append(kept, False)[self.scored], in_gold >= 0
        self.covered = alignment.gold_covers(self.spans, self.marks)
        self.chosen: Bools = np.where(self.covered, is_gold, kept)
        self.chosen[self.size :] &= self.chosen[self.marks.head] & self.chosen[self.marks.tail]
        own = batch.votes
        support = np.append(np.diff(own.matrix.indptr), 0)[self.given]
        present = np.append(own.present(own.active), 1)[self.given]
        is_asked = self.covered if doubts_gold else ~self.covered
        self._is_disputed = is_asked & ((support < present) | ~kept | ~self.chosen)
        self._wrong = is_asked * np.abs(self.score - self.chosen)
        self._doubts_gold = doubts_gold

    @cached_property
    def start(self) -> Ints:
        return self.spans.start[self.marks.span]

    @cached_property
    def end(self) -> Ints:
        return self.spans.end[self.marks.span]

    @cached_property
    def place(self) -> Ints:
        """Each annotation's row in `table`, or -1 for a relation whose ends are not chosen."""
        shift, marks = self.doc[: self.size].astype(np.int64) * _FAR, self.marks
        reach = np.maximum.accumulate(self.end + shift)
        place = np.cumsum(self.start + shift >= np.append(0, reach)[:-1]) - 1
        ends = np.sort([place[marks.head], place[marks.tail]], axis=0)
        pair, has_ends = (
            np.full(len(marks.head), -1),
            self.chosen[marks.head] & self.chosen[marks.tail],
        )
        pair[has_ends] = number_rows(*ends[:, has_ends])[0] + place.max(initial=-1) + 1
        return np.append(place, pair)

    @cached_property
    def table(self) -> pl.DataFrame:
        """A place covers `start` to `end`, and for a relation also `other_start` to `other_end`.

        Relations are not open until their ends are settled, since a decision keeps those too.
        """
        place, marks, rows = self.place, self.marks, np.flatnonzero(self.place >= 0)
        firsts = np.flatnonzero(run_starts(place[: self.size]))
        start, end = self.start[firsts], np.maximum.reduceat(self.end, firsts)
        link = rows[rows >= self.size]
        link = link[np.unique(place[link], return_index=True)[1]] - self.size
        ends = np.sort([place[marks.head[link]], place[marks.tail[link]]], axis=0)
        one, other = (np.append(np.arange(len(firsts)), side) for side in ends)
        is_open = mask_of(place[rows[self._is_disputed[rows]]], len(one))
        is_relation = np.arange(len(one)) >= len(firsts)
        is_ready = ~is_relation | ~(is_open[one] | is_open[other]) | self._doubts_gold
        doc, documents = self.doc[firsts][one], self.batch.alignment.documents
        texts = documents["text"].gather(doc)
        return pl.DataFrame(
            {
                "doc": doc,
                "key": self.keys.gather(doc),
                "start": start[one],
                "end": end[one],
                "other_start": start[other],
                "other_end": end[other],
                "is_relation": is_relation,
                "errors": np.bincount(place[rows], self._wrong[rows], len(one))
                .astype(float)
                .round(6),
                "is_open": is_open,
                "is_ready": is_ready,
                "is_covered": ~mask_of(place[rows[~self.covered[rows]]], len(one)),
                "words": pl.select(_words(texts, start[one], end[one])).to_series(),
                "other_words": pl.select(_words(texts, start[other], end[other])).to_series(),
            }
        ).with_row_index("place")

    @cached_property
    def keys(self) -> pl.Series:
        """A name for each document that stays the same when gold is added."""
        documents = self.batch.alignment.documents
        return document_keys(documents["id"], documents["text"])

    @cached_property
    def attributes(self) -> pl.Series:
        return merged_attributes(self.batch.alignment, self.spans, self.marks, Notices())

    def voters(self, rows: Ints) -> tuple[Any, Any, Any]:
        """Rows × sources: who gave it, whose vote counts for it, and who was asked about it."""
        own, given, scored = self.batch.votes, self.given[rows], self.scored[rows]
        gave, counted, asked = np.zeros((3, len(rows), len(own.sources)), bool)
        for votes, found, voted in ((self.votes, scored, counted), (own, given, gave)):
            known = found[found >= 0]
            voted[found >= 0] = take_rows(votes.matrix, known).toarray()
            ballots = votes.ballots
            asked[found >= 0] = take_rows(ballots.asked, ballots.of_candidate[known]).toarray()
        return gave, counted | gave, asked

    def where_source_differs(self, source: int) -> Bools:
        """The places at which a source's version is not the chosen one."""
        own = self.batch.votes
        voted = np.append(own.matrix[:, [source]].toarray(), False)[self.given]
        asked = own.ballots.asked[:, [source]].toarray().ravel()[own.ballots.of_candidate]
        return self._having((voted != self.chosen) & np.append(asked, False)[self.given])

    def with_label(self, name: str) -> Bools:
        label = np.append(self.marks.label, self.marks.relation_label)
        return self._having((np.array(self.votes.labels.names) == name)[label])

    def _having(self, annotations: Bools) -> Bools:
        return mask_of(self.place[annotations & (self.place >= 0)], len(self.table))


def document_keys(ids: pl.Series, texts: pl.Series) -> pl.Series:
    return pl.Series(text_hashes(texts)).cast(pl.String) + ":" + ids.cast(pl.String).fill_null("")


def by_priority(table: pl.DataFrame, teaches: bool = True) -> pl.DataFrame:
    """The places with most expected errors first. One decision teaches about the same words."""
    table = table.sort("errors", "key", "place", descending=[True, False, False])
    is_repeat = ~pl.struct("words", "other_words").is_first_distinct()
    # Without some chance, the merge would learn from one kind of place only.
    name = table.select(pl.concat_str("key", "start", "other_start", separator="/")).to_series()
    uniform = (np.asarray(text_hashes(name)) % 999 + 1) / 1000
    chance = pl.Series((-np.log(uniform)) ** -(_CHANCE * teaches))
    priority = pl.col("errors") * (1 - (1 - _REPEAT) * (is_repeat & teaches)) * chance
    return table.sort(priority, descending=True, maintain_order=True)


def queue_table(parts: list[Places]) -> pl.DataFrame:
    """The places of all `parts`. Equal texts with one id are decided once."""
    table = pl.concat(own.table.with_columns(part=pl.lit(row)) for row, own in enumerate(parts))
    document = pl.col("part").cast(pl.Int64) * _FAR + pl.col("doc")
    return table.filter(document == document.min().over("key"))


def _words(texts: pl.Series, start: Ints, end: Ints) -> pl.Expr:
    return pl.lit(texts).str.slice(pl.Series(start), pl.Series(end - start))


def _within(marks: Marks, spans: Spans, documents: Bools, wanted: Any) -> tuple[Marks, Ints]:
    """With the rows that they had."""
    kept = documents[marks.docs(spans)] & wanted
    kept[len(marks.span) :] &= kept[marks.head] & kept[marks.tail]
    return marks.where(kept), np.flatnonzero(kept)


def _union(parts: list[Marks], spans: Spans) -> tuple[Marks, list[Ints]]:
    """Each annotation once, in text order; and the row there of each part's."""
    span, label, link = (
        np.concatenate([getattr(own, name) for own in parts])
        for name in ("span", "label", "relation_label")
    )
    entity, first = number_rows(spans.doc[span], spans.start[span], spans.end[span], span, label)
    entities = np.split(entity, np.cumsum([len(own.span) for own in parts])[:-1])
    head, tail = (
        np.concatenate(
            [rows[getattr(own, name)] for own, rows in zip(parts, entities, strict=True)]
        )
        for name in ("head", "tail")
    )
    relation, links = number_rows(head, tail, link)
    relations = np.split(relation + len(first), np.cumsum([len(own.head) for own in parts])[:-1])
    marks = Marks(0 * first, span[first], label[first], head[links], tail[links], link[links])
    return marks, [np.append(*pair) for pair in zip(entities, relations, strict=True)]
