"""`spanvote stats`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from spanvote.cli import options as opt
from spanvote.cli import terminal
from spanvote.cli.shared import ReadingOptions

if TYPE_CHECKING:
    from spanvote.api.stats import Stats


def stats(
    *,
    source: opt.Source,
    rename: opt.Map = None,
    reading: ReadingOptions,
    as_json: opt.Json = False,
) -> None:
    """Count a corpus's documents, annotations and labels."""
    from spanvote.api.stats import count_batches
    from spanvote.cli.batches import read_one

    with terminal.progress_bars() as progress:
        counts = count_batches(read := read_one(source, reading.loader(progress), rename))
    terminal.print_read_notices(read.origin.notices)
    if as_json:
        terminal.print_json({**asdict(counts), "notices": read.origin.notices})
        return
    terminal.print_fields(_describe(counts))
    for header, frequencies in (
        (["Entity label", "Count"], counts.entity_labels),
        (["Relation label", "Count"], counts.relation_labels),
        (["Source", "Documents"], counts.sources),
    ):
        if frequencies:
            print()
            terminal.print_table(header, ([name, f"{n:,}"] for name, n in frequencies.items()))


def _describe(counts: "Stats") -> Iterator[tuple[str, str]]:
    yield "Format", str(counts.format)
    documents = {
        "with annotations": counts.annotated_documents,
        "that nobody annotated": counts.abstained_documents,
        "marked as gold": counts.gold_documents,
    }
    yield "Documents", terminal.with_remarks(f"{counts.documents:,}", documents)
    yield "Characters", f"{counts.characters:,}"
    entities = {
        "with gaps": counts.discontinuous_entities,
        "overlap another": counts.overlapping_entities,
    }
    yield "Entities", terminal.with_remarks(f"{counts.entities:,}", entities)
    yield "Relations", f"{counts.relations:,}"
    if counts.mean_agreement is not None:
        yield "Agreement", f"{counts.mean_agreement:.2f} on average"
