"""The ways to score candidates. Each method is one module."""

from spanvote.methods.base import Method
from spanvote.methods.classifier import Classifier
from spanvote.methods.consensus import Consensus
from spanvote.methods.oracle import Oracle
from spanvote.methods.stack import Stack
from spanvote.methods.vote import Vote

__all__ = ["Classifier", "Consensus", "Method", "Oracle", "Stack", "Vote"]
