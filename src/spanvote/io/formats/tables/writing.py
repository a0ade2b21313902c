"""A corpus as a table with a row for each entity, token or document."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import get_args

import msgspec
import polars as pl

from spanvote.corpus import Corpus
from spanvote.io.base import Feature, Rendered, Target
from spanvote.io.files import ending
from spanvote.io.formats import frames, jsonl, losses, tags
from spanvote.io.formats.jsonl import json_object
from spanvote.io.formats.tables.files import Cells, as_text, as_workbook, relations_path
from spanvote.io.formats.tables.sheet import has_versions, sheet_cells

_EVERYTHING = frozenset(get_args(Feature))


def _cells(table: pl.DataFrame, *kept: str) -> Cells:
    """With its header, and without the columns that are empty. Lists become JSON."""
    table = table.select(own for own in table if own.count() or own.name in kept)
    columns = [
        [None if cell is None else msgspec.json.encode(cell).decode() for cell in own.to_list()]
        if own.dtype.is_nested()
        else own.to_list()
        for own in table
    ]
    return [table.columns, *zip(*columns, strict=True)]


def _rendered(sheets: Mapping[str, Cells], target: Target, kind: str | None = None) -> Rendered:
    path = target.path
    kind = kind or ending(path).removesuffix(".gz")[1:]
    if kind == "xlsx":
        return Rendered({path: as_workbook(sheets, str(path))}, _EVERYTHING)
    separator, beside = "\t" if kind == "tsv" else ",", relations_path(path)
    tables = zip((path, beside), sheets.values(), strict=False)
    files = {own: as_text(cells, separator) for own, cells in tables}
    return Rendered(files, _EVERYTHING, leftovers=(beside,) * beside.exists())


def _documents(corpus: Corpus) -> pl.DataFrame:
    """With a number only if the other columns do not tell them apart."""
    repeats = pl.struct("id", "source", "text").is_duplicated().any() | pl.col("text").eq("").any()
    needs_number = repeats | (pl.col("id").is_null().any() & (len(corpus.relations) > 0))
    return frames.document_rows(corpus).select(
        "id",
        "text",
        "agreement",
        "covers",
        "metadata",
        annotator="source",
        doc=pl.int_range(pl.len(), dtype=pl.Int32),
        gold=pl.when("gold").then(True),
        annotated=pl.when(pl.col("entities").is_null()).then(False),
        document_number=pl.when(needs_number).then(pl.int_range(1, pl.len() + 1)),
    )


def render_entities(kind: str) -> Callable[[Corpus, Target], Rendered]:
    def render(corpus: Corpus, target: Target) -> Rendered:
        if has_versions(corpus):
            return replace(_rendered({"places": sheet_cells(corpus)}, target, kind), is_review=True)
        corpus = losses.without_keys(corpus, jsonl.reserved_keys(corpus), target.notices)
        documents, number = _documents(corpus), pl.int_range(1, pl.len() + 1).over("doc")
        name = pl.when(len(corpus.relations) > 0).then(pl.format("T{}", number))
        entities = frames.entity_columns(corpus).with_columns(entity_id=name)
        rows = documents.join(entities, on="doc", how="left", maintain_order="left_right")
        first = "id", "document_number", "annotator", "text", "entity_id"
        own = "start", "end", "mention", "label", "score", "sources", "fragments", "attributes"
        last = "agreement", "gold", "covers", "annotated", "metadata"
        sheets = {"entities": _cells(rows.select(*first, *own, *last), "text", *own[:4])}
        if len(links := corpus.relations):
            head, tail = (entities[links[end]] for end in ("head", "tail"))
            table = documents[links["doc"]].select(
                *first[:3],
                head=head["entity_id"],
                head_mention=head["mention"],
                label=links["label"].cast(pl.String),
                tail=tail["entity_id"],
                tail_mention=tail["mention"],
                score=links["score"],
                sources=links["sources"].cast(pl.List(pl.String)),
                attributes=links.select(json_object("attributes")).to_series(),
            )
            sheets["relations"] = _cells(table)
        return _rendered(sheets, target, kind)

    return render


def render_tokens(corpus: Corpus, target: Target) -> Rendered:
    answered = corpus.documents["answered"]
    target.notices.count("unanswered-not-written", ~answered, corpus.describe)
    tokens = tags.tag_tokens(corpus, target.scheme or "iob2", target)
    own = corpus.documents.with_row_index("number", 1)[tokens["doc"]]
    has_ids = corpus.documents.select(
        pl.struct("id", "source").is_unique().all() & ~pl.col("id").has_nulls()
    ).item()
    table = own.select(sentence_id="id" if has_ids else "number", annotator="source").hstack(
        tokens.drop("doc")
    )
    sheets = {"tokens": _cells(table.filter(own["answered"]), "sentence_id", "token", "tag")}
    holds: frozenset[Feature] = frozenset({"source", "id"} if has_ids else {"source"})
    return replace(_rendered(sheets, target), holds=holds)


def render_documents(corpus: Corpus, target: Target) -> Rendered:
    corpus = losses.without_keys(corpus, jsonl.reserved_keys(corpus), target.notices)
    lines = jsonl.render(corpus, target).files[target.path]
    assert isinstance(lines, bytes)
    rows = [msgspec.json.decode(line) for line in lines.split(b"\n")[:-1]]
    keys: list[str] = [
        key
        for key in ("id", "source", "text", "entities", "relations", "agreement", "gold", "covers")
        if key in jsonl.reserved_keys(corpus)
    ]
    for row in rows:
        row["metadata"] = {key: row.pop(key) for key in [*row] if key not in keys} or None
    keys = [
        key
        for key in (*keys, "metadata")
        if key == "text" or any(own.get(key) is not None for own in rows)
    ]
    cells = ([own.get(key) for key in keys] for own in rows)
    table = [
        [msgspec.json.encode(own).decode() if isinstance(own, list | dict) else own for own in row]
        for row in cells
    ]
    return _rendered({"documents": [keys, *table]}, target)
