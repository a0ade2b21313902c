"""Makes one page of a template, a script and a style sheet."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import jinja2

LONGEST_NAME = 80


def short(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else "…" + name[1 - LONGEST_NAME :]


def asset(name: str, package: str | None = __package__) -> str:
    return files(package or "").joinpath(name).read_text(encoding="utf-8")


def render_page(template: str, script: str, style: str, **values: Any) -> str:
    """The template also gets the `script_hash` for its content security policy."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"grouped": "{:,}".format, "short": short}
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = environment.from_string(template)
    return page.render(script=script, style=style, script_hash=script_hash, **values)
