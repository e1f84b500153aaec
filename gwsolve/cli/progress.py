"""Tell the user, on standard error, what a long run is doing."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 1.0
#: Seconds between updates: on a terminal they overwrite each other, in a log they add up.
_TERMINAL_PERIOD, _LOG_PERIOD = 1.0, 15.0


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def stage(label: str) -> Iterator[None]:
    """Show ``label`` and the time gone, unless the block ends within a second."""
    start, finished, is_terminal = time.monotonic(), threading.Event(), sys.stderr.isatty()
    clear = "\r\x1b[K" if is_terminal else ""

    def report() -> None:
        wait = _QUIET_SECONDS
        while not finished.wait(wait):
            line = f"{clear}{label}… {time.monotonic() - start:.0f} s"
            print(line, end="" if is_terminal else "\n", file=sys.stderr, flush=True)
            wait = _TERMINAL_PERIOD if is_terminal else _LOG_PERIOD

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield
    finally:
        finished.set()
        reporter.join()
        print(clear, end="", file=sys.stderr, flush=True)
