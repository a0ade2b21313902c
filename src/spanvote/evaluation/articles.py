"""Which documents are parts of one article, and so are not independent of each other."""

import numpy as np
import polars as pl

from spanvote.align import Alignment
from spanvote.arrays import Ints, components
from spanvote.corpus.properties import value_of

_PART = r"^(.+)-[0-9]+$"
_NAMED = value_of("metadata", "document").replace("null", None)
_FEWEST_BY_ID = 4
"""Fewer different beginnings of ids are more likely `train` and `test` than articles."""


def number_articles(alignment: Alignment, docs: Ints) -> Ints:
    """A number for each of these documents, which an article's share, and so do equal texts.

    Where that leaves one article, each text stands alone. The order of the input has no effect.
    """
    table = _with_names(alignment, docs)
    numbers = _numbered(table)
    return numbers if numbers.any() else table["key"].rank("dense").to_numpy().astype(int) - 1


def number_all_articles(alignment: Alignment) -> Ints:
    """The same for every document, even if that leaves one article."""
    return _numbered(_with_names(alignment, np.arange(len(alignment.documents))))


def number_corpus_articles(documents: pl.DataFrame, keys: Ints) -> Ints:
    """The same for a corpus's documents. Equal texts share their `keys`."""
    return _numbered(documents.select("id", named=_NAMED, key=keys))


def _with_names(alignment: Alignment, docs: Ints) -> pl.DataFrame:
    named = alignment.copies.group_by("doc").agg(named=_NAMED.min())
    table = alignment.documents.select("key", "id")[docs].with_columns(doc=docs.astype("int32"))
    return table.join(named, "doc", "left", maintain_order="left")


def _numbered(table: pl.DataFrame) -> Ints:
    table = table.with_columns(article=_article(table["id"], table["named"]))
    table = table.with_columns(pl.col("article").min().over("key"))
    table = table.with_columns(alone=pl.when(pl.col("article").is_null()).then("key"))
    numbers = table.select(pl.struct("article", "alone").rank("dense")).to_series()
    return numbers.to_numpy().astype(int) - 1


def number_inseparable(documents: pl.DataFrame, keys: Ints) -> Ints:
    """As `number_corpus_articles`, but an equal text also joins two whole articles."""
    article = documents.select(_article(documents["id"], documents.select(_NAMED).to_series()))
    number = article.to_series().rank("dense").fill_null(0).to_numpy().astype(int)
    number *= len(np.unique(number)) > 1
    size = int(keys.max(initial=0)) + 1
    linked = components(keys[number > 0], size + number[number > 0], size + len(keys) + 1)
    return linked[keys]


def _article(ids: pl.Series, named: pl.Series) -> pl.Expr:
    """The key `document` names it, or else an id such as `NAME-3`, as lines of a file get."""
    by_id = ids.str.extract(_PART)
    return pl.coalesce(named, by_id if by_id.drop_nulls().n_unique() >= _FEWEST_BY_ID else None)
