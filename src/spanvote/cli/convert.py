"""`spanvote convert`."""

from spanvote.cli import options as opt
from spanvote.cli import terminal, values
from spanvote.cli.shared import ReadingOptions, WritingOptions
from spanvote.wording import contents


def convert(
    *,
    source: opt.Source,
    output: opt.Output,
    rename: opt.Map = None,
    writing: WritingOptions,
    reading: ReadingOptions,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Write a corpus in another format."""
    from spanvote.cli.batches import read_one
    from spanvote.io import check_output, write_batches

    format = check_output(
        output, writing.output_format, writing.scheme, values.paths(source, reading.text), force
    )
    with terminal.progress_bars() as progress:
        read = read_one(source, reading.loader(progress), rename)
        losses = write_batches(read, writing.target(output, reading.lines, force), format)
    origin, sizes = read.origin, read.sizes
    terminal.print_read_notices(origin.notices)
    terminal.print_losses(losses)
    if as_json:
        written = {"output": str(output), "format": format}
        terminal.print_json({**sizes, **written, "notices": origin.notices, "losses": losses})
        return
    terminal.print_fields(
        [
            ("Read", f"{source} ({origin.format}): {contents(**sizes)}"),
            ("Repaired", terminal.flaw_total(origin.notices)),
            *terminal.written(output, format),
            ("Lost", terminal.loss_total(origin.notices, losses)),
        ]
    )
