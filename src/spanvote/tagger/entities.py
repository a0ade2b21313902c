"""The entity model: one CRF, or the relabelling ensemble."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from spanvote.arrays import Floats, Ints
from spanvote.corpus.schema import ENTITIES, conform
from spanvote.errors import check_choice
from spanvote.learn.calibration import Calibration
from spanvote.learn.chains import Chains
from spanvote.learn.crf import CrfWeights
from spanvote.learn.network import Network
from spanvote.tagger.blending import SPREADS, TagProbabilities, best_tags, blend
from spanvote.tagger.encoding import decode
from spanvote.tagger.features import token_features
from spanvote.tagger.tags import TagSet
from spanvote.tagger.vectors import combined
from spanvote.text.tokens import Tokens

_BATCH = 50_000


@dataclass(frozen=True)
class Member:
    """groups: for each label, its number among the labels that this member was trained on."""

    groups: tuple[int, ...]
    weights: CrfWeights


@dataclass(frozen=True)
class EntityModel:
    """keys: the hash of each feature, in order.

    tangles: the pairs of tags that may follow each other because the corpus's overlaps and gaps
        had them. With any, the tags are BILOUV.
    """

    labels: tuple[str, ...]
    tangles: tuple[tuple[int, int], ...]
    keys: np.ndarray
    members: tuple[Member, ...]
    spread: str
    o_weight: float
    calibration: Calibration
    network: Network | None = None
    network_share: float = 0.6

    @property
    def tagset(self) -> TagSet:
        return TagSet(len(self.labels), tangled=bool(self.tangles))

    def check(self) -> None:
        check_choice("spread", self.spread, SPREADS)
        tagset, size = self.tagset, len(self.labels)
        if not (
            self.members
            and self.o_weight > 0
            and self.keys.dtype == np.uint64
            and self.keys.ndim == 1
            and all(0 <= tag < len(tagset) for pair in self.tangles for tag in pair)
            and all(len(own.groups) == size > max(own.groups) for own in self.members)
            and all(min(own.groups) == 0 for own in self.members)
        ):
            raise ValueError("the entity model does not fit its labels")
        if self.network:
            self.network.check(len(tagset))
        for member in self.members:
            member.weights.check(len(self.keys), self._columns(member).max() + 1)

    def find(self, tokens: Tokens) -> pl.DataFrame:
        """The entities in the text, as a corpus's table."""
        found = []
        for rows in tokens.batches(_BATCH):
            batch = tokens.take(rows)
            found.append(self.read(batch, self.blended(batch, self.outputs(batch), self.spread)))
        return pl.concat([ENTITIES.to_frame(), *found])

    def outputs(self, tokens: Tokens) -> list[TagProbabilities]:
        features, chains = token_features(tokens).present(self.keys), Chains(tokens.chain_lengths)
        columns = map(self._columns, self.members)
        return [
            TagProbabilities(
                member.weights.probabilities(features, column.max() + 1, chains), column
            )
            for member, column in zip(self.members, columns, strict=True)
        ]

    def blended(self, tokens: Tokens, outputs: list[TagProbabilities], spread: str) -> Floats:
        probabilities = blend(outputs, spread)
        if self.network is None:
            return probabilities
        return combined(probabilities, self.network, tokens.vectors, self.network_share)

    def read(self, tokens: Tokens, probabilities: Floats) -> pl.DataFrame:
        """The entities of the best legal tags. Each one's score comes from its least sure token."""
        tagset = self.tagset
        legal = tagset.flat_transitions()
        for pair in self.tangles:
            legal[pair] = True
        tags = best_tags(probabilities, Chains(tokens.chain_lengths), legal, self.o_weight)
        mentions = decode(tags, tagset, tokens.chain)
        least = np.minimum.reduceat(
            probabilities[mentions.token, tags[mentions.token]], mentions.starts
        )
        table = tokens.spans(mentions.ranges()).with_columns(
            label=pl.Series(self.labels, dtype=pl.String).gather(mentions.label),
            score=self.calibration.apply(least),
        )
        return conform(table.sort("doc", "start", "end", "label", maintain_order=True), ENTITIES)

    def _columns(self, member: Member) -> Ints:
        return self.tagset.merged(np.array(member.groups))
