"""`train`: corpora in, a tagger out."""

from collections.abc import Iterable
from dataclasses import replace
from os import fspath
from typing import get_args

import numpy as np

from spanvote.align import EmptyGold
from spanvote.errors import UsageError, check_choice, check_count
from spanvote.formats import StrPath
from spanvote.jobs.inputs import LabelMap, rename_labels
from spanvote.metrics import Metric
from spanvote.notices import Notices
from spanvote.panel import Input, Loader, listed
from spanvote.progress import Progress, quiet
from spanvote.tagger.blending import SPREADS, check_o_weight
from spanvote.tagger.crf import learn
from spanvote.tagger.examples import Examples, annotated_part, checked_part, gather
from spanvote.tagger.lessons import EntityLessons, RelationLessons
from spanvote.tagger.model import Learned, Tagger
from spanvote.tagger.pipeline import Pipeline
from spanvote.tagger.summary import TrainingSummary, Trial
from spanvote.tagger.testing import run_trial, unseen_part
from spanvote.tagger.tokens import Tokens, tokenise
from spanvote.tagger.tuning import Fold, Tuner, hold_out


def train(
    corpora: Input | Iterable[Input],
    *,
    test: Input | None = None,
    ensemble: bool = False,
    all_merged: bool = False,
    spread: str | None = None,
    o_weight: float | None = None,
    spacy: StrPath | None = None,
    metric: str = "strict",
    macro: bool = False,
    label_map: LabelMap | None = None,
    empty_gold: EmptyGold | None = None,
    workers: int | None = None,
    progress: Progress = quiet,
) -> Tagger:
    """Train a tagger of entities, and of relations if the corpora have any.

    corpora: paths or corpora, gold or merged.
    test: gold to score the tagger on. Its documents that are in `corpora` do not count.
    ensemble: train K + 2 models for K labels, and with `all_merged` one more that ignores labels.
    spread: how the ensemble shares a merged tag's probability: `"proportional"` or `"even"`.
    o_weight: the factor on the probability of O. Lower ones find more entities.
    spacy: a spaCy pipeline, by name or folder, whose features to add.
    metric, macro: what the test reports, and what `spread` and `o_weight` are chosen by on
        held-out documents unless they are given.
    workers: how many models to train at once. By default, one for each processor.

    See `merge` for the other options.
    """
    measured = Metric(metric, macro)
    _check_settings(ensemble, all_merged, spread, o_weight, empty_gold, workers)
    pipeline = Pipeline(fspath(spacy)) if spacy else None
    notices = Notices()
    if not (inputs := listed(corpora)):
        raise UsageError("give at least one corpus")
    inputs += [] if test is None else [test]
    read = [Loader().corpus(given) for given in inputs]
    is_test = [False] * (len(read) - 1) + [test is not None]
    read = list(map(checked_part, read, is_test))
    read = rename_labels(read, label_map, notices)
    for corpus in read:
        notices.extend(corpus.notices)
    training = [annotated_part(corpus, empty_gold, notices) for corpus in read]
    gold = None if test is None else training.pop()
    unseen = None if gold is None else unseen_part(gold, training, notices)

    progress("Preparing", 0, 1)
    examples = gather(training, notices)
    tokens = tokenise(examples.corpus.documents["text"])
    tokens = pipeline.parse(tokens) if pipeline else tokens
    entities = EntityLessons(examples.corpus, tokens, ensemble, all_merged, notices)
    relations = RelationLessons(examples, tokens, notices) if examples.related.any() else None
    relations = None if relations is None or relations.is_empty else relations
    progress("Preparing", 1, 1)
    whole, *folds = _learn(entities, relations, tokens, examples, workers, progress)

    chosen, linking, held_out = whole.entities, whole.relations, 0
    if folds:
        progress("Tuning", 0, 1)
        tuner = Tuner(examples, tokens, folds, measured)
        chosen, held_out = tuner.entities(chosen, spread, o_weight), tuner.held_out_entities
        linking = linking and tuner.relations(linking)
        progress("Tuning", 1, 1)
    chosen = replace(chosen, spread=spread or chosen.spread, o_weight=o_weight or chosen.o_weight)
    learned = Learned(chosen, linking, pipeline.identity if pipeline else None)
    files = tuple(file for corpus in read for file in corpus.origin.files)
    tagger, trial = Tagger(learned, None, pipeline, files), None
    if gold is not None and unseen is not None:
        trial = run_trial(tagger, unseen, len(gold) - len(unseen), measured, progress)
    return replace(tagger, summary=_summarise(learned, examples, tokens, held_out, trial, notices))


def _check_settings(
    ensemble: bool,
    all_merged: bool,
    spread: str | None,
    o_weight: float | None,
    empty_gold: EmptyGold | None,
    workers: int | None,
) -> None:
    if not ensemble and (all_merged or spread is not None):
        raise UsageError(f"--{'all-merged' if all_merged else 'spread'} applies only to --ensemble")
    if spread is not None:
        check_choice("spread", spread, SPREADS)
    if o_weight is not None:
        check_o_weight(o_weight)
    if empty_gold is not None:
        check_choice("empty_gold", empty_gold, get_args(EmptyGold))
    check_count("workers", workers)


def _learn(
    entities: EntityLessons,
    relations: RelationLessons | None,
    tokens: Tokens,
    examples: Examples,
    workers: int | None,
    progress: Progress,
) -> list[Fold]:
    """The models of all the data, and then those of each fold."""
    held = [np.zeros(len(tokens), bool), *hold_out(examples, tokens)]
    plans = [(relations.lessons(~own) if relations else [], entities.lessons(~own)) for own in held]
    lessons = [lesson for plan in plans for part in plan for lesson in part]
    learned = iter(learn(lessons, workers, progress))
    folds = []
    for own, plan in zip(held, plans, strict=True):
        pairs, members = ([next(learned) for _ in part] for part in plan)
        linking = relations.model(pairs) if relations else None
        folds.append(Fold(own, entities.model(members), linking))
    return folds


def _summarise(
    learned: Learned,
    examples: Examples,
    tokens: Tokens,
    held_out: int,
    trial: Trial | None,
    notices: Notices,
) -> TrainingSummary:
    corpus, entities, relations = examples.corpus, learned.entities, learned.relations
    return TrainingSummary(
        documents=len(corpus),
        silver=int(examples.silver.sum()),
        tokens=len(tokens),
        entities=len(corpus.entities),
        relations=len(corpus.relations),
        entity_labels=entities.labels,
        relation_labels=relations.labels if relations else (),
        scheme="BILOUV" if entities.tangles else "BIESO",
        members=len(entities.members),
        spread=entities.spread if len(entities.members) > 1 else None,
        o_weight=entities.o_weight,
        relation_cut=relations.found.least if relations else None,
        held_out=held_out,
        spacy=learned.pipeline.name if learned.pipeline else None,
        test=trial,
        notices=tuple(notices),
    )
