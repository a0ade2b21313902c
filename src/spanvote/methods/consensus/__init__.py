"""Merging without gold. Each module is a step of docs/consensus.md."""

from spanvote.methods.consensus.method import Consensus

__all__ = ["Consensus"]
