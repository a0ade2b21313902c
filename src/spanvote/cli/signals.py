"""Ctrl-C and SIGTERM end the command by an exception, so that it removes its temporary files."""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Timer
from types import FrameType

_ENDINGS = KeyboardInterrupt, SystemExit


@contextmanager
def ending_on_signals() -> Iterator[None]:
    report = sys.unraisablehook

    def send_again(dropped: "sys.UnraisableHookArgs") -> None:
        """Python prints and drops what is raised in a finalizer, and would then carry on."""
        if not isinstance(dropped.exc_value, _ENDINGS):
            report(dropped)
            return
        number = signal.SIGTERM if dropped.exc_type is SystemExit else signal.SIGINT
        timer = Timer(0.05, signal.raise_signal, [number])
        undo.callback(timer.cancel)
        timer.start()

    with ExitStack() as undo:
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:
                undo.callback(signal.signal, number, signal.signal(number, _end))
        undo.callback(setattr, sys, "unraisablehook", report)
        sys.unraisablehook = send_again
        yield


def _end(number: int, _: FrameType | None) -> None:
    # Polars raises on Ctrl-C too, and a second exception would cut the cleanup short.
    handled = sys.exc_info()[1]
    while handled is not None:
        if isinstance(handled, _ENDINGS):
            return
        handled = handled.__context__
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)
