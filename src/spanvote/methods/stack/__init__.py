"""Merging with gold: corrections to `consensus`. See docs/stack.md."""

from spanvote.methods.stack.method import Stack

__all__ = ["Stack"]
