"""HTML for notebooks. It has no script, and users' text in it stays text."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import pairwise
from typing import TYPE_CHECKING
from zlib import crc32

if TYPE_CHECKING:
    from spanvote.corpus.objects import Document

_COLOURS = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8791a0"
_MOST_CHARACTERS, _MOST_ROWS = 2000, 60
_LEFT = "text-align:start"


def table(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"<td>{value:.3f}</td>"
        return f'<td style="{_LEFT}">{_text("" if value is None else value)}</td>'

    lines = [f"<tr>{''.join(map(cell, row))}</tr>" for row in rows]
    caption += f" ({len(lines) - _MOST_ROWS:,} more rows)" * (len(lines) > _MOST_ROWS)
    head = "".join(f'<th style="{_LEFT}">{_text(own)}</th>' for own in header)
    body = "".join(lines[:_MOST_ROWS])
    return (
        f"<p>{_text(caption)}</p><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


def drawn(document: "Document", most: int = _MOST_CHARACTERS) -> str:
    """The text with its entities underlined, and each one's label after it."""
    text = document.text[:most]
    marks = [
        (start, min(end, most), own, end == own.end)
        for own in (document.entities or ())[:most]
        for start, end in own.fragments or [(own.start, own.end)]
        if start < most
    ]
    parts = []
    for start, end in pairwise(
        sorted({0, len(text), *(edge for own in marks for edge in own[:2])})
    ):
        part, labels = _text(text[start:end]), ""
        for depth, (_, last, own, closes) in enumerate(
            sorted(
                (own for own in marks if own[0] <= start < own[1]), key=lambda own: own[1] - own[0]
            )
        ):
            colour = _COLOURS[crc32(own.label.encode()) % len(_COLOURS)]
            line = f"border-bottom:2px solid {colour};padding-bottom:{3 * depth}px"
            part = f'<span style="{line}">{part}</span>' if depth < 4 else part
            if closes and last == end:
                box = f"border:1px solid {colour};border-radius:3px;margin:0 2px;padding:0 3px"
                labels += f'<small style="{box}">{_text(own.label)}</small>'
        parts.append(part + labels)
    more = " …" * (len(document.text) > most)
    style = f"line-height:2;white-space:pre-wrap;{_LEFT}"
    return f'<div dir="auto" style="{style}">{"".join(parts)}{more}</div>'


def document_html(document: "Document") -> str:
    words = [own.text or document.text[own.start : own.end] for own in document.entities or ()]
    rows = [
        (mention, own.label, own.score, ", ".join(own.sources))
        for mention, own in zip(words, document.entities or (), strict=True)
    ] + [
        (f"{words[own.head]} → {words[own.tail]}", own.label, own.score, ", ".join(own.sources))
        for own in document.relations
    ]
    return drawn(document) + (
        table(["Annotation", "Label", "Score", "Sources"], rows) if rows else ""
    )


def corpus_html(title: str, first: Iterable["Document"]) -> str:
    rows = (
        f"<tr><th>{_text('' if own.id is None else own.id)}</th><td>{drawn(own, 400)}</td></tr>"
        for own in first
    )
    return f"<p>{_text(title)}</p><table>{''.join(rows)}</table>"


def _text(value: object) -> str:
    # A notebook would take what stands between two bare dollar signs for a formula.
    return escape(str(value)).replace("$", "<span>$</span>")
