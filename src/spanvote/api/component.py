"""A spaCy component that merges a `Doc`'s span groups. spaCy finds it by an entry point."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc, SpanGroup
from spacy.util import filter_spans

from spanvote.errors import InputError, UsageError, some_of

if TYPE_CHECKING:
    from spanvote.pipeline.model import Model

_FILE = "model.json"


def _load(path: str | Path) -> "Model":
    from spanvote.pipeline.model import load_model  # spaCy imports this module for any pipeline

    return load_model(path)


class Merger:
    """Each source is the span group of its name, and abstains if there is none.

    A source named `ents` is `doc.ents`. The result goes to `doc.spans[spans_key]`, with its
    `scores` in `attrs`, and with `set_ents` to `doc.ents` too, where the longest spans win.
    """

    def __init__(self, model: str | None, spans_key: str, set_ents: bool) -> None:
        self._path, self.spans_key, self.set_ents = model, spans_key, set_ents

    @cached_property
    def _model(self) -> "Model":
        """Loaded late, since a saved pipeline has its own copy."""
        if self._path is None:
            raise UsageError('the component needs a model: give config={"model": PATH}')
        return _load(self._path)

    def __call__(self, doc: Doc) -> Doc:
        groups: dict[str, Any] = {"ents": doc.ents} if doc.has_annotation("ENT_IOB") else {}
        groups |= doc.spans
        names = [source.name for source in self._model.sources]
        if groups.keys().isdisjoint(names) and len(doc):
            raise InputError(
                f"The Doc has no span group named after a source of the model: {some_of(names)}."
            )
        given = {
            name: [(own.start_char, own.end_char, own.label_) for own in groups[name]]
            if name in groups
            else None
            for name in names
        }
        spans, scores = [], []
        for entity in self._model.predict(doc.text, given).entities or ():
            # The model may add a name that no source marked, and that lies inside a token.
            span = doc.char_span(entity.start, entity.end, entity.label)
            if span is not None:
                spans.append(span)
                scores.append(entity.score)
        doc.spans[self.spans_key] = SpanGroup(
            doc, name=self.spans_key, attrs={"scores": scores}, spans=spans
        )
        if self.set_ents:
            doc.set_ents(filter_spans(spans), default="outside")
        return doc

    def to_bytes(self, **_: Any) -> bytes:
        return str(self._model.render(Path(_FILE)).files[Path(_FILE)]).encode()

    def from_bytes(self, data: bytes, **_: Any) -> "Merger":
        with TemporaryDirectory() as folder:
            Path(folder, _FILE).write_bytes(data)
            return self.from_disk(Path(folder))

    def to_disk(self, path: Path, **_: Any) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)
        Path(path, _FILE).write_bytes(self.to_bytes())

    def from_disk(self, path: Path, **_: Any) -> "Merger":
        self._model = _load(Path(path, _FILE))
        return self


@Language.factory("spanvote", default_config={"model": None, "spans_key": "sc", "set_ents": True})
def make_merger(
    nlp: Language, name: str, model: str | None, spans_key: str, set_ents: bool
) -> Merger:
    return Merger(model, spans_key, set_ents)
