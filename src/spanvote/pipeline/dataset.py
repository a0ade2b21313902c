"""A dataset: a schema, a sample to fit on, and batches. Input that fits in memory is one batch."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from spanvote.align import Alignment, DatasetSchema, align
from spanvote.align.labels import remark_on_unused_renames
from spanvote.align.settling import settle
from spanvote.align.synonyms import remark_on_synonyms
from spanvote.arrays import Bools, mask_of
from spanvote.corpus import Origin
from spanvote.corpus.joining import joined_origin
from spanvote.errors import InputError, some_of
from spanvote.evaluation import GoldScorer, Metric
from spanvote.io.formats.unread import cause
from spanvote.io.gold import with_marked_truth
from spanvote.io.scratch import scratch_folder
from spanvote.io.sources import Sources, input_places, reiterable, without_superseded
from spanvote.methods import Method
from spanvote.notices import Notices
from spanvote.pipeline.contents import InMemory, Load, OnDisk, with_numbers
from spanvote.pipeline.options import Options, Use
from spanvote.pipeline.pieces import StoredInputs, store_inputs
from spanvote.pipeline.planning import plan_batches
from spanvote.pipeline.runners import Runner, in_turn, needs_dask, start_runner
from spanvote.pipeline.schema import infer_schema
from spanvote.pipeline.store import Store
from spanvote.text.texts import text_key
from spanvote.votes import CandidateScores, Votes
from spanvote.votes.tally import tally

R = TypeVar("R")


@dataclass(frozen=True)
class Batch:
    """Some documents of a dataset, aligned. What is found in them goes to `notices`.

    read: how many entities and relations the sources gave.
    scorer: for the sample, that of the gold documents which some source holds, if there are any.
    """

    alignment: Alignment
    read: tuple[int, int]
    notices: Notices
    scorer: GoldScorer | None = None

    @cached_property
    def votes(self) -> Votes:
        own = self.alignment
        rank = np.argsort(own.documents.select(pl.arg_sort_by("key", "id")).to_series().to_numpy())
        return tally(own.schema, own.spans, own.marks, own.seen, own.documents["text"], rank)

    @property
    def wanted(self) -> Bools:
        """The documents that may go into the output."""
        return self.alignment.documents["wanted"].to_numpy()

    @property
    def tested(self) -> Bools:
        """The documents with gold that some source other than its author holds."""
        return self.alignment.has_gold & self.alignment.documents["tested"].to_numpy()

    def score(self, method: Method) -> CandidateScores:
        if method.reads_answers:
            method = method.with_answers(GoldScorer(self.alignment, Metric(), self.tested))
        return method.predict(self.votes)


@dataclass(frozen=True)
class Dataset:
    """names: the sources in the order given. origin: what an output takes over from the inputs.

    batches: none if the sample is the only one. store: where they lie, unless that is memory.
    """

    schema: DatasetSchema
    sample: Batch
    is_sampled: bool
    batches: Sequence[Load]
    names: tuple[str, ...]
    origin: Origin
    notices: Notices
    run: Runner
    store: Store | None

    def map(self, step: str, task: Callable[[Batch], R]) -> list[R]:
        """The task's result for each batch, in order. It may run in other processes."""
        if not self.batches:
            return self.run(step, task, [self.sample])
        results = self.run(step, partial(_on_batch, task, self.schema), self.batches)
        self.notices.extend(notice for _, notices in results for notice in notices)
        return [result for result, _ in results]


@contextmanager
def open_dataset(
    sources: Sources, options: Options, use: Use = "merge", scratch: Path | None = None
) -> Iterator[Dataset]:
    """Large files go to disk, in a temporary folder in `scratch`, or else in the system's."""
    sources = reiterable(sources)
    files, workers, cluster = options.files, options.workers, options.cluster
    if not (options.loader.is_large(sources) or needs_dask(workers, cluster)):
        yield _dataset(sources, options, use, files, partial(in_turn, options.progress), None)
        return
    scratch = scratch or Path(tempfile.gettempdir())
    try:
        with (
            scratch_folder(scratch) as folder,
            start_runner(workers, cluster, folder, options.progress) as run,
        ):
            yield _dataset(sources, options, use, files, run, Store(folder))
    except OSError as error:
        raise InputError(f"{scratch}: cannot write there: {error.strerror or error}.") from error


def _dataset(
    sources: Sources,
    options: Options,
    use: Use,
    files: tuple[Path, ...],
    run: Runner,
    store: Store | None,
) -> Dataset:
    loader, places, is_vote = options.loader, input_places(sources), use in ("merge", "compare")
    if store:
        loader = store_inputs(places, options, is_vote, store, run)
    source_set, notices, unknown = loader.source_set(sources), Notices(), Notices()
    options.progress("Aligning", 0, 1)
    known = options.loaded_model.match(source_set.names) if options.loaded_model else {}
    if options.loaded_model:
        for name in (name for name in source_set.names if name not in known):
            unknown.add("unknown-source", name)
        source_set = source_set.without({*source_set.names} - {*known})
    gold, empty_gold = options.loaded_gold, options.empty_gold
    if use == "merge":
        gold, empty_gold = with_marked_truth(source_set, gold, empty_gold)
    names, golds = tuple(sorted(source_set.names)), [] if gold is None else [gold]

    options.loader.options.recent.clear()
    contents: InMemory | OnDisk
    if isinstance(loader, StoredInputs):
        contents = OnDisk(loader, places, source_set, gold, options.renames, run)
    else:
        corpora = map(without_superseded, source_set.corpora) if is_vote else source_set.corpora
        contents = InMemory([*corpora, *golds], bool(golds), names, options.renames)
    pieces, origins = [own for own in contents.pieces if {*own[1]} - {None}], contents.origins
    given_labels = (label for piece, _ in pieces for label in piece.given_labels)
    remark_on_unused_renames(options.renames, given_labels, notices)
    notices.extend(chain(*(origin.notices for origin in origins), unknown))

    works = [known[name].works if known else None for name in names]
    identities = [source_set.identities.get(name, ()) for name in names] if is_vote else []
    copies, empty = settle(
        contents.copies(),
        names,
        origins,
        gold,
        notices,
        empty_gold,
        identities,
        works,
        contents.fetch,
    )
    is_scoring = use in ("score", "test")
    had_failed = np.array([own is False for own in works])
    notices.count("source-failed-in-fit", had_failed, names.__getitem__)
    if not is_scoring:
        _check_empty(names, empty & ~had_failed, notices)
    voting = copies.filter("answered", ~pl.col("is_gold"), ~pl.col("is_author"))
    active = mask_of(voting["source"].to_numpy(), len(names))
    uses = pl.concat(with_numbers(piece.uses, numbers) for piece, numbers in contents.pieces)
    described = pl.concat(
        with_numbers(own.attribute_uses, numbers) for own, numbers in contents.pieces
    )
    schema = infer_schema(names, uses, described.unique(), empty, active, options, notices)
    plan = plan_batches(copies, options, use, notices, contents.fetch)
    del copies, voting
    is_sampled, (load_sample, batches) = not plan["in_sample"].all(), contents.split(plan)
    del plan

    # Where there are batches, the flaws of the sample's documents are counted in those.
    sample = _batch(load_sample, schema, Notices() if batches and use != "compare" else notices)
    remark_on_synonyms(sample.alignment, notices)
    options.progress("Aligning", 1, 1)
    if gold is not None and not is_scoring:
        sample = replace(sample, scorer=_scorer(sample, options.scoring, notices))
    if gold is not None and (sample.scorer or is_scoring) and options.scoring.only is None:
        has_relations = schema.label_coverage[:, schema.labels.is_relation].any()
        if has_relations and not schema.gold_has_relations:
            notices.add("gold-without-relations", gold.origin.name)
    by_name = sorted(origins[: len(source_set.corpora)], key=lambda own: own.name)
    origin = joined_origin([*by_name, *origins[len(by_name) :]])
    origin = replace(origin, files=origin.files + files)
    return Dataset(
        schema, sample, is_sampled, batches, source_set.names, origin, notices, run, store
    )


def _check_empty(names: Sequence[str], empty: Bools, notices: Notices) -> None:
    if empty.all():
        raise InputError(f"No source has any annotation: {some_of(names)}.{cause(notices)}")
    notices.count("empty-source-left-out", empty, names.__getitem__)


def _on_batch(task: Callable[[Batch], R], schema: DatasetSchema, load: Load) -> tuple[R, Notices]:
    notices = Notices()
    return task(_batch(load, schema, notices)), notices


def _batch(load: Load, schema: DatasetSchema, notices: Notices) -> Batch:
    corpora, plan = load()
    copies = pl.concat(corpus.documents for corpus in corpora).drop("source").hstack(plan)
    # Folds and sums follow the keys' order, so that must be the texts' own, as in any other batch.
    usual = copies.filter(pl.col("own_key") == pl.col("key")).select("key", "text")
    usual = pl.concat([usual, copies.select("key", "text")]).unique("key", keep="first")
    rank = usual.select(text_key(pl.col("text")).rank("dense")).to_series()
    copies = copies.with_row_index("copy").with_columns(
        pl.col("key").replace_strict(usual["key"], rank),
        doc=pl.col("doc").rank("dense").cast(pl.Int32) - 1,
        annotated=np.concatenate([corpus.annotated for corpus in corpora]),
    )
    by_source = np.split(~plan["is_gold"].to_numpy(), np.cumsum(list(map(len, corpora))))
    entities, relations = (
        sum(
            int(rows[getattr(own, name)["doc"].to_numpy()].sum())
            for own, rows in zip(corpora, by_source, strict=False)
        )
        for name in ("entities", "relations")
    )
    return Batch(align(corpora, copies, schema, notices), (entities, relations), notices)


def _scorer(sample: Batch, metric: Metric, notices: Notices) -> GoldScorer | None:
    alignment = sample.alignment
    notices.count("gold-not-in-sources", ~alignment.documents["held"], alignment.describe)
    if not sample.tested.any():
        return None
    scorer = GoldScorer(alignment, metric, sample.tested)
    remark_on_copied_gold(scorer, notices)
    if not scorer.documents.any():
        raise InputError(f"The metric {metric.name} needs gold with at least one annotation.")
    return scorer


def remark_on_copied_gold(scorer: GoldScorer, notices: Notices) -> None:
    alignment, sources = scorer.alignment, scorer.alignment.sources
    copied = alignment.copies.filter("gold", "answered", pl.col("source") < len(sources))
    notices.count(
        "copied-from-gold",
        scorer.documents[copied["doc"].to_numpy()],
        lambda row: f"{sources[copied['source'][row]]}, {alignment.describe(copied['doc'][row])}",
    )
