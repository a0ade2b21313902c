"""Scores against gold, their intervals, and agreement between sources."""

from spanvote.metrics.counts import Counts
from spanvote.metrics.judge import Judge
from spanvote.metrics.metric import Metric, Outcome

__all__ = ["Counts", "Judge", "Metric", "Outcome"]
