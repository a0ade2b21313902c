"""Takes the rare wording out of a fitted method, so that no name can be tested against its file."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from spanvote.arrays import Bools, Ints
from spanvote.evaluation import GoldScorer
from spanvote.learn.features import wording
from spanvote.methods.base import Method
from spanvote.methods.consensus import Consensus
from spanvote.methods.consensus.parameters import ConsensusParameters
from spanvote.methods.consensus.propagation import Lexicon, find_strings
from spanvote.methods.stack import Stack
from spanvote.methods.stack.statistics import CorpusStatistics, usage_features
from spanvote.methods.stack.usage import Usage
from spanvote.text.hashes import Hashes
from spanvote.votes import Votes

MIN_DOCUMENTS = 5


def without_rare_wording(
    method: Method, votes: Votes, scorer: GoldScorer | None, allowed: Bools, least: int
) -> Callable[[], Method]:
    """What makes a copy with only the wording of `least` different texts among the `allowed`.

    `votes` and `scorer` are what it was fitted on.
    """
    if not isinstance(method, Consensus) or (least == 1 and allowed.all()):
        return partial(copy, method)  # so that the tally need not stay in memory
    scorer = scorer if isinstance(method, Stack) else None
    return partial(_pruned, method, votes, scorer, allowed, least)


def _pruned(
    method: Consensus, votes: Votes, scorer: GoldScorer | None, allowed: Bools, least: int
) -> Consensus:
    result, learned, public = copy(method), method.learned_, votes.sample(allowed)
    survey = method.lessons_.survey if isinstance(method, Stack) else None
    if survey is None:
        tally = learned.candidates(votes, method.propagate)
    else:
        tally = survey.examine(learned, votes, method.propagate)[0].candidates.votes
    features = wording(tally)
    doc = tally.doc[features.owner]
    common = _common(features.key[allowed[doc]], doc[allowed[doc]], tally, least)
    result.learned_ = _learned(learned, common, public, least)
    if isinstance(result, Stack) and survey is not None:
        assert scorer is not None
        # Weights that leaned on the rare wording would be wrong without it.
        survey = _survey(survey, learned, public, method.propagate, least)
        result.learn_from_gold(votes, scorer, survey, np.setdiff1d(features.key, common))
    return result


def _common(keys: Hashes, docs: Ints, votes: Votes, least: int) -> Hashes:
    """Copies of one text count once."""
    pairs = pl.DataFrame({"key": keys, "text": votes.words.text_hashes[docs]}).unique()
    return pairs.group_by("key").len().filter(pl.col("len") >= least)["key"].to_numpy()


def _lexicon(lexicon: Lexicon, votes: Votes, least: int) -> Lexicon:
    entries = pl.DataFrame({"string": lexicon.string, "length": lexicon.length}).unique()
    found = find_strings(votes, entries, lexicon.cased)
    docs = votes.words.doc[found["first"].to_numpy()]
    kept = np.isin(lexicon.string, _common(found["string"].to_numpy(), docs, votes, least))
    return Lexicon(lexicon.string[kept], lexicon.label[kept], lexicon.length[kept], lexicon.cased)


def _learned(
    learned: ConsensusParameters, common: Hashes, votes: Votes, least: int
) -> ConsensusParameters:
    if text := learned.entities.text:
        kept = np.isin(text.keys, common)
        text = replace(text, keys=text.keys[kept], weights=text.weights[kept])
    lexicon = learned.lexicon and _lexicon(learned.lexicon, votes, least)
    return replace(learned, entities=replace(learned.entities, text=text), lexicon=lexicon)


def _survey(
    survey: CorpusStatistics,
    learned: ConsensusParameters,
    votes: Votes,
    propagates: bool,
    least: int,
) -> CorpusStatistics:
    kept = np.zeros(len(survey.usage.keys), bool)
    if votes.answered.any():
        tally, features = usage_features(learned, votes, propagates)
        kept = np.isin(survey.usage.keys, _common(features.key, features.owner, tally, least))
    proposer = replace(survey.proposer, lexicon=_lexicon(survey.proposer.lexicon, votes, least))
    return CorpusStatistics(proposer, Usage(survey.usage.keys[kept], survey.usage.counts[kept]))
