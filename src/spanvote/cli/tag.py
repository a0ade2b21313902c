"""`spanvote tag`."""

from pathlib import Path
from typing import Annotated

import typer

from spanvote.cli import options as opt
from spanvote.cli import terminal, values
from spanvote.cli.options import flag, option
from spanvote.cli.shared import ReadingOptions, WritingOptions
from spanvote.wording import contents


def tag(
    *,
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A file that train wrote, or a list of terms.")
    ],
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
    encoder: opt.Encoder = None,
    ignore_case: Annotated[bool, flag("--ignore-case", "Match terms in any letter case.")] = False,
    rename: opt.Map = None,
    writing: WritingOptions,
    reading: ReadingOptions,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Annotate text with a trained tagger, or with a list of terms."""
    from spanvote.api.tag import load_any, tag_batches
    from spanvote.cli.batches import Counted, read_one
    from spanvote.io import check_output, write_batches
    from spanvote.io.files import check_encoding, decoding

    check_encoding(reading.encoding)
    inputs = values.paths(model, source, reading.text)
    format = check_output(output, writing.output_format, writing.scheme, inputs, force)
    with terminal.progress_bars() as progress:
        with decoding(reading.encoding):
            tagger = load_any(model, ignore_case)
        read = read_one(source, reading.loader(progress), rename)
        tagged = Counted(
            tag_batches(tagger, read, keep_entities, spacy, encoder, progress), read.remarks
        )
        losses = write_batches(tagged, writing.target(output, reading.lines, force), format)
    notices, sizes = tagged.origin.notices, tagged.sizes
    terminal.print_read_notices(notices)
    terminal.print_losses(losses)
    if as_json:
        written = {"output": str(output), "format": format}
        terminal.print_json({**sizes, **written, "notices": notices, "losses": losses})
        return
    fields = [
        ("Read", f"{source} ({read.origin.format})"),
        ("Repaired", terminal.flaw_total(notices)),
        ("Tagged", contents(**sizes)),
        *terminal.written(output, format),
    ]
    lost = [("Lost", terminal.loss_total((), losses))] if losses else []
    terminal.print_fields([*fields, *lost])
