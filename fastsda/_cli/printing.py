"""Reports for people go to standard error when standard output may carry rows."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr, flush=True)


def say_read(name: str, notes: Iterable[str]) -> None:
    say(f"{name}:", *(f"  {note}" for note in notes))


def shows_progress() -> bool:
    return sys.stderr.isatty()


def print_json(report: Mapping[str, Any]) -> None:
    print(json.dumps(report, indent=2))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first column is set to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        print(first.ljust(widths[0]), *map(str.rjust, others, widths[1:]), sep="   ")


def tally(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{count:,} {label!r}" for label, count in counts.items())
