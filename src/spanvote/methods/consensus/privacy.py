"""Takes rare wording out of what was learned, so that no name can be tested against a model."""

from dataclasses import replace

import numpy as np
import polars as pl

from spanvote.arrays import Bools, Ints
from spanvote.learn.features import wording
from spanvote.methods.consensus.candidate_set import Constants
from spanvote.methods.consensus.parameters import ConsensusParameters
from spanvote.methods.consensus.propagation import Lexicon
from spanvote.text.hashes import Hashes
from spanvote.votes import Votes


def common_keys(keys: Hashes, docs: Ints, votes: Votes, least: int) -> Hashes:
    """Those that occur in so many different texts."""
    pairs = pl.DataFrame({"key": keys, "text": votes.words.text_hashes[docs]}).unique()
    return pairs.group_by("key").len().filter(pl.col("len") >= least)["key"].to_numpy()


def split_wording(
    votes: Votes, constants: Constants, allowed: Bools, least: int
) -> tuple[Hashes, Hashes]:
    """The keys of the wording that are common in the allowed documents, and the rest."""
    features = wording(votes, constants.longest, constants.suffix)
    doc = votes.doc[features.owner]
    common = common_keys(features.key[allowed[doc]], doc[allowed[doc]], votes, least)
    return common, np.setdiff1d(features.key, common)


def pruned_lexicon(lexicon: Lexicon, votes: Votes, least: int) -> Lexicon:
    entry, first = lexicon.find(votes.words)
    common = common_keys(lexicon.string[entry], votes.words.doc[first], votes, least)
    return lexicon.where(np.isin(lexicon.string, common))


def pruned(
    parameters: ConsensusParameters, common: Hashes, votes: Votes, least: int
) -> ConsensusParameters:
    if text := parameters.entities.text:
        kept = np.isin(text.keys, common)
        text = replace(text, keys=text.keys[kept], weights=text.weights[kept])
    lexicon = parameters.lexicon and pruned_lexicon(parameters.lexicon, votes, least)
    return replace(parameters, entities=replace(parameters.entities, text=text), lexicon=lexicon)
