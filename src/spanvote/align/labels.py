"""Numbers the labels of all inputs. Labels that differ only in letter case are one label."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from spanvote.arrays import Ints
from spanvote.notices import Notices

_FOLDED = pl.col("label").cast(pl.String).str.to_lowercase().str.normalize("NFC")


def number_labels(
    columns: Sequence[pl.Series],
    gold_last: bool,
    notices: Notices,
    names: tuple[str, ...] | None = None,
) -> tuple[tuple[str, ...], Ints]:
    """The labels in order, spelled as in gold or else as most often, and each row's number."""
    labels = pl.concat(columns)
    counts = labels.value_counts(name="uses")
    if names is None:
        in_gold = columns[-1].unique().cast(pl.String).to_list() if gold_last else []
        names = spell_labels(counts, in_gold, notices)
    codes = counts["label"].to_physical().to_numpy()
    numbers = np.zeros(int(codes.max(initial=0)) + 1, np.int32)
    known = pl.DataFrame({"label": names}, {"label": pl.String}).select(_FOLDED).to_series()
    numbers[codes] = known.search_sorted(counts.select(_FOLDED).to_series())
    return names, numbers[labels.to_physical().to_numpy()]


def spell_labels(counts: pl.DataFrame, fixed: Sequence[str], notices: Notices) -> tuple[str, ...]:
    """One name for each label, from the `uses` of each way to spell a `label`.

    fixed: gold's or a model's labels, which are among the result and keep their spelling.
    """
    name = pl.col("label").cast(pl.String)
    unused = pl.DataFrame({"label": sorted({*fixed} - {*counts["label"]})}, {"label": pl.String})
    spellings = (
        pl.concat([counts.with_columns(name), unused], how="diagonal")
        .select(pl.col("uses").fill_null(0), name=name, folded=_FOLDED, fixed=name.is_in(fixed))
        .sort("folded", "fixed", "uses", "name", descending=[False, True, True, False])
        .with_columns(usual=pl.col("name").first().over("folded"))
    )
    for own, usual, uses in spellings.select("name", "usual", "uses").iter_rows():
        if own != usual and uses:
            notices.add("label-case", f"{own} with {usual}", uses)
    return tuple(spellings["usual"].unique(maintain_order=True))
