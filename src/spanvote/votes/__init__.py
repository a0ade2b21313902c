"""Candidates × sources, and from scores on them to a consistent set of annotations."""

from spanvote.votes.decoding import SCORE_DECIMALS, CandidateScores, decode
from spanvote.votes.tally import Votes

__all__ = ["SCORE_DECIMALS", "CandidateScores", "Votes", "decode"]
