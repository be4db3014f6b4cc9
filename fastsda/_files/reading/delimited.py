"""CSV, its relatives, and plain lines. pyarrow reads each piece that it can, and the csv module the rest."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fastsda._files.arrays import TEXT, as_mask, count_in, strings
from fastsda._files.reading.dialect import HIDDEN_CR, Dialect
from fastsda._files.reading.header import Grid, Record, count_filled, padded
from fastsda._files.reading.limits import MAX_FIELD_CHARS
from fastsda._files.reading.notes import counted, listed
from fastsda._files.reading.options import NONE, SEPARATORS
from fastsda._files.reading.source import first_rows
from fastsda._files.reading.table import Block, ParsedTable
from fastsda._files.reading.text import Text, count_lines, lines_in

_NAMES = {separator: name for name, separator in SEPARATORS.items()} | {" ": "space"}
_UNUSED = "\x1f"  # pyarrow needs a separator. A piece that holds this one goes to the csv module.
_TOO_LONG = f"opens a quote that does not close within the limit of {MAX_FIELD_CHARS:,} characters"


def read_delimited(text: Text, dialect: Dialect, plain: bool = False) -> ParsedTable:
    """If the text is `plain`, each of its rows is a document, and none is a header."""
    name = f"{_NAMES.get(dialect.separator, repr(dialect.separator))}-separated text"
    if dialect.separator == NONE:
        name = "one document a line" if plain else "a single column"
    reader = _Reader(text, dialect, plain)
    has_header = bool(reader.grid.header)
    options = {"header": has_header} | ({} if dialect.separator == NONE else {"separator": dialect.separator})
    return ParsedTable(
        name,
        reader.blocks,
        reader.grid.columns,
        has_header,
        schema=reader.schema,
        options=options,
        header=reader.grid.names,
    )


class _Reader:
    def __init__(self, text: Text, dialect: Dialect, plain: bool) -> None:
        self._text = text
        self._dialect = dialect
        self._source = text.source
        parts = () if plain else self._parts(by_arrow=False)
        sample = first_rows((records for _, records in parts), self._source.is_live)
        self.grid = grid = Grid(sample, self._source, plain=plain)
        self.schema = pa.schema([(name, pa.string()) for name in grid.columns])
        after_header = grid.header_number + 1 + "".join(grid.header).count("\n")
        first_line = max(dialect.first_line, after_header)
        self._dialect = replace(dialect, width=len(grid.columns), first_line=first_line)

    def blocks(self) -> Iterator[Block]:
        marks = (self._dialect.separator + self._dialect.quote).replace(NONE, "")
        for block, records in self._parts(by_arrow=marks.isascii() and not self._dialect.padded):
            yield from filter(None, [block, self._of_records(records)])

    def _parts(self, by_arrow: bool) -> Iterator[tuple[Block | None, list[Record]]]:
        """For each piece of the text, what pyarrow read of it, and the rows that follow that."""
        first = self._dialect.first_line
        rest = b""  # The lines of a row whose quote is still open.
        for number, piece in self._text.pieces():
            if not rest and (n_skipped := max(0, first - number)):
                piece = b"".join(piece.split(b"\n", n_skipped)[n_skipped:])
            first = first if rest else max(first, number)
            piece = rest + piece
            block, end = self._by_arrow(piece, first) if by_arrow else (None, 0)
            if piece[end:]:
                first += count_lines(piece[:end])
            records, n_read, rest = self._by_csv(piece[end:], first, is_last=False)
            first += n_read
            yield block, records
        yield None, self._by_csv(rest, first, is_last=True)[0]

    def _by_arrow(self, piece: bytes, first: int) -> tuple[Block | None, int]:
        """Read the first bytes, as far as their quotes follow the rules. pyarrow would not check that."""
        dialect = self._dialect
        end = self._regular_end(piece)
        separator = dialect.separator.replace(NONE, _UNUSED)
        quote = dialect.quote.replace(NONE, "")
        lines = {"newlines_in_values": True, "ignore_empty_lines": False}
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(piece)[:end],
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=end + 1, column_names=self.schema.names
                ),
                pyarrow.csv.ParseOptions(delimiter=separator, quote_char=quote or False, **lines),
                pyarrow.csv.ConvertOptions(check_utf8=False, column_types=self.schema),
            )
        except pa.ArrowInvalid:  # There are no rows, or they are of uneven length.
            return None, 0
        [batch] = table.combine_chunks().to_batches()
        if dialect.width > 1 and _are_equal(batch, [""] * dialect.width).any():  # Perhaps a blank line.
            return None, 0
        spans = 1 + sum(count_in(column.cast(TEXT), b"\n") for column in batch.columns)
        n_lines = count_lines(memoryview(piece)[:end]) + (0 if piece[end - 1] == ord("\n") else 1)
        if n_lines != np.sum(spans):  # pyarrow ends a row at a lone carriage return.
            return None, 0
        if n_lines == len(batch):
            return self._block(range(first, first + n_lines), batch), end
        return self._block((first + np.cumsum(spans) - spans).tolist(), batch), end

    def _regular_end(self, piece: bytes) -> int:
        """Where the last whole row ends before a quote that is still open, or that breaks the rules."""
        if self._dialect.quote == NONE:
            return len(piece)
        q, s = re.escape(self._dialect.quote), re.escape(self._dialect.separator.replace(NONE, _UNUSED))
        inside_a_cell = rf"(?<=[^{s}\n]){q}"
        quoted_cell = rf"{q}[^{q}]*+(?:{q}{q}[^{q}]*+)*+{q}(?={s}|\r?$)"
        pattern = rf"(?m)[^{q}]*+(?:(?:{inside_a_cell}|{quoted_cell})[^{q}]*+)*+"
        regular = re.compile(pattern.encode())
        end = len(piece)
        for _ in range(3):  # The line on which it stops may begin inside another cell of the row.
            if (stop := regular.match(piece, 0, end).end()) == end:  # type: ignore[union-attr]
                return end
            end = piece.rfind(b"\n", 0, stop) + 1
        return 0

    def _by_csv(self, piece: bytes, first: int, is_last: bool) -> tuple[list[Record], int, bytes]:
        """Returns the rows, how many lines they took, and the lines of a row that is not yet whole."""
        lines = lines_in(piece)
        records = list[Record]()
        done = doubted = 0  # Before `doubted`, quotes ran on and came to no good, so none may again.
        while (start := done) < len(lines):
            stop = len(lines) if start >= doubted else start + 1
            reader = self._dialect.reader(map(lines.__getitem__, range(start, stop)))
            try:
                for cells in reader:
                    if "\\" + self._dialect.quote in lines[done] and len(cells) > self._dialect.width:
                        raise csv.Error  # The quote after the backslash may have closed nothing.
                    records.append((first + done, cells if lines[done].strip() else []))
                    done = start + reader.line_num
            except csv.Error as error:
                if "end of data" in str(error) and stop == len(lines) and not is_last:
                    if sum(map(len, lines[done:])) > MAX_FIELD_CHARS:
                        raise self._misquoted(first + done, _TOO_LONG) from None
                    break
                cells, n_lines = self._with_other_quotes(lines, done, stop, first + done)
                records.append((first + done, cells))
                done = done + n_lines
                doubted = max(doubted, start + reader.line_num - 1)
        if b"\r" in piece:
            records = [(n, [cell.replace(HIDDEN_CR, "\r") for cell in cells]) for n, cells in records]
        return records, done, "".join(lines[done:]).encode()

    def _with_other_quotes(self, lines: list[str], row: int, stop: int, number: int) -> tuple[list[str], int]:
        """A row that breaks the standard. Spark escapes a quote with a backslash, and others not at all."""
        dialect = self._dialect
        escaped = dialect.reader(map(lines.__getitem__, range(row, stop)), escapechar="\\")
        cells, n_lines = list[str](), 1
        with suppress(csv.Error):
            cells, n_lines = next(escaped), escaped.line_num
        if len(cells) != dialect.width:
            cells, n_lines = _split_loosely(lines[row].rstrip("\r\n"), dialect), 1
        if len(cells) != dialect.width:
            raise self._misquoted(number, "has a quote that breaks the rules of CSV")
        self._source.notes.repair("Read {} whose quotes do not follow the rules of CSV.", number)
        return cells, n_lines

    def _of_records(self, records: list[Record]) -> Block | None:
        width = self._dialect.width
        repair = self._source.notes.repair
        # A blank line is a row of a single column, and one that a coprocess must answer.
        records = [record for record in records if record[1] or width == 1 or self._source.is_live]
        for (number, cells), (_, following) in pairwise([*records, (0, [])]):
            if count_filled(cells[width:]) or _is_broken_in_two(cells, following, width):
                raise self._misshapen(number, cells)
            if 0 < len(cells) < width:
                repair("Took the cells that short rows lack to be empty, in {}.", number)
        if not records:
            return None
        columns = zip(*(padded(cells or [""], width) for _, cells in records), strict=True)
        batch = pa.record_batch([strings(column).cast(pa.string()) for column in columns], self.schema)
        return self._block([number for number, _ in records], batch)

    def _block(self, numbers: Sequence[int], batch: pa.RecordBatch) -> Block:
        repeats = np.flatnonzero(_are_equal(batch, self.grid.header)).tolist() if self.grid.header else []
        return self.grid.block(numbers, batch, [numbers[row] for row in repeats])

    def _misquoted(self, number: int, fault: str) -> ValueError:
        option = self._source.reading.option("quote")
        return ValueError(f"line {number} {fault}. Correct it, or pass {option} none if no cell is quoted.")

    def _misshapen(self, number: int, cells: Sequence[str]) -> ValueError:
        option = self._source.reading.option
        columns = self.grid.columns
        return ValueError(
            f"line {number} has {counted(len(cells), 'cell')}, but the table has "
            f"{counted(len(columns), 'column')}: {listed(columns)}. Put double quotes around text that holds "
            f"a separator or a line break, or check {option('separator')} and {option('quote')}."
        )


def _split_loosely(line: str, dialect: Dialect) -> list[str]:
    """Quotes count only at both ends of a cell, and enclose a separator only if the row needs them to."""
    quote, separator = dialect.quote, dialect.separator
    pieces = line.split(separator)
    cells = []
    start = 0
    for end, piece in enumerate(pieces, 1):
        is_lone_quote = piece == quote and end - start == 1
        is_open = pieces[start].startswith(quote) and (is_lone_quote or not piece.endswith(quote))
        if not (is_open and len(pieces) > dialect.width):
            cell = separator.join(pieces[start:end])
            cells.append(cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == quote else cell)
            start = end
    return cells if start == len(pieces) else []


def _are_equal(batch: pa.RecordBatch, cells: Sequence[str]) -> np.ndarray:
    """Which rows have these cells."""
    are_equal = np.ones(len(batch), bool)
    for cell, column in zip(strings(cells).cast(pa.string()), batch.columns, strict=False):
        if are_equal.any():
            are_equal &= as_mask(pc.equal(column, cell))
    return are_equal


def _is_broken_in_two(cells: Sequence[str], following: Sequence[str], width: int) -> bool:
    """A line break without quotes leaves two short rows, of which the second begins unlike the first."""
    if min(len(cells), len(following)) < 2 or len(cells) + len(following) != width + 1:
        return False
    return len(cells) != len(following) or any(
        first.isdecimal() != second.isdecimal() for first, second in zip(cells, following, strict=True)
    )
