"""Which documents, spans and labels are the same across sources."""

from spanvote.align.alignment import Alignment, align
from spanvote.align.marks import Labels, Marks, Spans

__all__ = ["Alignment", "Labels", "Marks", "Spans", "align"]
