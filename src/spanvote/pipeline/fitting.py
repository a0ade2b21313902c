"""From what a user asks for to a fitted method."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from spanvote.align.scopes import Groups, Scopes
from spanvote.arrays import Bools
from spanvote.corpus import Corpus
from spanvote.errors import UsageError, check_count
from spanvote.evaluation import Metric
from spanvote.evaluation.document_agreement import representatives
from spanvote.io import StrPath
from spanvote.io.gold import EmptyGold
from spanvote.io.sources import Input, Loader, listed
from spanvote.methods import Method, Oracle, Stack
from spanvote.methods.auto import Auto
from spanvote.methods.privacy import MIN_DOCUMENTS
from spanvote.methods.registry import resolve_method, without_propagation
from spanvote.methods.search import Search
from spanvote.methods.validation import Cut, Quality, Validation, lowest_threshold
from spanvote.pipeline.inputs import LabelMap
from spanvote.pipeline.job import Job, remark_on_unlearnable_labels
from spanvote.pipeline.model import Model, load_model
from spanvote.progress import Progress
from spanvote.votes import Votes


@dataclass(frozen=True)
class Request:
    """The options of `merge` that shape its annotations."""

    gold: Input | None
    method: str | Method
    model: Model | StrPath | None
    metric: Metric
    propagate: bool
    cut: Cut
    exclude: Iterable[Input]
    groups: Groups | None
    scopes: Scopes | None
    label_map: LabelMap | None
    empty_gold: EmptyGold | None
    min_documents: int = MIN_DOCUMENTS

    def checked(self) -> "Request":
        """With its files loaded. Whatever is wrong with it shows before any source is read."""
        model = self.model
        check_count("min_documents", self.min_documents)
        if model is not None and (self.gold is not None or self.method != "auto"):
            raise UsageError("a model is fitted already, so give neither gold nor a method with it")
        if self.cut.precision is not None and self.gold is None:
            raise UsageError("--precision needs --gold. Without it, give --min-score.")
        name, method = resolve_method(self.method)
        if self.gold is None and _needs_gold(method):
            raise UsageError(f"the method {name} needs --gold")
        if self.cut.precision is not None and isinstance(method, Search | Oracle):
            raise UsageError(f"--precision needs a method that is cross-validated, unlike {name}")
        model = model if model is None or isinstance(model, Model) else load_model(model)
        if model is not None and not self.propagate:
            model = replace(model, make_method=partial(without_propagation, model.method))
        return replace(
            self,
            model=model,
            exclude=[Loader().corpus(given) for given in listed(self.exclude)],
        )

    @property
    def is_unguided(self) -> bool:
        return self.gold is None and self.model is None

    @property
    def loaded_model(self) -> Model | None:
        return self.model if isinstance(self.model, Model) else None

    @property
    def excluded(self) -> list[Corpus]:
        return [Loader().corpus(given) for given in self.exclude]

    @property
    def files(self) -> tuple[Path, ...]:
        files = [file for corpus in self.excluded for file in corpus.origin.files]
        return (*files, *(self.loaded_model.files if self.loaded_model else ()))


@dataclass(frozen=True)
class Fit:
    """representatives: the sources that count in a document's agreement."""

    name: str
    reason: str | None
    method: Method
    validation: Validation | None
    quality: Quality | None
    min_score: float
    representatives: Bools

    @property
    def winner(self) -> Method:
        return (self.method.best_ if isinstance(self.method, Search) else None) or self.method


def fit(job: Job, sample: Votes, request: Request, progress: Progress) -> Fit:
    """`sample` is the part of the job's tally to learn from. It has all the gold."""
    model, cut = request.loaded_model, request.cut
    name, method = (model.name, model.method) if model else resolve_method(request.method)
    method = method if request.propagate else without_propagation(method)
    validation, reason = None, None
    if model is None:
        validation = _fit(method, job, sample, progress)
        if isinstance(method, Auto):
            name, reason, method = method.name_, method.reason_, method.best_
    min_score = (model.min_score if model else 0.0) if cut.min_score is None else cut.min_score
    if validation and cut.precision is not None:
        min_score = lowest_threshold(cut.precision, validation.unseen)
    quality = validation.quality(min_score) if validation else None
    return Fit(
        name, reason, method, validation, quality, min_score, representatives(sample, job.scorer)
    )


def _needs_gold(method: Method) -> bool:
    """Whether it can be seen, before any source is read, that the method cannot do without."""
    if isinstance(method, Search):
        return method.best_ is None
    return method.lessons_ is None if isinstance(method, Stack) else isinstance(method, Oracle)


def _fit(method: Method, job: Job, votes: Votes, progress: Progress) -> Validation | None:
    scorer = job.scorer
    if isinstance(method, Search):
        method.progress = progress
    progress("Fitting", 0, 1)
    if scorer is not None:
        method.fit(votes, scorer)
    elif isinstance(method, Auto) or not method.learns:
        method.fit(votes, None)
    progress("Fitting", 1, 1)
    if scorer is None:
        return None
    chosen, held_out = (
        (method.best_, method.held_out_) if isinstance(method, Auto) else (method, [])
    )
    if chosen.learns:
        remark_on_unlearnable_labels(job)
    # Only `compare` repeats a whole search in every fold.
    return Validation.of(chosen, votes, scorer, not isinstance(chosen, Search | Oracle), held_out)
