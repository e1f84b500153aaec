"""The ``gwsolve`` command."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence

from gwsolve import ConvergenceError, __version__
from gwsolve.cli import demo, reweight, stress
from gwsolve.solvers.closed_forms import one_off

# Exit statuses. 1 is left to the commands, for a check that the data fail.
_BAD_INPUT = 2
_NO_CONVERGENCE = 3
#: New objects between searches for cycles. At Python's own rate those take a fifth of the imports.
_COLLECT_AFTER = 100_000


def run_process() -> int:
    """`main`, where the process does nothing else, so that its collector may be tuned."""
    gc.set_threshold(_COLLECT_AFTER)
    status = main()
    # Every file is closed by now, and searching the libraries' objects would only delay the exit.
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="gwsolve", description="Find the most harmful plausible reweighting of your samples."
    )
    parser.add_argument("--version", action="version", version=f"gwsolve {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (demo, reweight, stress):
        command.add_parser(commands).set_defaults(run=command.run)
    options = parser.parse_args(arguments)
    try:
        with one_off():
            status = options.run(options)
        sys.stdout.flush()
    except (ValueError, ConvergenceError) as error:
        print(f"gwsolve: {error}", file=sys.stderr)
        return _BAD_INPUT if isinstance(error, ValueError) else _NO_CONVERGENCE
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants. Keep the exit flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status or 0
