"""Takes the rare wording out of a fitted method, so that no name can be tested against its file."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from spanvote.arrays import Bools, Ints
from spanvote.corpus.words import Prints
from spanvote.methods.base import Method
from spanvote.methods.consensus import Consensus
from spanvote.methods.consensus.learned import Learned
from spanvote.methods.consensus.propagation import Lexicon, find_strings
from spanvote.methods.stack import Stack
from spanvote.methods.stack.survey import Survey, usage_traits
from spanvote.methods.stack.usage import Usage
from spanvote.methods.traits import wording
from spanvote.metrics import Judge
from spanvote.votes import Votes

MIN_DOCUMENTS = 5


def without_rare_wording(
    method: Method, votes: Votes, judge: Judge | None, allowed: Bools, least: int
) -> Callable[[], Method]:
    """What makes a copy with only the wording of `least` different texts among the `allowed`.

    `votes` and `judge` are what it was fitted on.
    """
    if not isinstance(method, Consensus) or (least == 1 and allowed.all()):
        return partial(copy, method)  # so that the tally need not stay in memory
    judge = judge if isinstance(method, Stack) else None
    return partial(_pruned, method, votes, judge, allowed, least)


def _pruned(
    method: Consensus, votes: Votes, judge: Judge | None, allowed: Bools, least: int
) -> Consensus:
    result, learned, public = copy(method), method.learned_, votes.sample(allowed)
    survey = method.lessons_.survey if isinstance(method, Stack) else None
    if survey is None:
        tally = learned.candidates(votes, method.propagate)
    else:
        tally = survey.examine(learned, votes, method.propagate)[0].contest.votes
    traits = wording(tally)
    doc = tally.doc[traits.owner]
    common = _common(traits.key[allowed[doc]], doc[allowed[doc]], tally, least)
    result.learned_ = _learned(learned, common, public, least)
    if isinstance(result, Stack) and survey is not None:
        assert judge is not None
        # Weights that leaned on the rare wording would be wrong without it.
        survey = _survey(survey, learned, public, method.propagate, least)
        result.learn_from_gold(votes, judge, survey, np.setdiff1d(traits.key, common))
    return result


def _common(keys: Prints, docs: Ints, votes: Votes, least: int) -> Prints:
    """Copies of one text count once."""
    pairs = pl.DataFrame({"key": keys, "text": votes.words.text_prints[docs]}).unique()
    return pairs.group_by("key").len().filter(pl.col("len") >= least)["key"].to_numpy()


def _lexicon(lexicon: Lexicon, votes: Votes, least: int) -> Lexicon:
    entries = pl.DataFrame({"string": lexicon.string, "length": lexicon.length}).unique()
    found = find_strings(votes, entries, lexicon.cased)
    docs = votes.words.doc[found["first"].to_numpy()]
    kept = np.isin(lexicon.string, _common(found["string"].to_numpy(), docs, votes, least))
    return Lexicon(lexicon.string[kept], lexicon.label[kept], lexicon.length[kept], lexicon.cased)


def _learned(learned: Learned, common: Prints, votes: Votes, least: int) -> Learned:
    if text := learned.entities.text:
        kept = np.isin(text.keys, common)
        text = replace(text, keys=text.keys[kept], weights=text.weights[kept])
    lexicon = learned.lexicon and _lexicon(learned.lexicon, votes, least)
    return replace(learned, entities=replace(learned.entities, text=text), lexicon=lexicon)


def _survey(survey: Survey, learned: Learned, votes: Votes, propagates: bool, least: int) -> Survey:
    kept = np.zeros(len(survey.usage.keys), bool)
    if votes.answered.any():
        tally, traits = usage_traits(learned, votes, propagates)
        kept = np.isin(survey.usage.keys, _common(traits.key, traits.owner, tally, least))
    proposer = replace(survey.proposer, lexicon=_lexicon(survey.proposer.lexicon, votes, least))
    return Survey(proposer, Usage(survey.usage.keys[kept], survey.usage.counts[kept]))
