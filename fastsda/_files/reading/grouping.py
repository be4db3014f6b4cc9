"""Each row's group: the value in one column, or the period in which its date falls."""

import sys
from collections.abc import Hashable

import numpy as np
import pyarrow as pa

from fastsda._files.arrays import TEXT, as_arrow, strings
from fastsda._files.reading.file import ReviewFile
from fastsda._files.reading.notes import shown
from fastsda._files.reading.table import Batch


class Grouping:
    """With a `period`, the column holds dates, and the other arguments are as for `DateColumn`."""

    def __init__(
        self,
        file: ReviewFile,
        column: str,
        period: str | None = None,
        order: str | None = None,
        date_format: str | None = None,
    ) -> None:
        self.file = file
        self.column = file.column_named(column, "--by")
        self.period = period
        if period is not None:
            from fastsda._files.reading.dates import DateColumn  # It imports dateutil.

            self._dates = DateColumn(period, order, date_format)

    def of(self, batch: Batch) -> tuple[list[Hashable], np.ndarray]:
        """The groups, with None for a blank, and for each row that has a document its position among them."""
        if self.period is None:
            cells, places = _distinct(self._cells(batch))
            return [cell or None for cell in cells], places
        cells, places = self._add_dates(batch)
        if self._dates.unsettled(cells) and not self.file.is_pipe:
            for other in self.file.batches():
                self._add_dates(other)
                if not self._dates.unsettled(cells):
                    break
        if cell := self._dates.unsettled(cells):
            raise self._fault(
                batch,
                places == cells.index(cell),
                f"could be in {' or '.join(self._dates.possible_periods(cell))}. Pass --dates day-first or "
                "month-first or year-first, or --date-format.",
            )
        return list(self._dates.periods(cells)), places

    def _add_dates(self, batch: Batch) -> tuple[list[str], np.ndarray]:
        cells, places = _distinct(self._dates.shortened(self._cells(batch)))
        for place, cell in enumerate(cells):
            try:
                self._dates.add(cell)
            except ValueError as error:
                raise self._fault(batch, places == place, str(error)) from None
        return cells, places

    def _cells(self, batch: Batch) -> pa.Array:
        cells = batch.block.texts(self.column)
        if cells is None and (array := batch.block.array(self.column)) is not None and self._may_cast(array):
            cells = array.cast(TEXT)
        if cells is None:
            cells = strings(None if cell is None else str(cell) for cell in batch.block.column(self.column))
        return cells if len(cells) == len(batch.positions) else cells.take(as_arrow(batch.positions))

    def _may_cast(self, array: pa.Array) -> bool:
        """Arrow would print a duration without its unit, and a count of time with an exponent."""
        if pa.types.is_floating(array.type):
            return self.period is None
        if sys.platform == "win32" and getattr(array.type, "tz", None):
            return False  # there Arrow may have no database of time zones, and Python has tzdata
        return pa.types.is_primitive(array.type) and not pa.types.is_duration(array.type)

    def _fault(self, batch: Batch, has_it: np.ndarray, complaint: str) -> ValueError:
        k = int(np.argmax(has_it))
        cell = shown(self._cells(batch)[k].as_py())
        return ValueError(
            f"on {self.file.place(batch.number(k))}, in {shown(self.column)}, {cell} {complaint}"
        )


def _distinct(cells: pa.Array) -> tuple[list[str], np.ndarray]:
    encoded = cells.dictionary_encode(null_encoding="encode")
    places = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(encoded))
    return [(cell or "").strip() for cell in encoded.dictionary.to_pylist()], places
