"""Puts each copy's spans and ranges on the text of the output."""

import numpy as np
import polars as pl

from spanvote.align.coverage import Coverage
from spanvote.align.records import Records
from spanvote.align.versions import KeyOffsets, carry
from spanvote.arrays import Bools, Ints, new_positions, run_starts
from spanvote.corpus.covers import covered_ranges
from spanvote.text.fragments import Fragments
from spanvote.text.texts import BLANKS

IS_PASSAGE = pl.col("offset").is_not_null()


def chained_texts(copies: pl.DataFrame) -> pl.DataFrame:
    """The `text` of each `doc` that nobody holds whole, from the passages that lead."""
    passages = copies.filter(IS_PASSAGE & (IS_PASSAGE & pl.col("leads")).any().over("doc"))
    passages = passages.sort("doc", "offset", "extent", "text")
    own, rows = KeyOffsets(passages["text"]), np.flatnonzero(passages["leads"])
    doc, offset, extent = (passages[name].to_numpy() for name in ("doc", "offset", "extent"))
    opens = run_starts(doc[rows])
    known = np.where(opens, 0, np.roll(extent[rows], 1))
    parts = own.between(rows, known - offset[rows], extent[rows] - offset[rows])

    # The blank at a joint is known only from a passage that goes across it.
    band = doc.astype(np.int64) << 32
    reach = np.maximum.accumulate(band + extent)
    before = ((band + offset).searchsorted(band[rows] + known) - 1).clip(0)
    across = reach.searchsorted(reach[before])
    is_known = ~opens & (reach[before] > band[rows] + known)
    joint = np.where(is_known, known - offset[across], 1)
    blank = own.between(across, joint - 1, joint + 1).str.extract(f"([{BLANKS}]+)").fill_null("")
    joints = pl.when(pl.Series(is_known)).then(blank).when(pl.Series(~opens)).then(pl.lit(" "))
    table = passages[rows].select("doc", text=pl.concat_str(joints, parts, ignore_nulls=True))
    return table.group_by("doc").agg(pl.col("text").str.join(""))


def with_targets(copies: pl.DataFrame, documents: pl.DataFrame) -> pl.DataFrame:
    """Add `target`, the output's text or its stretch for a passage, which starts at `shift`.

    `cut_start` and `cut_end` are the ends of that stretch, where they are not the text's.
    """
    none = pl.lit(-1, pl.Int64)
    copies = copies.with_columns(
        target=documents["text"].gather(copies["doc"]),
        by_word=pl.col("doc").is_in(copies.filter("by_word")["doc"].implode()) & ~IS_PASSAGE,
        shift=pl.lit(0, pl.Int64),
        cut_start=none,
        cut_end=none,
    )
    passages = copies.filter(IS_PASSAGE)
    if not len(passages):
        return copies
    docs, row = np.unique(passages["doc"], return_inverse=True)
    own = KeyOffsets(documents["text"].gather(docs))
    offset, extent = passages["offset"].to_numpy(), passages["extent"].to_numpy()
    start, end = (edge - own.texts.starts[row] for edge in own.positions(row, offset, extent))
    passages = passages.with_columns(
        target=own.between(row, offset, extent),
        shift=start,
        cut_start=np.where(offset > 0, start, -1),
        cut_end=np.where(extent < own.lengths[row], end, -1),
    )
    return pl.concat([copies.filter(~IS_PASSAGE), passages]).sort("copy")


def on_targets(spans: pl.DataFrame, copy: Ints, copies: pl.DataFrame) -> tuple[pl.DataFrame, Bools]:
    """The spans with offsets into the output's texts, and which of them have a place there."""
    kept, differs = np.ones(len(spans), bool), (copies["text"] != copies["target"]).to_numpy()
    shift, rows = copies["shift"].to_numpy(), np.arange(len(spans))
    tables = [spans]
    for moves, is_edited in ((differs, True), (~differs & (shift > 0), False)):
        if len(moving := np.flatnonzero(moves[copy])):
            used, pair = np.unique(copy[moving], return_inverse=True)
            moved = spans[moving]
            if is_edited:
                moved = carry(moved.with_columns(pair=pair), copies[used])
                kept[moving] = False
                moving = moving[moved["owner"].to_numpy()]
            kept[moving], rows[moving] = True, sum(map(len, tables)) + np.arange(len(moving))
            moved = Fragments.of(moved).shifted(shift[copy[moving]]).to_spans()
            tables.append(moved.drop("owner").cast(spans.schema))
    return spans if len(tables) == 1 else pl.concat(tables)[rows], kept


def list_records(copies: pl.DataFrame) -> tuple[Records, Ints]:
    """Those of the answers that have any partial one, and each copy's record or -1."""
    is_partial = pl.col("answered") & (IS_PASSAGE | pl.col("covers").is_not_null())
    if copies.select(is_partial.any()).item():
        is_partial = pl.col("answered") & is_partial.any().over("doc", "source")
    own = copies.filter(is_partial)
    given = covered_ranges(own["covers"])
    spans = given.to_spans()
    moved, kept = on_targets(spans.drop("owner"), spans["owner"].to_numpy(), own)
    parts = Fragments.of(moved.filter(kept))
    whole = np.flatnonzero(own["covers"].is_null())
    shift, size = own["shift"].to_numpy()[whole], own["target"].str.len_chars().to_numpy()[whole]
    ranges = Fragments(
        np.append(spans["owner"].to_numpy()[kept][parts.owner], whole),
        np.append(parts.start, shift),
        np.append(parts.end, shift + size),
    )
    coverage = Coverage(
        own["doc"].to_numpy(),
        own["source"].to_numpy(),
        own["covers_relations"].fill_null(True).to_numpy(),
        ranges.where(np.argsort(ranges.owner, kind="stable")),
    )
    cuts = own["cut_start"].to_numpy(), own["cut_end"].to_numpy()
    records = Records(coverage, cuts, own["is_gold"].to_numpy())
    return records, new_positions(own["copy"].to_numpy(), len(copies))
