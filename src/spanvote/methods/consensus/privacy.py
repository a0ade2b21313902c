"""Takes rare wording out of what was learned, so that no name can be tested against a model."""

from dataclasses import replace

import numpy as np

from spanvote.arrays import Bools
from spanvote.learn.features import wording
from spanvote.methods.consensus.candidate_set import Constants
from spanvote.methods.consensus.parameters import ConsensusParameters
from spanvote.methods.consensus.propagation import Lexicon
from spanvote.methods.rarity import Rarity
from spanvote.text.hashes import Hashes
from spanvote.votes import Votes


def split_wording(
    votes: Votes, constants: Constants, allowed: Bools, rarity: Rarity
) -> tuple[Hashes, Hashes]:
    """The keys of the wording that are common in the allowed documents, and the rest."""
    features = wording(votes, constants.longest, constants.suffix)
    doc = votes.doc[features.owner]
    common = rarity.common(features.key[allowed[doc]], doc[allowed[doc]])
    return common, np.setdiff1d(features.key, common)


def pruned_lexicon(lexicon: Lexicon, votes: Votes, rarity: Rarity) -> Lexicon:
    entry, first = lexicon.find(votes.words)
    common = rarity.common(lexicon.string[entry], votes.words.doc[first])
    return lexicon.where(np.isin(lexicon.string, common))


def pruned(
    parameters: ConsensusParameters, common: Hashes, votes: Votes, rarity: Rarity
) -> ConsensusParameters:
    if text := parameters.entities.text:
        kept = np.isin(text.keys, common)
        text = replace(text, keys=text.keys[kept], weights=text.weights[kept])
    lexicon = parameters.lexicon and pruned_lexicon(parameters.lexicon, votes, rarity)
    return replace(parameters, entities=replace(parameters.entities, text=text), lexicon=lexicon)
