"""Fills the report's template."""

from spanvote.report import viewer
from spanvote.report.assets import asset, render_page
from spanvote.report.findings import Findings
from spanvote.report.plots import draw_plots
from spanvote.report.tables import heat_map, label_table, mistake_table, source_table
from spanvote.version import __version__
from spanvote.wording import MISTAKES

_LONGEST_LINE = 600


def render(findings: Findings) -> str:
    return render_page(
        asset("page.html"),
        asset("drawing.js") + asset("viewer.js") + asset("tables.js"),
        asset("drawing.css") + asset("page.css"),
        findings=findings,
        version=__version__,
        plots=draw_plots(findings),
        sources=source_table(findings),
        labels=label_table(findings),
        mistakes=mistake_table(findings),
        kinds=MISTAKES,
        heat=heat_map(findings),
        viewer=viewer.pack_documents(findings),
        most_characters=viewer.MOST_CHARACTERS,
        longest_line=_LONGEST_LINE,
    )
