"""Concludes a dataset's schema from counts of its labels, or takes it from a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from glob import escape

import numpy as np
import polars as pl

from spanvote.align import DatasetSchema, Labels
from spanvote.align.conventions import OUTSIDE, Conventions, renamed, unused_labels
from spanvote.align.failures import find_limits
from spanvote.align.labels import number_labels, renames_by_source, spell_labels
from spanvote.align.scopes import number_groups, scope_table
from spanvote.arrays import Bools, mask_of
from spanvote.notices import Notices
from spanvote.pipeline.inputs import Inputs
from spanvote.pipeline.model import FittedSource, Model
from spanvote.pipeline.options import Options


def first_conventions(
    inputs: Inputs, copies: pl.DataFrame, voting: Bools, options: Options, notices: Notices
) -> tuple[Conventions, ...]:
    """Each source's and then gold's, before any label is compared. `voting` picks their copies."""
    if options.conventions is not None:
        return tuple(options.conventions)
    names, model = inputs.names, options.loaded_model
    declared = renames_by_source(options.label_map or {}, [*names, "gold"])[0]
    conventions = [Conventions(own) for own in declared]
    if model:
        for place, fitted in enumerate(inputs.known[name].conventions for name in names):
            conventions[place] = replace(fitted, renames={**fitted.renames, **declared[place]})
    for source, limit in sorted(({} if model else find_limits(copies, voting)).items()):
        conventions[source] = replace(conventions[source], stops_at=limit)
        notices.add("source-stops-early", f"{names[source]}, near character {limit:,}")

    uses = _renamed_uses(inputs.uses, conventions).filter(pl.col("head").is_null())
    is_outside = uses["label"].str.to_lowercase() == OUTSIDE
    labels = {*map(str.lower, model.labels.entities if model else uses["label"])}
    # Among labels of one letter, such as P, I and O, it is one of them.
    is_ordinary = OUTSIDE in labels and (model or (len(labels) > 1 and max(map(len, labels)) == 1))
    if is_ordinary or not is_outside.any():
        return tuple(conventions)
    denying = uses.filter(is_outside).sort("source")
    notices.add("outside-label", [*names, "gold"][denying["source"][0]], int(denying["uses"].sum()))
    for source in () if model else {*denying["source"]} - {*uses.filter(~is_outside)["source"]}:
        conventions[source] = replace(conventions[source], is_stop_list=True)
    return tuple(own.renaming({OUTSIDE: None}) for own in conventions)


def _renamed_uses(uses: pl.DataFrame, conventions: Sequence[Conventions]) -> pl.DataFrame:
    if not any(own.renames for own in conventions):
        return uses
    is_entity = uses["head"].is_null()
    columns = {
        own: renamed(uses[own], uses["source"], conventions) for own in ("label", "head", "tail")
    }
    has_ends = pl.col("head").is_not_null() & pl.col("tail").is_not_null()
    return uses.with_columns(**columns).filter(is_entity | has_ends).drop_nulls("label")


def infer_schema(
    inputs: Inputs,
    conventions: Sequence[Conventions],
    empty: Bools,
    active: Bools,
    options: Options,
    notices: Notices,
) -> DatasetSchema:
    sources, uses = inputs.names, _renamed_uses(inputs.uses, conventions)
    model, is_entity, gold = options.loaded_model, pl.col("head").is_null(), len(sources)

    def spelled(own: pl.DataFrame, fitted: tuple[str, ...]) -> tuple[str, ...]:
        counts = own.group_by("label").agg(pl.col("uses").cast(pl.Int64).sum())
        return spell_labels(counts, fitted or own.filter(source=gold)["label"].to_list(), notices)

    fitted, links = model.labels if model else Labels((), ()), uses.filter(~is_entity)
    labels = Labels(
        spelled(uses.filter(is_entity), fitted.entities), spelled(links, fitted.relations)
    )
    if model:
        schema = schema_of_model(model, inputs.known, labels, options, notices)
        schema = replace(schema, empty=empty, active=schema.active | active)
    else:
        in_scope = scope_table(sources, labels.names, options.scopes, notices)
        has_relations = _gives_relations(links.filter(pl.col("source") < gold), labels, in_scope)
        groups = number_groups(sources, options.groups)
        coverage = _coverage(labels, in_scope, has_relations, conventions[:-1])
        schema = DatasetSchema(
            sources, labels, groups, empty, active, in_scope, coverage, inputs.attribute_uses, ()
        )
    return replace(
        schema, conventions=tuple(conventions), gold_has_relations=gold in links["source"]
    )


def schema_of_model(
    model: Model,
    known: Mapping[str, FittedSource],
    labels: Labels,
    options: Options,
    notices: Notices,
) -> DatasetSchema:
    sources = tuple(sorted(known))
    fitted, present = [known[name] for name in sources], {own.lower() for own in labels.names}
    # New text may hold none of a scope's labels, and that is no mistake in the scope.
    scopes = options.scopes or {
        escape(name): [label for label in own.scope if label.lower() in present]
        for name, own in known.items()
        if own.scope is not None
    }
    in_scope = scope_table(sources, labels.names, scopes, notices)
    works, has_relations = np.array([(own.works, own.has_relations) for own in fitted], bool).T
    if not any(own.has_relations for own in model.sources):
        has_relations = works  # the fit cannot tell who abstains on them
    rows = [(place, *pair) for place, own in enumerate(fitted) for pair in own.attributes]
    conventions = [own.conventions for own in fitted]
    columns = {"source": pl.Int32, "kind": pl.String, "name": pl.String}
    return DatasetSchema(
        sources,
        labels,
        number_groups(sources, options.groups),
        ~works,
        works,
        in_scope,
        _coverage(labels, in_scope, has_relations, conventions),
        pl.DataFrame(rows, columns, orient="row"),
        (*conventions, Conventions()),
    )


def _coverage(
    labels: Labels, in_scope: Bools, has_relations: Bools, conventions: Sequence[Conventions]
) -> Bools:
    is_used = ~unused_labels(conventions, labels)
    return in_scope & is_used & (has_relations[:, None] | ~labels.is_relation)


def _gives_relations(links: pl.DataFrame, labels: Labels, in_scope: Bools) -> Bools:
    """The sources that have one within their scope."""
    source, counts = links["source"].to_numpy(), np.ones(len(links), bool)
    for column in ("head", "tail", "label"):
        names, first = (
            (labels.relations, len(labels.entities)) if column == "label" else (labels.entities, 0)
        )
        counts &= in_scope[source, first + number_labels(links[column].cast(pl.Categorical), names)]
    return mask_of(source[counts], len(in_scope))
