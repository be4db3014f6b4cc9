"""The command line: parsing and printing. Help is instant, as commands import the library only to run."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from fastsda import __version__
from fastsda._cli import adapt, calibrate, demo, evaluate, predict, reproduce, sample
from fastsda._cli.printing import say

_EXAMPLES = """\
examples:
  fastsda demo
  fastsda adapt books.csv kitchen.csv -o labelled.csv --model kitchen.fsda
  fastsda sample kitchen.csv -n 50 -o check.xlsx
  fastsda calibrate kitchen.fsda check.xlsx --model calibrated.fsda
  fastsda predict calibrated.fsda kitchen.csv -o labelled.csv --report kitchen.html
  fastsda evaluate kitchen.fsda checked.csv
  fastsda reproduce benchmark -o report/
"""

#: What the library raises for a user's mistake or a machine's limit, always with a message that explains.
_EXPLAINED = (ValueError, OSError, MemoryError, FloatingPointError, ImportError, RuntimeError)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the console's encoding
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, `head` for example, has had enough
        return _stop(141)
    except KeyboardInterrupt:
        return _stop(130, "fastsda: interrupted")
    except _EXPLAINED as error:
        return _stop(1, f"fastsda: error: {_message(error)}")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fastsda",
        description="Label texts of one kind, given labelled texts of another.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"fastsda {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (demo, adapt, sample, calibrate, predict, evaluate, reproduce):
        command = commands.add_parser(
            module.__name__.rpartition(".")[2],
            help=module.__doc__,
            description=module.__doc__,
            epilog=module.EXAMPLES,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # or a new option could break a script
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _stop(status: int, message: str | None = None) -> int:
    if message is not None:
        with suppress(OSError):
            say(*message.split("\n"))
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would flush it again at exit, complain, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__
