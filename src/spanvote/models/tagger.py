"""A trained tagger, and the file that stores it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from spanvote.corpus.schema import RELATIONS
from spanvote.io import StrPath
from spanvote.io.output import save
from spanvote.learn.encoder import Encoder, EncoderName
from spanvote.models.arrays import pack, unpack
from spanvote.models.files import TAGGER
from spanvote.tagger.entities import EntityModel
from spanvote.tagger.pairs import Ends
from spanvote.tagger.pipeline import Pipeline, PipelineName
from spanvote.tagger.relations import RelationModel, discounted, kept
from spanvote.tagger.summary import TrainingSummary
from spanvote.text.texts import BLANKS
from spanvote.text.tokens import Tokens


@dataclass(frozen=True)
class TaggerParameters:
    """All that a tagger file holds."""

    entities: EntityModel
    relations: RelationModel | None
    pipeline: PipelineName | None
    encoder: EncoderName | None = None

    def relate(self, tokens: Tokens, entities: pl.DataFrame, given: bool) -> pl.DataFrame:
        """The relations among entities that were `given`, or else found by the entity model."""
        if self.relations is None:
            return RELATIONS.to_frame()
        candidates = self.relations.candidates(Ends(tokens, entities))
        if given:
            return kept(candidates, self.relations.given)
        return kept(discounted(candidates, entities), self.relations.found)


@dataclass(frozen=True, eq=False)
class Tagger:
    """Annotates new text: give it to `tag`. One that was just trained has a `summary`.

    Example:
        tagger = spanvote.train("examples/clinic/gold.jsonl")
        print(spanvote.tag(tagger, ["He took aspirin."])[0])
    """

    learned: TaggerParameters = field(repr=False)
    summary: TrainingSummary | None = None
    pipeline: Pipeline | None = field(default=None, repr=False)
    files: tuple[Path, ...] = field(default=(), repr=False)
    """The inputs that no output may overwrite."""
    encoder: Encoder | None = field(default=None, repr=False)

    def save(self, path: StrPath, *, force: bool = False) -> None:
        save(TAGGER.render(pack(self.learned), Path(path)), self.files, force=force)


def load_tagger(path: StrPath) -> Tagger:
    """Read a file that `Tagger.save` or `spanvote train` wrote. No code in it can run.

    path: the file.

    Returns: a `Tagger`.
    Raises: `InputError` if the file is damaged, or from a newer release.

    Example:
        spanvote.train("examples/clinic/gold.jsonl").save("tagger.json")
        print(spanvote.tag(spanvote.load_tagger("tagger.json"), ["He took aspirin."]))
    """

    def build(body: Any) -> Tagger:
        learned = unpack(body, TaggerParameters)
        learned.entities.check()
        if learned.relations:
            learned.relations.check()
        labels = learned.entities.labels + (learned.relations.labels if learned.relations else ())
        if not all(label.strip(BLANKS) for label in labels):
            raise ValueError("a label is empty")
        return Tagger(learned, files=(Path(path).absolute(),))

    return TAGGER.load(Path(path), build)
