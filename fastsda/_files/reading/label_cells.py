"""From a block's cells to each row's label, or its several labels."""

import ast
import re
from collections.abc import Container, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from fastsda._files.reading.labels import label_key, labels_in

#: One spelling or several. An empty tuple says that no label applies, and None says nothing.
Spelt: TypeAlias = str | tuple[str, ...] | None

#: How joined text says that no label applies.
NO_LABEL = "(none)"
NO_LABEL_KEYS = frozenset({NO_LABEL, "none"})

_TICKS = {
    **dict.fromkeys([1, "true", "yes", "y", "x"], True),
    **dict.fromkeys([0, "false", "no", "n"], False),
}
_WRITTEN_LIST = re.compile(r"""\s*(\[\s*\]|set\(\)|[\[{]\s*['"].{0,20000}['"]\s*[\]}])\s*""", re.DOTALL)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")


def spelt(cell: Any, separators: str = "", whole: Container[Any] = ()) -> Spelt:
    """A cell may be a list, the text of one, or joined by a separator, unless its key is in `whole`."""
    if isinstance(cell, str) and _WRITTEN_LIST.fullmatch(cell) and not cell.startswith(('{"', "[{")):
        with suppress(ValueError, SyntaxError):  # JSON, Python and NumPy all quote each label
            cell = list(map(ast.literal_eval, _QUOTED.findall(cell)))
    elif isinstance(cell, str) and separators and (key := label_key(cell)) is not None and key not in whole:
        mark = next((mark for mark in separators if mark in cell), None)
        cell = cell if mark is None else [part.strip() for part in cell.split(mark)]
    found = tuple(dict.fromkeys(map(str, labels_in(cell))))
    return found[0] if len(found) == 1 else found if found or isinstance(cell, list) else None


def ticked(names: Sequence[str], cells: Sequence[Any]) -> Spelt:
    """The names of the columns that have a 1. A row of blanks is not labelled."""
    keys = list(map(label_key, cells))
    for name, key, cell in zip(names, keys, cells, strict=True):
        if key is not None and key not in _TICKS:
            raise ValueError(f"{name!r:.40} has {cell!r:.40}. With a column for each label, write 1 or 0.")
    if all(key is None for key in keys):
        return None
    return tuple(name for name, key in zip(names, keys, strict=True) if key is not None and _TICKS[key])


def spellings_of(label: Spelt) -> tuple[str, ...]:
    return (label,) if isinstance(label, str) else label or ()
