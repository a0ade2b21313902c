"""Takes decisions, and fits the merge to them again in the background."""

import threading
from dataclasses import replace
from typing import Any
from uuid import uuid4

import msgspec
import numpy as np
import polars as pl

from spanvote.adjudicate.log import DecisionLog
from spanvote.adjudicate.snapshot import Filters, Snapshot
from spanvote.arrays import Bools, Ints
from spanvote.errors import InputError, SpanvoteError
from spanvote.io.decisions import KEY, Decision
from spanvote.io.sources import SourceSet
from spanvote.pipeline.options import Options
from spanvote.progress import quiet

_PAUSE = 0.3
"""Seconds before a fit starts, so that the answer to the key press goes out first."""


class Queue(msgspec.Struct):
    """What one tab asks for. `skipped` has the names of the places that it passed over."""

    filters: Filters = Filters()
    skipped: list[str] = []


class Session:
    def __init__(
        self, sources: SourceSet, options: Options, log: DecisionLog, checks_gold: bool = False
    ) -> None:
        self.log, self._checks_gold, self._sources = log, checks_gold, sources
        self._changed, self._failure, self._is_closed = threading.Condition(), "", False
        options = replace(options, encoder=options.loaded_encoder, gold=options.loaded_gold)
        self._install(Snapshot(sources, options, log.records, checks_gold))
        loader = replace(options.loader, progress=quiet)
        self._options = replace(options, loader=loader)
        self._fitted_on = log.records
        self._worker = threading.Thread(target=self._keep_fitting, daemon=True)
        self._worker.start()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        self._worker.join()

    def _install(self, snapshot: Snapshot) -> None:
        self.snapshot, self._decided = snapshot, snapshot.decided_by(self.log.records)

    def _keep_fitting(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._is_closed or not self._is_current())
                if self._changed.wait_for(lambda: self._is_closed, _PAUSE):
                    return
                records = self.log.records
            try:
                snapshot = Snapshot(self._sources, self._options, records, self._checks_gold)
                failure = ""
            except Exception as error:  # the page must say so, and go on with the last merge
                snapshot = self.snapshot
                failure = str(error) if isinstance(error, SpanvoteError) else repr(error)
            with self._changed:
                self._install(snapshot)
                self._fitted_on, self._failure = records, failure
                self._changed.notify_all()

    def _is_current(self) -> bool:
        return self._fitted_on is self.log.records

    def current(self) -> Snapshot:
        """The merge with all decisions so far. It may have to wait for that."""
        with self._changed:
            self._changed.wait_for(self._is_current)
            if self._failure:
                raise InputError(self._failure)
            return self.snapshot

    def next(self, queue: Queue) -> dict[str, Any]:
        with self._changed:
            if (row := self._first(queue)) is None and not self._is_current():
                self._changed.wait_for(self._is_current)  # relations may be ready then
                row = self._first(queue)
            return self._view(row, queue)

    def _open(self, filters: Filters) -> Bools:
        is_open = self.snapshot.table["is_open"].to_numpy()
        return is_open & ~self._decided & self.snapshot.matching(filters)

    def _first(self, queue: Queue) -> int | None:
        table, skipped = self.snapshot.table, {*queue.skipped}
        rows = np.flatnonzero(self._open(queue.filters) & table["is_ready"].to_numpy())
        rows = rows[: len(skipped) + 1]
        names = zip(rows.tolist(), table[rows].select(_NAME).to_series(), strict=True)
        return next((row for row, name in names if name not in skipped), None)

    def _view(self, row: int | None, queue: Queue) -> dict[str, Any]:
        if row is None:
            return {"place": None, "progress": self.progress(queue)}
        return {
            "place": self.snapshot.place(row),
            "name": self.snapshot.table[row].select(_NAME).item(),
            "elsewhere": len(self._same_words(row)),
            "progress": self.progress(queue),
        }

    def progress(self, queue: Queue) -> dict[str, Any]:
        with self._changed:
            is_open = self._open(queue.filters)
            return {
                "decided": len(self.log.records),
                "remaining": int(is_open.sum()),
                "errors": float(self.snapshot.table["errors"].to_numpy()[is_open].sum()),
                "is_current": self._is_current(),
                "failure": self._failure,
            }

    def _same_words(self, row: int) -> Ints:
        """The other places with just these words that nobody has decided."""
        table = self.snapshot.table
        if table["is_relation"][row]:
            return np.zeros(0, int)
        is_free = ~pl.col("is_relation") & (pl.col("is_covered") == self._checks_gold)
        same = table.select(is_free & (pl.col("words") == table["words"][row])).to_series()
        rows = np.flatnonzero(same.to_numpy() & ~self._decided)
        return rows[rows != row]

    def decide(self, key: str, decision: Decision, everywhere: bool = False) -> str:
        """The step that `undo` takes back. `everywhere` is for all places with the same words."""
        with self._changed:
            snapshot, step = self.snapshot, uuid4().hex[:12]
            records = [decision.record(*snapshot.id_and_text(key), step)]
            here = self._row_of(records[0]) if everywhere else None
            for row in () if here is None else self._same_words(here):
                own = snapshot.table.row(int(row), named=True)
                shift = own["start"] - snapshot.table["start"][here or 0]
                id, text = snapshot.id_and_text(own["key"])
                if (moved := _moved(decision, shift, records[0]["text"], text)) is not None:
                    records.append(moved.record(id, text, step))
            self.log.add(records)
            self._decided |= snapshot.decided_by(records)
            self._changed.notify_all()
            return step

    def _row_of(self, record: dict[str, Any]) -> int | None:
        """The place that a record was made for."""
        rows = np.flatnonzero(self.snapshot.decided_by([record]))
        fits = self.snapshot.table["is_relation"].to_numpy()[rows] == ("relations" in record)
        is_pair = self.snapshot.table[rows].select(pl.col("start") != pl.col("other_start"))
        fits &= is_pair.to_series().to_numpy() == (
            "relations" in record and len(record.get("covers", ())) > 1
        )
        return int(rows[fits][0]) if fits.any() and "covers" in record else None

    def undo(self, step: str | None, queue: Queue) -> dict[str, Any]:
        """The place that it was for, to decide again."""
        with self._changed:
            if not (removed := self.log.remove(step)):
                raise InputError("There is nothing to undo.")
            self._install(self.snapshot)
            self._changed.notify_all()
            if any(own.get(KEY) == removed[0][KEY] for own in self.snapshot.records):
                self._changed.wait_for(self._is_current)
            row = self._row_of(removed[0])
            return self._view(self._first(queue) if row is None else row, queue)


_NAME = pl.concat_str("key", "start", "other_start", "is_relation", separator=" ")


def _moved(decision: Decision, shift: int, text: str, other: str) -> Decision | None:
    """`None` unless the other text has the same words all along the decision."""

    def ranges(given: list[tuple[int, int]]) -> list[tuple[int, int]]:
        return [(start + shift, end + shift) for start, end in given]

    spans = [*(decision.covers or ()), *((own.start, own.end) for own in decision.entities)]
    if any(a + shift < 0 or text[a:b] != other[a + shift : b + shift] for a, b in spans):
        return None
    entities = [
        msgspec.structs.replace(
            own, start=own.start + shift, end=own.end + shift, fragments=ranges(own.fragments)
        )
        for own in decision.entities
    ]
    return Decision(ranges(decision.covers or []), entities)
