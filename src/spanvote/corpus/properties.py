"""Attributes and metadata: columns of names with JSON values, and the names with a meaning."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import msgspec
import polars as pl

from spanvote.corpus.schema import PROPERTIES

NOTE = "note"
NOTES = r"(?i)^(?:notes?|comments?)$"
"""Free text. Different ones are all kept, a line each."""

IDENTIFIER = "identifier"
"""A concept's id. `IDENTIFIERS` has the other names that it goes by."""
IDENTIFIERS = (IDENTIFIER, "kb_id", "concept_id", "cui", "mesh", "wikidata", "ncbi gene")

ROLES = "roles"
"""What a relation's head and tail are called, as two words, if not Arg1 and Arg2."""

_NAME = pl.element().struct.field("name")


def identifier_name(attributes: Mapping[str, Any]) -> str | None:
    """The attribute that holds a concept's id, if there is one."""
    names = {name.lower(): name for name, value in attributes.items() if isinstance(value, str)}
    return next((names[name] for name in IDENTIFIERS if name in names), None)


def take_roles(attributes: dict[str, Any]) -> tuple[str, str]:
    """A relation's roles, which are taken out of its attributes if they are two plain words."""
    found = re.fullmatch(r"([\w-]+) (?!\1$)([\w-]+)", str(attributes.get(ROLES)))
    if not found:
        return "Arg1", "Arg2"
    del attributes[ROLES]
    return found[1], found[2]


def value_of(column: str, name: str) -> pl.Expr:
    """One property's JSON text, or null."""
    return pl.col(column).list.filter(_NAME.eq(name)).list.first().struct.field("value")


def without(column: str, names: Collection[str]) -> pl.Expr:
    rest = pl.col(column).list.filter(~_NAME.is_in(list(names)))
    return pl.when(rest.list.len() > 0).then(rest).alias(column)


def with_value(column: str, name: str, value: pl.Expr) -> pl.Expr:
    """The column with this property set to some JSON text, or removed where that is null."""
    rest = without(column, [name])
    item = pl.concat_list(pl.struct(name=pl.lit(name), value=value))
    both = pl.concat_list(rest.fill_null(pl.lit([], PROPERTIES)), item)
    return pl.when(value.is_null()).then(rest).otherwise(both).alias(column)


def as_json(value: pl.Expr) -> pl.Expr:
    """A value as JSON text; null stays null."""
    encoded = pl.struct(value.alias("v")).struct.json_encode()
    return pl.when(value.is_not_null()).then(encoded.str.slice(len('{"v":')).str.strip_suffix("}"))


def full_name(kind: pl.Expr, name: pl.Expr) -> pl.Expr:
    """An attribute as `covers_attributes` lists it, such as `entities/negated`."""
    return kind + "/" + name


def canonical(values: pl.Series) -> pl.Series:
    """JSON texts that are equal where their values are, whatever their escapes and spacing."""
    odd = values.filter(values.str.contains(r"\\|^[\[{]")).unique()
    plain = [msgspec.json.encode(msgspec.json.decode(own), order="sorted").decode() for own in odd]
    return values.replace(odd, pl.Series(plain, dtype=pl.String)) if plain else values


_ADDRESS = r"(?i)^(?:[a-z][a-z0-9+.-]*://|www\.|doi:|10\.[0-9]{4})|\.(?:txt|pdf|html?|xml|docx?)$"
_MANY = 20


def is_provenance(documents: pl.DataFrame) -> bool:
    """Whether the values are addresses or hardly repeat, or the documents come from a merge."""
    named = documents.drop_nulls("source")
    values = named["source"].unique()
    if not len(values):
        return False
    is_unlike_names = values.str.contains(_ADDRESS).all()
    is_unlike_names |= len(values) >= _MANY and 2 * len(values) > len(named)
    is_unlike_names |= len(values) > 1 and not named["agreement"].has_nulls()
    return is_unlike_names and follows_text(named)


def follows_text(documents: pl.DataFrame) -> bool:
    """Whether nearly every `text` has one `source`. Annotators share their texts."""
    sources = documents.group_by("text").agg(pl.col("source").n_unique())["source"]
    return 10 * (sources > 1).sum() <= len(sources)


def as_metadata(documents: pl.DataFrame) -> pl.DataFrame:
    return documents.with_columns(
        with_value("metadata", "source", as_json(pl.col("source"))), source=pl.lit(None, pl.String)
    )
