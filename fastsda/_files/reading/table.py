"""The one shape to which every format is reduced."""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

from fastsda._files.reading.limits import check_columns, sample_of

Cells = dict[str, Any]
NumberedCells = tuple[int, Cells]
Kind = Literal["text", "terms", "matrix"]


@dataclass(frozen=True)
class Table:
    """Rows of named cells.

    Attributes
    ----------
    format : str
        What to call the format, for the user.
    rows : callable
        Starts a pass over the rows, each with its number.
    columns : list of str or None
        None where each row names its own cells, as in JSON.
    unit : str
        What the row numbers count.
    has_header : bool
        False where the column names are made up.
    kind : {"text", "terms", "matrix"}
        What the documents are.
    """

    format: str
    rows: Callable[[], Iterator[NumberedCells]]
    columns: list[str] | None = None
    unit: str = "line"
    has_header: bool = True
    kind: Kind = "text"

    def sample(self) -> list[Cells]:
        return [cells for _, cells in sample_of(self.rows())]


def free_name(name: str, taken: Container[str]) -> str:
    """Return `name`, or the first of ``name_2``, ``name_3``, ... that is not taken."""
    if name not in taken:
        return name
    return next(numbered for number in count(2) if (numbered := f"{name}_{number}") not in taken)


def named_cells(pairs: list[tuple[str, Any]]) -> Cells:
    """Make a row of (name, value) pairs. A repeated name is numbered, so that no value is lost."""
    cells = dict(pairs)
    if len(cells) == len(pairs):
        return cells
    check_columns(len(pairs))
    taken, next_number, cells = set(cells), dict.fromkeys(cells, 2), {}
    for name, value in pairs:
        unique = name
        while name in cells and unique in taken:
            unique = f"{name}_{next_number[name]}"
            next_number[name] += 1
        taken.add(unique)
        cells[unique] = value
    return cells


def flattened(cells: Cells) -> Cells:
    """Give the cells of nested objects dotted names, such as ``review.text``."""
    flat = {}
    for name, value in cells.items():
        if isinstance(value, dict):
            flat.update({f"{name}.{inner}": cell for inner, cell in flattened(value).items()})
        else:
            flat[name] = value
    return flat


def names_in(rows: Iterable[Cells]) -> list[str]:
    """Return every cell name, in order of first appearance."""
    names = list(dict.fromkeys(name for cells in rows for name in cells))
    check_columns(len(names))
    return names


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and (not cell or cell.isspace()))
