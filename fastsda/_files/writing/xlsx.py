"""Excel workbooks."""

import datetime
import io
import math
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import IO, Any

from fastsda._files.reading.limits import MAX_COLUMNS, MAX_SHEET_ROWS
from fastsda._files.reading.table import Block
from fastsda._files.writing.text import FORMULA, as_text

_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")  # What XML cannot hold.
_SURROGATE = re.compile("[\ud800-\udfff]")
# Excel takes `_x1080_` for an escape, and openpyxl undoes none. Both read it right in two runs.
_FALSE_ESCAPE = re.compile("(?<=_)(?=x[0-9A-Fa-f]{4})")
_SHEET = "xl/worksheets/sheet1.xml"
_MAX_CELL_UNITS = 2**15 - 1
_FIRST_YEAR = 1900
_MAX_EXACT_INTEGER = 10**15
_NARROWEST, _WIDEST = 12, 100  # A column's width, in characters.


def check_sheet(n_rows: int, n_columns: int) -> None:
    """The header is one of the rows."""
    if n_rows > MAX_SHEET_ROWS:
        raise ValueError(f"A workbook holds at most {MAX_SHEET_ROWS:,} rows. Write .csv instead.")
    if n_columns > MAX_COLUMNS:
        raise ValueError(f"A workbook holds at most {MAX_COLUMNS:,} columns. Write .csv instead.")


def write_xlsx(stream: IO[bytes], columns: list[str], blocks: Iterable[Block], wrap: bool) -> None:
    """With `wrap`, the sheet is laid out for a person to read its texts. All rows are then held in memory."""
    import openpyxl
    from openpyxl.cell.rich_text import CellRichText

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("Sheet1")
    body = (
        list(map(_typed, row)) for block in blocks for row in zip(*map(block.column, columns), strict=True)
    )
    rows: Iterable[list[Any]] = chain([columns], body)
    if wrap:
        sheet.freeze_panes = "A2"
        for number, values in enumerate(zip(*(rows := list(rows)), strict=True), 1):
            width = min(max(_NARROWEST, *(len(str(value)) + 2 for value in values)), _WIDEST)
            sheet.column_dimensions[openpyxl.utils.get_column_letter(number)].width = width

    def text_cell(text: str, number: int) -> Any:
        is_ordinary = text[:1].isalnum() and text.isprintable() and "_x" not in text
        if is_ordinary and not wrap and 2 * len(text) <= _MAX_CELL_UNITS:  # It needs no cell of its own.
            return text
        text = text.replace("\r\n", "\n").replace("\r", "\n")  # A cell has one kind of line break.
        text = _SURROGATE.sub("\ufffd", text)
        if (n_units := len(text.encode("utf-16-le")) // 2) > _MAX_CELL_UNITS:  # Excel counts an emoji twice.
            raise ValueError(
                f"Row {number} of the output has a cell of {n_units:,} characters, and a workbook holds "
                f"at most {_MAX_CELL_UNITS:,}. Write .csv instead."
            )
        runs = [_NEEDS_ESCAPE.sub(lambda c: f"_x{ord(c[0]):04X}_", run) for run in _FALSE_ESCAPE.split(text)]
        is_plain = len(runs) == 1 and len(runs[0]) <= _MAX_CELL_UNITS  # openpyxl cuts a longer plain text.
        cell = openpyxl.cell.WriteOnlyCell(sheet, runs[0] if is_plain else CellRichText(runs))
        cell.data_type = "s"  # openpyxl takes "=..." for a formula and "#N/A" for an error.
        if FORMULA.match(text):
            cell.quotePrefix = True  # So that it stays text when someone edits it.
        if wrap:
            cell.alignment = openpyxl.styles.Alignment(wrap_text=True, vertical="top")
        return cell

    with _saving(sheet, stream):
        for number, row in enumerate(rows, 1):
            check_sheet(number, len(row))
            sheet.append([text_cell(value, number) if isinstance(value, str) else value for value in row])


@contextmanager
def _saving(sheet: Any, stream: IO[bytes]) -> Iterator[None]:
    """Send the rows straight into the zip file. openpyxl would gather them in a file that a kill leaves."""
    from openpyxl.worksheet._writer import WorksheetWriter
    from openpyxl.writer.excel import ExcelWriter

    class WriterOfTheRest(ExcelWriter):
        def write_worksheet(self, ws: Any) -> None:
            self.manifest.append(ws)

    archive = zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED)
    unclosed: list[Any] = [archive]
    try:
        unclosed.append(part := io.BufferedWriter(archive.open(_SHEET, "w")))
        sheet._writer = WorksheetWriter(sheet, part)
        unclosed += [sheet._writer, sheet]
        sheet._writer.write_top()
        yield
        sheet.close()
        try:
            part.close()
        except RuntimeError:  # It has passed 2 GiB.
            raise ValueError("The texts are too large for a workbook. Write .csv instead.") from None
        WriterOfTheRest(sheet.parent, archive).save()
    except BaseException:
        for each in reversed(unclosed):  # Or each would complain as it is collected.
            with suppress(Exception):
                each.close()
        raise


def _typed(value: Any) -> Any:
    """Give a value the type that it should have in a workbook, which knows no time zones or early dates."""
    if isinstance(value, str):
        return value or None
    if isinstance(value, int | float):
        is_exact = abs(value) < _MAX_EXACT_INTEGER if isinstance(value, int) else math.isfinite(value)
        return value if is_exact else str(value)
    is_time = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
    fits = (
        is_time and not getattr(value, "tzinfo", None) and getattr(value, "year", _FIRST_YEAR) >= _FIRST_YEAR
    )
    return value if value is None or fits else as_text(value)
