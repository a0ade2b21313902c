"""brat standoff: a `.txt` and an `.ann` file for each document, or one pair for a whole corpus."""

from spanvote.io.base import Format
from spanvote.io.formats.brat import reading, writing
from spanvote.io.formats.brat.pairs import has_annotations, recognises

FORMAT = Format("brat", (".ann",), recognises, reading.read, writing.render, is_folder=True)

__all__ = ["FORMAT", "has_annotations"]
