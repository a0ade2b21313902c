"""`spanvote stats`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from spanvote.cli import options as opt
from spanvote.cli import terminal, values

if TYPE_CHECKING:
    from spanvote.api.stats import Stats


def stats(
    source: opt.Source,
    rename: opt.Map = None,
    source_format: opt.From = None,
    lines: opt.Lines = False,
    text: opt.Text = None,
    encoding: opt.Encoding = None,
    names: opt.Names = None,
    as_json: opt.Json = False,
) -> None:
    """Count a corpus's documents, annotations and labels."""
    import spanvote

    with terminal.progress_bars() as progress:
        loader = values.loader(source_format, lines, text, encoding, names, progress)
        corpus = values.read_one(source, loader, rename)
        counts = spanvote.stats(corpus)
    terminal.print_read_notices(corpus.notices)
    if as_json:
        terminal.print_json({**asdict(counts), "notices": corpus.notices})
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
