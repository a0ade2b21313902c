"""Concludes a dataset's schema from counts of its labels, or takes it from a model."""

from collections.abc import Mapping
from dataclasses import replace
from glob import escape

import numpy as np
import polars as pl

from spanvote.align import DatasetSchema, Labels
from spanvote.align.labels import number_labels, spell_labels
from spanvote.align.scopes import number_groups, scope_table
from spanvote.arrays import Bools, mask_of
from spanvote.corpus import Corpus
from spanvote.notices import Notices
from spanvote.pipeline.model import FittedSource, Model
from spanvote.pipeline.options import Options


def count_labels(corpus: Corpus) -> pl.DataFrame:
    """The `uses` by each `source` of each `label`; for a relation, with those of its ends."""
    entities, relations = corpus.entities, corpus.relations
    ends = {end: entities["label"].gather(relations[end]) for end in ("head", "tail")}
    tables = entities.select("doc", "label"), relations.select("doc", "label", **ends)
    named = (own.with_columns(corpus.documents["source"].gather(own["doc"])) for own in tables)
    uses = pl.concat(
        (own.drop("doc").group_by(pl.all()).len("uses") for own in named), how="diagonal"
    )
    return uses.cast({pl.Categorical: pl.String})


def infer_schema(
    sources: tuple[str, ...],
    uses: pl.DataFrame,
    attribute_uses: pl.DataFrame,
    empty: Bools,
    active: Bools,
    options: Options,
    notices: Notices,
) -> DatasetSchema:
    """In the tables, gold's `source` is the number after the last source's."""
    model, is_entity, gold = options.loaded_model, pl.col("head").is_null(), len(sources)

    def spelled(own: pl.DataFrame, fitted: tuple[str, ...]) -> tuple[str, ...]:
        counts = own.group_by("label").agg(pl.col("uses").cast(pl.Int64).sum())
        return spell_labels(counts, fitted or own.filter(source=gold)["label"].to_list(), notices)

    fitted, links = model.labels if model else Labels((), ()), uses.filter(~is_entity)
    labels = Labels(
        spelled(uses.filter(is_entity), fitted.entities), spelled(links, fitted.relations)
    )
    if model:
        schema = schema_of_model(model, model.match(sources), labels, options, notices)
        schema = replace(schema, empty=empty, active=schema.active | active)
    else:
        in_scope = scope_table(sources, labels.names, options.scopes, notices)
        has_relations = _gives_relations(links.filter(pl.col("source") < gold), labels, in_scope)
        groups, coverage = (
            number_groups(sources, options.groups),
            _coverage(labels, in_scope, has_relations),
        )
        schema = DatasetSchema(
            sources, labels, groups, empty, active, in_scope, coverage, attribute_uses
        )
    return replace(schema, gold_has_relations=gold in links["source"])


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
    columns = {"source": pl.Int32, "kind": pl.String, "name": pl.String}
    return DatasetSchema(
        sources,
        labels,
        number_groups(sources, options.groups),
        ~works,
        works,
        in_scope,
        _coverage(labels, in_scope, has_relations),
        pl.DataFrame(rows, columns, orient="row"),
    )


def _coverage(labels: Labels, in_scope: Bools, has_relations: Bools) -> Bools:
    return in_scope & (has_relations[:, None] | ~labels.is_relation)


def _gives_relations(links: pl.DataFrame, labels: Labels, in_scope: Bools) -> Bools:
    """The sources that have one within their scope."""
    source, counts = links["source"].to_numpy(), np.ones(len(links), bool)
    for column in ("head", "tail", "label"):
        names, first = (
            (labels.relations, len(labels.entities)) if column == "label" else (labels.entities, 0)
        )
        counts &= in_scope[source, first + number_labels(links[column].cast(pl.Categorical), names)]
    return mask_of(source[counts], len(in_scope))
