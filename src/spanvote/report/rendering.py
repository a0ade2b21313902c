"""Fills the report's template."""

import base64
import hashlib
from importlib.resources import files

import jinja2

from spanvote.report import viewer
from spanvote.report.findings import Findings
from spanvote.report.plots import draw_plots
from spanvote.report.tables import heat_map, label_table, short, source_table
from spanvote.version import __version__

_LONGEST_LINE = 600


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def render(findings: Findings) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"grouped": "{:,}".format, "short": short}
    script = _asset("viewer.js")
    return environment.from_string(_asset("page.html")).render(
        findings=findings,
        version=__version__,
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        plots=draw_plots(findings),
        sources=source_table(findings),
        labels=label_table(findings),
        heat=heat_map(findings),
        viewer=viewer.pack_documents(findings),
        most_characters=viewer.MOST_CHARACTERS,
        longest_line=_LONGEST_LINE,
    )
