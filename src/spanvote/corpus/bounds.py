"""Refuses a document that is past a limit, before any work that grows with it."""

import msgspec
import numpy as np
import polars as pl

from spanvote import limits
from spanvote.arrays import Ints
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError, excerpt
from spanvote.notices import Place
from spanvote.text.texts import LINE

TOO_DEEP = f"its JSON nests more than {limits.JSON_DEPTH} levels deep"
_CONTAINERS = (dict, list)
_MARKS_PER_CHARACTER = limits.MARKED_CHARACTERS // limits.CHARACTERS


def check_each(
    counts: Ints, most: int, what: str, place: Place, advice: str = limits.SPLIT
) -> None:
    """`counts` has a number for each document."""
    if len(counts) and counts.max() > most:
        row = int(counts.argmax())
        limits.check(int(counts[row]), most, what, place(row), advice)


def check_lengths(lengths: Ints, place: Place) -> None:
    check_each(lengths, limits.CHARACTERS, "characters", place, f"{limits.SPLIT}, or give --lines")


def check_draft(draft: Draft, documents: pl.DataFrame, place: Place) -> None:
    """A text without annotations may be a long list of documents, as for `--exclude`."""
    texts = documents["text"]
    lengths = texts.str.len_chars().to_numpy().astype(np.int64)
    longest = lengths * documents["answered"].to_numpy()
    if draft.layout == "lines" and longest.max(initial=0) > limits.CHARACTERS:
        lines = texts.str.extract_all(LINE).list.eval(pl.element().str.len_chars())
        longest = lines.list.max().fill_null(0).to_numpy()
    check_lengths(longest, place)

    ranges = draft.fragments
    doc = draft.entities["doc"].to_numpy()[ranges.owner]
    sizes = (np.minimum(ranges.end, lengths[doc]) - ranges.start.clip(0)).clip(0)
    marked = np.bincount(doc, sizes, len(lengths)).astype(np.int64)
    # A file of many lines is still one text here, and may have more in proportion.
    marked *= marked > _MARKS_PER_CHARACTER * lengths
    check_each(marked, limits.MARKED_CHARACTERS, "characters in all its entities together", place)

    _check_values(documents["metadata"], place)
    if "attributes" in draft.entities:
        _check_values(draft.entities["attributes"], draft.entity_place)
    if "attributes" in draft.relations:
        _check_values(draft.relations["attributes"], draft.relation_place)


def check_annotations(entities: pl.DataFrame, relations: pl.DataFrame, place: Place) -> None:
    if len(entities) + len(relations) > limits.ANNOTATIONS:
        counts = np.bincount(pl.concat([entities["doc"], relations["doc"]]).to_numpy())
        check_each(counts, limits.ANNOTATIONS, "annotations", place)


def is_too_deep(value: object, depth: int = 0) -> bool:
    """`depth` counts the levels around the value."""
    level = [value] if isinstance(value, _CONTAINERS) else []
    while level and depth < limits.JSON_DEPTH:
        items = (own.values() if isinstance(own, dict) else own for own in level)
        level = [item for own in items for item in own if isinstance(item, _CONTAINERS)]
        depth += 1
    return bool(level)


def _check_values(properties: pl.Series, place: Place) -> None:
    """Values pass through as JSON text, so those that might not decode later are tried now."""
    if not properties.count():
        return
    table = properties.to_frame("own").with_row_index().drop_nulls().explode("own").unnest("own")
    doubtful = pl.col("value").str.count_matches(r"[\[{]") >= limits.JSON_DEPTH
    doubtful |= pl.col("value").str.contains(r"[0-9]{200}|[0-9][eE]\+?[0-9]{3}")
    for row, value in table.filter(doubtful).select("index", "value").iter_rows():
        try:
            if is_too_deep(msgspec.json.decode(value), depth=1):
                raise RecursionError
        except RecursionError:
            raise InputError(f"{place(row)}: {TOO_DEEP}.") from None
        except msgspec.DecodeError as error:
            raise InputError(f"{place(row)}: a number is too large: {excerpt(value)}") from error
