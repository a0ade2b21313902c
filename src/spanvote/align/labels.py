"""Renames and numbers labels. Labels that differ only in letter case are one label."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from spanvote.arrays import Ints
from spanvote.corpus import Corpus
from spanvote.io.sources import is_match
from spanvote.notices import Notices

_FOLDED = pl.col("label").cast(pl.String).str.to_lowercase().str.normalize("NFC")


LabelMap = Mapping[str, str | None]
"""Old and new label names. An empty or `None` new name drops the label.

In a merge, `SOURCE:OLD` is a label of the sources whose names match.
"""


def split_renames(label_map: LabelMap) -> tuple[dict[str, str | None], dict[str, str | None]]:
    """Those for all sources alike, and those for a label that a source may have its own for."""
    own = {key[colon.end() :].lower() for key in label_map for colon in re.finditer(":", key)}
    first, later = (
        {old: new for old, new in label_map.items() if (old.lower() in own) == is_later}
        for is_later in (False, True)
    )
    return first, later


def renames_by_source(
    label_map: LabelMap, sources: Sequence[str]
) -> tuple[list[dict[str, str | None]], dict[str, str | None]]:
    """What is left to rename for each source after the first renames; and the map without those."""
    later = {old.lower(): new or None for old, new in split_renames(label_map)[1].items()}
    result, rest = [dict(later) for _ in sources], dict(label_map)
    for key, new in label_map.items():
        for colon in re.finditer(":", key):
            for place, name in enumerate(sources):
                if is_match(name, key[: colon.start()]):
                    result[place][key[colon.end() :].lower()] = new or None
                    rest.pop(key, None)
    return result, rest


def rename_labels(
    corpora: Iterable[Corpus], label_map: LabelMap | None, notices: Notices
) -> Iterator[Corpus]:
    """The notices come after the last corpus."""
    labels = set[str]()
    for corpus in corpora:
        labels.update(corpus.entities["label"].unique(), corpus.relations["label"].unique())
        yield corpus.relabel(label_map or {})
    remark_on_unused_renames(label_map or {}, labels, notices)


def remark_on_unused_renames(label_map: LabelMap, labels: Iterable[str], notices: Notices) -> None:
    used = {label.lower() for label in labels}
    for old in label_map:
        if old.lower() not in used:
            notices.add("unused-map-label", old)


def number_labels(labels: pl.Series, names: Sequence[str]) -> Ints:
    """Each label's place among `names`, which `spell_labels` gave."""
    distinct = labels.unique().to_frame("label")
    codes = distinct["label"].to_physical().to_numpy()
    numbers = np.zeros(int(codes.max(initial=0)) + 1, np.int32)
    known = pl.DataFrame({"label": names}, {"label": pl.String}).select(_FOLDED).to_series()
    numbers[codes] = known.search_sorted(distinct.select(_FOLDED).to_series())
    return numbers[labels.to_physical().to_numpy()]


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
