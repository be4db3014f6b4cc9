"""Consecutive rows, with the document and the label of each."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from fastsda._files.arrays import as_arrow
from fastsda._files.reading.label_cells import Spelt
from fastsda._files.reading.table import Block, Cells

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: Texts, ``{term: count}`` mappings, or the rows of a matrix.
Documents: TypeAlias = "list[Any] | pa.Array | csr_array"


class Row(NamedTuple):
    number: int  # Where it begins, for `ReviewFile.place`.
    cells: Cells  # As the file has them.
    document: Any  # Its text, {term: count} or {index: value}; None if it has no text.
    label: Spelt  # As the file spells it.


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

    def rows(self) -> list[Row]:
        documents = dict(zip(self.positions.tolist(), self.documents(), strict=True))
        return list(
            map(Row, self.block.numbers, self.block.rows(), map(documents.get, range(len(self))), self.labels)
        )

    def spread(self, values: np.ndarray) -> pa.Array:
        """Make a column of a number for each document. A row without one gets a null."""
        column = np.zeros(len(self), values.dtype)
        valid = np.zeros(len(self), bool)
        column[self.positions] = values
        valid[self.positions] = True
        return as_arrow(column, valid)
