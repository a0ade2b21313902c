"""The `spanvote` command. Commands import the library late, so that `--help` is instant."""

import io
import signal
import sys
from typing import Annotated, NoReturn

import typer

from spanvote.cli import (
    adjudicate,
    agree,
    compare,
    convert,
    merge,
    review,
    score,
    split,
    stats,
    tag,
    train,
)
from spanvote.cli.process import tune_process
from spanvote.cli.shared import flattened
from spanvote.cli.signals import ending_on_signals
from spanvote.cli.terminal import printable
from spanvote.errors import SpanvoteError, UsageError
from spanvote.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    merge.merge,
    score.score,
    compare.compare,
    agree.agree,
    review.review,
    adjudicate.adjudicate,
    convert.convert,
    split.split,
    stats.stats,
    train.train,
    tag.tag,
):
    app.command()(flattened(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"spanvote {__version__}")
        raise typer.Exit


@app.callback()
def _spanvote(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Merge many annotations of the same text into one corpus."""


def main(arguments: list[str] | None = None) -> None:
    tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            with ending_on_signals():
                app(arguments, prog_name="spanvote")
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except SpanvoteError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        _fail("out of memory. Only JSON Lines and Parquet are read and written in parts.")
    except OSError as error:
        # Python would try the rest of the output again at exit, and print a second error.
        sys.stdout = io.StringIO()
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        _fail(f"{error.filename or 'cannot write'}: {error.strerror or error}.")


def _fail(message: str, status: int = 1) -> NoReturn:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(status)
