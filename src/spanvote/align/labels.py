"""Numbers the labels of all inputs. Labels that differ only in letter case are one label."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from spanvote.arrays import Ints
from spanvote.notices import Notices


def number_labels(
    columns: Sequence[pl.Series], gold_last: bool, notices: Notices
) -> tuple[tuple[str, ...], Ints]:
    """The labels in order, spelled as in gold or else as most often, and each row's number."""
    labels = pl.concat(columns)
    spellings = labels.value_counts(name="uses").with_columns(
        code=pl.col("label").to_physical(), name=pl.col("label").cast(pl.String)
    )
    in_gold = columns[-1].unique().cast(pl.String).to_list() if gold_last else []
    folded = pl.col("name").str.to_lowercase().str.normalize("NFC")
    spellings = (
        spellings.with_columns(number=folded.rank("dense") - 1, gold=pl.col("name").is_in(in_gold))
        .sort("number", "gold", "uses", "name", descending=[False, True, True, False])
        .with_columns(usual=pl.col("name").first().over("number"))
    )
    for name, usual, uses in spellings.select("name", "usual", "uses").iter_rows():
        if name != usual:
            notices.add("label in another letter case, joined", f"{name} with {usual}", uses)
    codes = spellings["code"].to_numpy()
    numbers = np.zeros(int(codes.max(initial=0)) + 1, np.int32)
    numbers[codes] = spellings["number"].to_numpy()
    names = tuple(spellings["usual"].unique(maintain_order=True))
    return names, numbers[labels.to_physical().to_numpy()]
