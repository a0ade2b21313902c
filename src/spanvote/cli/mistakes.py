"""Prints what each source gets wrong."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from spanvote.cli import terminal
from spanvote.wording import MISTAKES

if TYPE_CHECKING:
    from spanvote.evaluation.mistakes import Mistakes

_MOST_SOURCES = 15


def print_mistakes(sources: Sequence["Mistakes"], against: str, examples: bool) -> None:
    if not sources:
        return
    if len(sources) > _MOST_SOURCES and not examples:
        print("\n--mistakes prints what each source gets wrong, with examples.")
        return
    print(f"\nMistakes on entities, against {against}, on what each source saw\n")
    rows = (
        [
            own.source,
            next((f"{each.given} for {each.expected}" for each in own.confusions), "-"),
            f"{own.precision:.3f}",
            f"{own.recall:.3f}",
            *(f"{getattr(own, kind):,}" for kind in MISTAKES),
        ]
        for own in sources
    )
    header = ["Source", "Most confused", "Precision", "Recall", *MISTAKES.values()]
    terminal.print_table(header, rows, 2)
    for own in sources if examples else ():
        rows = (
            [
                own.source,
                MISTAKES[each.kind],
                each.document,
                each.given or "-",
                each.expected or "-",
            ]
            for each in own.examples
        )
        if own.examples:
            print()
            terminal.print_table(["Source", "Mistake", "Document", "Marked", "Expected"], rows, 5)
