"""`spanvote adjudicate`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from spanvote.cli import options as opt
from spanvote.cli import terminal, values
from spanvote.cli.options import flag, option
from spanvote.cli.shared import ReadingOptions, VoterOptions
from spanvote.errors import UsageError
from spanvote.wording import counted


def adjudicate(
    *,
    sources: opt.Sources,
    decisions: Annotated[
        Path, option("--decisions", "FILE.jsonl", "Where decisions are kept. It is gold for merge.")
    ],
    gold: opt.OptionalGold = None,
    encoder: opt.Encoder = None,
    check_gold: Annotated[
        bool, flag("--check-gold", "Queue the gold annotations that the merge most doubts.")
    ] = False,
    port: Annotated[int, option("--port", "N", "The port (default: any that is free).")] = 0,
    exclude: opt.Exclude = None,
    voters: VoterOptions,
    empty_gold: opt.EmptyGold = None,
    reading: ReadingOptions,
) -> None:
    """Decide disputed places in the browser, while the merge learns."""
    from spanvote.adjudicate.log import DecisionLog
    from spanvote.adjudicate.server import listen, serve
    from spanvote.adjudicate.session import Queue, Session
    from spanvote.io.replacing import check_files
    from spanvote.pipeline.options import Options

    if check_gold and not gold:
        raise UsageError("--check-gold needs --gold")
    check_files([decisions], values.paths(*sources, *gold or (), *exclude or (), reading.text))
    with closing(DecisionLog(decisions)) as log, listen(port) as listener:
        with terminal.progress_bars() as progress:
            options = Options.of(
                progress,
                gold=gold or None,
                encoder=encoder,
                exclude=exclude or (),
                empty_gold=empty_gold,
                **voters.keywords(),
                **reading.keywords(),
            )
            session = Session(options.loader.source_set(sources), options, log, check_gold)
        terminal.print_read_notices(tuple(session.snapshot.dataset.notices))
        left = counted(session.progress(Queue())["remaining"], "place")

        def announce(address: str) -> None:
            fields = [
                ("Queue", f"{left}, and {counted(len(log.records), 'decision')} so far"),
                ("Open", address),
                (
                    "Saving",
                    f"each decision to {decisions}. Ctrl-C stops, and this command resumes.",
                ),
                ("Next", f"give the same sources and --gold {decisions} to spanvote merge"),
            ]
            terminal.print_fields(fields)
            print(end="", flush=True)

        serve(session, listener, announce)
