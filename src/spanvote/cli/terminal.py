"""Prints tables and JSON to standard output, and progress and notices to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from spanvote.cli.piping import NAME as STANDARD_OUTPUT
from spanvote.progress import Progress, quiet
from spanvote.wording import counted

if TYPE_CHECKING:
    from spanvote.corpus import Corpus
    from spanvote.notices import Notice

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$!:@#]")
_as_markdown = ContextVar("markdown", default=False)


def printable(text: str) -> str:
    """Spell out control characters, so that a label or a path cannot steer the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def with_remarks(text: str, remarks: dict[str, int]) -> str:
    """Add the counts that are not zero, as in `9 documents (2 excluded)`."""
    listed = "; ".join(f"{number:,} {remark}" for remark, number in remarks.items() if number)
    return f"{text} ({listed})" if listed else text


def sizes(corpus: "Corpus") -> dict[str, int]:
    tables = "documents", "entities", "relations"
    return {name: len(getattr(corpus, name)) for name in tables}


@contextmanager
def progress_bars() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield quiet
        return
    from rich import progress as rich
    from rich.console import Console

    columns = rich.TextColumn("{task.description}"), rich.BarColumn(), rich.MofNCompleteColumn()
    console = Console(stderr=True)
    with rich.Progress(*columns, rich.TimeElapsedColumn(), console=console, transient=True) as bars:
        tasks: dict[str, rich.TaskID] = {}

        def report(step: str, done: int, total: int) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(step, total=total)
            bars.update(tasks[step], completed=done)

        yield report


def print_json(value: object) -> None:
    print(json.dumps(value, default=asdict, indent=2))


def print_notices(heading: str, notices: Sequence["Notice"]) -> None:
    if not notices:
        return
    width = max(len(f"{notice.count:,}") for notice in notices)
    lines = [heading]
    for notice in notices:
        lines.append(f"  {notice.count:>{width},} × {notice.kind}")
        lines.append(f"{'':{width + 7}}{'first: ' if notice.count > 1 else ''}{notice.first}")
    print(*map(printable, lines), "", sep="\n", file=sys.stderr)


def print_read_notices(notices: Sequence["Notice"]) -> None:
    print_notices("Flaws in the input, and what was done:", [n for n in notices if n.is_flaw])
    print_notices("Worth knowing:", [n for n in notices if not n.is_flaw])


def print_losses(notices: Sequence["Notice"]) -> None:
    heading = "Changed or lost because the output format cannot hold it:"
    print_notices(heading, [n for n in notices if n.is_flaw])
    print_notices("Before you import it:", [n for n in notices if not n.is_flaw])


def flaw_total(notices: Sequence["Notice"]) -> str:
    return _total([notice for notice in notices if notice.is_flaw], "flaw")


def loss_total(read: Sequence["Notice"], written: Sequence["Notice"]) -> str:
    """What was not read of the input, and what was not written of that."""
    lost = [own for own in read if own.is_loss] + [own for own in written if own.is_flaw]
    return _total(lost, "item")


def _total(notices: Sequence["Notice"], noun: str) -> str:
    if not notices:
        return "nothing"
    total = counted(sum(notice.count for notice in notices), noun)
    return f"{total} of {counted(len(notices), 'kind')}, listed above"


def written(output: Path, format: str) -> list[tuple[str, str]]:
    if output.name == STANDARD_OUTPUT:
        return [("Written", f"{STANDARD_OUTPUT} ({format})")]
    fields = [("Written", f"{output} ({format})")]
    if format in ("csv", "tsv"):
        from spanvote.io.formats.tables import relations_path

        fields += [("", f"{own} (relations)") for own in [relations_path(output)] if own.exists()]
    if format.startswith("label-studio"):
        from spanvote.io.formats.label_studio.writing import setup_path

        if setup_path(output).exists():
            fields.append(("", f"{setup_path(output)} (the project's labelling setup)"))
    return fields


def print_fields(fields: Iterable[tuple[str, str]]) -> None:
    """Print names and values in two columns. An empty name continues the field above."""
    rows = list(fields)
    if _as_markdown.get():
        print_markdown(["", ""], rows, 2)
        return
    width = max(len(name) for name, _ in rows) + 2
    for name, value in rows:
        print(printable(f"{name:{width}}{value}"))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    """Print a table whose rows are never wrapped or cut, so that it can be piped."""
    from rich.cells import cell_len

    if _as_markdown.get():
        print_markdown(header, rows, text_columns)
        return
    cells = [list(map(printable, row)) for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in (cells[0], ["-" * width for width in widths], *cells[1:]):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [
            cell + gap if column < text_columns else gap + cell
            for column, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        print("  ".join(padded).rstrip())


def print_markdown(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    """The first columns are users' text, which must not act as markup."""

    def escaped(cells: Sequence[str]) -> list[str]:
        return [_MARKUP.sub(r"\\\g<0>", printable(own)) for own in cells]

    print("|", " | ".join(escaped(header) if _as_markdown.get() else header), "|")
    print("|:--" * text_columns + "|--:" * (len(header) - text_columns) + "|")
    for row in rows:
        print("|", " | ".join([*escaped(row[:text_columns]), *row[text_columns:]]), "|")


@contextmanager
def markdown(wanted: bool) -> Iterator[None]:
    """Within this, `print_table` and `print_fields` print Markdown."""
    token = _as_markdown.set(wanted)
    try:
        yield
    finally:
        _as_markdown.reset(token)
