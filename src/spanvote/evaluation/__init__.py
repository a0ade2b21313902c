"""Scores against gold, their intervals, and agreement between sources."""

from spanvote.evaluation.gold_scorer import GoldScorer
from spanvote.evaluation.metric import Counts, Metric, Outcome

__all__ = ["Counts", "GoldScorer", "Metric", "Outcome"]
