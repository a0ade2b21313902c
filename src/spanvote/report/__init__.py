"""The HTML report of `merge`, `compare` and `agree`."""

from spanvote.report.commands import report_agreement, report_comparison, report_merge

__all__ = ["report_agreement", "report_comparison", "report_merge"]
