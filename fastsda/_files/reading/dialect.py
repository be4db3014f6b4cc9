"""Split lines into cells: by the csv module where it can, and by counted repairs where it cannot."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, dropwhile
from typing import Any

from fastsda._files.reading.grid import Records
from fastsda._files.reading.limits import MAX_FIELD_CHARS, check_field
from fastsda._files.reading.options import NONE
from fastsda._files.reading.text import ANY_LINE, Text

_HIDDEN_CR = "\udffd"  # The csv module refuses a carriage return in a cell without quotes.
_BARE = "Took the quotes in {} for ordinary characters, as they do not follow the rules of CSV."
_MENDED = "Repaired {} with stray, unescaped or backslashed quotes."
_JOINED = "Joined lines that look like whole rows into {} with quoted line breaks. If that is wrong, pass "
KEPT_CR = "Kept a lone carriage return inside the text of {}."


@dataclass(frozen=True)
class Dialect:
    """How a file writes its cells."""

    separator: str
    quote: str
    padded: bool = False  # Whether spaces stand between a separator and a quote.
    width: int = 1  # The usual number of cells in a row.

    def reader(self, lines: Iterable[str], strict: bool = True) -> Any:
        # The limit belongs to the whole process, so it is only ever raised. Ours is checked before it.
        csv.field_size_limit(max(csv.field_size_limit(), 3 * MAX_FIELD_CHARS))
        quote = None if self.quote == NONE else self.quote
        return csv.reader(
            lines, delimiter=self.separator, quotechar=quote, skipinitialspace=self.padded, strict=strict
        )

    def is_strict(self, lines: Iterable[str], is_cut: bool) -> bool:
        """Whether the quotes follow the rules. Lines that were cut from a file may end inside quotes."""
        try:
            for _ in self.reader(map(hide_cr, lines)):
                pass
        except csv.Error as error:
            return is_cut and "end of data" in str(error)
        return True

    def split(self, line: str) -> list[str]:
        """Split a line at every separator."""
        cells = line.rstrip("\r\n").split(self.separator)
        return [cell.lstrip(" ") for cell in cells] if self.padded else cells

    def fits(self, line: str) -> bool:
        return line.count(self.separator) == self.width - 1

    def has_bare_quotes(self, lines: list[str]) -> bool:
        """Whether no row below the titles needs quotes, and most stand where no writer would put them."""
        body = dropwhile(lambda line: not self.fits(line), lines)
        if not all(self.fits(line) or line.isspace() for line in body):
            return False
        quote = self.quote
        cells = [
            cell.strip() for line in lines if quote in line for cell in self.split(line) if quote in cell
        ]
        n_proper = sum(
            2 * quote in cell or (len(cell) > 1 and cell[0] == cell[-1] == quote) for cell in cells
        )
        return 2 * n_proper < len(cells)

    def mend(self, line: str) -> list[str]:
        """Split a line whose quotes break the rules. One is closed by the next that ends a cell."""
        quote, plain, cells, opened = self.quote, self.split(line), list[str](), list[str]()
        for piece in plain:
            if not opened and not piece.startswith(quote):
                cells.append(piece)
                continue
            opened.append(piece)
            end = piece.rstrip(" ")
            if end.endswith(quote) and not end.endswith("\\" + quote) and (len(opened) > 1 or len(end) > 1):
                inside = (self.separator + " " * self.padded).join(opened).rstrip(" ")[1:-1]
                cells.append(inside.replace("\\" + quote, quote).replace(2 * quote, quote))
                opened = []
        return plain if len(cells) + len(opened) != self.width == len(plain) else cells + opened


class Parser:
    """One pass over a text, but for the first `skip` lines. If `declared`, the standard parse wins."""

    def __init__(self, text: Text, dialect: Dialect, declared: bool, skip: int = 0) -> None:
        self._text, self._dialect, self._declared = text, dialect, declared
        self._blocks = (lines for _, lines in text.blocks())
        self._lines: list[str] = []  # Those at hand, of which the first `_done` have been parsed.
        self._first, self._done = 1, skip
        self._bare = False  # Whether the file has been seen to use quotes as ordinary characters.
        self._doubted = 0  # Before this line, quotes ran on and came to no good, so none may again.

    def __iter__(self) -> Iterator[Records]:
        while lines := self._lines or next(self._blocks, []):
            self._lines, stop, records = lines, len(lines), Records([], [])
            seems_bare = self._bare or self._dialect.has_bare_quotes(lines)
            self._bare = self._bare or (seems_bare and not self._is_standard())
            while self._done < stop:
                if not self._bare and self._first + self._done >= self._doubted:
                    self._read_regular(records, stop)
                if self._done < stop and (cells := self._read_odd(number := self._first + self._done)):
                    records.numbers.append(number)
                    records.rows.append(cells)
            if seems_bare and self._dialect.separator == "\t":  # Many programs write TSV without quoting.
                self._note_joined(records)
            yield records
            self._lines, self._first, self._done = lines[self._done :], self._first + self._done, 0

    def _note_joined(self, records: Records) -> None:
        source = self._text.source
        for number, cells in zip(*records, strict=True):
            lines = "\t".join(cells).split("\n")
            if lines[1:] and all(map(self._dialect.fits, lines)):
                source.notes.repair(f"{_JOINED}{source.reading.option('quote')} none.", number)

    def _is_standard(self) -> bool:
        if self._declared and self._text.source.pipe:
            return self._dialect.is_strict(self._lines, is_cut=True)
        return self._declared and self._is_strict_throughout

    @cached_property
    def _is_strict_throughout(self) -> bool:
        return self._dialect.is_strict((line for _, line in self._text.lines()), is_cut=False)

    def _read_regular(self, records: Records, stop: int) -> None:
        """Read on as long as the standard parse gives rows of the usual width."""
        start, first, width, (numbers, rows) = self._done, self._first, self._dialect.width, records
        reader = self._dialect.reader(self._following())
        with suppress(csv.Error):
            for cells in reader:
                if len(cells) == width:
                    numbers.append(first + self._done)
                    rows.append(cells)
                elif cells:
                    break
                self._done = start + reader.line_num
                if self._done >= stop:
                    break

    def _read_odd(self, number: int) -> list[str]:
        """Read one row, of whatever width."""
        dialect, start, repair = self._dialect, self._done, self._text.source.notes.repair
        if "\r" in (line := self._lines[start]).strip():
            head, following, *_ = pieces = ANY_LINE.findall(line)
            is_row = len(next(dialect.reader([head], strict=False))) == dialect.width
            if is_row and dialect.separator in following:  # The line ends are mixed.
                self._lines[start : start + 1], line = pieces, head
        if "\r" in line.rstrip("\r\n"):
            repair(KEPT_CR, number)
        if self._bare and dialect.fits(line):
            cells, self._done = dialect.split(line), start + 1
            if dialect.quote in line:
                repair(_BARE, number)
        elif (cells := self._read_quoted(number)) is None:
            cells, self._done = dialect.mend(line), start + 1
            repair(_MENDED, number)
        return cells if line.strip() else []

    def _read_quoted(self, number: int) -> Any:
        """Read a row by the rules of CSV. Give None if its quotes are strays, even ones that pair up."""
        dialect, start, cells = self._dialect, self._done, None
        lines = self._following() if number >= self._doubted else [self._lines[start]]
        reader = dialect.reader(map(hide_cr, lines))
        with suppress(csv.Error):
            cells = [cell.replace(_HIDDEN_CR, "\r") for cell in next(reader)]
        self._done = start + reader.line_num
        used = self._lines[start : self._done]
        if cells is not None and (
            len(used) == 1 or len(cells) == dialect.width or not all(map(dialect.fits, used))
        ):
            return cells
        self._doubted = max(self._doubted, number + len(used) - 1)
        return None

    def _following(self) -> Iterator[str]:
        """The lines not yet parsed. More are fetched only if a row runs on."""

        def more() -> Iterator[str]:
            size = 0
            for lines in self._blocks:
                self._lines += lines
                yield from lines
                size += sum(map(len, lines))
                check_field(size, f"the quoted text that opens on line {self._first + self._done}")

        return chain(map(self._lines.__getitem__, range(self._done, len(self._lines))), more())


def hide_cr(line: str) -> str:
    return line.replace("\r", _HIDDEN_CR, line.rstrip("\r\n").count("\r")) if "\r" in line else line
