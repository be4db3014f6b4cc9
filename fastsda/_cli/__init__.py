"""The command line: parsing and printing. Commands import the library only when they run, so help is instant."""

import argparse
import os
import sys
from collections.abc import Sequence

from fastsda import __version__
from fastsda._cli import adapt, demo, evaluate, predict

_EXAMPLES = """\
examples:
  fastsda demo
  fastsda adapt books.csv kitchen.csv -o labelled.csv --model kitchen.fsda
  fastsda predict kitchen.fsda new_reviews.jsonl -o labelled.csv
  fastsda evaluate kitchen.fsda checked.csv
"""

#: What the library raises for a user's mistake or a machine's limit, always with a message that explains.
_EXPLAINED = (ValueError, OSError, MemoryError, FloatingPointError, ImportError, RuntimeError)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="fastsda",
        description="Label texts of one kind, given labelled texts of another.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"fastsda {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (demo, adapt, predict, evaluate):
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

    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, `head` for example, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print("fastsda: interrupted", file=sys.stderr)
        return 130
    except _EXPLAINED as error:
        print(f"fastsda: error: {_message(error)}", file=sys.stderr)
        return 1
    return 0


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__
