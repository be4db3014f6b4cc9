"""A table in rows of unnamed cells: its columns, and which of its rows are no data."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median_high
from typing import Any

from fastsda._files.reading.header import (
    column_of,
    count_filled,
    count_headings,
    find_header,
    has_row_names,
)
from fastsda._files.reading.limits import SAMPLE_ROWS, check_columns
from fastsda._files.reading.notes import counted
from fastsda._files.reading.source import ByteSource
from fastsda._files.reading.table import Block, ParsedTable, in_runs, is_blank, named_cells

#: A row's number, and its cells.
Record = tuple[int, Sequence[Any]]


class Grid:
    """What the first rows show. Without a `width`, it is the header's. `plain` lines have no header."""

    def __init__(
        self, sample: list[Record], source: ByteSource, width: int | None = None, plain: bool = False
    ) -> None:
        self._notes = source.notes
        reading = source.reading
        is_whole = len(sample) < SAMPLE_ROWS and not source.paused
        sample = [record for record in sample if count_filled(record[1])]
        rows = [cells for _, cells in sample]
        position = None if plain else find_header(rows, source)
        self.header_number, self.header = (0, []) if position is None else sample[position]
        body = sample[0 if position is None else position + 1 :]
        names = list(self.header)
        below = [cells for _, cells in body]

        if width is None:
            if names and has_row_names(names, below):
                names.insert(0, "")
            width = len(names) or median_high(map(len, rows or [[""]]))
            while width > 1 and is_whole and not column_of([names, *below], width - 1):
                width -= 1  # A separator ends each line.
        check_columns(width)
        self.headings = frozenset(
            number for number, _ in body[: count_headings(names, below) if names else 0]
        )
        numbered = enumerate(padded(names or (["text"] if width == 1 else []), width), 1)
        self.columns = list(named_cells([(f"column {n}" if is_blank(x) else str(x), 0) for n, x in numbered]))

        place = self._notes.place(self.header_number)
        if position:
            self._notes.guess(f"Skipped {counted(position, 'title row')} above the header, which is {place}.")
        elif position is None and reading.header == "auto" and not plain:
            option = reading.option("header")
            self._notes.guess(f"Found no header, so the first row is data. Change with {option}.")
        elif position == 0 and width == 1 and reading.header == "auto":
            self._notes.guess(f"Took {place} for a header. Change with {reading.option('header')}.")
        if self.headings:
            self._notes.guess(f"Took {counted(len(self.headings), 'more row')} for part of the header.")

    def block(self, numbers: Sequence[int], cells: Any, repeats: Sequence[int]) -> Block:
        """`repeats` are the numbers of the rows that have the header again, as files that were joined do."""
        for number in repeats:
            self._notes.repair("Found the header again in {}.", number)
        return Block(numbers, cells, self.headings.union(repeats))


def sheet_table(format: str, rows: Mapping[int, Sequence[Any]], source: ByteSource) -> ParsedTable:
    """Make a table of numbered rows whose cells cannot slip into the wrong column, as in a workbook."""
    grid = Grid(next(in_runs(rows.items())), source, max(map(len, rows.values())) or 1)
    width = len(grid.columns)

    def blocks() -> Iterator[Block]:
        for numbers in in_runs(number for number in rows if number > grid.header_number):
            cells = [dict(zip(grid.columns, padded(rows[n], width), strict=True)) for n in numbers]
            yield grid.block(numbers, cells, [n for n in numbers if grid.header and rows[n] == grid.header])

    has_header = bool(grid.header)
    return ParsedTable(format, blocks, grid.columns, has_header, options={"header": has_header})


def padded(cells: Sequence[Any], width: int) -> list[Any]:
    return [*cells[:width], *[None] * (width - len(cells))]
