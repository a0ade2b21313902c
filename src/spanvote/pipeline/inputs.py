"""Reads a dataset's inputs, and settles who its sources are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from spanvote.align.labels import remark_on_unused_renames, renames_by_source
from spanvote.align.repeats import name_samples
from spanvote.corpus import Corpus, Origin
from spanvote.corpus.joining import joined_origin
from spanvote.corpus.schema import DOCUMENTS, conform
from spanvote.io.gold import EmptyGold, with_marked_truth
from spanvote.io.sources import Sources, SourceSet, input_places, sampled_source, without_superseded
from spanvote.notices import Notices
from spanvote.pipeline.contents import Contents, InMemory, with_numbers
from spanvote.pipeline.model import FittedSource
from spanvote.pipeline.on_disk import OnDisk
from spanvote.pipeline.options import Options, Use
from spanvote.pipeline.pieces import StoredInputs, store_inputs
from spanvote.pipeline.runners import Runner
from spanvote.pipeline.store import Store
from spanvote.text.texts import LINE


@dataclass(frozen=True)
class Inputs:
    """In the tables, a `source` is a place in `names`. Gold comes next, and then `--text`.

    names: in sorted order. given: in the order given. known: what a model has on each.
    copies: their one table, for the first step that needs it to take away. It is large.
    """

    contents: Contents
    copies: list[pl.DataFrame]
    names: tuple[str, ...]
    given: tuple[str, ...]
    known: Mapping[str, FittedSource]
    identities: Sequence[Sequence[str]]
    gold: Corpus | None
    empty_gold: EmptyGold | None
    uses: pl.DataFrame
    attribute_uses: pl.DataFrame
    origin: Origin


def read_inputs(
    sources: Sources, options: Options, use: Use, run: Runner, store: Store | None, notices: Notices
) -> Inputs:
    loader, places, is_vote = options.loader, input_places(sources), use in ("merge", "compare")
    if store:
        loader = store_inputs(places, options, is_vote, store, run)
    source_set, unknown = loader.source_set(sources), Notices()
    options.progress("Aligning", 0, 1)
    source_set, known = _known_to_model(source_set, options, unknown)
    gold, empty_gold = options.loaded_gold, options.empty_gold
    if use == "merge":
        gold, empty_gold = with_marked_truth(source_set, gold, empty_gold)
    names = sorted(source_set.names)
    others = {len(names) + 1: _whole_texts(options, source_set), len(names): gold}
    present = {number: own for number, own in others.items() if own is not None}
    options.loader.options.recent.clear()
    contents: Contents
    if isinstance(loader, StoredInputs):
        contents = OnDisk(loader, places, source_set, present, options.first_renames, run)
    else:
        corpora = map(without_superseded, source_set.corpora) if is_vote else source_set.corpora
        contents = InMemory([*corpora], present, names, options.first_renames)
    pieces, origins = [own for own in contents.pieces if {*own[1]} - {None}], contents.origins
    given_labels = (label for piece, _ in pieces for label in piece.given_labels)
    rest = renames_by_source(options.renames, [*names, "gold"])[1]
    remark_on_unused_renames(rest, given_labels, notices)
    notices.extend(chain(*(origin.notices for origin in origins), unknown))

    copies = contents.copies()
    uses, described = (
        pl.concat(with_numbers(getattr(piece, table), own) for piece, own in contents.pieces)
        for table in ("uses", "attribute_uses")
    )
    given = source_set.names
    sampled = {sampled_source(name) for name in known if name not in names} if known else None
    sample, source_of = name_samples(copies, names, sampled)
    if sample is not None:
        samples = [*known] if known else sorted(source_of, key=lambda name: (len(name), name))
        by_source = {
            own: [name for name in samples if sampled_source(name) == own] for own in given
        }
        given = tuple(name for own in given for name in by_source[own] or [own])
        for own in sorted({*source_of.values()}):
            notices.add("source-has-samples", f"{own}, {len(by_source[own])} samples")
        copies, uses, described = _by_sample(names, sorted(given), sample, copies, uses, described)
    identities = [source_set.identities.get(name, ()) for name in sorted(given)] if is_vote else []
    count = len(source_set.corpora)
    origin = joined_origin([*sorted(origins[:count], key=lambda own: own.name), *origins[count:]])
    return Inputs(
        contents,
        [copies.drop("sample")],
        tuple(sorted(given)),
        given,
        known,
        identities,
        gold,
        empty_gold,
        uses,
        described.unique(),
        origin,
    )


def _known_to_model(
    source_set: SourceSet, options: Options, notices: Notices
) -> tuple[SourceSet, dict[str, FittedSource]]:
    if (model := options.loaded_model) is None:
        return source_set, {}
    known = model.match(model.with_samples(source_set.names))
    unknown = {*source_set.names} - {*known, *map(sampled_source, known)}
    for name in filter(unknown.__contains__, source_set.names):
        notices.add("unknown-source", name)
    return source_set.without(unknown), known


def _whole_texts(options: Options, source_set: SourceSet) -> Corpus | None:
    """Those of `--text`, unless their lines are the documents."""
    reading = options.loader.options
    if (texts := reading.text) is None or reading.lines:
        return None
    if len(texts) == 1:
        lines = texts.documents["text"].str.count_matches(LINE).item()
        if lines > 1 and any(len(own) == lines for own in source_set.corpora):
            return None
    documents = texts.documents.select("id", "id_is_number", "text", "metadata", answered=False)
    tables = conform(documents, DOCUMENTS), texts.entities.clear(), texts.relations.clear()
    return Corpus.from_tables(*tables, Origin(texts.origin.name))


def _by_sample(
    old: Sequence[str],
    new: Sequence[str],
    sample: pl.Series,
    copies: pl.DataFrame,
    *uses: pl.DataFrame,
) -> tuple[pl.DataFrame, ...]:
    """The tables with each sample as a source. One that a model does not know is left out."""
    number = {name: place for place, name in enumerate(new)}
    whole = pl.Series([*map(number.get, old), len(new), len(new) + 1], dtype=pl.Int32)
    own = sample.replace_strict(number, default=None, return_dtype=pl.Int32)
    source = pl.when(sample.is_null()).then(whole.gather(copies["source"])).otherwise(own)
    base = {name: place for place, name in enumerate(old)}
    origins = [base.get(name, base.get(sampled_source(name))) for name in new]
    pairs = pl.DataFrame({"source": [*origins, len(old)], "new": np.arange(len(new) + 1)}).cast(
        pl.Int32
    )
    return (
        copies.with_columns(source=source).drop_nulls("source"),
        *(own.join(pairs, on="source").with_columns(source="new").drop("new") for own in uses),
    )
