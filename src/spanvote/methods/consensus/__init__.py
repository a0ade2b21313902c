"""Merging without gold. Each module is a step of docs/consensus.md."""

from spanvote.methods.consensus.method import Consensus
from spanvote.methods.consensus.quality import SourceEstimate

__all__ = ["Consensus", "SourceEstimate"]
