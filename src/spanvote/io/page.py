"""A finished report."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from spanvote.io import StrPath
from spanvote.io.base import Rendered
from spanvote.io.output import save


@dataclass(frozen=True)
class Report:
    """One web page that needs nothing else. It quotes documents, so keep it as private."""

    html: str = field(repr=False)
    files: tuple[Path, ...] = field(default=(), repr=False)
    """The inputs that `save` must not overwrite."""

    def save(self, path: StrPath, *, force: bool = False) -> None:
        save(Rendered({Path(path): self.html}, frozenset()), self.files, force=force)

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts" style="width:100%;height:45rem;border:0"'
        return f'<iframe {frame} srcdoc="{escape(self.html)}"></iframe>'
