"""A fitted method with all that its fit concluded about the sources."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from os import fspath
from pathlib import Path
from typing import Any

from spanvote.align import Labels
from spanvote.align.conventions import Conventions
from spanvote.corpus import Document
from spanvote.errors import UsageError
from spanvote.evaluation import Metric
from spanvote.io import StrPath
from spanvote.io.base import Rendered
from spanvote.io.output import save
from spanvote.io.sources import sampled_source
from spanvote.learn.encoder import Encoder, EncoderName
from spanvote.methods import Method
from spanvote.methods.base import end_alike, find_sources
from spanvote.models.blocks import restore_method, store_method
from spanvote.models.files import MERGE
from spanvote.models.schema import HEAD, checked, encode

NEARLY_ALL = 0.9
"""A source that answered this share of the documents is one that the fit could rely on."""


@dataclass(frozen=True)
class FittedSource:
    """What one source was like when the model was fitted. No batch of documents changes that.

    is_needed: the method cannot do without it.
    works: it was no failed run. `None` where an old file does not show that.
    coverage: the share of the documents that it answered.
    attributes: the kind and name of each that it gives.
    represents: it counts in a document's agreement, for its group or alone.
    hit_rates: how often it had an entity, and a relation, in a document where any source had one.
    """

    name: str
    is_needed: bool
    works: bool | None
    coverage: float
    has_relations: bool
    scope: tuple[str, ...] | None
    attributes: tuple[tuple[str, str], ...]
    represents: bool
    conventions: Conventions
    hit_rates: tuple[float, float]

    @property
    def is_relied_on(self) -> bool:
        return self.is_needed and self.coverage >= NEARLY_ALL


@dataclass(frozen=True)
class Model:
    """A merge that can be repeated on new text: with `predict`, or as the `model` of `merge`.

    Example:
        model = spanvote.merge("examples/clinic/export.json").model
        answers = {own.name: [(0, 7, "Drug")] for own in model.sources}
        print(model.predict("Aspirin helped.", answers).entities)
    """

    name: str
    make_method: Callable[[], Method] = field(repr=False)
    """Called once, and late: most merges never need to sort out the rare wording."""
    metric: Metric
    min_score: float
    label_map: dict[str, str | None]
    labels: Labels
    sources: tuple[FittedSource, ...]
    files: tuple[Path, ...] = ()
    """The inputs that `save` must not overwrite."""

    @cached_property
    def method(self) -> Method:
        return self.make_method()

    def predict(self, text: str, sources: Mapping[str, Any]) -> Document:
        """Merge one document, with the result that `merge` gives it in any corpus.

        sources: each one's annotations of `text` under its name: a list of entities, a `Document`,
            a language model's reply, or `None` to abstain. An entity is an `Entity`, a dict of
            its fields, or `(start, end, label)`.

        A warning counts what had to be left out, such as a mention that is not in the text.
        """
        return self._predictor(text, sources)

    @cached_property
    def _predictor(self) -> Callable[[str, Mapping[str, Any]], Document]:
        from spanvote.pipeline.document import DocumentPredictor  # which needs this module

        return DocumentPredictor(self)

    def needed_encoder(self) -> EncoderName:
        if (name := self.method.encoder_name) is None:
            raise UsageError("this model was fitted without --encoder, so it cannot use one")
        return name

    def with_samples(self, names: Sequence[str]) -> list[str]:
        """The names, with the samples that it was fitted on in place of their source."""
        fitted = [(sampled_source(own.name), own.name) for own in self.sources]
        fitted = [(base, name.removeprefix(base)) for base, name in fitted if base != name]
        return [
            name + suffix
            for name in names
            for suffix in [own for base, own in fitted if base == name or end_alike(base, name)]
            or [""]
        ]

    def match(self, names: Sequence[str]) -> dict[str, FittedSource]:
        """What it knows of the sources with these names. Those that it needs must be there."""
        needed = [own for own in self.sources if own.is_needed]
        others = {own.name: own for own in self.sources if not own.is_needed}
        places = find_sources([own.name for own in needed], names, not_these=others)
        known = {names[place]: own for own, place in zip(needed, places, strict=True)}
        for name in (name for name in names if name not in known):
            alike = [name] if name in others else [own for own in others if end_alike(name, own)]
            if len(alike) == 1:
                known[name] = others[alike[0]]
        return known

    def save(self, path: StrPath, *, force: bool = False) -> None:
        save(self.render(Path(path)), self.files, force=force)

    def render(self, path: Path) -> Rendered:
        return MERGE.render(encode(HEAD, self) | store_method(self.method), path)


def load_model(path: StrPath, *, encoder: StrPath | None = None) -> Model:
    """Read a file that `Model.save` or `--save-model` wrote. No code in it can run.

    path: the file.
    encoder: the name or folder of the one that it was fitted with, if that is not on this machine.

    Returns: a `Model`.
    Raises: `InputError` if the file is damaged, or from a newer release.

    Example:
        spanvote.merge("examples/clinic/export.json").model.save("model.json")
        print(spanvote.load_model("model.json").name)
    """

    def build(body: Any) -> Model:
        head = checked(HEAD, body, {})
        head["metric"], head["labels"] = Metric(**head["metric"]), Labels(**head["labels"])
        head["sources"] = tuple(
            FittedSource(**own | {"conventions": Conventions(**own["conventions"])})
            for own in head["sources"]
        )
        method = partial(copy, restore_method(body))
        return Model(**head, make_method=method, files=(Path(path).absolute(),))

    model = MERGE.load(Path(path), build)
    if encoder is None:
        return model
    loaded = Encoder(fspath(encoder), wanted=model.needed_encoder())
    return replace(model, make_method=partial(model.method.with_encoder, loaded))
