"""A dataset: a schema, a sample to fit on, and batches. Input that fits in memory is one batch."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from spanvote.align import Alignment, DatasetSchema, align
from spanvote.align.conventions import Conventions, follow_conventions
from spanvote.align.label_sets import Reach, relate_labels
from spanvote.align.settling import settle
from spanvote.arrays import Bools, mask_of, offsets
from spanvote.corpus import Origin
from spanvote.errors import InputError, some_of
from spanvote.evaluation import GoldScorer, Metric
from spanvote.io.formats.unread import cause
from spanvote.io.scratch import scratch_folder
from spanvote.io.sources import Sources, reiterable
from spanvote.methods import Method
from spanvote.notices import Notices
from spanvote.pipeline.contents import Load
from spanvote.pipeline.inputs import read_inputs
from spanvote.pipeline.options import Options, Use
from spanvote.pipeline.planning import plan_batches
from spanvote.pipeline.runners import Runner, in_turn, needs_dask, start_runner
from spanvote.pipeline.schema import first_conventions, infer_schema
from spanvote.pipeline.store import Store
from spanvote.text.texts import text_key
from spanvote.votes import CandidateScores, Votes
from spanvote.votes.tally import tally

R = TypeVar("R")
# A score must not gain from what gold shows about a source's labels.
_LABEL_REACH: dict[Use, Reach] = {
    "merge": "everything",
    "compare": "everything",
    "agree": "synonyms",
    "score": "alike names",
    "test": "nothing",
}


@dataclass(frozen=True)
class Batch:
    """Some documents of a dataset, aligned. What is found in them goes to `notices`.

    read: how many entities and relations the sources gave.
    gold: for the sample, that of the gold documents which some source holds, if there are any.
    """

    alignment: Alignment
    read: tuple[int, int]
    notices: Notices
    gold: GoldScorer | None = None

    @cached_property
    def scorer(self) -> GoldScorer | None:
        """The part of `gold` that can measure."""
        fair = self.gold and self.gold.fair
        return fair if fair and fair.documents.any() else None

    @cached_property
    def votes(self) -> Votes:
        own = self.alignment
        rank = np.argsort(own.documents.select(pl.arg_sort_by("key", "id")).to_series().to_numpy())
        return tally(
            own.schema, own.spans, own.marks, own.seen, own.coverage, own.documents["text"], rank
        )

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
    notices = Notices()
    inputs = read_inputs(sources, options, use, run, store, notices)
    names, contents, gold = inputs.names, inputs.contents, inputs.gold
    works = [inputs.known[name].works if inputs.known else None for name in names]
    copies, empty = settle(
        inputs.copies.pop(),
        names,
        contents.origins,
        gold,
        notices,
        inputs.empty_gold,
        inputs.identities,
        works,
        contents.fetch,
    )
    is_scoring = use in ("score", "test")
    had_failed = np.array([own is False for own in works])
    notices.count("source-failed-in-fit", had_failed, names.__getitem__)
    if not is_scoring:
        _check_empty(names, empty & ~had_failed, notices)
    voting = (copies["answered"] & ~copies["is_gold"] & ~copies["is_author"]).to_numpy()
    active = mask_of(copies["source"].to_numpy()[voting], len(names))
    conventions = first_conventions(inputs, copies, voting, options, notices)
    plan = plan_batches(copies, options, use, notices, contents)
    del copies, voting
    is_sampled, (load_sample, batches) = not plan["in_sample"].all(), contents.split(plan)
    del plan

    def sample_with(conventions: Sequence[Conventions]) -> tuple[Batch, Notices]:
        remarks = Notices()
        schema = infer_schema(inputs, conventions, empty, active, options, remarks)
        return _batch(load_sample, schema, Notices()), remarks

    sample, remarks = sample_with(conventions)
    if options.model is None and options.conventions is None:
        reach = "nothing" if options.keep_labels else _LABEL_REACH[use]
        if (related := relate_labels(sample.alignment, reach, notices)) != conventions:
            del sample
            sample, remarks = sample_with(related)
    notices.extend(remarks)
    # Where there are batches, the flaws of the sample's documents are counted in those.
    if not batches or use == "compare":
        notices.extend(sample.notices)
        sample = replace(sample, notices=notices)
    schema = sample.alignment.schema
    options.progress("Aligning", 1, 1)
    if gold is not None and not is_scoring:
        sample = replace(sample, gold=_scorer(sample, options.scoring, notices))
    if gold is not None and (sample.gold or is_scoring) and options.scoring.only is None:
        has_relations = schema.label_coverage[:, schema.labels.is_relation].any()
        if has_relations and not schema.gold_has_relations:
            notices.add("gold-without-relations", gold.origin.name)
    origin = replace(inputs.origin, files=inputs.origin.files + files)
    return Dataset(schema, sample, is_sampled, batches, inputs.given, origin, notices, run, store)


def _check_empty(names: Sequence[str], empty: Bools, notices: Notices) -> None:
    if empty.all():
        raise InputError(f"No source has any annotation: {some_of(names)}.{cause(notices)}")
    notices.count("empty-source-left-out", empty, names.__getitem__)


def _on_batch(task: Callable[[Batch], R], schema: DatasetSchema, load: Load) -> tuple[R, Notices]:
    notices = Notices()
    return task(_batch(load, schema, notices)), notices


def _batch(load: Load, schema: DatasetSchema, notices: Notices) -> Batch:
    corpora, plan = load()
    starts = offsets(np.array(list(map(len, corpora)))).tolist()
    by_source = np.split(~plan["is_gold"].to_numpy(), starts[1:])
    entities, relations = (
        sum(
            int(rows[getattr(own, name)["doc"].to_numpy()].sum())
            for own, rows in zip(corpora, by_source, strict=False)
        )
        for name in ("entities", "relations")
    )
    corpora = [
        follow_conventions(own, plan["source"].slice(start, len(own)), schema.conventions, notices)
        for own, start in zip(corpora, starts, strict=False)
    ]
    copies = pl.concat(own.documents for own in corpora).drop("source", "answered").hstack(plan)
    # Folds and sums follow the keys' order, so that must be the texts' own, as in any other batch.
    usual = copies.filter(pl.col("own_key") == pl.col("key")).select("key", "text")
    usual = pl.concat([usual, copies.select("key", "text")]).unique("key", keep="first")
    rank = usual.select(text_key(pl.col("text")).rank("dense")).to_series()
    copies = copies.with_row_index("copy").with_columns(
        pl.col("key").replace_strict(usual["key"], rank),
        doc=pl.col("doc").rank("dense").cast(pl.Int32) - 1,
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
