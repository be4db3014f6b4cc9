"""Each row's group: the value in one column, or the period in which its date falls."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastsda._files.arrays import as_arrow, strings
from fastsda._files.reading.dates import orders_shown, period_of, without_times
from fastsda._files.reading.file import ReviewFile
from fastsda._files.reading.labels import MARKS, label_key
from fastsda._files.reading.notes import shown
from fastsda._files.reading.table import Batch


@dataclass
class Grouping:
    """`order` is "day-first" or "month-first". If it is None, the file's own dates must settle it."""

    file: ReviewFile
    column: str
    period: str | None = None
    order: str | None = None
    _periods: dict[str, str | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.column = self.file.column_named(self.column, "--by")

    def of(self, batch: Batch) -> tuple[list[Hashable], np.ndarray]:
        """The groups, with None for a blank, and for each row that has a document its position among them."""
        encoded = self._cells(batch).dictionary_encode(null_encoding="encode")
        cells = [(cell or "").strip() for cell in encoded.dictionary.to_pylist()]
        places = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(encoded))
        if self.period is None:
            return [cell or None for cell in cells], places
        if len(self._periods) > 100_000:  # counts of seconds are all different
            self._periods.clear()
        new = [cell for cell in cells if cell not in self._periods]
        self._settle_order(new)
        for cell in new:
            try:
                self._periods[cell] = self._period_of(cell, self.period)
            except ValueError as error:
                number = batch.number(int(np.argmax(places == cells.index(cell))))
                raise ValueError(f"on {self.file.place(number)}, in {shown(self.column)}, {error}") from None
        return [self._periods[cell] for cell in cells], places

    def _period_of(self, cell: str, period: str) -> str | None:
        is_blank = label_key(cell) in {None, "nat", *MARKS}
        return None if is_blank else period_of(cell, period, day_first=self.order == "day-first")

    def _cells(self, batch: Batch) -> pa.Array:
        cells = batch.block.array(self.column)
        if cells is not None and not pa.types.is_nested(cells.type):
            cells = pc.cast(cells, pa.large_string())
        else:
            cells = strings(None if cell is None else str(cell) for cell in batch.block.column(self.column))
        cells = cells if len(cells) == len(batch.positions) else cells.take(as_arrow(batch.positions))
        return cells if self.period is None else without_times(cells)

    def _settle_order(self, cells: list[str]) -> None:
        orders = orders_shown(cells)
        if self.order is None and orders == {"either"} and not self.file.is_pipe:
            for batch in self.file.batches():
                if (
                    orders := orders | orders_shown(filter(None, self._cells(batch).unique().to_pylist()))
                ) - {"either"}:
                    break
        certain = (orders | {self.order}) - {"either", None}
        if len(certain) > 1:
            raise ValueError(
                f"the dates in {shown(self.column)} do not all have the {self.order or 'same'} order. Check "
                "--dates, or write them as 2026-03-05."
            )
        if orders and not certain:
            raise ValueError(
                f"the dates in {shown(self.column)} could have the day or the month first. Pass --dates "
                "day-first or --dates month-first."
            )
        self.order = certain.pop() if certain else None
