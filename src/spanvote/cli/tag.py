"""`spanvote tag`."""

from pathlib import Path
from typing import Annotated

import typer

from spanvote.cli import options as opt
from spanvote.cli import terminal, values
from spanvote.cli.options import flag, option


def tag(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that train wrote.")],
    source: Annotated[
        str, typer.Argument(metavar="TEXT", help="Plain text, or a corpus in any format.")
    ],
    output: opt.Output,
    keep_entities: Annotated[
        bool, flag("--keep-entities", "Keep the text's entities, and add only relations.")
    ] = False,
    spacy: Annotated[
        str | None,
        option("--spacy", "FOLDER", "The spaCy pipeline of the training, if it is not installed."),
    ] = None,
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
    """Annotate text with a trained tagger."""
    import spanvote
    from spanvote.io import check_output

    format = check_output(output, output_format, scheme, values.paths(model, source), force)
    with terminal.progress_bars() as progress:
        tagger = spanvote.load_tagger(model)
        loader = values.loader(source_format, lines, text, encoding, names, progress)
        corpus = values.read_one(source, loader, rename)
        check_output(output, output_format, scheme, corpus.origin.files, force=True)
        tagged = spanvote.tag(
            tagger, corpus, keep_entities=keep_entities, spacy=spacy, progress=progress
        )
        progress("Writing", 0, 1)
        losses = spanvote.write(
            tagged, output, format=format, lines=lines, scheme=scheme, force=force
        )
    terminal.print_read_notices(tagged.notices)
    terminal.print_losses(losses)
    sizes = terminal.sizes(tagged)
    if as_json:
        written = {"output": str(output), "format": format}
        terminal.print_json({**sizes, **written, "notices": tagged.notices, "losses": losses})
        return
    fields = [
        ("Read", f"{source} ({corpus.origin.format})"),
        ("Repaired", terminal.flaw_total(tagged.notices)),
        ("Tagged", terminal.contents(**sizes)),
        *terminal.written(output, format),
    ]
    lost = [("Lost", terminal.loss_total((), losses))] if losses else []
    terminal.print_fields([*fields, *lost])
