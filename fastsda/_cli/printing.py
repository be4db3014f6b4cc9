"""Messages for people go to standard error when standard output may carry rows."""

import json
import os
import re
import shlex
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastsda._files import Label

#: What a terminal would obey and not show: control characters, and changes of the writing's direction.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
#: What cmd.exe or PowerShell obeys even within double quotes. No escape suits both.
_UNQUOTABLE_ON_WINDOWS = re.compile(f'["$`\u201c-\u201e]|%(?=.*%)|{_CONTROL.pattern}', re.DOTALL)
_MAX_LABELS = 30


def say(*lines: str) -> None:
    if lines:
        print(*map(harmless, lines), sep="\n", file=sys.stderr, flush=True)


def show(*lines: str) -> None:
    """Print results on standard output."""
    print(*map(harmless, lines), sep="\n", flush=True)


def say_read(name: str, notes: Iterable[str]) -> None:
    if lines := [f"  {note}" for note in notes]:
        say(f"{name}:", *lines)


def shows_progress() -> bool:
    return sys.stderr.isatty()


def print_json(report: Mapping[str, object]) -> None:
    print(json.dumps(report, indent=2))


def table(rows: Sequence[Sequence[object]], indent: str = "") -> list[str]:
    """The first column is set to the left, and the others to the right."""
    cells = [[harmless(str(cell)) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        first, *others = (
            (cell, " " * (width - _width(cell))) for cell, width in zip(row, widths, strict=True)
        )
        lines.append(indent + "   ".join(["".join(first), *(gap + cell for cell, gap in others)]).rstrip())
    return lines


def tally(values: "Mapping[Label, float]", form: str = ",") -> str:
    """Each label after its count or share. Of very many labels, the commonest."""
    if (n_more := len(values) - _MAX_LABELS) <= 0:
        return ", ".join(f"{value:{form}} {_named(label)}" for label, value in values.items())
    commonest = sorted(values.items(), key=lambda item: -item[1])[:_MAX_LABELS]
    return f"{tally(dict(commonest), form)}, and {n_more:,} more labels"


def _named(label: "Label") -> str:
    """A bare number would run into the count before it."""
    return repr(label) if isinstance(label, str) else f"of class {label!r}"


def command(*words: str) -> str:
    """A line that a shell splits into just these words, whatever they hold."""
    return " ".join(map(_quoted_for_windows if os.name == "nt" else _quoted, ["fastsda", *words]))


def as_path(name: str) -> str:
    """So that it is not taken for an option."""
    return os.path.join(os.curdir, name) if name.startswith("-") else name


def unused_name(stem: str, suffix: str) -> str:
    """A command that we suggest must not replace a file."""
    names = (f"{stem}{f'_{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _quoted(word: str) -> str:
    if not _CONTROL.search(word):
        return shlex.quote(word)
    # Dollar quotes let each byte be written as an escape.
    return "$'" + "".join(chr(b) if bytes([b]).isalnum() else f"\\x{b:02x}" for b in os.fsencode(word)) + "'"


def _quoted_for_windows(word: str) -> str:
    """A character that cannot be quoted is shown as a question mark, for the user to put back."""
    if re.fullmatch(r"[\w./\\:+-]+", word) and not re.match("-.*[.:]", word):  # PowerShell splits "-a.b"
        return word
    closing_backslashes = word[len(word.rstrip("\\")) :]  # doubled, or the last would escape the quote
    return f'"{_UNQUOTABLE_ON_WINDOWS.sub("?", word)}{closing_backslashes}"'


def harmless(text: str) -> str:
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)


def _width(text: str) -> int:
    """In a terminal's cells, of which a Chinese character takes two, and an accent none."""
    widths = (unicodedata.east_asian_width(c) for c in text if not unicodedata.combining(c))
    return sum(2 if width in "WF" else 1 for width in widths)
