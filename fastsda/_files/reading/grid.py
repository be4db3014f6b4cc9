"""Find the table in rows of unnamed cells: its header, and the title rows above it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice, pairwise, takewhile
from statistics import median_high
from typing import Any

from fastsda._files.reading.labels import is_typical_label, label_key
from fastsda._files.reading.limits import check_columns, sample_of
from fastsda._files.reading.names import is_known
from fastsda._files.reading.table import NumberedCells, Table, is_blank, named_cells
from fastsda._files.reading.wording import counted

Record = tuple[int, Sequence[Any]]

MAX_TITLE_ROWS = 30
_MAX_NAME_WORDS = 3


def grid_table(
    format: str,
    records: Callable[[], Iterator[Record]],
    wanted: Collection[str],
    notes: list[str],
    *,
    unit: str = "line",
    width: int | None = None,
) -> Table:
    """Make a table of numbered records.

    `wanted` holds the column names that the user gave. `width` is given where cells cannot slip into
    the wrong column, as in a workbook; otherwise a row of another width than the header's is suspect.
    """

    def filled_records() -> Iterator[Record]:
        # A lone empty cell is how a one-column file writes a row without text.
        return (record for record in records() if len(record[1]) == 1 or not all(map(is_blank, record[1])))

    sample = sample_of(filled_records())
    position = find_header([cells for _, cells in sample], wanted)
    first_row = 0 if position is None else position + 1
    header = [] if position is None else list(sample[position][1])
    body = sample[first_row:]
    ragged = width is not None
    if width is None:
        width = _width(header, [cells for _, cells in body])
        ragged = _accept_short_rows(body, width, unit, notes)
    check_columns(width)
    columns = _column_names(header, width)

    if position:
        notes.append(f"Skipped {counted(position, 'title row')} above the header.")
    elif position is None:
        notes.append(f"Found no header, so the first {unit} is data.")

    def rows() -> Iterator[NumberedCells]:
        for number, cells in islice(filled_records(), first_row, None):
            if cells == header:  # Repeated where files were joined.
                continue
            if len(cells) != width:
                if _filled(cells[width:]) or (len(cells) < width and not ragged):
                    raise _shape_error(f"{unit} {number}", len(cells), width)
                cells = [*cells[:width], *[None] * (width - len(cells))]
            yield number, dict(zip(columns, cells, strict=True))

    return Table(format, rows, columns, unit, has_header=position is not None)


def find_header(rows: Sequence[Sequence[Any]], wanted: Collection[str]) -> int | None:
    """Return the position of the header among the first rows, if there is one."""
    if not rows:
        return None
    position = find_known_header(rows, wanted)
    if position is not None:
        return position
    usual = median_high(map(_filled, rows))
    titles = len(list(takewhile(lambda cells: 2 * _filled(cells) <= usual, rows[:MAX_TITLE_ROWS])))
    return titles if usual > 1 and _differs_from_data(rows[titles], rows[titles + 1 :]) else None


def find_known_header(rows: Sequence[Sequence[Any]], wanted: Collection[str]) -> int | None:
    """Return the position of the row with the most column names that we know, if any has one."""
    scores = []
    for position, cells in enumerate(rows[:MAX_TITLE_ROWS]):
        if _is_data(cells, rows[position + 1 :]):
            break
        known = sum(is_known(cell, wanted) for cell in cells)
        if known and not any(map(is_typical_label, cells)):
            scores.append((known, _filled(cells), -position))
    if not scores:
        return None
    _, filled, negated = max(scores)
    # A lone "Reviews" above a wide table is its title.
    return -negated if filled > 1 or _is_one_column(rows, -negated) else None


def _is_data(cells: Sequence[Any], below: Sequence[Sequence[Any]]) -> bool:
    """Whether a row has prose, and a value that recurs in its column, as neither a title nor a header has."""
    if _filled(cells) < 2 or all(len(str(cell).split()) <= _MAX_NAME_WORDS for cell in cells):
        return False
    others = [row for row in below if row != cells]
    return any(cell in _column(others, index) for index, cell in enumerate(cells))


def _is_one_column(rows: Sequence[Sequence[Any]], header: int) -> bool:
    # pandas leaves the name of its index blank, as in `,text`.
    names = rows[header]
    if len(names) > 1:
        return is_blank(names[0]) or median_high(map(_filled, rows)) == 1
    # Further down, a lone "Comments" is as likely to be a document, unless only a title precedes it.
    return header <= 2 and median_high(map(_filled, rows)) <= 1


def _differs_from_data(names: Sequence[Any], below: Sequence[Sequence[Any]]) -> bool:
    """Whether a row of unknown words is a header, judged by the columns beneath it."""
    labels = [str(name) for name in names if not is_blank(name)]
    if labels == [str(number) for number in range(len(labels))]:  # From a frame without names.
        return True
    if any(map(is_typical_label, names)):
        return False
    columns = [(name, _column(below, index)) for index, name in enumerate(names) if not is_blank(name)]
    if any(column and all(map(is_typical_label, column)) for _, column in columns):
        return True
    if any(label_key(name) in map(label_key, column) for name, column in columns):
        return False
    return all(len(name.split()) <= _MAX_NAME_WORDS and not name.endswith((".", "!")) for name in labels)


def _width(header: Sequence[Any], body: Sequence[Sequence[Any]]) -> int:
    """Count the columns, leaving out those at the end that have neither a name nor a value."""
    width = len(header) if header else median_high([len(cells) for cells in body] or [1])
    while width > 1 and not _column([header, *body], width - 1):
        width -= 1
    return width


def _accept_short_rows(body: Sequence[Record], width: int, unit: str, notes: list[str]) -> bool:
    """Find whether this file leaves out empty cells at the ends of rows, as some programs do."""
    for (number, cells), (_, following) in pairwise(body):
        if min(len(cells), len(following)) > 1 and len(cells) + len(following) == width + 1:
            raise _shape_error(f"{unit} {number}", len(cells), width)  # One row, broken in two.
    short = [number for number, cells in body if len(cells) < width]
    if short:
        notes.append(f"Took the cells that short rows lack to be empty. The first is {unit} {short[0]}.")
    return bool(short)


def _column_names(header: Sequence[Any], width: int) -> list[str]:
    if not header and width == 1:
        return ["text"]
    names = [*header[:width], *[None] * (width - len(header))]
    pairs = [(f"column {n}" if is_blank(name) else str(name), None) for n, name in enumerate(names, 1)]
    return list(named_cells(pairs))


def _shape_error(place: str, found: int, width: int) -> ValueError:
    return ValueError(
        f"{place} has {counted(found, 'cell')}, but the table has {counted(width, 'column')}. "
        "Give it one cell for each column, with double quotes around text that holds a separator or a "
        "line break."
    )


def _column(rows: Sequence[Sequence[Any]], index: int) -> list[Any]:
    return [cells[index] for cells in rows if index < len(cells) and not is_blank(cells[index])]


def _filled(cells: Sequence[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)
