"""`train`: corpora in, a tagger out."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from os import fspath

import numpy as np

from spanvote.align.counting import check_empty_gold
from spanvote.align.labels import LabelMap, rename_labels
from spanvote.api.score import score
from spanvote.api.tag import tag
from spanvote.corpus import Corpus
from spanvote.errors import UsageError, check_choice, check_count
from spanvote.evaluation import GoldScorer, Metric
from spanvote.evaluation.intervals import Estimate, estimate
from spanvote.io import StrPath
from spanvote.io.gold import EmptyGold
from spanvote.io.sources import Input, Loader, listed
from spanvote.learn.crf import learn
from spanvote.learn.encoder import Encoder
from spanvote.models.tagger import Tagger, TaggerParameters
from spanvote.notices import Notices
from spanvote.pipeline.dataset import open_dataset
from spanvote.pipeline.options import Options
from spanvote.progress import Progress, quiet
from spanvote.tagger.blending import SPREADS, check_o_weight
from spanvote.tagger.leakage import unseen_part
from spanvote.tagger.pipeline import Pipeline
from spanvote.tagger.summary import TestResult, TrainingSummary
from spanvote.tagger.training_data import TrainingData, annotated_part, checked_part, gather
from spanvote.tagger.training_sets import EntityTraining, RelationTraining
from spanvote.tagger.tuning import Fold, Tuner, hold_out
from spanvote.tagger.vectors import with_vectors
from spanvote.text.tokens import Tokens, tokenise


def train(
    corpora: Input | Iterable[Input],
    *,
    test: Input | None = None,
    ensemble: bool = False,
    all_merged: bool = False,
    spread: str | None = None,
    o_weight: float | None = None,
    spacy: StrPath | None = None,
    encoder: StrPath | None = None,
    min_documents: int = 2,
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
    encoder: a Hugging Face model, by name or folder, whose word vectors to add.
    min_documents: the tagger learns only wording that occurs in this many articles.
    metric, macro: what the test reports, and what `spread` and `o_weight` are chosen by on
        held-out documents unless they are given.
    workers: how many models to train at once. By default, one for each processor.

    See `merge` for the other options.

    Returns: a `Tagger`, with a `summary`.
    Raises: `InputError` for a file or corpus that cannot be used, and `UsageError` for a wrong
        option.

    Example:
        tagger = spanvote.train("examples/clinic/gold.jsonl")
        print(tagger.summary.entity_labels)
    """
    measured = Metric(metric, macro)
    _check_settings(ensemble, all_merged, spread, o_weight, empty_gold, workers)
    check_count("min_documents", min_documents)
    pipeline = Pipeline(fspath(spacy)) if spacy else None
    loaded = None if encoder is None else Encoder(fspath(encoder), progress)
    notices = Notices()
    if not (inputs := listed(corpora)):
        raise UsageError("give at least one corpus")
    inputs += [] if test is None else [test]
    read = [Loader().corpus(given) for given in inputs]
    is_test = [False] * (len(read) - 1) + [test is not None]
    read = list(map(checked_part, read, is_test))
    read = list(rename_labels(read, label_map, notices))
    for corpus in read:
        notices.extend(corpus.notices)
    training = [annotated_part(corpus, empty_gold, notices) for corpus in read]
    gold = None if test is None else training.pop()
    unseen = None if gold is None else unseen_part(gold, training, notices)

    progress("Preparing", 0, 1)
    examples = gather(training, notices)
    tokens = tokenise(examples.corpus.documents["text"])
    tokens = pipeline.parse(tokens) if pipeline else tokens
    tokens = with_vectors(tokens, examples.corpus.documents["text"], loaded)
    entities = EntityTraining(examples, tokens, ensemble, all_merged, min_documents, notices)
    is_related = examples.related.any()
    relations = RelationTraining(examples, tokens, min_documents, notices) if is_related else None
    relations = None if relations is None or relations.is_empty else relations
    progress("Preparing", 1, 1)
    whole, *folds = _learn(entities, relations, tokens, examples, workers, progress)

    chosen, linking, held_out = whole.entities, whole.relations, 0
    if folds:
        progress("Tuning", 0, 1)
        tuner = Tuner(examples, tokens, folds, partial(_f1, measured))
        chosen, held_out = tuner.entities(chosen, spread, o_weight), tuner.held_out_entities
        linking = linking and tuner.relations(linking)
        progress("Tuning", 1, 1)
    chosen = replace(chosen, spread=spread or chosen.spread, o_weight=o_weight or chosen.o_weight)
    learned = TaggerParameters(
        chosen,
        linking,
        pipeline.identity if pipeline else None,
        loaded.identity if loaded else None,
    )
    files = tuple(file for corpus in read for file in corpus.origin.files)
    tagger, tested = Tagger(learned, None, pipeline, files, loaded), None
    if gold is not None and unseen is not None:
        tested = run_test(tagger, unseen, len(gold) - len(unseen), measured, progress)
    return replace(tagger, summary=_summarise(learned, examples, tokens, held_out, tested, notices))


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
    check_empty_gold(empty_gold)
    check_count("workers", workers)


def _learn(
    entities: EntityTraining,
    relations: RelationTraining | None,
    tokens: Tokens,
    examples: TrainingData,
    workers: int | None,
    progress: Progress,
) -> list[Fold]:
    """The models of all the data, and then those of each fold."""
    held = [np.zeros(len(tokens), bool), *hold_out(examples, tokens)]
    plans = [
        (relations.training_sets(~own) if relations else [], entities.training_sets(~own))
        for own in held
    ]
    training_sets = [training_set for plan in plans for part in plan for training_set in part]
    learned = iter(learn(training_sets, workers, progress))
    folds = []
    for own, plan in zip(held, plans, strict=True):
        pairs, members = ([next(learned) for _ in part] for part in plan)
        linking = relations.model(pairs, ~own) if relations else None
        folds.append(Fold(own, entities.model(members, ~own), linking))
    return folds


def _summarise(
    learned: TaggerParameters,
    examples: TrainingData,
    tokens: Tokens,
    held_out: int,
    tested: TestResult | None,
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
        encoder=learned.encoder.name if learned.encoder else None,
        test=tested,
        notices=tuple(notices),
    )


def run_test(
    tagger: Tagger, test: Corpus, in_training: int, metric: Metric, progress: Progress
) -> TestResult:
    has_relations = tagger.learned.relations is not None and len(test.relations) > 0
    tagged = tag(tagger, test, progress=progress)
    scorer = _scorer(tagged, test, metric)
    precision, recall, _ = map(float, metric.overall(scorer.source_counts(0).total()))

    def f1(corpus: Corpus, only: str | None) -> Estimate:
        narrowed = _scorer(corpus, test, Metric(metric.name, metric.macro, only))
        return estimate(narrowed, [narrowed.source_counts(0)])[0][0]

    return TestResult(
        str(metric),
        int(scorer.documents.sum()),
        in_training,
        precision,
        recall,
        f1(tagged, metric.only),
        f1(tagged, "entities"),
        f1(tagged, "relations") if len(test.relations) else None,
        f1(tag(tagger, test, keep_entities=True), "relations") if has_relations else None,
    )


def _scorer(tagged: Corpus, test: Corpus, metric: Metric) -> GoldScorer:
    with open_dataset([tagged], Options(gold=test, empty_gold="keep"), "test") as dataset:
        return GoldScorer(dataset.sample.alignment, metric, dataset.sample.alignment.has_gold)


def _f1(
    metric: Metric, corpora: list[Corpus], gold: Corpus, only: str | None
) -> list[float | None]:
    scores = score(
        corpora, gold, metric=metric.name, macro=metric.macro, only=only, empty_gold="keep"
    )
    return [own.f1 for own in scores]
