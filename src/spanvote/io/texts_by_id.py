"""Tells whether documents find their texts by id, or may take them by order."""

import polars as pl


def texts_by_id(ids: pl.Series, known: pl.DataFrame) -> pl.Series | None:
    """Each one's `text`, if any `id` is known: as it is, or else as the name of a file."""
    known = known.drop_nulls("id").unique("id", keep="first")
    names = known["id"]
    if not ids.is_in(names.implode()).any():
        ids, names = _stems(ids), _stems(names)
        if names.is_duplicated().any() or not ids.is_in(names.implode()).all(ignore_nulls=False):
            return None
    return ids.replace_strict(names, known["text"], default=None)


def _stems(ids: pl.Series) -> pl.Series:
    return ids.str.to_lowercase().str.replace_all(r"^.*[/\\]|\.(?:txt|ann|jsonl?|xml|html?)$", "")


def follow_order(ids: pl.Series, others: pl.Series) -> bool:
    """Whether ids that share nothing still allow it: one side has none, or only counts them."""
    if len(ids) < 2 or not (ids.count() and others.count()):
        return True
    steps = [
        own.str.extract(r"([0-9]{1,18})\D*$").cast(pl.Int64).diff()[1:] for own in (ids, others)
    ]
    is_counted = any((own == 1).fill_null(False).all() for own in steps)
    # A folder's files come as 1, 10, 2, and a list that was shuffled keeps its numbers.
    is_shuffled = any(not own.has_nulls() and (own < 0).any() for own in steps)
    return is_counted and not is_shuffled
