"""Searches the voting rules and classifiers for the one that scores best on gold."""

from spanvote.methods.search.evolution import Search

__all__ = ["Search"]
