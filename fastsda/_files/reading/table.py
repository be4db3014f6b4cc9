"""The one shape to which every format is reduced: blocks of rows, and then batches of documents."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, islice
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa

from fastsda._files.arrays import TEXT, as_arrow
from fastsda._files.arrow_types import Period, plain
from fastsda._files.reading.labels import Spelt
from fastsda._files.reading.limits import SAMPLE_ROWS, check_columns

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Cells = dict[str, Any]
T = TypeVar("T")


#: Texts, ``{term: count}`` mappings, or the rows of a matrix.
Documents: TypeAlias = "list[Any] | pa.Array | csr_array"


@dataclass(frozen=True)
class Block:
    """Consecutive rows, with the number of each.

    The cells are a record batch, unless a column may hold several types, as in JSON and in a workbook.
    `headings` has the numbers of the rows that belong to the header, which are copied but are no data.
    """

    numbers: Sequence[int]
    cells: pa.RecordBatch | list[Cells]
    headings: frozenset[int] = frozenset()

    def __getitem__(self, rows: slice) -> "Block":
        return Block(self.numbers[rows], self.cells[rows], self.headings)

    def take(self, rows: np.ndarray) -> "Block":
        numbers = [self.numbers[row] for row in rows.tolist()]
        if isinstance(self.cells, list):
            return Block(numbers, [self.cells[row] for row in rows.tolist()], self.headings)
        return Block(numbers, _take(self.cells, rows), self.headings)

    def select(self, names: Sequence[str]) -> "Block":
        """Only these columns. A nested field becomes a column of its own."""
        if isinstance(self.cells, list):
            rows = zip(*map(self.column, names), strict=True)
            return Block(self.numbers, [dict(zip(names, row, strict=True)) for row in rows], self.headings)
        return Block(self.numbers, pa.record_batch(list(map(self.array, names)), names), self.headings)

    def names_like(self, names: Sequence[str]) -> list[str]:
        """Its own names that differ from one of these in no more than case and spaces."""
        keys = {name.lower() for name in names}
        own = names_in(self.cells) if isinstance(self.cells, list) else self.cells.schema.names
        return [name for name in own if name.strip().lower() in keys]

    def array(self, name: str) -> pa.Array | None:
        """A column of a record batch. The name may be that of a nested field, such as ``review.text``."""
        if isinstance(self.cells, list):
            return None
        if (position := self.cells.schema.get_field_index(name)) >= 0:
            return self.cells.column(position)
        parents = (name[:end] for end, letter in enumerate(name) if letter == ".")
        positions = {parent: self.cells.schema.get_field_index(parent) for parent in parents}
        return _field(name, [(parent, self.cells.column(k)) for parent, k in positions.items() if k >= 0])

    def texts(self, name: str) -> pa.Array | None:
        """That column, if it is one of strings or of periods."""
        if (array := self.array(name)) is None:
            return None
        if isinstance(array.type, Period):
            return array.type.texts(array)
        return array.cast(TEXT) if plain(array.type) in (pa.string(), TEXT) else None

    def column(self, name: str) -> list[Any]:
        """With None for NaN, which is how pandas writes a missing value."""
        return [None if cell != cell else cell for cell in self.written(name)]

    def written(self, name: str) -> list[Any]:
        if isinstance(self.cells, list):
            return [row[name] if name in row else flattened(row).get(name) for row in self.cells]
        return [None] * len(self.numbers) if (array := self.array(name)) is None else _from_arrow(array)

    def rows(self) -> list[Cells]:
        if isinstance(self.cells, list):
            return self.cells
        names = self.cells.schema.names
        columns = map(self.column, names)
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def data_rows(self) -> list[Cells]:
        return [row for n, row in zip(self.numbers, self.rows(), strict=True) if n not in self.headings]


@dataclass(frozen=True)
class ParsedTable:
    format: str  # What to call it, for the user.
    blocks: Callable[[], Iterator[Block]]  # Starts a pass.
    columns: list[str] | None = None  # None where each row names its own cells.
    has_header: bool = True  # False where the names are made up.
    kind: Literal["text", "terms", "matrix"] = "text"
    schema: pa.Schema | None = None  # That of the blocks, if they are record batches.
    options: Mapping[str, Any] = field(default_factory=dict)  # Those that read another file as this one.
    header: Sequence[Any] = ()  # The names as they are written, which may repeat.
    count_rows: Callable[[], int] = lambda: 0  # As far as the format tells without being parsed.
    fixed_dictionaries: bool = False  # Whether all the blocks of a column share one dictionary.


def _field(name: str, columns: Iterable[tuple[str, pa.Array]]) -> pa.Array | None:
    if name in (named := dict(columns)):
        return named[name]
    inner = [
        (f"{parent}.{child.name}", values)
        for parent, array in named.items()
        if name.startswith(f"{parent}.") and pa.types.is_struct(array.type)
        for child, values in zip(array.type, array.flatten(), strict=True)
    ]
    return _field(name, inner) if inner else None


def _take(batch: pa.RecordBatch, rows: np.ndarray) -> pa.RecordBatch:
    try:
        return batch.take(as_arrow(rows))
    except pa.ArrowNotImplementedError:  # It cannot take from string views.
        decoded = pa.schema(field.with_type(plain(field.type)) for field in batch.schema)
        return batch.cast(decoded).take(as_arrow(rows)).cast(batch.schema)


def _from_arrow(array: pa.Array) -> list[Any]:
    if isinstance(array.type, Period):
        array = array.type.texts(array)
    elif array.type == pa.float32():  # So that 0.1 stays 0.1.
        array = array.cast(TEXT).cast(pa.float64())
    try:
        return array.to_pylist()
    except (OverflowError, ValueError, KeyError, pa.ArrowException):
        # Python's dates lack nanoseconds, and end in the year 9999. Arrow can print any cell.
        if len(array) > 1:
            return [cell for row in range(len(array)) for cell in _from_arrow(array[row : row + 1])]
        with suppress(pa.ArrowException):
            return array.cast(TEXT).to_pylist()
        return [" ".join(array.to_string(window=2**30, container_window=2**30).split())]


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
    cells = Cells()
    numbers = {name: count(2) for name in names}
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
    return not cell or cell.isspace() if isinstance(cell, str) else cell is None or cell != cell


@dataclass(frozen=True)
class Batch:
    """Only the rows at `positions` have a document. `found` has those, and `X` has them for an estimator.

    Texts stay in Arrow's buffers. The methods that take a `k` make Python objects of the kth document.
    """

    block: Block
    labels: list[Spelt]
    positions: np.ndarray
    found: pa.Array | list[Any]
    X: Documents

    def __len__(self) -> int:
        return len(self.block.numbers)

    @property
    def labels_of_documents(self) -> list[Spelt]:
        return list(map(self.labels.__getitem__, self.positions.tolist()))

    def documents(self) -> list[Any]:
        return self.found if isinstance(self.found, list) else self.found.to_pylist()

    def document(self, k: int) -> Any:
        return self.found[k] if isinstance(self.found, list) else self.found[k].as_py()

    def number(self, k: int) -> int:
        return self.block.numbers[self.positions[k]]

    def cells(self, k: int) -> Cells:
        return self.block[self.positions[k] : self.positions[k] + 1].rows()[0]

    def spread(self, values: np.ndarray) -> pa.Array:
        """Make a column of a number for each document. A row without one gets a null."""
        column = np.zeros(len(self), values.dtype)
        valid = np.zeros(len(self), bool)
        column[self.positions] = values
        valid[self.positions] = True
        return as_arrow(column, valid)
