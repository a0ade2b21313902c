"""Makes one answer of the records that a source, or gold, has for parts of a document.

Here a mark's `source` is its record's row of a `Coverage`, or -1 in an answer for the whole text.
"""

from dataclasses import dataclass

import numpy as np

from spanvote.align.coverage import Coverage
from spanvote.align.marks import Marks, Spans
from spanvote.arrays import Bools, Ints, find_rows, first_rows, mask_of, number_rows, run_starts

_FEW = 3
"""Under one in so many sources is too few to show that an entity was cut."""


@dataclass(frozen=True)
class Records:
    """cuts: where each record's text starts and ends in its document. -1 unless it was cut there.
    is_gold: of gold's records the later counts, and of a source's the one with more context.
    """

    coverage: Coverage
    cuts: tuple[Ints, Ints]
    is_gold: Bools

    def covered(self, spans: Spans, marks: Marks) -> Bools:
        """The entities and relations that their own record covers."""
        row, record = self.coverage.of_marks(spans, marks)
        own = np.append(marks.source, marks.source[marks.head])
        return (own < 0) | mask_of(row[record == own[row]], len(own))

    def uncut(self, spans: Spans, marks: Marks, source: Ints, whole: Ints) -> Ints:
        """Each entity's span, unless it is only what a window's edge left of a longer one.

        Then it is that one's, if the source marked both of its ends, or else -1.
        source: each entity's. whole: for each document, how many sources cover all of it.
        """
        start, end = (np.append(own, -1)[marks.source] for own in self.cuts)
        at_start, at_end = spans.start[marks.span] == start, spans.end[marks.span] == end
        at_cut = at_start | at_end
        is_gold = np.isin(source, self.coverage.source[self.is_gold])
        distinct = np.flatnonzero(~at_cut)
        distinct = distinct[first_rows(marks.span[distinct], source[distinct])]
        number, first = number_rows(marks.span[distinct], is_gold[distinct])
        voters, others, rows = np.bincount(number), distinct[first], np.flatnonzero(at_cut)
        place, other = spans.overlaps(marks.span[rows], marks.span[others])
        is_peer = is_gold[rows[place]] == is_gold[others[other]]
        own, other = rows[place[is_peer]], other[is_peer]
        span, votes = marks.span[others[other]], voters[other]
        crosses = at_start[own] & (spans.start[span] < start[own])
        crosses |= at_end[own] & (spans.end[span] > end[own])

        # Those who saw both sides of the cut decide whether an entity goes across it.
        longer, same = (
            np.bincount(own, votes * which, len(source))
            for which in (crosses, span == marks.span[own])
        )
        own, span = own[crosses], span[crosses]
        by_sources = self.coverage.where(~self.is_gold)
        place, record = by_sources.of_spans(spans, span)
        asked = np.bincount(place[first_rows(place, by_sources.source[record])], None, len(own))
        is_real = _FEW * longer[own] >= asked + whole[spans.doc[span]]
        is_real = is_gold[own] | is_real & (longer[own] >= same[own])
        result = np.where(mask_of(own[is_real], len(source)), -1, marks.span)
        group = number_rows(source[own], marks.label[own], span)[0]
        has_ends = [
            np.bincount(group, edge[marks.span[own]] == edge[span])[group] > 0
            for edge in (spans.start, spans.end)
        ]
        is_whole = has_ends[0] & has_ends[1] & (spans.start[span] <= spans.start[marks.span[own]])
        is_whole &= spans.end[span] >= spans.end[marks.span[own]]
        result[own[is_whole]] = span[is_whole]
        return result

    def reconcile(self, spans: Spans, marks: Marks) -> tuple[Ints, Bools]:
        """For each entity, the one that stands for it or -1; and the relations that count."""
        size, coverage = len(marks.span), self.coverage
        own = np.append(marks.source, marks.source[marks.head])
        row, record = coverage.of_marks(spans, marks)
        is_same = (own[row] >= 0) & (coverage.source[record] == coverage.source[own[row]])
        row, record = row[is_same], record[is_same]
        is_loose = (marks.source >= 0) & ~mask_of(row[row < size], size)
        is_link, is_gold = row >= size, self.is_gold[record]
        overruled = row[is_link & is_gold & (record > own[row])]
        row, record, is_gold = row[~is_link], record[~is_link], is_gold[~is_link]

        # A window that found nothing at a place does not undo what another one found.
        shared = np.flatnonzero(np.bincount(row, minlength=size) > 1)
        one, other = (shared[side] for side in spans.overlaps(*[marks.span[shared]] * 2))
        has_say = is_gold | (record == own[row])
        has_say |= find_rows((row, record), (one, own[other])) >= 0
        row, record, is_gold = row[has_say], record[has_say], is_gold[has_say]
        context = self._context(spans, marks.span[row], record) * ~is_gold
        order = np.lexsort((record, self.cuts[0][record] * ~is_gold, context, row))[::-1]
        best = order[run_starts(row[order])]
        row, record = (column[best[record[best] != own[row[best]]]] for column in (row, record))
        # The parts of an entity that was cut have one span again, which neither record covers.
        stand_in, loose = np.arange(size), np.flatnonzero(is_loose)
        number, first = number_rows(
            coverage.source[marks.source[loose]], marks.span[loose], marks.label[loose]
        )
        stand_in[loose] = loose[first[number]]
        stand_in[row] = find_rows(
            (record + 1, marks.span[row], marks.label[row]),
            (marks.source + 1, marks.span, marks.label),
        )
        return stand_in, ~mask_of(overruled, len(own))[size:]

    def _context(self, spans: Spans, span: Ints, record: Ints) -> Ints:
        """How far each span is from the nearer cut."""
        start, end, far = self.cuts[0][record], self.cuts[1][record], np.iinfo(np.int32).max
        before = np.where(start < 0, far, spans.start[span] - start)
        return np.minimum(before, np.where(end < 0, far, end - spans.end[span]))
