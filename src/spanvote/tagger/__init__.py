"""Learners that are trained on a corpus and annotate new text."""
