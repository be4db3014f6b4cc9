"""The command line. Each command is a module with its options, its work and its printing.

So that help is instant, a command imports only `options` and `printing` at its top. The other shared modules
import the library, and are imported by the functions that need them.
"""

import argparse
import errno
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NoReturn

from fastsda import __version__
from fastsda._cli import adapt, calibrate, demo, evaluate, predict, reproduce, sample, train
from fastsda._cli.printing import harmless, say

_EXAMPLES = """\
examples:
  fastsda demo
  fastsda adapt books.csv kitchen.csv -o labelled.csv --model kitchen.fsda
  fastsda train labelled/ --model topics.fsda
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
    if sys.stdout is None:  # as after `>&-`, which is in order if nothing is to be printed
        sys.stdout = io.TextIOWrapper(_ClosedOutput(), "utf-8", write_through=True)
    if sys.stderr is None:  # or messages would be printed among the rows
        sys.stderr = io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the console's encoding
    try:
        with _cleaning_up_on_signals():
            arguments.run(arguments)
        sys.stdout.flush()
    except _Terminated as stop:
        return _stop(128 + stop.args[0], "fastsda: terminated")
    except KeyboardInterrupt:
        return _stop(130, "fastsda: interrupted")
    except _EXPLAINED as error:
        if _is_broken_pipe(error):  # the reader, `head` for example, has had enough
            return _stop(141)
        return _stop(1, f"fastsda: error: {_message(error)}")
    return 0


class _ClosedOutput(io.RawIOBase):
    def writable(self) -> bool:
        return True

    def write(self, data: object) -> NoReturn:
        raise OSError(errno.EBADF, "Standard output is closed. Leave it open, or redirect it to a file.")


def _is_broken_pipe(error: Exception) -> bool:
    """Windows calls that an invalid argument, as it does a file's name that it cannot take."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and is_invalid)


class _Terminated(KeyboardInterrupt):
    """Its argument is the signal's number."""


@contextmanager
def _cleaning_up_on_signals() -> Iterator[None]:
    """Let SIGTERM and SIGHUP unwind as Ctrl-C does, unless they are ignored or handled already."""

    def terminate(number: int, frame: FrameType | None) -> None:
        raise _Terminated(number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [number for number in numbers if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, terminate)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(harmless(message))  # it may quote a file's name


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="fastsda",
        description="Label texts of one kind, given labelled texts of another.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"fastsda {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (demo, adapt, train, sample, calibrate, predict, evaluate, reproduce):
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
