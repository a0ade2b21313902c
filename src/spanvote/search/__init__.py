"""Searches the voting rules and classifiers for the one that scores best on gold."""

from spanvote.search.evolution import Search

__all__ = ["Search"]
