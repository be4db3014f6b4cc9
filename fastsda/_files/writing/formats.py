"""One writer for each output format. Each takes a binary stream, the column names and the rows."""

import csv
import datetime
import json
import math
import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np

from fastsda._files.reading.table import Cells

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")  # With the full-width forms.
_NUMBER = re.compile(r" *[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)? *")
# Only numbers that Excel shows as they were typed: not 007, 1.50 or a long identifier.
_EXACT_NUMBER = re.compile(r"(?=.{1,11}\Z)(0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9])")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MAX_SHEET_ROWS = 2**20
_MAX_CELL_CHARS = 2**15 - 1
_MAX_EXACT_INTEGER = 10**15


def _write_delimited(stream: IO[bytes], columns: list[str], rows: Iterable[Cells], separator: str) -> None:
    class LineFeeds:
        # The csv module quotes a lone CR only if its own line ends have one, so they are changed here.
        def write(self, line: str) -> None:
            stream.write(_encoded(line.removesuffix("\r\n") + "\n"))

    writer = csv.writer(LineFeeds(), delimiter=separator)
    writer.writerow(map(_defused, columns))
    writer.writerows([_defused(_as_text(cells.get(name))) for name in columns] for cells in rows)


def _write_json_lines(stream: IO[bytes], columns: list[str], rows: Iterable[Cells]) -> None:
    for cells in rows:
        stream.write(_encoded(_as_json(cells) + "\n"))


def _write_json(stream: IO[bytes], columns: list[str], rows: Iterable[Cells]) -> None:
    stream.write(b"[")
    for position, cells in enumerate(rows):
        stream.write(_encoded(f"{',' if position else ''}\n{_as_json(cells)}"))
    stream.write(b"\n]\n")


def _write_xlsx(stream: IO[bytes], columns: list[str], rows: Iterable[Cells]) -> None:
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("Sheet1")
    body = ([_typed(cells.get(name)) for name in columns] for cells in rows)
    try:
        for number, values in enumerate(chain([columns], body), 1):
            if number > _MAX_SHEET_ROWS:
                raise ValueError(f"A workbook holds at most {_MAX_SHEET_ROWS:,} rows. Write .csv instead.")
            sheet.append([_text_cell(sheet, v, number) if isinstance(v, str) else v for v in values])
    finally:
        sheet.close()
    workbook.save(stream)


WRITERS: dict[str, Callable[[IO[bytes], list[str], Iterable[Cells]], None]] = {
    "csv": partial(_write_delimited, separator=","),
    "tsv": partial(_write_delimited, separator="\t"),
    "jsonl": _write_json_lines,
    "json": _write_json,
    "xlsx": _write_xlsx,
}


def _encoded(text: str) -> bytes:
    # Half of a surrogate pair becomes the escape by which JSON brought it in.
    return text.encode("utf-8", "backslashreplace")


def _native(value: Any) -> Any:
    if isinstance(value, np.floating):
        return float(str(value))  # 0.9 in single precision stays 0.9.
    return value.item() if isinstance(value, np.generic) else value


def _as_json(value: Any) -> str:
    def convert(other: Any) -> Any:
        return _native(other) if isinstance(other, np.generic) else str(other)

    return json.dumps(value, ensure_ascii=False, default=convert)


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return _as_json(value) if isinstance(value, bool | list | dict) else str(value)


def _defused(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _typed(value: Any) -> Any:
    """Give a value the type that it should have in a workbook."""
    value = _native(value)
    if isinstance(value, str):
        return float(value) if _EXACT_NUMBER.fullmatch(value) else value or None
    if isinstance(value, int):
        return value if abs(value) < _MAX_EXACT_INTEGER else str(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return value
    return _as_text(value)


def _text_cell(sheet: Any, text: str, row: int) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if len(text) > _MAX_CELL_CHARS:  # openpyxl would cut it without a word.
        raise ValueError(
            f"Row {row} of the output has a cell of {len(text):,} characters, and a workbook holds at most "
            f"{_MAX_CELL_CHARS:,}. Write .csv instead."
        )
    cell = WriteOnlyCell(sheet, _NOT_XML.sub("\ufffd", text))
    cell.data_type = "s"  # openpyxl takes "=..." for a formula and "#N/A" for an error.
    if _FORMULA.match(text):
        cell.quotePrefix = True  # So that it stays text when someone edits it.
    return cell
