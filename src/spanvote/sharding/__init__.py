"""Merges what does not fit in memory: the steps of a merge, over shards on disk."""
