"""Which wording is common enough to be saved, so that no name can be tested against a model."""

from dataclasses import dataclass

import polars as pl

from spanvote.arrays import Ints
from spanvote.text.hashes import Hashes


@dataclass(frozen=True)
class Rarity:
    """Wording must occur in `least` articles. `article` has a number for each document."""

    least: int
    article: Ints

    def common(self, keys: Hashes, docs: Ints) -> Hashes:
        """The common ones among these occurrences."""
        pairs = pl.DataFrame({"key": keys, "article": self.article[docs]}).unique()
        return pairs.group_by("key").len().filter(pl.col("len") >= self.least)["key"].to_numpy()
