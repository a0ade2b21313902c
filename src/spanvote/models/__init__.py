"""Saved files: their schemas and migrations."""
