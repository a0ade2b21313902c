"""A source's several answers for one document: samples of a model, or retries of a call."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl

from spanvote.arrays import bound_of, mask_of, number_rows, repeated_rows
from spanvote.io.sources import SAMPLE_MARK

SAMPLE_KEY = r"(?i)^(?:sample(?:[_ -]?(?:id|idx|index|no|number))?|run|seed)$"
_IS_SAMPLE_KEY = pl.element().struct.field("name").str.contains(SAMPLE_KEY)
SAMPLE = (
    pl.col("metadata")
    .list.filter(_IS_SAMPLE_KEY)
    .list.first()
    .struct.field("value")
    .cast(pl.UInt32, strict=False)
)
"""The number that a record gives itself among a model's samples."""


def name_samples(
    copies: pl.DataFrame, names: Sequence[str], fitted: Collection[str] | None
) -> tuple[pl.Series | None, Mapping[str, str]]:
    """Each copy's sample by name, or null; and each sample's source.

    A source has samples if it answers most of its documents several times. With a model, it has
    them if it is among the `fitted`.
    """
    source, name = (own.to_numpy() for own in copies.select("source", "id").drop_nulls())
    numbered = copies["source"].filter(copies["sample"].is_not_null())
    repeats = np.append(source[repeated_rows(source, name)], numbered)
    doubtful = np.unique(repeats[repeats < len(names)]).tolist()
    if fitted is not None:
        doubtful = [place for place, name in enumerate(names) if name in fitted]
    if not doubtful:
        return None, {}
    own = copies.with_row_index("row").filter(pl.col("source").is_in(doubtful))
    document, answered = ("source", "id", "key", "part"), pl.col("answered")
    own = own.with_columns(
        turn=((answered.cum_sum() - 1).over(document) * answered).cast(pl.UInt32),
        answers=answered.sum().over(document),
        numbers=pl.col("sample").filter(answered).n_unique().over(document),
    )
    is_named = pl.col("id").is_not_null() | pl.col("sample").is_not_null()
    is_repeated = (is_named & (pl.col("answers") > 1)).filter(pl.col("turn") == 0).mean() >= 0.5
    is_numbered = (
        pl.col("sample").is_not_null().all() & (pl.col("numbers") >= pl.col("answers")).all()
    )
    if fitted is None:
        is_numbered &= pl.col("sample").n_unique() <= 2 * pl.col("answers").max()
        own = own.filter(is_repeated.over("source"))
    base = pl.lit(pl.Series(names, dtype=pl.String)).gather(pl.col("source"))
    number = pl.when(is_numbered.over("source")).then("sample").otherwise("turn")
    own = own.select("row", base=base, name=base + SAMPLE_MARK + number.cast(pl.String))
    named = pl.Series(dtype=pl.String).clear(len(copies)).scatter(own["row"], own["name"])
    return named if len(own) else None, dict(own["name", "base"].unique().iter_rows())


def replaced_by_retry(copies: pl.DataFrame) -> pl.Series:
    """Which of the sources' copies give way to another answer to the same call.

    A source may hold a document as often as any other does. Beyond that, failed calls go first.
    With an id, earlier answers go too.
    """
    call, answered = ("source", "id", "key", "part"), pl.col("answered")
    key, nothing = copies["key"].to_numpy(), pl.repeat(False, len(copies), eager=True)
    repeated = mask_of(key[repeated_rows(copies["source"].to_numpy(), key)], bound_of(key))
    if not repeated.any():
        return nothing
    rows = np.flatnonzero(repeated[key] & copies["votes"].to_numpy())
    own = copies.select(*call, "answered")[rows].with_columns(index=rows)
    own = own.filter((pl.col("id").is_not_null() | ~answered).any().over("key"))
    number = number_rows(*(own[name].fill_null(0).to_numpy() for name in call))[0]
    own = own.with_columns(held=np.bincount(number)[number])
    own = own.filter(pl.col("key").is_in(own.filter(pl.col("held") > 1)["key"].implode()))
    if not len(own):
        return nothing
    held = own.group_by("key", "source").agg(pl.len(), answers=answered.sum())
    most = held.group_by("key").agg(fewest=pl.col("len").min(), holders=pl.len())
    own = own.join(most, on="key", maintain_order="left")
    has_id, is_shared = pl.col("id").is_not_null(), pl.col("holders") > 1
    needed = pl.when(is_shared).then("fewest").when(has_id).then(1).otherwise("held")
    rank = pl.struct(answered, "index").rank("ordinal", descending=True).over(call)
    own = own.with_columns(surplus=rank > needed, has_answer=answered.any().over(call))
    # An id that stands for several texts is their document's, which may repeat a sentence.
    ids = copies.filter(pl.col("id").is_in(own["id"].drop_nulls().implode()))
    ids = ids.group_by("source", "id").agg(is_own=pl.col("key").n_unique() == 1)
    own = own.join(ids, on=["source", "id"], how="left")
    is_call = pl.col("is_own").fill_null(False)
    goes = pl.col("surplus") & (
        is_call & (is_shared | ~answered) | ~answered & pl.col("has_answer")
    )
    return pl.Series(mask_of(own.filter(goes)["index"].to_numpy(), len(copies)))
