"""Split lines into cells, in files that quote as CSV does and in files that do not."""

import csv
import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fastsda._files.reading.limits import MAX_FIELD_CHARS, check_field
from fastsda._files.reading.text import Line

NO_SEPARATOR = "\x1f"  # The csv module needs one even for a single column.

_CLOSING_QUOTE = re.compile(r'(?<!\\)" *$')
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)


@dataclass(frozen=True)
class Dialect:
    """How a file writes its cells.

    Attributes
    ----------
    separator : str
    width : int
        The usual number of cells in a row.
    padded : bool
        Whether a space follows each separator.
    bare_quotes : bool
        Whether the file has been seen to use quotes as ordinary characters.
    familiar : frozenset
        The `shapes` of the cells of some lines that have no quotes, and so are beyond doubt.
    """

    separator: str
    width: int
    padded: bool = False
    bare_quotes: bool = False
    familiar: frozenset[tuple[int, str]] = frozenset()

    def records(self, lines: Iterable[Line]) -> Iterator[tuple[int, list[str]]]:
        """Yield the cells of each row that is not blank, with the number of its first line."""
        # The limit belongs to the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD_CHARS))
        queue, alone = _LineQueue(lines), list[str]()
        one_line_reader = self._reader(iter(alone.pop, None))  # Most rows need no reader of their own.
        for number, line in queue:
            if line.isspace() or not line:
                continue
            if '"' not in line or (self.bare_quotes and self._is_plain_row(self.split(line))):
                cells = self.split(line)
            else:
                alone.append(line)
                try:
                    cells = next(one_line_reader)
                except (IndexError, csv.Error):  # It asked for another line, or met a stray quote.
                    cells = self._quoted_record(number, line, queue) or self._repaired(line)
            yield number, cells

    def split(self, line: str) -> list[str]:
        """Split a line at every separator."""
        cells = line.rstrip("\r\n").split(self.separator)
        return [cell.lstrip(" ") for cell in cells] if self.padded else cells

    def _reader(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.padded, strict=True)

    def _is_plain_row(self, cells: list[str]) -> bool:
        # Doubled quotes, or quotes around every cell, are the work of a CSV writer.
        wrapped = [cell for cell in cells if len(cell) > 1 and cell[0] == cell[-1] == '"']
        quoted = len(wrapped) == len(cells) or any('""' in cell for cell in wrapped)
        return len(cells) == self.width and not quoted

    def _quoted_record(self, number: int, line: str, queue: "_LineQueue") -> list[str] | None:
        """Read a row by the rules of CSV, or put its further lines back if its quotes are strays."""
        further: list[Line] = []

        def lines() -> Iterator[str]:
            yield line
            size = len(line)
            for following in queue:
                further.append(following)
                size += len(following[1])
                check_field(size, f"the quoted text that opens on line {number}")
                yield following[1]

        try:
            cells = next(self._reader(lines()))
        except csv.Error:
            cells = None
        if cells is None or self._quotes_are_strays(cells, line, further):
            queue.put_back(further)
            return None
        return cells

    def _quotes_are_strays(self, cells: list[str], line: str, further: list[Line]) -> bool:
        """Whether two unrelated quotes happened to pair up, and swallowed the rows between them."""
        if not further:
            return False
        rows = [self.split(text) for text in (line, *(text for _, text in further)) if text.strip()]
        if any(len(row) != self.width for row in rows):
            return False
        return len(cells) != self.width or bool(self.familiar & shapes(rows[0]) & shapes(rows[-1]))

    def _repaired(self, line: str) -> list[str]:
        """Split a line whose quotes break the rules: unescaped, escaped by a backslash, or never closed."""
        plain = self.split(line)
        closers = [index for index, piece in enumerate(plain) if _CLOSING_QUOTE.search(piece)]
        cells, start = [], 0
        while start < len(plain):
            # A cell that opens with a quote runs on to the next quote that stands before a separator.
            following = bisect_left(closers, start + (plain[start] == '"'))
            if plain[start].startswith('"') and following < len(closers):
                end = closers[following]
                quoted = (self.separator + " " * self.padded).join(plain[start : end + 1]).rstrip()
                cells.append(quoted[1:-1].replace('\\"', '"').replace('""', '"'))
            else:
                end = start
                cells.append(plain[start])
            start = end + 1
        return plain if len(cells) != self.width == len(plain) else cells


def shapes(cells: list[str]) -> set[tuple[int, str]]:
    """Return each filled cell with its position. All digits count as one, so that ids match."""
    return {(index, cell.translate(_DIGITS_TO_ZERO)) for index, cell in enumerate(cells) if cell}


class _LineQueue:
    """An iterator over lines that takes some back."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self._lines = iter(lines)
        self._returned: deque[Line] = deque()

    def __iter__(self) -> "_LineQueue":
        return self

    def __next__(self) -> Line:
        return self._returned.popleft() if self._returned else next(self._lines)

    def put_back(self, lines: list[Line]) -> None:
        self._returned.extendleft(reversed(lines))
