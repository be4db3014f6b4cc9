"""Find the table in rows of unnamed cells: its header, and the title rows above it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from statistics import median_high
from typing import Any, NamedTuple

from fastsda._files.reading.labels import is_typical_label, label_key
from fastsda._files.reading.limits import SAMPLE_ROWS, check_columns
from fastsda._files.reading.names import is_known
from fastsda._files.reading.notes import counted, listed
from fastsda._files.reading.source import Source
from fastsda._files.reading.table import Block, Table, in_runs, is_blank, named_cells

Rows = Sequence[Sequence[Any]]

MAX_TITLE_ROWS = 30


class Records(NamedTuple):
    """Consecutive rows of unnamed cells, with the number of each."""

    numbers: list[int]
    rows: list[Sequence[Any]]


def grid_table(format: str, records: Callable[[], Iterator[Records]], source: Source) -> Table:
    """Make a table of text, in which a row of another width than the header's is suspect."""
    return _Grid(records, source, None).table(format)


def sheet_table(format: str, rows: dict[int, Sequence[Any]], source: Source) -> Table:
    """Make a table of numbered rows whose cells cannot slip into the wrong column, as in a workbook."""

    def records() -> Iterator[Records]:
        return (Records(numbers, [rows[number] for number in numbers]) for numbers in in_runs(rows))

    return _Grid(records, source, max(map(len, rows.values()))).table(format)


class _Grid:
    def __init__(self, records: Callable[[], Iterator[Records]], source: Source, width: int | None) -> None:
        self._records, self._source, self._is_text = records, source, width is None
        sample = source.sample(
            [pair for pair in zip(*block, strict=True) if _is_row(pair[1])] for block in records()
        )
        rows = [cells for _, cells in sample]
        self._position = position = find_header(rows, source)
        self._header_number, self._header = (0, []) if position is None else sample[position]
        if width is None:
            width = len(self._header) or median_high(map(len, rows or [[""]]))
            is_whole = len(sample) < SAMPLE_ROWS and not source.paused
            while width > 1 and is_whole and not _column(rows[position:], width - 1):
                width -= 1  # A separator ends each line.
        check_columns(width)
        names = enumerate(_padded(self._header or ["text"] * (width == 1), width), 1)
        self._columns = list(named_cells([(f"column {n}" if is_blank(x) else str(x), 0) for n, x in names]))

        body = [pair for pair in sample if pair[0] > self._header_number and self._is_text]
        for (number, cells), (_, following) in pairwise(body):
            if min(len(cells), len(following)) > 1 and len(cells) + len(following) == width + 1:
                raise self._misshapen(number, cells)  # One row, broken in two.
        self._has_short_rows = any(len(cells) < width for _, cells in body)  # Some programs write so.

    def table(self, format: str) -> Table:
        notes, reading = self._source.notes, self._source.reading
        if self._position:
            titles = counted(self._position, "title row")
            notes.guess(f"Skipped {titles} above the header, which is {notes.place(self._header_number)}.")
        elif self._position is None and reading.header == "auto":
            notes.guess(f"Found no header, so the first row is data. Change with {reading.option('header')}.")
        return Table(format, self._blocks, self._columns, has_header=self._position is not None)

    def _blocks(self) -> Iterator[Block]:
        for numbers, rows in self._records():
            if not self._is_tidy(numbers, rows):
                kept = [pair for pair in zip(numbers, rows, strict=True) if self._keeps(*pair)]
                numbers, rows = [n for n, _ in kept], [_padded(c, len(self._columns)) for _, c in kept]
            if rows:
                yield Block(numbers, dict(zip(self._columns, zip(*rows, strict=True), strict=True)))

    def _is_tidy(self, numbers: list[int], rows: Rows) -> bool:
        """The usual case, told without a step for each row."""
        if not self._is_text or set(map(len, rows)) != {len(self._columns)} or self._header in rows:
            return False
        return numbers[0] > self._header_number and all(map(str.strip, map(itemgetter(0), rows)))

    def _keeps(self, number: int, cells: Sequence[Any]) -> bool:
        repair, width = self._source.notes.repair, len(self._columns)
        if number <= self._header_number:
            return False
        if cells == self._header or not _is_row(cells):
            repair("Skipped {} with empty cells only, or with the header again.", number)
            return False
        is_short = self._is_text and len(cells) < width
        if _filled(cells[width:]) or (is_short and not self._has_short_rows):
            raise self._misshapen(number, cells)
        if is_short:
            repair("Took the cells that short rows lack to be empty, in {}.", number)
        return True

    def _misshapen(self, number: int, cells: Sequence[Any]) -> ValueError:
        option = self._source.reading.option
        return ValueError(
            f"{self._source.notes.place(number)} has {counted(len(cells), 'cell')}, but the table has "
            f"{counted(len(self._columns), 'column')}: {listed(self._columns)}. "
            "Put double quotes around text that holds a separator or a line break, "
            f"or check {option('separator')} and {option('quote')}."
        )


def find_known_header(rows: Rows, wanted: Collection[str]) -> int | None:
    """Return the position of the row with the most column names that we know, if any has one."""
    scores, widest = [], 0
    for position, cells in enumerate(rows[:MAX_TITLE_ROWS]):
        known, filled = sum(is_known(cell, wanted) for cell in cells), _filled(cells)
        if known < 2 and filled > 1:
            others = [row for row in rows[position + 1 :] if row != cells]
            recurring = [cell for index, cell in enumerate(cells) if cell in _column(others, index)]
            if recurring and not all(map(is_short, cells)):
                break  # Prose, and a value that recurs in its column, are signs of data.
            if any(
                filled <= widest or is_known(cell, wanted) or is_typical_label(cell) for cell in recurring
            ):
                known = 0
        # A name may be a year or a sentiment, unless a row as full stands above it.
        if known > 1 or (known and (filled > widest or not any(map(is_typical_label, cells)))):
            scores.append((known, filled, -position))
        widest = max(widest, filled)
    if not scores:
        return None
    _, filled, negated = max(scores)
    # A lone "Reviews" above a wide table is its title, and a lone "Comments" far down is a document.
    names, is_narrow = rows[-negated], median_high(map(_filled, rows)) <= 1
    is_index = len(names) > 1 and is_blank(names[0])  # pandas leaves its name blank, as in `,text`.
    return -negated if filled > 1 or is_index or (is_narrow and (len(names) > 1 or -negated <= 2)) else None


def is_short(cell: Any) -> bool:
    return len(str(cell).split()) <= 3


def find_header(rows: Rows, source: Source) -> int | None:
    if not rows or source.reading.header is False:
        return None
    if (position := find_known_header(rows, source.reading.wanted)) is not None:
        return position
    index = [cells[0] for cells in rows if cells[1:]]
    if index[2:] and index == ["", *map(str, range(len(rows) - 1))]:  # As pandas writes it.
        return 0
    usual = median_high(map(_filled, rows))
    titles = next((k for k, cells in enumerate(rows[: MAX_TITLE_ROWS + 1]) if 2 * _filled(cells) > usual), 0)
    if source.reading.header is True or _differs_from_data(rows[titles], rows[titles + 1 :], usual):
        return titles
    return None


def _differs_from_data(names: Sequence[Any], below: Rows, usual: int) -> bool:
    """Whether a row of unknown words is a header, judged by the columns beneath it."""
    columns = [(name, _column(below, index)) for index, name in enumerate(names) if not is_blank(name)]
    words = [str(name) for name, _ in columns]
    if words and words == [str(number) for number in range(len(words))]:  # From a frame without names.
        return True
    if usual < 2:
        return False
    is_terse = all(is_short(word) and not word.endswith((".", "!")) for word in words)
    has_value = any(map(is_typical_label, words))
    for name, column in columns:
        if column and label_key(name) and not is_typical_label(name) and all(map(is_typical_label, column)):
            return is_terse or not has_value
    recurs = any(label_key(name) in map(label_key, column) for name, column in columns)
    # A name such as "Positive" or "2024" is no value of a column that holds a few others, again and again.
    is_foreign = (
        all(len(word.split()) == 1 for word in words)
        and any(2 * sum(map(is_short, column)) < len(column) for _, column in columns)
        and all(
            0 < 4 * len(set(map(label_key, column))) <= len(column)
            for name, column in columns
            if is_typical_label(name)
        )
    )
    return is_terse and not recurs and (is_foreign or not has_value)


def _is_row(cells: Sequence[Any]) -> bool:
    return len(cells) == 1 or _filled(cells) > 0  # A lone empty cell is a row without text.


def _padded(cells: Sequence[Any], width: int) -> list[Any]:
    return [*cells[:width], *[None] * (width - len(cells))]


def _column(rows: Rows, index: int) -> list[Any]:
    return [cells[index] for cells in rows if index < len(cells) and not is_blank(cells[index])]


def _filled(cells: Sequence[Any]) -> int:
    return len(cells) - sum(map(is_blank, cells))
