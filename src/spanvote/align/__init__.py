"""Which documents, spans and labels are the same across sources."""

from spanvote.align.alignment import Alignment, DatasetSchema, align
from spanvote.align.marks import Labels, Marks, Spans

__all__ = ["Alignment", "DatasetSchema", "Labels", "Marks", "Spans", "align"]
