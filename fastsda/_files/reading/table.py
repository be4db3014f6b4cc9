"""The one shape to which every format is reduced."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, Literal, TypeVar

from fastsda._files.reading.limits import SAMPLE_ROWS, check_columns

Cells = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Block:
    """Consecutive rows, with the number of each.

    The cells are held by column, as that spares an object for each row. A column may be an Arrow array.
    Only where each row names its own cells, as in JSON, are they a list of rows.
    """

    numbers: Sequence[int]
    cells: dict[str, Any] | list[Cells]

    def __getitem__(self, rows: slice) -> "Block":
        if isinstance(self.cells, list):
            return Block(self.numbers[rows], self.cells[rows])
        return Block(self.numbers[rows], {name: column[rows] for name, column in self.cells.items()})

    def column(self, name: str) -> Sequence[Any]:
        """The name may be that of a nested field, such as ``review.text``."""
        if isinstance(self.cells, list) or name not in self.cells:
            return [row[name] if name in row else flattened(row).get(name) for row in self.rows()]
        return _from_arrow(column, name) if hasattr(column := self.cells[name], "to_pylist") else column

    def rows(self) -> list[Cells]:
        if isinstance(self.cells, list):
            return self.cells
        return [
            dict(zip(self.cells, row, strict=True)) for row in zip(*map(self.column, self.cells), strict=True)
        ]


@dataclass(frozen=True)
class Table:
    format: str  # What to call it, for the user.
    blocks: Callable[[], Iterator[Block]]  # Starts a pass.
    columns: list[str] | None = None  # None where each row names its own cells.
    has_header: bool = True  # False where the names are made up.
    kind: Literal["text", "terms", "matrix"] = "text"
    schema: Any = None  # Arrow's, where the file has one.


def _from_arrow(column: Any, name: str) -> list[Any]:
    if column.type == "float32":  # So that 0.1 stays 0.1.
        column = column.cast("string").cast("float64")
    try:
        cells = column.to_pylist()
    except (OverflowError, ValueError) as error:  # Python's dates lack nanoseconds, and end in the year 9999.
        if column.type.num_fields:
            raise ValueError(f"the column {name!r} cannot be read ({error}). Remove it.") from None
        cells = column.cast("string").to_pylist()
    return [None if cell != cell else cell for cell in cells]  # NaN is a missing value.


def blocks_of(pieces: Iterable[Iterable[tuple[int, Cells]]]) -> Iterator[Block]:
    """Make a block of each run of numbered rows."""
    for rows in filter(None, map(list, pieces)):
        yield Block([number for number, _ in rows], [cells for _, cells in rows])


def in_runs(items: Iterable[T]) -> Iterator[list[T]]:
    stream = iter(items)
    return iter(lambda: list(islice(stream, SAMPLE_ROWS)), [])


def free_name(name: str, taken: Container[str]) -> str:
    """Return `name`, or the first of ``name_2``, ``name_3``, ... that is not taken."""
    return next(free for n in count(1) if (free := f"{name}_{n}" if n > 1 else name) not in taken)


def named_cells(pairs: list[tuple[str, Any]]) -> Cells:
    """Make a row of (name, value) pairs. A repeated name is numbered, so that no value is lost."""
    if len(names := dict(pairs)) == len(pairs):
        return names
    check_columns(len(pairs))
    cells, numbers = Cells(), {name: count(2) for name in names}
    for name, value in pairs:
        unique = name
        while unique in cells or (unique != name and unique in names):
            unique = f"{name}_{next(numbers[name])}"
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


def names_in(rows: Iterable[Iterable[str]]) -> list[str]:
    """Return every cell name, in order of first appearance."""
    names = list(dict.fromkeys(name for cells in rows for name in cells))
    check_columns(len(names))
    return names


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and (not cell or cell.isspace()))
