"""Which rows of unnamed cells name the columns. Where a row could be a header or data, the user is asked."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from statistics import median_high
from typing import Any

from fastsda._files.reading.labels import MARKS, is_typical_label, label_key, rating
from fastsda._files.reading.limits import SAMPLE_ROWS, check_columns
from fastsda._files.reading.names import is_known, is_namelike, name_key
from fastsda._files.reading.notes import counted, listed
from fastsda._files.reading.source import ByteSource
from fastsda._files.reading.table import Block, ParsedTable, in_runs, is_blank, named_cells

#: A row's number, and its cells.
Record = tuple[int, Sequence[Any]]

Rows = Sequence[Sequence[Any]]

MAX_TITLE_ROWS = 30

_NEARLY_ALL = 0.9
_FEW = 0.2
_ASKS = re.compile(
    r".*[?\uff1f]\W*(\([^()]*\))?\s*$|\s*(please|describe|tell us)\b", re.IGNORECASE | re.DOTALL
)
_OF_A_SURVEY = re.compile(r"\b(you|your|we|our|us|comments?|feedback|suggestions?)\b", re.IGNORECASE)
_OF_A_CUSTOMER = re.compile(r"\b(i|my|me)\b|[?!]{2}", re.IGNORECASE)
_MAX_NAME_CHARS = 500
_ROWS_TO_JUDGE = 200
_ROWS_OF_CLASSES = 20


class Grid:
    """What the first rows show. Without a `width`, it is the header's. `plain` lines have no header."""

    def __init__(
        self, sample: list[Record], source: ByteSource, width: int | None = None, plain: bool = False
    ) -> None:
        self._notes = source.notes
        reading = source.reading
        is_whole = len(sample) < SAMPLE_ROWS and not source.is_live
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
        self.names = names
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

    def blocks() -> Iterator[Block]:
        for numbers in in_runs(number for number in rows if number > grid.header_number):
            cells = [dict(zip_longest(grid.columns, rows[n])) for n in numbers]
            yield grid.block(numbers, cells, [n for n in numbers if grid.header and rows[n] == grid.header])

    has_header = bool(grid.header)
    return ParsedTable(
        format,
        blocks,
        grid.columns,
        has_header,
        options={"header": has_header},
        header=grid.names,
        count_rows=lambda: len(rows) - grid.header_number,
    )


def padded(cells: Sequence[Any], width: int) -> list[Any]:
    return [*cells[:width], *[None] * (width - len(cells))]


def find_header(rows: Rows, source: ByteSource) -> int | None:
    """Return the position of the header among rows that are not blank."""
    if not rows or source.reading.header is False:
        return None
    if count_headings(rows[0], rows[1:], only_sure=True):
        return 0
    if (position := find_known_header(rows, source.reading.wanted)) is not None:
        return position
    index = [cells[0] for cells in rows if cells[1:]]
    if index[2:] and index == ["", *map(str, range(len(rows) - 1))]:  # As pandas writes it.
        return 0
    usual = median_high(map(count_filled, rows))
    top = next((k for k, row in enumerate(rows[: MAX_TITLE_ROWS + 1]) if 2 * count_filled(row) > usual), 0)
    if len(rows[0]) + 1 == median_high(map(len, rows)) and has_row_names(rows[0], rows[1:]):
        return 0
    if source.reading.header is True:
        return top
    is_header = _is_header(rows[top], [cells for cells in rows[top + 1 :] if cells != rows[top]])
    if is_header is None and not source.is_live:
        option = source.reading.option("header")
        raise ValueError(
            f"the first row, {listed(filter(None, rows[top]))}, could be a header or data. "
            f"Pass {option} yes or {option} no."
        )
    return top if is_header else None


def find_known_header(rows: Rows, wanted: Collection[str]) -> int | None:
    """Return the position of the row with the most column names that we know, if any has one."""
    scores = []
    widest = 0
    for position, cells in enumerate(rows[:MAX_TITLE_ROWS]):
        known = sum(is_known(cell, wanted) for cell in cells)
        filled = count_filled(cells)
        if known < 2 and filled > 1:
            others = [row for row in rows[position + 1 : _ROWS_TO_JUDGE] if row != cells]
            recurring = [cell for index, cell in enumerate(cells) if cell in column_of(others, index)]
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
    names = rows[-negated]
    is_narrow = median_high(map(count_filled, rows)) <= 1
    is_index = len(names) > 1 and is_blank(names[0])  # pandas leaves its name blank, as in `,text`.
    return -negated if filled > 1 or is_index or (is_narrow and (len(names) > 1 or -negated <= 2)) else None


def has_row_names(header: Sequence[Any], body: Rows) -> bool:
    """Whether each row begins with a name for which the header has no cell, as R writes them."""
    if not body or any(len(cells) != len(header) + 1 for cells in body) or not column_of(body, len(header)):
        return False
    names = [cells[0] for cells in body]
    are_names = all(map(_is_figure, names)) or (len(header) > 1 and names[4:] and all(map(is_short, names)))
    return bool(are_names) and len(set(names)) == len(names) and not any(map(rating, header))


def count_headings(header: Sequence[Any], body: Rows, only_sure: bool = False) -> int:
    """How many rows beneath a survey's header go on with it, with the questions or the kinds of answer."""
    for position, cells in enumerate(body[:3]):
        if any(str(cell).startswith('{"ImportId"') for cell in cells):  # Qualtrics
            return position + 1
    if len(body) < 2 or list(body[0]) == list(header):
        return 0
    first = body[0]
    figures = []  # Its cells in the columns of identifiers, dates and numbers.
    for index, (name, cell) in enumerate(zip(header, first, strict=False)):
        if share(map(_is_figure, column_of(body[1:_ROWS_TO_JUDGE], index))) == 1:
            figures.append((str(name), "" if label_key(cell) in {None, *MARKS} else str(cell)))
    words = [(name, cell) for name, cell in figures if cell and not _is_figure(cell)]
    if any(_is_figure(cell) and not _is_question(cell) for _, cell in figures):
        return 0
    is_of_surveymonkey = "Open-Ended Response" in first or (header[0] == "Respondent ID" and not first[0])
    is_named_again = any(name_key(name) == name_key(cell) for name, cell in words)
    is_likely = len(words) > 1 or (bool(words) and any(map(_is_question, first)))
    return int(is_of_surveymonkey or is_named_again or (is_likely and not only_sure))


def _is_header(names: Sequence[Any], below: Rows) -> bool | None:
    """Judge a row of unknown words by the columns beneath it. None means that it could be either."""
    cells = [(name, column_of(below, index)) for index, name in enumerate(names) if not is_blank(name)]
    words = [str(name) for name, _ in cells]
    if words == [str(number) for number in range(len(words))]:  # From a frame without names.
        return True
    if any(label_key(name) in {*map(label_key, column)} - {None} for name, column in cells):
        return False
    is_terse = all(
        (is_short(word) or word.istitle()) and not word.rstrip().endswith((".", "!", "\u3002"))
        for word in words
    )
    if len(words) == 1:
        return _heads_a_lone_column(words[0], cells[0][1], is_terse)
    signs = {_is_name(name, column) for name, column in cells}
    if True in signs:
        return None if False in signs or any(word.endswith("!") for word in words) else True
    may_be_names = (
        is_terse or any(map(_is_prompt, words)) or any(_has_settled_classes(own) for _, own in cells)
    )
    return None if False not in signs and may_be_names else False


def _has_settled_classes(column: list[Any]) -> bool:
    """Whether every value recurs in a long column, so that a new one above it is unlikely."""
    return (
        len(column) >= _ROWS_OF_CLASSES
        and min(Counter(map(label_key, column)).values()) > 1
        and all(map(is_short, column))
    )


def _is_name(cell: Any, column: list[Any]) -> bool | None:
    """Whether a cell names a column or is one of its values, if that shows."""
    if not column or label_key(cell) in {None, *MARKS}:
        return None
    if share(rating(value) is not None for value in column) >= _NEARLY_ALL:
        number = rating(cell)
        return number is None or (number > 1000 and all((rating(value) or 0) <= 100 for value in column))
    if share(map(_is_figure, column)) >= _NEARLY_ALL:
        return not _is_figure(cell)
    if is_typical_label(cell) and share(map(is_typical_label, column)) >= _NEARLY_ALL:
        return False
    if share(map(is_short, column)) < _NEARLY_ALL:  # Above prose: Q1, or one word without their capital.
        is_small = str(cell).islower() and share(str(value)[0].isupper() for value in column) >= _NEARLY_ALL
        if re.fullmatch(r"[A-Za-z]\d+|\w+_\w+", str(cell)) or (is_small and str(cell).isalpha()):
            return True
    is_capitalised = str(cell).istitle() and all(is_short(v) and str(v).islower() for v in column)
    is_lone_prompt = _is_prompt(str(cell)) and share(map(_is_question, column)) < _FEW
    return is_namelike(cell) or is_capitalised or is_lone_prompt or None


def _heads_a_lone_column(cell: str, column: list[Any], is_terse: bool) -> bool | None:
    if is_namelike(cell):
        return True
    if _is_question(cell):
        is_alone = share(map(_is_question, column)) < _FEW
        if _is_prompt(cell):
            return is_alone or None
        return None if is_alone and column and not _OF_A_CUSTOMER.search(cell) else False
    return None if is_terse and column[4:] and share(map(is_short, column)) < _FEW else False


def _is_question(cell: Any) -> bool:
    return len(text := str(cell)) <= _MAX_NAME_CHARS and bool(_ASKS.match(text))


def _is_prompt(cell: str) -> bool:
    return _is_question(cell) and bool(_OF_A_SURVEY.search(cell)) and not _OF_A_CUSTOMER.search(cell)


def _is_figure(cell: Any) -> bool:
    """Whether a cell is a number, a date or an identifier."""
    words = str(cell).split(maxsplit=6)
    plain = [word for word in words if not any(map(str.isdigit, word))]  # Such as a month's name.
    return 0 < len(words) <= 6 and 2 * len(plain) <= len(words) and all(word[0].isupper() for word in plain)


def is_short(cell: Any) -> bool:
    return len(str(cell).split(maxsplit=3)) <= 3


def column_of(rows: Rows, index: int) -> list[Any]:
    return [cells[index] for cells in rows if index < len(cells) and not is_blank(cells[index])]


def count_filled(cells: Sequence[Any]) -> int:
    return len(cells) - sum(map(is_blank, cells))


def share(answers: Iterable[bool]) -> float:
    counts = Counter(answers)
    return counts[True] / max(counts.total(), 1)
