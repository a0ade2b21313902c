"""Votes on what annotations and documents carry: attributes, notes and other keys."""

import msgspec
import polars as pl

from spanvote.align import Alignment, Marks, Spans
from spanvote.align.attributes import (
    IS_NOTE,
    KEY,
    KIND,
    NAME,
    VALUE,
    annotation_keys,
    count_answers,
)
from spanvote.align.repeats import SAMPLE_KEY
from spanvote.arrays import lists_by_row
from spanvote.corpus.properties import IDENTIFIER, full_name
from spanvote.corpus.schema import PROPERTIES
from spanvote.io import decisions, review_marks
from spanvote.io.sources import sampled_source
from spanvote.notices import Notices

_ITEM = (*KEY, "name")


def merged_attributes(
    alignment: Alignment, spans: Spans, output: Marks, notices: Notices
) -> pl.Series:
    """Those of each entity and then each relation: gold's, and the voters' where it has no say."""
    size = len(output.span) + len(output.head)
    if not len(alignment.attributes):
        return pl.Series(dtype=PROPERTIES).clear(size)
    wanted = annotation_keys(output).drop("source").with_row_index("row")
    docs = pl.Series(alignment.spans.doc)
    attributes = alignment.attributes.join(wanted.unique(KEY), on=KEY, maintain_order="left")
    is_gold = pl.col("source") == len(alignment.sources)
    covered = alignment.documents["covers_attributes"].gather(docs.gather(attributes["span"]))
    is_left = ~pl.lit(covered).list.contains(full_name(KIND, NAME)).fill_null(False)
    decided = wanted.filter(alignment.gold_covers(spans, output))["row"].implode()
    is_left |= ~pl.col("row").is_in(decided)
    given, counts = count_answers(
        attributes.filter(~is_gold & is_left), alignment.marks, alignment.schema.attribute_coverage
    )
    values = _decided(given, counts)
    for code, rows in (
        ("attribute-outvoted", values.filter(~pl.col("kept"))),
        (
            "attribute-tie",
            values.filter("kept", "tied"),
        ),
    ):
        if len(rows):
            first = alignment.describe(docs.gather(rows["span"]).sort()[0])
            notices.add(code, first, len(rows))
    parts = (
        values.filter("kept"),
        _joined_notes(given.filter(IS_NOTE), KEY),
        attributes.filter(is_gold),
    )
    chosen = pl.concat(part.select(*_ITEM, "value", "place") for part in parts)
    chosen = chosen.unique(_ITEM, keep="last").join(wanted, on=KEY).sort("row", "place", "name")
    return lists_by_row(chosen["row"].to_numpy(), chosen["name", "value"].to_struct(), size)


def _decided(given: pl.DataFrame, counts: pl.DataFrame) -> pl.DataFrame:
    """Each value with whether it is `kept`, and whether it `tied` for that."""
    given = given.filter(~IS_NOTE)
    # What describes a concept must come from those who gave the concept that won.
    describes = NAME.str.starts_with(f"{IDENTIFIER}_")
    main = _leaders(given.filter(~describes), counts)
    winners = main.filter("kept", NAME == IDENTIFIER)
    losers = given.filter(NAME == IDENTIFIER).join(winners, on=[*_ITEM, "value"], how="anti")
    rest = given.filter(describes).join(losers, on=["source", *KEY], how="anti")
    return pl.concat([main, _leaders(rest, counts)])


def _leaders(given: pl.DataFrame, counts: pl.DataFrame) -> pl.DataFrame:
    """The value with most votes is kept. At a tie, it needs half of the annotation's voters."""
    votes = pl.col("votes")
    values = (
        given.group_by(*_ITEM, "value")
        .agg(pl.col("source", "place").min(), votes=pl.len())
        .join(counts, on=_ITEM)
        .sort(*_ITEM, "votes", "source", descending=[False] * len(_ITEM) + [True, False])
    )
    item = pl.struct(_ITEM)
    second = pl.when(item.eq_missing(item.shift(-1))).then(votes.shift(-1)).otherwise(0)
    rival = pl.max_horizontal(second, "against")
    wins = (votes > rival) | ((votes == rival) & (2 * votes >= pl.col("voters")))
    return values.with_columns(kept=item.is_first_distinct() & wins, tied=votes == rival)


def _joined_notes(notes: pl.DataFrame, key: tuple[str, ...]) -> pl.DataFrame:
    """One `value` for each key and `name`, with every different line in the sources' order."""

    def joined(values: list[str]) -> str:
        if len(values) == 1:
            return values[0]
        texts = (
            own if isinstance(own := msgspec.json.decode(text), str) else text for text in values
        )
        lines = dict.fromkeys(line for text in texts for line in text.split("\n") if line)
        return msgspec.json.encode("\n".join(lines)).decode()

    distinct = VALUE.sort_by("source").unique(maintain_order=True)
    table = notes.group_by(*key, "name").agg(distinct, pl.col("place").min())
    return table.with_columns(
        value=pl.Series(map(joined, table["value"].to_list()), dtype=pl.String)
    )


def merged_metadata(alignment: Alignment, notices: Notices) -> pl.Series:
    """Each document's other keys from all inputs. Where they differ: gold's, else the commonest."""
    is_gold = pl.col("source") == len(alignment.sources)
    given = (
        alignment.copies.drop_nulls("metadata")
        .with_columns(place=pl.int_ranges(pl.col("metadata").list.len()))
        .select("doc", "source", "answered", "passage", "metadata", "place", is_gold=is_gold)
        .explode("metadata", "place")
        .unnest("metadata")
        .filter(~NAME.is_in([review_marks.KEY, decisions.KEY]))
    )
    if any(sampled_source(name) != name for name in alignment.sources):
        given = given.filter(~NAME.str.contains(SAMPLE_KEY))
    if given["passage"].any():
        varies = pl.col("passage") & (VALUE.n_unique().over("doc", "source", "name") > 1) & ~IS_NOTE
        dropped = given.filter(varies).unique(["doc", "name"]).sort("doc", "name")
        if len(dropped):
            notices.add("passage-key", alignment.describe(dropped["doc"][0]), len(dropped))
        given = given.filter(~varies)
    values = (
        given.filter(~IS_NOTE)
        .group_by("doc", "name", "value")
        .agg(pl.col("is_gold").any(), pl.col("place").min(), pl.col("answered").sum(), pl.len())
        .sort("is_gold", "answered", "len", "name", "value", descending=[True] * 3 + [False] * 2)
        .with_columns(best=pl.struct("doc", "name").is_first_distinct())
        .sort("doc", "place", "name", "value")
    )
    notices.count(
        "metadata-conflict", ~values["best"], lambda row: alignment.describe(values["doc"][row])
    )
    notes = given.filter(IS_NOTE).filter(
        pl.col("is_gold") == pl.col("is_gold").any().over("doc", "name")
    )
    parts = values.filter("best"), _joined_notes(notes, ("doc",))
    chosen = pl.concat(part.select("doc", "place", "name", "value") for part in parts).sort(
        pl.all()
    )
    items = chosen["name", "value"].to_struct()
    return lists_by_row(chosen["doc"].to_numpy(), items, len(alignment.documents))
