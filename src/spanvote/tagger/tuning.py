"""Chooses the spread, the weight of O and the relations' thresholds on held-out training data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d

from spanvote.arrays import Bools, Floats, Ints, new_positions
from spanvote.corpus import Corpus, Origin
from spanvote.corpus.schema import DOCUMENTS, RELATIONS, conform
from spanvote.learn.calibration import Calibration
from spanvote.tagger.blending import SPREADS
from spanvote.tagger.entities import EntityModel
from spanvote.tagger.pairs import Ends
from spanvote.tagger.relations import RelationModel, RelationThreshold, discounted
from spanvote.tagger.training_data import TrainingData
from spanvote.text.tokens import Tokens

_FOLDS = 5
_FEWEST_ENTITIES, _ENOUGH_ENTITIES = 50, 1000
_O_WEIGHTS = np.round(2 ** np.arange(1.5, -6.5, -0.5), 3)
_THRESHOLDS = np.round(np.arange(0.8, 0.03, -0.025), 3)
_SMOOTHING = 1.5

Scorer = Callable[[list[Corpus], Corpus, str | None], list[float | None]]
"""The F1 of each corpus against gold, on one kind of annotation or on both."""


def hold_out(examples: TrainingData, tokens: Tokens) -> list[Bools]:
    """The tokens of each fold: as many fifths of the documents as it takes for a steady choice.

    Where there is enough gold, only gold is held out. Equal texts stay together.
    """
    first = tokens.edges(examples.corpus.entities)[0]
    gold = ~examples.silver[tokens.doc]
    for eligible in (gold, np.ones(len(tokens), bool)):
        unit = examples.text[tokens.doc]
        if len(np.unique(unit[eligible])) < 2 * _FOLDS:
            unit = tokens.chain  # a corpus may be one long text
        units, place = np.unique(unit[eligible], return_inverse=True)
        if len(units) >= _FOLDS and eligible[first].sum() >= _FEWEST_ENTITIES:
            fold = np.full(len(tokens), -1)
            fold[eligible] = np.random.default_rng(0).permutation(len(units))[place] % _FOLDS
            sizes = np.bincount(fold[first][eligible[first]], minlength=_FOLDS)
            count = min(int(np.cumsum(sizes).searchsorted(_ENOUGH_ENTITIES)) + 1, _FOLDS)
            held = (fold >= 0) & (fold < count)
            # Beside much merged text, one model can do without all of them.
            return (
                [held] if held.mean() < 1 / _FOLDS else [fold == number for number in range(count)]
            )
    return []


@dataclass(frozen=True)
class Fold:
    """Held-out tokens, and the models that were trained without them."""

    held: Bools
    entities: EntityModel
    relations: RelationModel | None


class Tuner:
    def __init__(
        self, examples: TrainingData, tokens: Tokens, folds: Sequence[Fold], f1: Scorer
    ) -> None:
        self._folds, self._score, self._related = folds, f1, examples.related
        self._tokens = [tokens.take(fold.held) for fold in folds]
        corpus = examples.corpus
        first, last = tokens.edges(corpus.entities)
        inside = [np.flatnonzero(fold.held[first] & fold.held[last]) for fold in folds]
        self._given = [corpus.entities[rows] for rows in inside]
        new_row = new_positions(np.concatenate(inside), len(first))
        head, tail = (new_row[corpus.relations[end].to_numpy()] for end in ("head", "tail"))
        relations = corpus.relations.with_columns(head=head, tail=tail)
        self._gold = pl.concat(self._given), relations.filter((head >= 0) & (tail >= 0))
        self._docs = np.unique(np.concatenate([own.doc for own in self._tokens]))
        numbered = corpus.documents.select("text", id=pl.int_range(pl.len()))
        self._documents = conform(numbered, DOCUMENTS)
        self._found: list[pl.DataFrame] = []

    @property
    def held_out_entities(self) -> int:
        return len(self._gold[0])

    def entities(
        self, model: EntityModel, spread: str | None, o_weight: float | None
    ) -> EntityModel:
        """The model with the best of what the user left open."""
        spreads = [spread] if spread else SPREADS if len(model.members) > 1 else [model.spread]
        weights = [o_weight] if o_weight else _O_WEIGHTS.tolist()
        found: dict[tuple[str, float], list[pl.DataFrame]] = {}
        for fold, tokens in zip(self._folds, self._tokens, strict=True):
            outputs = fold.entities.outputs(tokens)
            for name in spreads:
                probabilities = fold.entities.blended(tokens, outputs, name)
                for weight in weights:
                    table = replace(fold.entities, o_weight=weight).read(tokens, probabilities)
                    found.setdefault((name, weight), []).append(table)
        results = [(pl.concat(tables), RELATIONS.to_frame()) for tables in found.values()]
        f1 = self._f1(results, self._docs, "entities").reshape(len(spreads), -1)
        spread, o_weight = list(found)[_best(f1)]
        chosen = pl.concat(found[spread, o_weight])
        right = _entity_keys(chosen).is_in(_entity_keys(self._gold[0]).implode())
        calibration = Calibration.fit(chosen["score"].to_numpy(), right.to_numpy())
        self._found = [
            table.with_columns(score=calibration.apply(table["score"].to_numpy()))
            for table in found[spread, o_weight]
        ]
        return replace(model, spread=spread, o_weight=o_weight, calibration=calibration)

    def relations(self, model: RelationModel) -> RelationModel:
        """The model with its best thresholds. Call it after `entities`."""
        if not len(self._gold[1]):
            return model
        return replace(model, found=self._cut(given=False), given=self._cut(given=True))

    def _cut(self, given: bool) -> RelationThreshold:
        tables, parts, start = self._given if given else self._found, [], 0
        for fold, tokens, own in zip(self._folds, self._tokens, tables, strict=True):
            assert fold.relations is not None
            part = fold.relations.candidates(Ends(tokens, own))
            part = part if given else discounted(part, own)
            parts.append(part.with_columns(pl.col("head", "tail") + start))
            start += len(own)
        entities, candidates = pl.concat(tables), pl.concat(parts)
        candidates = candidates.filter(self._related[candidates["doc"].to_numpy()])
        results = [
            (entities, candidates.filter(pl.col("score") >= threshold)) for threshold in _THRESHOLDS
        ]
        docs = self._docs[self._related[self._docs]]
        best = _best(self._f1(results, docs, "relations" if given else None))
        kept = results[best][1]
        right = _relation_keys(entities, kept).is_in(_relation_keys(*self._gold).implode())
        return RelationThreshold(
            float(_THRESHOLDS[best]), Calibration.fit(kept["score"].to_numpy(), right.to_numpy())
        )

    def _f1(
        self, results: Sequence[tuple[pl.DataFrame, pl.DataFrame]], docs: Ints, only: str | None
    ) -> Floats:
        *corpora, gold = (
            Corpus.from_tables(self._documents, *tables, Origin()).take(docs)
            for tables in (*results, self._gold)
        )
        return np.array(self._score(corpora, gold, only))


def _best(f1: Floats) -> int:
    """The place of the highest score, once each is evened out with its neighbours in its row.

    Of a plateau, the middle is safest.
    """
    smooth = gaussian_filter1d(f1, _SMOOTHING, mode="nearest").ravel()
    tied = np.flatnonzero(smooth >= smooth.max() - 1e-4)
    tied = tied[tied // f1.shape[-1] == tied[0] // f1.shape[-1]]
    return int(tied[len(tied) // 2])


def _entity_keys(entities: pl.DataFrame) -> pl.Series:
    return entities.select(pl.concat_str("doc", "start", "end", "label", separator=" ")).to_series()


def _relation_keys(entities: pl.DataFrame, relations: pl.DataFrame) -> pl.Series:
    keys = _entity_keys(entities)
    head, tail = (keys.gather(relations[end]) for end in ("head", "tail"))
    return head + "\n" + tail + "\n" + relations["label"].cast(pl.String)
