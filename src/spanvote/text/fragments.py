"""Spans as flat columns of character ranges, and their one canonical form."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from spanvote.arrays import (
    Bools,
    Ints,
    expand,
    lists_by_row,
    mask_of,
    run_starts,
    stretches_between,
)
from spanvote.text.texts import Texts


@dataclass(frozen=True)
class Fragments:
    """Character ranges, each belonging to the span numbered `owner`. Owners ascend."""

    owner: Ints
    start: Ints
    end: Ints

    @classmethod
    def of(cls, spans: pl.DataFrame) -> Self:
        """The ranges of a table with the columns `start`, `end` and `fragments`."""
        gapped = spans["fragments"].is_not_null().to_numpy()
        parts = spans["fragments"].drop_nulls()
        counts = np.ones(len(spans), np.int64)
        counts[gapped] = parts.list.len().to_numpy()
        owner = np.repeat(np.arange(len(spans)), counts)
        start, end = (spans[edge].to_numpy().astype(np.int64)[owner] for edge in ("start", "end"))
        inner = parts.explode().struct.unnest()
        start[gapped[owner]] = inner["start"].to_numpy()
        end[gapped[owner]] = inner["end"].to_numpy()
        return cls(owner, start, end)

    @classmethod
    def within(cls, spans: pl.DataFrame, texts: Texts) -> "Fragments":
        """The ranges of a table that also has `doc`, as positions in its documents' texts."""
        return cls.of(spans).shifted(texts.starts[spans["doc"].to_numpy()])

    @classmethod
    def apart(cls, spans: pl.DataFrame) -> "Fragments":
        """The ranges of a table that also has `doc`, moved so that no two documents' can meet."""
        return cls.of(spans).shifted(spans["doc"].to_numpy().astype(np.int64) << 32)

    def where(self, keep: Bools | Ints) -> "Fragments":
        if keep.dtype == bool and keep.all():
            return self
        return Fragments(self.owner[keep], self.start[keep], self.end[keep])

    def shifted(self, by_owner: Ints) -> "Fragments":
        shift = by_owner[self.owner]
        return Fragments(self.owner, self.start + shift, self.end + shift)

    def canonical(self, texts: Texts) -> "Fragments":
        """Sort each span's ranges, trim their blanks, and join those that only blanks separate.

        Spans that cover the same non-blank characters come out equal; all-blank spans drop out.
        """
        if self._are_canonical(texts):
            return self
        before = texts.visible_before
        counted = Fragments(self.owner, before[self.start], before[self.end])
        counted = counted.where(counted.start < counted.end)
        # A band of its own for each owner lets one sort and one running maximum serve all spans.
        band = counted.owner.astype(np.int64) * len(before)
        if (np.diff(band + counted.start) < 0).any():
            counted = counted.where(np.argsort(band + counted.start, kind="stable"))
        reach = np.maximum.accumulate(band + counted.end)
        opens = np.ones(len(band), bool)
        opens[1:] = (band + counted.start)[1:] > reach[:-1]
        last = (reach - band)[np.roll(opens, -1)] - 1
        positions = texts.visible_positions
        return Fragments(counted.owner[opens], positions[counted.start[opens]], positions[last] + 1)

    def _are_canonical(self, texts: Texts) -> bool:
        """The usual case, which is told without counting the blanks of all the text."""
        is_plain = (self.start < self.end).all() and run_starts(self.owner).all()
        return bool(is_plain and texts.are_visible(np.append(self.start, self.end - 1)).all())

    def cut_at(self, separators: Bools) -> "Fragments":
        """Leave out the marked characters, splitting the ranges around them."""
        starts, ends = stretches_between(separators)
        row, run = expand(ends.searchsorted(self.start, "right"), starts.searchsorted(self.end))
        return Fragments(
            self.owner[row],
            np.maximum(self.start[row], starts[run]),
            np.minimum(self.end[row], ends[run]),
        )

    def edges(self) -> tuple[Ints, Ints, "Fragments"]:
        """Each owner's start and end, and the ranges of those that have several."""
        first = run_starts(self.owner)
        last = np.roll(first, -1)
        return self.start[first], self.end[last], self.where(~(first & last))

    def to_spans(self) -> pl.DataFrame:
        """One row for each owner: `owner`, `start`, `end` and `fragments`."""
        owner, (start, end, gapped) = self.owner[run_starts(self.owner)], self.edges()
        parts = pl.DataFrame({"start": gapped.start, "end": gapped.end}).cast(pl.Int32)
        fragments = lists_by_row(owner.searchsorted(gapped.owner), parts.to_struct(), len(owner))
        return pl.DataFrame({"owner": owner, "start": start, "end": end, "fragments": fragments})

    def join_by_owner(self, pieces: pl.Series, separator: str) -> pl.Series:
        """Join one string for each range into one for each owner."""
        if run_starts(self.owner).all():
            return pieces.rename("piece")
        table = pl.DataFrame({"owner": self.owner, "piece": pieces}).set_sorted("owner")
        joined = table.group_by("owner", maintain_order=True).agg("piece")
        return joined["piece"].list.join(separator)

    def mentions(self, texts: Texts) -> pl.Series:
        """Each span's text, with a space for each gap."""
        return self.join_by_owner(texts.slices(self.start, self.end), " ")

    def overlaps(self, other: "Fragments") -> tuple[Ints, Ints]:
        """The owners of every two ranges that share a character, one from each side."""
        mine, theirs = self._holding_start_of(other, skip=0)
        theirs_too, mine_too = other._holding_start_of(self, skip=1)  # equal starts once
        return np.concatenate([mine, mine_too]), np.concatenate([theirs, theirs_too])

    def overlapping(self, owners: int) -> Bools:
        """Which owners share a character with another."""
        ranges = self.where(np.argsort(self.start, kind="stable"))
        touches = np.zeros(len(ranges.owner), bool)
        touches[1:] = ranges.start[1:] < np.maximum.accumulate(ranges.end)[:-1]
        touches[:-1] |= ranges.end[:-1] > ranges.start[1:]
        return mask_of(ranges.owner[touches], owners)

    def _holding_start_of(self, other: "Fragments", skip: int) -> tuple[Ints, Ints]:
        order = np.argsort(other.start, kind="stable")
        starts = other.start[order]
        first = starts.searchsorted(self.start + skip)
        row, place = expand(first, starts.searchsorted(self.end))
        return self.owner[row], other.owner[order[place]]


def shape_numbers(spans: pl.DataFrame) -> Ints:
    """Tell apart spans with equal edges: 0 without gaps, else a rank of the gaps' layout."""
    gapped = spans["fragments"].is_not_null().to_numpy()
    numbers = np.zeros(len(spans), np.int32)
    if not gapped.any():
        return numbers
    part = pl.format("{} {}", *(pl.element().struct.field(edge) for edge in ("start", "end")))
    layouts = spans["fragments"].drop_nulls().list.eval(part).list.join(";")
    numbers[gapped] = layouts.rank("dense").to_numpy()
    return numbers
