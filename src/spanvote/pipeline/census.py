"""From the inputs' paths to shards on disk, with what each must know of the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import fspath

import numpy as np
import polars as pl

from spanvote.align import Labels
from spanvote.align.labels import number_labels, spell_labels
from spanvote.align.scopes import number_groups, scope_table
from spanvote.arrays import Bools, mask_of
from spanvote.corpus import Corpus, Origin
from spanvote.errors import InputError
from spanvote.io.base import ReadOptions
from spanvote.io.gold import load_gold, with_marked_truth
from spanvote.io.sources import FitFacts, Sources, SourceSet, split_input, with_given_names
from spanvote.notices import Notices
from spanvote.pipeline.fitting import Request
from spanvote.pipeline.inputs import origin_of, remark_on_unused_renames
from spanvote.pipeline.job import check_empty
from spanvote.pipeline.model import FittedSource
from spanvote.pipeline.reuse import match_sources, stored_scopes
from spanvote.pipeline.roster import Entry, make_roster
from spanvote.pipeline.runners import Runner
from spanvote.pipeline.shards import Census, Shard, list_shards, partition
from spanvote.pipeline.spooling import Place, Spooled, spool, spool_inputs
from spanvote.pipeline.store import TABLES, Store
from spanvote.progress import Progress


@dataclass(frozen=True)
class Layout:
    """names: the sources in the order given. known: what a model knows of each."""

    census: Census
    shards: list[Shard]
    sample: Shard
    is_sampled: bool
    names: tuple[str, ...]
    known: dict[str, FittedSource]
    origin: Origin


def input_places(sources: Sources) -> list[Place]:
    return [split_input(fspath(given))[:2] for _, given in with_given_names(sources)]  # type: ignore[arg-type]


def lay_out(
    sources: Sources,
    without: Sequence[str],
    options: ReadOptions,
    request: Request,
    store: Store,
    run: Runner,
    notices: Notices,
    progress: Progress,
) -> Layout:
    model, places = request.loaded_model, input_places(sources)
    renames = {**(model.label_map if model else {}), **(request.label_map or {})}
    gold = load_gold(request.gold)
    spooled = spool_inputs(places, options, renames, bool(without), store, run)
    progress("Aligning", 0, 1)
    panel, known = spooled.panel(sources, without), dict[str, FittedSource]()
    if model:
        panel, known = match_sources(model, panel, notices)
    gold, empty_gold = with_marked_truth(panel, gold, request.empty_gold)
    names = tuple(sorted(panel.names))
    entries = _entries(panel, places, spooled, names)
    origins = [corpus.origin for corpus in panel.corpora]
    if gold is not None:
        own = spool(gold, "gold", 0, renames, store)
        entries.append(Entry(gold.origin.name, [own], dict.fromkeys(own.sources, len(names))))
        origins.append(own.origin)
    spools = [own for entry in entries for own in entry.spools]
    voting = (own for entry in entries if entry.numbers for own in entry.spools)
    remark_on_unused_renames(
        renames, (label for own in voting for label in own.given_labels), notices
    )
    notices.extend(notice for origin in origins for notice in origin.notices)

    identities = {name: panel.identities.get(name, ()) for name in names}
    roster = make_roster(
        entries, identities, gold, empty_gold, request.excluded, panel.fitted, store, notices
    )
    check_empty(names, roster.empty, notices)
    uses = pl.concat(_numbered(entry, "uses") for entry in entries)
    labels = _labels(uses, len(names), panel.fitted, notices)
    scopes = request.scopes or stored_scopes(known, labels)
    in_scope = scope_table(names, labels.names, scopes, notices)
    census = Census(
        store,
        roster.shards,
        names,
        labels,
        number_groups(names, request.groups),
        roster.empty,
        roster.working,
        in_scope,
        _speaks(
            uses.filter(pl.col("source") < len(names)),
            labels,
            in_scope,
            np.isin(names, panel.fitted.with_relations),
        ),
        None if gold is None else gold.origin,
        pl.concat(_numbered(entry, "attribute_uses") for entry in entries).unique(),
        frozenset(own.name for entry in entries if entry.has_provenance for own in entry.spools),
    )
    progress("Aligning", 1, 1)
    stored = [own.name for own in spools]
    *shards, sample = list_shards(census, stored, run("Partitioning", partition, census, stored))
    store.remove(f"{name}.{table}" for name in stored for table in (*TABLES, "roster", "plan"))
    origin = origin_of(origins[: len(panel.corpora)], origins[len(panel.corpora) :])
    return Layout(census, shards, sample, roster.is_sampled, panel.names, known, origin)


def _entries(
    panel: SourceSet, places: list[Place], spooled: Spooled, names: Sequence[str]
) -> list[Entry]:
    number = {name: place for place, name in enumerate(names)}

    def numbers(stand_in: Corpus) -> dict[str | None, int]:
        return {
            given: number[name] for given, name in stand_in.documents["id", "source"].iter_rows()
        }

    pairs = (
        (place, corpus, spooled.spools[place])
        for place, corpus in zip(places, panel.corpora, strict=True)
    )
    return [
        Entry(place[0], spools, numbers(corpus), corpus.documents["metadata"].count() > 0)
        for place, corpus, spools in pairs
        if not isinstance(spools, InputError)
    ]


def _numbered(entry: Entry, name: str) -> pl.DataFrame:
    """One of the spools' tables, with numbers for its sources."""
    table: pl.DataFrame = pl.concat(getattr(own, name) for own in entry.spools)
    numbers = pl.Series([entry.numbers.get(name) for name in table["source"]], dtype=pl.Int32)
    return table.with_columns(source=numbers).drop_nulls("source")


def _labels(uses: pl.DataFrame, gold: int, fitted: FitFacts, notices: Notices) -> Labels:
    def spelled(own: pl.DataFrame, fixed: tuple[str, ...]) -> tuple[str, ...]:
        counts = own.group_by("label").agg(pl.col("uses").cast(pl.Int64).sum())
        return spell_labels(counts, fixed or own.filter(source=gold)["label"].to_list(), notices)

    is_entity = pl.col("head").is_null()
    return Labels(
        spelled(uses.filter(is_entity), fitted.entity_labels),
        spelled(uses.filter(~is_entity), fitted.relation_labels),
    )


def _speaks(uses: pl.DataFrame, labels: Labels, in_scope: Bools, had_relations: Bools) -> Bools:
    """A source abstains on relations unless it has one within its scope, in any shard."""
    links = uses.drop_nulls("head")
    source, counts = links["source"].to_numpy(), np.ones(len(links), bool)
    for column, names in (
        ("head", labels.entities),
        ("tail", labels.entities),
        ("label", labels.relations),
    ):
        given = links[column].cast(pl.Categorical).alias("label")
        label = number_labels([given], False, Notices(), names)[1]
        counts &= in_scope[source, label + len(labels.entities) * (column == "label")]
    has_relations = mask_of(source[counts], len(in_scope)) | had_relations
    return in_scope & (has_relations[:, None] | ~labels.is_relation)
