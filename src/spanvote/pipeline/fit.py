"""The only step that looks across documents. All that it concludes goes into the model."""

from collections import defaultdict
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from spanvote.align.labels import renames_by_source
from spanvote.align.scopes import Scopes, scopes_by_source
from spanvote.arrays import Bools, mask_of
from spanvote.errors import InputError, UsageError
from spanvote.evaluation import GoldScorer
from spanvote.evaluation.articles import number_all_articles
from spanvote.evaluation.document_agreement import representatives
from spanvote.learn.encoder import Encoder
from spanvote.methods.base import Method, Selection
from spanvote.methods.rarity import Rarity
from spanvote.methods.registry import resolve_method
from spanvote.methods.validation import Quality, Validation, lowest_threshold
from spanvote.notices import Notices
from spanvote.pipeline.dataset import Batch, Dataset
from spanvote.pipeline.model import NEARLY_ALL, FittedSource, Model
from spanvote.pipeline.options import Options
from spanvote.pipeline.silence import check_silent_sources, hit_rates
from spanvote.votes import CandidateScores, Votes, decode

_OFTEN = 10


@dataclass(frozen=True)
class Fit:
    """model: the one to keep. `full_model` still has the rare wording, and merges this dataset.

    scores: on the sample.
    """

    selection: Selection
    model: Model
    full_model: Model
    scores: CandidateScores
    validation: Validation | None = None
    quality: Quality | None = None


def fit(dataset: Dataset, options: Options) -> Fit:
    """Fit a method on the sample, or take the model that was given."""
    model = options.loaded_model
    fitted = _reuse(model, dataset, options) if model else _learn(dataset, options)
    votes, scores = dataset.sample.votes, fitted.scores
    silent = votes.active & ~scores.voting
    dataset.notices.count("source-without-vote", silent, votes.sources.__getitem__)
    _remark_on_outvoted_labels(votes, scores, dataset.notices)
    return fitted


def _learn(dataset: Dataset, options: Options) -> Fit:
    sample, (name, method) = dataset.sample, resolve_method(options.method)
    votes, gold = sample.votes, sample.gold
    method = method if options.propagate else method.without_propagation()
    if options.encoder is not None and gold is None and not isinstance(options.encoder, Encoder):
        raise UsageError("--encoder needs --gold to learn from")
    method = method.with_encoder(encoder) if (encoder := options.loaded_encoder) else method
    options.progress("Fitting", 0, 1)
    method.fit_with_progress(votes, gold, options.progress)
    options.progress("Fitting", 1, 1)
    chosen = method.selection_ or Selection(name, None, method)
    predictor, min_score, validation = chosen.method.predictor, options.min_score or 0.0, None
    if sample.scorer is None and gold is not None and options.precision is not None:
        raise InputError("--precision needs a fair sample as gold, and not only hard decisions.")
    if encoder and gold is not None and predictor.encoder_name is None:
        dataset.notices.add("encoder-not-used", encoder.identity.name)
    if gold is not None and sample.scorer is not None:
        if chosen.method.learns_from_gold:
            _remark_on_labels_not_in_gold(gold, dataset.notices)
        validation = Validation.of(chosen.method, votes, gold, chosen.held_out)
        if options.precision is not None:
            min_score = lowest_threshold(options.precision, validation.unseen)
    scores = sample.score(predictor)
    sources = _describe_sources(sample, scores.voting, options.scopes, predictor.needs_all_sources)
    full = Model(
        chosen.name,
        partial(copy, predictor),
        options.scoring,
        min_score,
        renames_by_source(options.first_renames, [*votes.sources, "gold"])[1],
        votes.labels,
        sources,
        dataset.origin.files,
    )
    model, least = full, options.min_documents
    if predictor.holds_wording and (least > 1 or not sample.wanted.all()):
        model = replace(full, make_method=partial(_for_saving, predictor, sample, least))
    return Fit(
        chosen,
        model,
        full,
        scores,
        validation,
        validation.quality(min_score) if validation else None,
    )


def _for_saving(method: Method, sample: Batch, least: int) -> Method:
    rarity = Rarity(least, number_all_articles(sample.alignment))
    return method.without_rare_wording(sample.votes, sample.gold, sample.wanted, rarity)


def _describe_sources(
    sample: Batch, voting: Bools, scopes: Scopes | None, needs_all: bool
) -> tuple[FittedSource, ...]:
    votes, schema = sample.votes, sample.alignment.schema
    coverage = votes.seen.sum(axis=0) / max(votes.answered.sum(), 1)
    scope, attributes = scopes_by_source(votes.sources, scopes), defaultdict(list)
    for source, *pair in schema.attribute_coverage.sort(pl.all()).iter_rows():
        attributes[source].append(tuple(pair))
    needed = voting & (needs_all | (coverage >= NEARLY_ALL))
    has_relations = votes.label_coverage @ votes.labels.is_relation
    represents, rates = representatives(votes, sample.scorer), hit_rates(sample.alignment).tolist()
    return tuple(
        FittedSource(
            name,
            is_needed=bool(needed[place]),
            works=not schema.empty[place],
            coverage=round(float(coverage[place]), 4),
            has_relations=bool(has_relations[place]),
            scope=scope.get(name),
            attributes=tuple(attributes[place]),
            represents=bool(represents[place]),
            conventions=schema.conventions[place],
            hit_rates=tuple(rates[place]),
        )
        for place, name in enumerate(votes.sources)
    )


def _reuse(model: Model, dataset: Dataset, options: Options) -> Fit:
    """The model, with what the options change."""
    sample, known = dataset.sample, model.match(dataset.schema.sources)
    check_silent_sources(known, sample.alignment, dataset.notices)
    if not options.propagate:
        model = replace(model, make_method=model.method.without_propagation)
    if encoder := options.loaded_encoder:
        model = replace(model, make_method=partial(model.method.with_encoder, encoder))
    if options.min_score is not None:
        model = replace(model, min_score=options.min_score)
    full = replace(model, make_method=partial(copy, model.method))
    if options.groups:
        flags = dict(
            zip(sample.votes.sources, representatives(sample.votes, None).tolist(), strict=True)
        )
        full = replace(
            full, sources=tuple(replace(own, represents=flags[name]) for name, own in known.items())
        )
    return Fit(Selection(model.name, None, model.method), model, full, sample.score(model.method))


def _remark_on_outvoted_labels(votes: Votes, scores: CandidateScores, notices: Notices) -> None:
    """Name the labels that were outvoted by sources which never use them."""
    vanished, covered = (
        ~mask_of(scores.votes.label[decode(scores)], len(votes.labels)),
        votes.label_coverage.T,
    )
    if vanished.any():
        uses = np.bincount(votes.cells, minlength=covered.size).reshape(covered.shape)
        outvoted = ((uses == 0) & covered & votes.active).any(axis=1) & (uses.max(axis=1) >= _OFTEN)
        notices.count("label-outvoted", outvoted & vanished, votes.labels.names.__getitem__)


def _remark_on_labels_not_in_gold(gold: GoldScorer, notices: Notices) -> None:
    marks, labels = gold.alignment.gold, gold.alignment.labels
    known = mask_of(np.concatenate([marks.label, marks.relation_label]), len(labels))
    notices.count("label-not-in-gold", gold.covered & ~known, labels.names.__getitem__)
