"""`spanvote convert`."""

from spanvote.cli import options as opt
from spanvote.cli import terminal, values


def convert(
    source: opt.Source,
    output: opt.Output,
    rename: opt.Map = None,
    source_format: opt.From = None,
    output_format: opt.To = None,
    scheme: opt.Scheme = None,
    lines: opt.Lines = False,
    text: opt.Text = None,
    encoding: opt.Encoding = None,
    names: opt.Names = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Write a corpus in another format."""
    import spanvote
    from spanvote.io import check_output

    format = check_output(output, output_format, scheme, values.paths(source, text), force)
    with terminal.progress_bars() as progress:
        loader = values.loader(source_format, lines, text, encoding, names, progress)
        corpus = values.read_one(source, loader, rename)
        progress("Writing", 0, 1)
        losses = spanvote.write(
            corpus, output, format=format, lines=lines, scheme=scheme, force=force
        )
    terminal.print_read_notices(corpus.notices)
    terminal.print_losses(losses)
    sizes = terminal.sizes(corpus)
    if as_json:
        written = {"output": str(output), "format": format}
        terminal.print_json({**sizes, **written, "notices": corpus.notices, "losses": losses})
        return
    terminal.print_fields(
        [
            ("Read", f"{source} ({corpus.origin.format}): {terminal.contents(**sizes)}"),
            ("Repaired", terminal.flaw_total(corpus.notices)),
            *terminal.written(output, format),
            ("Lost", terminal.loss_total(corpus.notices, losses)),
        ]
    )
